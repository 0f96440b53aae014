//! Small tools that know nothing of our kinds: keys, quoting, digests, JSON and findings.

pub mod json;
pub mod secrets;

mod collation;
mod digest;
mod findings;
mod key;
mod multimap;
mod path;
mod quoting;
mod references;
mod shared_map;
mod spelling;
mod syntax;

pub use collation::is_same_in_database;
pub use digest::{digest, name_uuid};
pub use findings::{Finding, Findings, Severity};
pub use key::ObjectKey;
pub use multimap::MultiMap;
pub use path::{Path, Segment};
pub use quoting::{quote, shorten};
pub use references::SecretKeyRef;
pub use shared_map::SharedMap;
pub use spelling::{closest_match, suggestion};
pub use syntax::{http_url, is_dns_label, is_object_name, is_uuid};
