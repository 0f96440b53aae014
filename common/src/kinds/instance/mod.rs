//! `IronicInstance`: its spec, its status and its rules.

mod filter;
mod first_boot;
mod image;
mod nic;
mod spec;
mod status;

pub use filter::NodeFilter;
pub use first_boot::{User, UserDataRef};
pub use image::Image;
pub use nic::Nic;
pub use spec::InstanceSpec;
pub use status::{Address, Deployment, InstanceStatus, Phase, RecordedOn};
