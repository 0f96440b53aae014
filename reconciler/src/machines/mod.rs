//! Whatever changes a physical machine: hosts, and their BIOS settings.
//!
//! A change is an operation that takes many passes. Only the `sender` moves a node:
//!
//! ```text
//! host ─► sender ─► operation (the next action; pure) ─► gate (may it be disturbed; pure)
//!  ▲         ├────► slots     (one operation for each node, and a limit on all)
//!  │         └────► Ironic
//! settings (polls the BIOS, and reports it)
//! ```

pub mod host;

mod bios;
mod gate;
mod node;
mod operation;
mod options;
mod sender;
mod settings;
mod shared;
mod slots;
mod start;

pub use options::MachineOptions;
pub use start::start;
