//! Whatever changes a physical machine: nodes, hosts and their BIOS settings, profiles, runs and instances.
//!
//! A change is an operation that takes many passes. Only the `sender` moves a node:
//!
//! ```text
//! ironic_node ─► enrolment (the next step; pure) ─► gate
//!      └───────► sender
//! instance ─► its next action (pure) ─► gate
//!      └───────► sender
//! host ─► agenda (its own values, its profiles and its runs; pure)
//!  ▲ └──► sender ─► operation (the next action; pure) ─► gate (may it be disturbed; pure)
//!  │         ├────► fleet ─► slots (a limit on operations), failures (what may not be sent again),
//!  │         │               rollout (whose turn it is)
//!  │         └────► Ironic
//! settings (polls the BIOS, and reports it), progress (reports a profile or a run)
//! ```

pub mod drivers;
pub mod host;
pub mod instance;
pub mod ironic_node;
pub mod rollout;

mod agenda;
mod bios;
mod enrolment;
mod failures;
mod fleet;
mod gate;
mod history;
mod node;
mod node_objects;
mod operation;
mod options;
mod polling;
mod progress;
mod sender;
mod servicing;
mod settings;
mod shared;
mod slots;
mod start;

pub use options::MachineOptions;
pub use start::Machines;
