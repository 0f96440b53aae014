//! What becomes of a resource whose manifest has been removed, going by its marker. Pure.

use super::forecast::Previewable;
use super::managed::Found;

pub struct Orphan {
    pub found: Found,
    pub fate: Fate,
    /// Why it could not be deleted now.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It loses its marker, and stays.
    Released,
    Deleted,
    /// It is a server, which is undeployed.
    Erased,
    /// Its marker has no binding, and so does not show the object's `deletionPolicy`.
    Unknown,
}

impl Orphan {
    pub(super) fn new<K: Previewable>(found: Found) -> Self {
        let fate = match found.marker.as_ref().filter(|_| K::CAN_BE_DELETED) {
            Some(marker) if marker.binding.is_none() => Fate::Unknown,
            Some(marker) if marker.permits_deletion() && K::DELETION_ERASES => Fate::Erased,
            Some(marker) if marker.permits_deletion() => Fate::Deleted,
            _ => Fate::Released,
        };
        Self { found, fate, refusal: None }
    }
}
