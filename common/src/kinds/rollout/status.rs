//! The part of the status that profiles and runs share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many hosts `status.attention` lists.
pub const MAX_ATTENTION: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    /// The IronicHost. Its `status.rollouts` says more.
    pub host: String,
    /// Why it has failed or is blocked, in one word.
    pub reason: String,
}
