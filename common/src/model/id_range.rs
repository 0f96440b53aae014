//! The ids that a segment range reserves.

use std::fmt::{self, Display};

use crate::base::is_same_in_database;

/// Consecutive ids in one id space, such as the VLANs of a physical network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdRange {
    pub id_space: String,
    pub first: i64,
    pub last: i64,
}

impl IdRange {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.id_space == other.id_space && self.first <= other.last && other.first <= self.last
    }

    /// Whether the two id spaces differ to Neutron, and are one to its database.
    pub fn is_spelt_otherwise(&self, other: &Self) -> bool {
        self.id_space != other.id_space && is_same_in_database(&self.id_space, &other.id_space)
    }
}

impl Display for IdRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{} on {}", self.first, self.last, self.id_space)
    }
}
