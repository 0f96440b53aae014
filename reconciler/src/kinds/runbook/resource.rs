//! A runbook as Ironic shows it.

use std::collections::BTreeSet;

use openstack_sync_common::kinds::runbook::PYTHON_MARKERS;
use openstack_sync_openstack::{Collection, Id, Listed, Microversion};
use serde::{Deserialize, Serialize};

use crate::kinds::steps;
use crate::resources::extra::Extra;
use crate::resources::{RawJson, Resource, or_default};

pub type Step = steps::Step<Order>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub order: i64,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(Serialize))]
pub struct Runbook {
    pub uuid: Id,
    pub name: String,
    pub steps: RawJson<Vec<Step>>,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    #[serde(default, deserialize_with = "or_default")]
    pub traits: BTreeSet<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub disable_ramdisk: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub public: bool,
    pub owner: Option<String>,
    pub extra: Extra,
    pub updated_at: Option<Box<str>>,
}

impl Listed for Runbook {
    const COLLECTION: &'static Collection = &Collection::ironic("runbooks", Microversion(1, 92));

    fn id(&self) -> &Id {
        &self.uuid
    }
}

impl Resource for Runbook {
    fn name(&self) -> &str {
        &self.name
    }

    fn keys(&self) -> Vec<String> {
        vec![self.name.to_lowercase()]
    }

    fn marker_field(&self) -> &str {
        self.extra.marker()
    }

    fn has_python_marker(&self) -> bool {
        let (key, value) = PYTHON_MARKERS[0];
        self.extra.get().get(key).is_some_and(|it| it == value)
    }

    /// A public runbook is the system's, whoever is named as its owner.
    fn project(&self) -> Option<&str> {
        self.owner.as_deref().filter(|owner| !owner.is_empty() && !self.public)
    }

    fn updated_at(&self) -> Option<&str> {
        steps::updated_at(self.steps.text(), &self.updated_at)
    }
}
