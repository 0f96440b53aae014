//! The clouds that people run: their `clouds.yaml`, their certificates, databases and releases.

mod databases;
mod like_the_sdk;
mod releases;
mod self_signed;
mod several;
mod standalone;

use serde_json::Value;

/// An entry of `clouds.yaml` with `changes`, which reach into its `auth` too. A null removes a key.
fn changed(mut entry: Value, changes: Value) -> Value {
    json_patch::merge(&mut entry, &changes);
    entry
}
