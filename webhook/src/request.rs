//! Parsing the request of an AdmissionReview, within limits.

use kube::core::admission::Operation;
use openstack_sync_common::base::json::{MAX_DEPTH, text_depth};
use openstack_sync_common::base::shorten;
use serde::Deserialize;
use serde_json::value::RawValue;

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

/// The fields of a request that a decision needs. The objects stay text until their size is
/// checked.
///
/// kube's `AdmissionRequest` is not used, because it parses `options` into a tree of values, which
/// can take a hundred times the memory of its text.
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

pub fn parse_object<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Malformed> {
    Ok(serde_json::from_str(text)?)
}
