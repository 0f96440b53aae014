//! Watching the objects of one kind, whether or not its CRD is installed yet.
//!
//! A watch can stall without an error, and after etcd is restored it waits for a revision in the
//! future. So what it has delivered is compared with a listing every few seconds.

mod follow;
mod listing;
mod scope;
mod updates;
mod versions;

pub use follow::Watch;
pub use scope::api;
pub use updates::Update;
