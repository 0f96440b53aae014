//! Which requests are exempt from validation of the spec. The chart's `matchConditions` exempt the
//! same ones, so that they also pass while the webhook is down.

use std::collections::BTreeMap;

use kube::core::admission::Operation;
use openstack_sync_common::model::Annotations;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::request::{Malformed, Request, parse_object};

/// What a request changes, which decides how much of its object is checked.
pub enum Change<'a> {
    /// A create, or an edit of the spec. Both texts are JSON.
    Spec { object: &'a str, spec: &'a str },
    /// An edit that leaves the spec alone, or of an object that is being deleted. It must pass
    /// whatever the spec holds, or a bad object could never be removed.
    Metadata { name: String, new: Box<Annotations>, old: Box<Annotations> },
    /// It is never refused.
    Deletion,
    /// A write of the status.
    Other,
}

/// Just enough of an object to classify a request, without parsing its spec.
#[derive(Deserialize)]
struct PartialObject<'a> {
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

impl<'a> PartialObject<'a> {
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
        if request.operation == Operation::Delete {
            return Ok(Self::Deletion);
        }
        let is_write = matches!(request.operation, Operation::Create | Operation::Update);
        if !is_write || request.sub_resource.as_ref().is_some_and(|name| !name.is_empty()) {
            return Ok(Self::Other);
        }
        let object = request.object.ok_or(Malformed::NoObject)?.get();
        let new: PartialObject = parse_object(object)?;
        if let (Operation::Update, Some(old)) = (&request.operation, request.old_object) {
            let old: PartialObject = parse_object(old.get())?;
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
