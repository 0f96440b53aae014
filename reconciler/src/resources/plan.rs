//! A plan: the calls that make a resource equal to its spec, and the fields that they change.

use std::fmt::{self, Display};

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::{Path, secrets, shorten};
use openstack_sync_common::model::{Annotations, Marker};
use openstack_sync_openstack::{Microversion, Scope};
use serde::Serialize;
use serde_json::{Value, json};

use super::secret_values::SecretValues;

#[derive(Debug, PartialEq)]
pub struct Plan<C> {
    /// The body of the call that creates the resource, if there is none yet.
    pub create: Option<Value>,
    /// What to do after that, in order.
    pub changes: Vec<C>,
    /// What differs. It holds no secret.
    pub diffs: Vec<Diff>,
    /// What a person should know, though nothing is done about it.
    pub notes: Vec<String>,
    /// The changes that the resource's state forbids for now, each as a sentence.
    pub waiting: Vec<String>,
    /// Fields whose values the service masks, and which therefore could not be compared.
    pub masked: Vec<String>,
    /// The entries of `extra` or `tags` that are ours once the plan is applied.
    pub managed: Vec<String>,
    /// The other entries, as fields. They stay, unless a status shows that an earlier spec had them.
    pub unmanaged: Vec<String>,
}

impl<C> Default for Plan<C> {
    fn default() -> Self {
        Self {
            create: None,
            changes: vec![],
            diffs: vec![],
            notes: vec![],
            waiting: vec![],
            masked: vec![],
            managed: vec![],
            unmanaged: vec![],
        }
    }
}

impl<C> Plan<C> {
    pub fn is_empty(&self) -> bool {
        self.create.is_none() && self.changes.is_empty()
    }

    /// The same plan without the bodies of its calls, which may hold secrets.
    pub fn without_bodies(self) -> Plan<()> {
        let Self { create, changes, diffs, notes, waiting, masked, managed, unmanaged } = self;
        let (create, changes) = (create.map(|_| Value::Null), vec![(); changes.len()]);
        Plan { create, changes, diffs, notes, waiting, masked, managed, unmanaged }
    }

    /// Records a difference, if there is one, and returns whether there is.
    pub fn differs(&mut self, field: &str, from: impl Into<Value>, to: impl Into<Value>) -> bool {
        let (from, to) = (from.into(), to.into());
        let differs = from != to;
        if differs {
            // The field's name may say that its value is a secret.
            let mut shown = json!({field: [from, to]});
            secrets::redact(&Path::default(), &mut shown);
            let [from, to] = [0, 1].map(|side| shown[field][side].take());
            self.diffs.push(Diff::new(field, from, to));
        }
        differs
    }

    /// Records which of these fields differ, each given as its name, its current value and its
    /// wanted value. Returns the wanted values of those that differ.
    pub fn changed<const N: usize>(&mut self, fields: [(&str, Value, Value); N]) -> Map {
        let differing = fields
            .into_iter()
            .filter(|(name, from, to)| self.differs(name, from.clone(), to.clone()));
        differing.map(|(name, _, to)| (name.to_owned(), to)).collect()
    }

    /// Records the fields of a resource that is to be created.
    pub fn creates(&mut self, fields: &Value) {
        for (name, value) in fields.as_object().into_iter().flatten() {
            self.differs(name, Value::Null, value.clone());
        }
    }

    /// The names of the fields that differ, for Events and logs. A step's arguments count as one field,
    /// since their names are part of their values.
    pub fn fields(&self) -> Vec<String> {
        let name = |diff: &Diff| {
            let field = diff.field.split_inclusive("].args").next().unwrap_or_default();
            shorten(field, 80).escape_debug().to_string()
        };
        let mut fields: Vec<_> = self.diffs.iter().map(name).collect();
        fields.dedup();
        fields
    }

    /// What a paused object reports. A resource that it has yet to adopt is not meant to have the marker.
    pub fn drift(&self, is_own: bool) -> Vec<String> {
        let fields = self.fields().into_iter().filter(|field| is_own || field != "marker");
        fields.chain(self.waiting.iter().cloned()).collect()
    }
}

/// One field that differs. Null stands for unset.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    pub field: String,
    pub from: Value,
    pub to: Value,
    /// Set if the field is a whole step. The values are then its `order` or its `priority`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<StepChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum StepChange {
    Added,
    Removed,
    Moved,
}

impl Diff {
    pub fn new(field: impl Into<String>, from: Value, to: Value) -> Self {
        Self { field: field.into(), from, to, step: None }
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.field.escape_debug())?;
        self.step.map_or(Ok(()), |step| write!(f, " is {step}"))?;
        match (&self.from, &self.to) {
            (Value::Null, only) | (only, Value::Null) => write!(f, ": {only}"),
            (from, to) => write!(f, ": {from} -> {to}"),
        }
    }
}

/// What a plan depends on, besides the spec and the resource.
pub struct PlanContext<'a> {
    /// The marker that the resource must carry.
    pub marker: &'a Marker,
    pub scope: &'a Scope,
    pub version: Microversion,
    pub resend: Resend,
    /// The entries of `extra` or `tags` that an earlier spec put there.
    pub managed: &'a [String],
    pub secrets: &'a SecretValues,
    pub annotations: &'a Annotations,
}

/// Whether to send the values that the service masks, which cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resend {
    No,
    /// They were sent before, and it is time to make sure that they are still there.
    Routine,
    /// They were sent before, and someone else has written to the resource since.
    Repair,
    /// The spec may have other values than those last sent.
    New,
}
