//! `IronicNode`: its spec, its status and its rules.

mod bmc;
mod fields;
mod port;
mod spec;
mod status;

pub use bmc::{Bmc, BmcAddress, Protocol};
pub use fields::{INTERFACES, is_free_in_driver_info, is_plain_key};
pub use port::Port;
pub use spec::NodeSpec;
pub use status::{Enrolment, Level, LoginSeen, NodeStatus, Phase, Step};
