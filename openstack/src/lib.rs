//! A small OpenStack client, with just what keeping a few collections in sync needs. It knows
//! nothing of Kubernetes.
//!
//! ```text
//! clouds.yaml ─► Config ─► Session ─► Service ─► list, get, create, update, delete ─► Transport
//!                          (a token)  (an endpoint, a microversion, its rate limits)  (the fence)
//! ```

pub mod config;

mod api;
mod cached;
mod collection;
mod crud;
mod error;
mod fence;
mod id;
mod keystone;
mod limits;
mod paging;
mod passwords;
mod redact;
mod refusal;
mod renewals;
mod service;
mod session;
mod tls;
mod token;
mod transport;
mod urls;
mod version;
mod write_guard;

pub use api::{Api, Peer};
pub use cached::{Cached, CachedError};
pub use collection::{Call, Collection, Listed};
pub use config::Config;
pub use error::{Endpoint, Error, ErrorKind};
pub use fence::Fence;
pub use id::Id;
pub use limits::CALLS_PER_SECOND;
pub use redact::without_quotations;
pub use service::Service;
pub use session::Session;
pub use token::{CloudId, Scope};
pub use transport::{Reply, Transport};
pub use urls::join_path;
pub use version::Microversion;
pub use write_guard::{Permission, WriteGuard, WriteKind};
