//! The API of openstack-sync, and every rule that applies to it.
//!
//! A kind is one module under [`kinds`] that implements [`model::Spec`]. Its rules reach each
//! program through the same pure functions:
//!
//! ```text
//! JSON ─► parse ─► normalise ─► validate ─► immutable fields, other objects
//!                  └ /mutate ┘  └──────────────── /validate ──────────────┘
//!         └─────── the reconciler ───────┘
//! ```
//!
//! The layers, top first, are [`server`], [`admission`], [`kinds`], [`rules`], [`schema`],
//! [`model`] and [`base`]. Each imports only those after it, and only `server` does any I/O.

pub mod admission;
pub mod base;
pub mod kinds;
pub mod model;
pub mod rules;
pub mod schema;
pub mod server;
