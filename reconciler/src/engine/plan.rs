//! A plan: the calls to make, and the same in words.

use std::fmt::{self, Display};

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::{Path, secrets, shorten};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Debug, PartialEq)]
pub struct Plan<C> {
    /// The body of the call that creates the resource, if there is none yet.
    pub create: Option<Value>,
    /// What to do after that, in order.
    pub changes: Vec<C>,
    /// What differs. It holds no step argument, and no secret.
    pub diffs: Vec<Diff>,
    /// What a person should know, though nothing is done about it.
    pub notes: Vec<String>,
    /// Fields whose values the service masks, and that so could not be compared.
    pub masked: Vec<String>,
    /// The entries of `extra` or `tags` that are ours once the plan is applied.
    pub managed: Vec<String>,
    /// The fields of the status that are this kind's alone.
    pub details: Map,
}

impl<C> Default for Plan<C> {
    fn default() -> Self {
        Self {
            create: None,
            changes: vec![],
            diffs: vec![],
            notes: vec![],
            masked: vec![],
            managed: vec![],
            details: Map::new(),
        }
    }
}

impl<C> Plan<C> {
    pub fn is_empty(&self) -> bool {
        self.create.is_none() && self.changes.is_empty()
    }

    /// The same plan, with changes that can only be counted.
    pub(super) fn counted(self) -> Plan<()> {
        let Self { create, changes, diffs, notes, masked, managed, details } = self;
        // The body of a create holds step arguments.
        let (create, changes) = (create.map(|_| Value::Null), vec![(); changes.len()]);
        Plan { create, changes, diffs, notes, masked, managed, details }
    }

    /// Records a difference, if there is one, and says whether there is.
    pub fn differs(&mut self, field: &str, from: impl Into<Value>, to: impl Into<Value>) -> bool {
        let (from, to) = (from.into(), to.into());
        let differs = from != to;
        if differs {
            // The field's name may say that its value is a secret.
            let mut shown = json!({field: [from, to]});
            secrets::strike(&Path::default(), &mut shown);
            let [from, to] = [0, 1].map(|side| shown[field][side].take());
            self.diffs.push(Diff { field: field.to_owned(), from, to });
        }
        differs
    }

    /// Records which of these fields differ, each given as its name, what is and what should be.
    /// Gives what those should be.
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

    /// The names of the fields that differ. Their values stay out of Events and logs.
    pub fn fields(&self) -> Vec<String> {
        let name = |diff: &Diff| shorten(&diff.field, 80).escape_debug().to_string();
        let mut fields: Vec<_> = self.diffs.iter().map(name).collect();
        fields.dedup();
        fields
    }
}

/// One field that differs. Null stands for unset.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    pub field: String,
    pub from: Value,
    pub to: Value,
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.from {
            Value::Null => write!(f, "{}: {}", self.field.escape_debug(), self.to),
            from if self.to.is_null() => write!(f, "{}: {from}", self.field.escape_debug()),
            from => write!(f, "{}: {from} -> {}", self.field.escape_debug(), self.to),
        }
    }
}
