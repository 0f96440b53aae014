//! A long operation on a node, as a pure state machine.
//!
//! An operation takes a node out of service if it must, cleans, services or inspects it, and puts
//! the node back. Each phase sends one request. It is stored before that, first in the object's
//! status and then in the node's `extra`, together with the node's `provision_updated_at`. While
//! that time is unchanged the request has not arrived, so a restart neither skips nor repeats it.
//!
//! `next` compares the two copies. Then one of three decides: `before_request` while the node has
//! not moved, `after_request` once it has, and `after_failure`.

mod after_failure;
mod after_request;
mod before_request;
mod cause;
mod foresee;
mod inputs;
mod next;
mod rounds;
mod running;
mod stored;

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

pub use cause::explain;
pub use foresee::foresee;
pub use inputs::{Action, Goal, Inputs, Verb};
pub use next::next;
pub use rounds::{Round, component_in, component_key};
pub use stored::{OPERATION_KEY, Operation};
