//! The webhook's serving certificate.
//!
//! A [`ServingCertificate`] holds the certificate and key that new connections get. One of two
//! sources keeps it current without a restart: [`directory`] reads files that something else
//! writes, and [`secret`] issues its own and rotates them.

pub mod directory;
pub mod secret;

mod issue;
mod rotation;
mod serving;

pub use serving::{PairError, ServingCertificate};
