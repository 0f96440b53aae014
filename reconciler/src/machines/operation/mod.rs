//! A long operation on a node, as a pure state machine.
//!
//! An operation takes a node out of service if it must, runs one cleaning or servicing, and puts
//! the node back. Each phase sends one request. It is stored before that, first in the object's
//! status and then in the node's `extra`, together with the node's `provision_updated_at`. While
//! that time is unchanged the request has not arrived, so a restart neither skips nor repeats it.

mod next;
mod phases;
mod stored;

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

pub use next::next;
pub use phases::{Action, Goal, Inputs, Verb};
pub use stored::{OPERATION_KEY, Operation};
