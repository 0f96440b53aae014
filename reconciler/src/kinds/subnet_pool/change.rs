//! The calls that change a subnet pool.

use openstack_sync_common::model::InstanceName;
use serde_json::Value;

use super::scope::NamedScope;

#[derive(Debug, PartialEq)]
pub enum Change {
    /// The fields of a PUT.
    Put(Value),
    MoveToNewScope(NamedScope, InstanceName),
    AddTags(Vec<String>),
    ReplaceTags(Vec<String>),
}
