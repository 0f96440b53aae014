//! The API of openstack-sync, and every rule that applies to it.
//!
//! A kind is one module under [`kinds`] that implements [`Spec`]. From there its rules reach
//! each program by the same pure functions:
//!
//! ```text
//! JSON ─► parse ─► normalise ─► validate ─► immutable fields, other objects' claims
//!                  └ /mutate ┘  └──────────────── /validate ───────────────────────┘
//!         └─────── the reconciler ───────┘
//! ```
//!
//! Only [`watch`] and [`server`], which both servers share, do any I/O.

pub mod admission;
pub mod annotations;
pub mod claims;
pub mod crd;
pub mod findings;
pub mod json;
pub mod kinds;
pub mod marker;
pub mod multimap;
pub mod object;
pub mod refusal;
pub mod schema;
pub mod secrets;
pub mod server;
pub mod spec;
pub mod status;
pub mod steps;
pub mod text;
pub mod watch;

mod any_case;
mod ironic;

pub use any_case::AnyCase;
pub use ironic::is_trait;
pub use object::{Object, ObjectKey};
pub use spec::Spec;
