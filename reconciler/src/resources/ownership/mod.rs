//! Which resource is an object's, and whether the object may write to it. Pure.

mod lookup;
mod matching;
mod twins;

#[cfg(test)]
mod tests;

pub use lookup::{Lookup, Ownership, ServiceInfo, exactly_one, owned_by};
pub use matching::Match;
