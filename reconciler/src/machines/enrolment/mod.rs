//! Bringing a new node to `enrollUntil`, one step at a time. Pure.
//!
//! ```text
//! Resting ─► Pending ─► Sent ─► Accepted ─► Resting, or the next step's Pending
//!               ▲                   └─────► Failed ─► (a change, or retry) ─┐
//!               └───────────────────────────────────────────────────────────┘
//! ```
//!
//! An enrolment is stored in the status, and copied to the node's `extra` before each request.

mod next;
mod record;

pub use next::{Action, Inputs, decide, next, request, steps};
pub use record::{
    ENROLMENT_KEY, HOST_MOVES_KEY, check_not_enrolling, from_extra, note_host_operation, reached,
};

#[cfg(test)]
mod tests;
