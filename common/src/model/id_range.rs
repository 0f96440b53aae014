//! The ids that a segment range reserves.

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
}
