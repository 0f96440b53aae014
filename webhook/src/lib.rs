//! The admission webhook: it allows, patches or denies an AdmissionReview. It holds no cloud
//! credentials.
//!
//! ```text
//! http ─► request ─► decide ─► response
//!                      ├─► exemptions   does the spec need checking?
//!                      ├─► cache        the stored objects, kept current by a watch
//!                      └─► the rules in `common`
//! ```

pub mod cache;
pub mod decide;
pub mod request;
pub mod response;

mod exemptions;
mod http;
mod metrics;
mod options;
mod refusals;
mod run;

pub use options::Options;
pub use run::run;
