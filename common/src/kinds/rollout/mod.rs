//! What `IronicHostProfile` and `IronicHostRun` share: which hosts they are for, and how fast they go.

mod limits;
mod selector;
mod status;
mod window;

pub use limits::{Limits, RolloutSpec};
pub use selector::{HostSelector, Labels};
pub use status::{Attention, MAX_ATTENTION};
pub use window::{Window, WindowSpec};
