//! What the webhook and the reconciler share as servers: flags, logs, metrics, probes and watches.

pub mod metrics;
pub mod watch;

mod flags;
mod http;
mod logging;
mod probes;
mod process;

pub use flags::{Options, at_least, duration, namespace};
pub use http::{CLIENT_TIMEOUT, http_server};
pub use logging::LogFormat;
pub use probes::serve_probes;
pub use process::{StartError, exit_code, listen, start};
