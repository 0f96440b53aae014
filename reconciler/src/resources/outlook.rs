//! What `plan` expects to happen to one resource. From all of them, a kind foresees what its service
//! would refuse.

use std::sync::Arc;

use serde_json::Value;

use super::plan::Diff;

pub struct Outlook<R> {
    /// `None` for a resource that is to be created.
    pub found: Option<Arc<R>>,
    /// How a message names it.
    pub title: String,
    pub diffs: Vec<Diff>,
    pub is_deleted: bool,
}

/// For each outlook, in order, why the service would refuse it.
pub type Refusals = Vec<Option<String>>;

impl<R> Outlook<R> {
    /// `None` if the field does not change.
    pub fn new_value(&self, field: &str) -> Option<&Value> {
        self.diffs.iter().find(|it| it.field == field).map(|it| &it.to)
    }
}
