//! Keeps OpenStack equal to the custom resources, and destroys nothing by accident.
//!
//! The layers, top first. Each imports only those below it:
//!
//! | Module | Its job |
//! | --- | --- |
//! | `run`, `preview`, `options` | Start-up, and what `plan`, `import` and `release` call |
//! | `machines` | Whatever changes a physical machine |
//! | `kinds` | One module for each plain resource |
//! | `sync` | The one reconciler for plain resources |
//! | `resources` | The cache, ownership and the guards on prune |
//! | `runtime` | Watches, workers, finalizers, status, Events, Secrets and the Lease |
//!
//! [`run`] is the whole server. [`Preview`] makes the same decisions without a cluster.

mod kinds;
mod machines;
mod options;
mod preview;
mod resources;
mod run;
mod runtime;
mod sync;

pub use kinds::NautobotOptions;
pub use machines::host::Effect;
pub use options::Options;
pub use preview::{
    Entry, Fate, Forecast, Found, Orphan, Planned, PlannedHost, PlannedRollout, Preview,
    Previewable, Released, Rollouts, export,
};
pub use resources::{Diff, Ownership, StepChange};
pub use run::run;
pub use runtime::{Conflict, Problem};
