//! What every kind's spec provides, and the fields that all of them share.

use std::fmt::Debug;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::admission::Peers;
use crate::annotations::Annotations;
use crate::findings::{Findings, Path};
use crate::status::Status;
use crate::text::{check_required, is_object_name, quote};
use crate::{ObjectKey, schema};

/// The version of every kind.
pub(crate) const VERSION: &str = "v1alpha1";

/// The spec of one kind, with its rules. All of them are pure functions.
pub trait Spec:
    Clone + Debug + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    const KIND: &'static KindInfo;

    const ROLE: Role = Role::Synced;

    /// How many values a spec may hold. Parsed, each can take over 600 bytes.
    const MAX_VALUES: usize = 20_000;

    /// `None` for a kind that is not synced by itself.
    fn target(&self) -> Option<&Target> {
        None
    }

    /// The resource's name in the cloud.
    fn name(&self) -> &str {
        ""
    }

    /// The name as the cloud compares it: two specs with one identity mean one resource.
    fn identity(&self) -> String {
        self.name().to_owned()
    }

    /// The ids that the resource reserves, if no other may share them.
    fn span(&self) -> Option<Span> {
        None
    }

    /// Changes spelling, never meaning, and warns of each change.
    fn normalise(&mut self, _findings: &mut Findings) {}

    /// Finds every fault of a normalised spec.
    fn validate(&self, meta: &Meta, findings: &mut Findings);

    /// Refuses a description that might not fit beside the marker. Only admission asks this, since
    /// it must assume the longest name of an instance; the reconciler knows the real one.
    fn validate_room_for_marker(&self, _key: &ObjectKey, _findings: &mut Findings) {}

    /// Finds the faults of changing `old`, which has a resource, into this.
    fn validate_update(&self, _old: &Self, _status: &Status, _findings: &mut Findings) {}

    /// Finds the faults that only objects of other kinds show. `status` is the stored one.
    fn validate_among(
        &self,
        _key: &ObjectKey,
        _status: &Status,
        _peers: &dyn Peers,
        _findings: &mut Findings,
    ) {
    }

    /// The fields that the cloud cannot change, each with its effective value, or `None` if the
    /// spec takes any.
    fn immutable(&self) -> Vec<(&'static str, Option<String>)> {
        Vec::new()
    }

    /// Values that must not show in a message, though a service's error may quote them.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }

    /// The schemas of the status fields that are this kind's alone, by name.
    fn status_details() -> Value {
        Value::Null
    }
}

/// How a kind stands to OpenStack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It has credentials, a resource, and the common status.
    Synced,
    /// It is handled with the kind that it is `of`, and has a status of its own.
    Part { of: &'static str },
    /// Likewise, without a status.
    Data { of: &'static str },
}

/// What a rule may know of the object around a spec.
pub struct Meta<'a> {
    pub key: &'a ObjectKey,
    pub annotations: &'a Annotations,
}

/// A kind's names in Kubernetes, and how `kubectl get` shows it.
#[derive(Debug)]
pub struct KindInfo {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// Empty for none.
    pub short_name: &'static str,
    /// What the resource is called in a message.
    pub noun: &'static str,
    /// The field of the spec that holds [`Spec::name`].
    pub name_field: &'static str,
    pub columns: &'static [Column],
}

impl KindInfo {
    pub fn api_version(&self) -> String {
        format!("{}/{VERSION}", self.group)
    }

    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// Whether `name` is one that `kubectl` knows the kind by.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        [self.kind, self.plural, self.short_name].iter().any(|n| n.eq_ignore_ascii_case(name))
    }
}

/// A column of `kubectl get`, showing a field of the spec.
#[derive(Debug)]
pub enum Column {
    Always(&'static str, &'static str),
    /// Shown only with `-o wide`.
    Wide(&'static str, &'static str),
    /// A text field of the status instead.
    Status(&'static str, &'static str),
    Condition(&'static str),
}

/// A run of ids in one lane, such as the VLANs of a physical network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub lane: String,
    pub first: i64,
    pub last: i64,
}

impl Span {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.lane == other.lane && self.first <= other.last && other.first <= self.last
    }
}

// The fields that every synced kind starts with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    /// The cloud to sync to, and the credentials for it.
    pub cloud_credentials_ref: CredentialsRef,
    /// What deleting this object does to its resource in OpenStack: `Delete` deletes it and
    /// `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsRef {
    /// A Secret in this object's namespace, with the key `clouds.yaml`.
    pub secret_name: String,
    /// An entry under `clouds:` in that file.
    pub cloud_name: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
pub enum DeletionPolicy {
    Delete,
    Orphan,
}

impl Target {
    pub(crate) fn validate(&self, findings: &mut Findings) {
        let path = Path::field("cloudCredentialsRef");
        let CredentialsRef { secret_name, cloud_name } = &self.cloud_credentials_ref;
        check_secret_name(path.key("secretName"), secret_name, findings);
        check_required(path.key("cloudName"), cloud_name, 256, "", findings);
    }
}

pub(crate) fn check_secret_name(path: Path, name: &str, findings: &mut Findings) {
    if !is_object_name(name) {
        let text =
            format!("{} cannot be a Secret's name; use 1 to 253 of a-z, 0-9, - and .", quote(name));
        findings.fault(path, text);
    }
}

/// Reads the text of a spec as JSON, unless it holds too many values for that.
pub fn read<S: Spec>(text: &str) -> Result<Value, Findings> {
    let value = match crate::json::text_values(text.as_bytes()) {
        count if count > S::MAX_VALUES => {
            Err(format!("holds {count} values; the limit is {}, so split it", S::MAX_VALUES))
        }
        _ => {
            serde_json::from_str(text).map_err(|why| format!("cannot be read ({why}); simplify it"))
        }
    };
    value.map_err(|text| {
        let mut findings = Findings::default();
        findings.fault(Path::spec(), text);
        findings
    })
}

/// Parses a spec. Fields that this release does not know are passed over.
pub fn parse<S: Spec>(mut spec: Value) -> Result<S, Findings> {
    crate::json::make_numbers_whole(&mut spec);
    S::deserialize(&spec).map_err(|_| {
        // serde stops at the first fault, and its message may quote a step's argument.
        let mut findings = Findings::default();
        let schema = schema::of::<S>();
        schema::check(&schema, &spec, &Path::spec(), schema::Unknown::Ignore, &mut findings);
        if !findings.has_faults() {
            findings.fault(Path::spec(), "does not fit its schema; see kubectl explain");
        }
        findings
    })
}
