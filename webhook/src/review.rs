//! AdmissionReviews on the wire, and the limits on them.

use k8s_openapi::ByteString;
use openstack_sync_common::base::json::{MAX_DEPTH, text_depth};
use openstack_sync_common::base::{Findings, quote, shorten};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::refusals::RefusedName;

/// The API server stores no object over 3 MiB, and an update brings two.
pub const MAX_BYTES: usize = 8 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("the request nests {0} levels deep; the limit is {MAX_DEPTH}, so flatten the object")]
    TooDeep(usize),
    #[error("the request is not an AdmissionReview: {}", shorten(&.0.to_string(), 200))]
    Unreadable(#[from] serde_json::Error),
    #[error("the request has no object, which a create or an update must have")]
    NoObject,
}

/// The parts of a request that decide the verdict. The objects stay text until their kind's
/// gate reads them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    pub uid: String,
    pub kind: GroupKind,
    pub operation: Operation,
    pub namespace: Option<String>,
    pub sub_resource: Option<String>,
    pub dry_run: Option<bool>,
    #[serde(borrow)]
    pub object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub old_object: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct GroupKind {
    pub group: String,
    pub kind: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl<'a> Request<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, Malformed> {
        #[derive(Deserialize)]
        struct Review<'a> {
            #[serde(borrow)]
            request: Request<'a>,
        }
        match text_depth(body) {
            depth if depth > MAX_DEPTH => Err(Malformed::TooDeep(depth)),
            _ => Ok(serde_json::from_slice::<Review>(body)?.request),
        }
    }
}

/// Reads one of a request's objects.
pub fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Malformed> {
    Ok(serde_json::from_str(text)?)
}

#[derive(Debug, Default)]
pub struct Verdict {
    pub refusal: Option<String>,
    pub patch: Option<json_patch::Patch>,
    pub warnings: Vec<String>,
    pub refused_name: Option<RefusedName>,
}

impl Verdict {
    pub fn of(findings: &Findings, kind: &str, name: &str) -> Self {
        let faults: String = findings.faults().map(|fault| format!("\n  {fault}")).collect();
        Self {
            refusal: (!faults.is_empty())
                .then(|| format!("{kind} {} is invalid:{faults}", quote(name))),
            patch: None,
            refused_name: None,
            warnings: findings.warnings().map(ToString::to_string).collect(),
        }
    }

    pub fn into_review(self, uid: &str) -> Value {
        let mut response = json!({"uid": uid, "allowed": self.refusal.is_none()});
        if let Some(message) = self.refusal {
            response["status"] = json!({"code": 400, "message": message});
        }
        if let Some(patch) = self.patch {
            response["patchType"] = "JSONPatch".into();
            response["patch"] = json!(ByteString(patch.to_string().into_bytes()));
        }
        if !self.warnings.is_empty() {
            response["warnings"] = self.warnings.into();
        }
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
    }
}
