//! `IronicInstance`: takes a node, gives it ports, deploys an image on it, and gives all of that back.
//!
//! The allocation is the object's resource, and a [`Kind`](crate::sync::Kind) like any other, so ownership and
//! the guards on prune apply as they are. The rest takes many passes.
//!
//! ```text
//! reconciler ─► sync ─► kind (the allocation's marker)
//!      ├──────► allocate ─► needs (networks, ports, the image), free_nodes, choice (pure)
//!      └──────► advance ─► observe ─► next (pure)
//!                  ├─────► deploy ─► needs, ports; instance_info, config_drive, network_data (pure)
//!                  ├─────► release ─► ports
//!                  └─────► running ─► ports, records
//! ```

mod advance;
mod allocate;
mod allocation;
mod choice;
mod config_drive;
mod deploy;
mod forecast;
mod free_nodes;
mod instance_info;
mod job;
mod kind;
mod messages;
mod needs;
mod network_data;
mod neutron;
mod next;
mod nics;
mod observe;
mod ports;
mod reconciler;
mod records;
mod release;
mod running;
mod status;

pub use forecast::DeployForecast;
pub use needs::Services;
pub use reconciler::InstanceReconciler;

#[cfg(test)]
mod tests;
