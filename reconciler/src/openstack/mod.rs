//! A small OpenStack client: just what keeping a few collections in sync needs.
//!
//! ```text
//! clouds.yaml ─► Config ─► Session ─► Service ─► Collection: list, get, create, update, delete
//!                          (a token)  (an endpoint, a microversion, a cloud's limits)
//! ```

pub mod config;

mod collection;
mod error;
mod limits;
mod paging;
mod redact;
mod refusal;
mod service;
mod session;
mod token;
mod transport;
mod version;

pub use collection::{Collection, Id, Listed};
pub use config::Config;
pub use error::{Class, Error};
pub(crate) use redact::without_quotations;
pub(crate) use service::extend;
pub use service::{Api, Call, Service};
pub use session::Session;
pub use token::{CloudId, Scope};
pub(crate) use transport::Peer;
pub use transport::Transport;
pub use version::Microversion;
