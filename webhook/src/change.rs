//! What a request changes, which decides how much of its object is checked. The chart's
//! `matchConditions` draw the same lines for when the webhook is down.

use std::collections::BTreeMap;

use openstack_sync_common::model::Annotations;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::review::{Malformed, Operation, Request, read};

pub enum Change<'a> {
    /// A create, or an edit of the spec. Both texts are JSON.
    Spec { object: &'a str, spec: &'a str },
    /// An edit that leaves the spec alone, or of an object that is being deleted. It must pass
    /// whatever the spec holds, or a bad object could never be removed.
    Metadata { name: String, new: Box<Annotations>, old: Box<Annotations> },
    /// A deletion, or a write of the status.
    Other,
}

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(default)]
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: Option<String>,
    deletion_timestamp: Option<String>,
    annotations: Option<BTreeMap<String, String>>,
}

impl<'a> Outline<'a> {
    /// The API server writes equal specs as equal text, so they need no parsing to be compared.
    fn spec(&self) -> &'a str {
        self.spec.map_or("{}", RawValue::get)
    }

    fn annotations(&self) -> Box<Annotations> {
        self.metadata.annotations.as_ref().map(Annotations::read).unwrap_or_default().into()
    }
}

impl<'a> Change<'a> {
    pub fn of(request: &Request<'a>) -> Result<Self, Malformed> {
        let is_write = matches!(request.operation, Operation::Create | Operation::Update);
        if !is_write || request.sub_resource.as_ref().is_some_and(|name| !name.is_empty()) {
            return Ok(Self::Other);
        }
        let object = request.object.ok_or(Malformed::NoObject)?.get();
        let new: Outline = read(object)?;
        if let (Operation::Update, Some(old)) = (request.operation, request.old_object) {
            let old: Outline = read(old.get())?;
            let is_deleting =
                [&old, &new].iter().any(|it| it.metadata.deletion_timestamp.is_some());
            if is_deleting || old.spec() == new.spec() {
                let name = new.metadata.name.clone().unwrap_or_default();
                return Ok(Self::Metadata { name, new: new.annotations(), old: old.annotations() });
            }
        }
        Ok(Self::Spec { object, spec: new.spec() })
    }
}
