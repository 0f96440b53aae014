//! Whatever changes a physical machine: nodes, hosts, and their BIOS settings.
//!
//! A change is an operation that takes many passes. Only the `sender` moves a node:
//!
//! ```text
//! ironic_node ─► enrolment (the next step; pure) ─► gate
//!      └───────► sender
//! host ─► sender ─► operation (the next action; pure) ─► gate (may it be disturbed; pure)
//!  ▲         ├────► fleet ─► slots (a limit on operations), failures (what may not be sent again)
//!  │         └────► Ironic
//! settings (polls the BIOS, and reports it)
//! ```

pub mod host;
pub mod ironic_node;

mod bios;
mod enrolment;
mod failures;
mod fleet;
mod gate;
mod history;
mod node;
mod operation;
mod options;
mod sender;
mod servicing;
mod settings;
mod shared;
mod slots;
mod start;

pub use options::MachineOptions;
pub use start::Machines;
