//! Profiles and runs, which are both rollouts: which of their hosts may start next.
//!
//! ```text
//! profile or run ─► definition ─┐
//! hosts' statuses ─► member ────┴─► turns (pure) ─► board (the last decision) ─► each host asks
//! ```

mod attempts;
mod board;
mod catalog;
mod definition;
mod member;
mod turns;

#[cfg(test)]
mod simulation;

pub use attempts::{Attempt, Attempts};
pub use board::{Board, Decision, OnNode, OnNodes, SlotsLeft};
pub use catalog::Catalog;
pub use definition::{Rollout, RolloutId, Run};
pub use member::HostView;
pub use turns::{Hold, Member, Situation, decide};
