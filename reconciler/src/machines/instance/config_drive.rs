//! The config drive, from which a server learns its name, its keys and its users. Pure.
//!
//! Users' text goes in only as JSON strings, and their user data only in base64, so none of it can add to
//! the cloud-config that is made here.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::instance::{InstanceSpec, User};
use openstack_sync_common::model::Reason;
use serde_json::{Value, json};

use crate::machines::node::Node;
use crate::resources::Resource;
use crate::runtime::Problem;

const BOUNDARY: &str = "openstack-sync";
/// Makes cloud-init add our users to those of the user data, and leave the rest as it is.
const MERGE: &str = "list(append)+dict(no_replace,recurse_list)+str()";

pub fn build(
    spec: &InstanceSpec,
    node: &Node,
    user_data: Option<String>,
    network_data: Option<Value>,
) -> Value {
    // CirrOS cannot read a list of keys.
    let keys = Map::from_iter(
        (0..).zip(spec.ssh_keys()).map(|(n, key): (u32, _)| (n.to_string(), json!(key))),
    );
    let mut meta_data = spec.meta_data.clone().unwrap_or_default();
    let own = [
        ("hostname", json!(spec.hostname)),
        ("name", json!(node.name())),
        ("uuid", json!(node.uuid)),
        ("public_keys", keys.into()),
    ];
    meta_data.extend(own.map(|(key, value)| (key.to_owned(), value)));
    for (key, default) in [
        ("launch_index", json!(0)),
        ("availability_zone", json!("")),
        ("files", json!([])),
        ("meta", json!({})),
    ] {
        meta_data.entry(key).or_insert(default);
    }
    let parts = [
        ("meta_data", Some(meta_data.into())),
        ("user_data", user_data.map(Value::from)),
        ("network_data", network_data),
    ];
    parts.into_iter().filter_map(|(name, part)| Some((name, part?))).collect()
}

/// The user data for the server: the Secret's as it is, a cloud-config for `users`, or both as two parts.
pub fn user_data(spec: &InstanceSpec, of_secret: Option<&str>) -> Result<Option<String>, Problem> {
    if spec.users().is_empty() {
        return Ok(of_secret.map(str::to_owned));
    }
    let users: Vec<_> = spec.users().iter().map(|it| user(it, spec.ssh_keys())).collect();
    let own = format!("#cloud-config\n{}\n", json!({"users": users}));
    match of_secret {
        None => Ok(Some(own)),
        // Given `text/plain`, cloud-init goes by the first line.
        Some(theirs) if theirs.trim_start().starts_with('#') => Ok(Some(format!(
            "Content-Type: multipart/mixed; boundary=\"{BOUNDARY}\"\nMIME-Version: 1.0\n\n{}{}--{BOUNDARY}--\n",
            part("text/plain", theirs),
            part(&format!("text/cloud-config\nMerge-Type: {MERGE}"), &own)
        ))),
        Some(_) => {
            let message = "spec.users: can be added only to user data that starts with #, as a cloud-config or a script \
                           does; remove users, and create them in the user data";
            Err(Problem::new(Reason::Invalid, message))
        }
    }
}

fn user(User { name, sudo, admin }: &User, keys: &[String]) -> Value {
    let mut user = json!({"name": name, "ssh_authorized_keys": keys});
    if *admin != Some(false) {
        user["groups"] = json!(["wheel"]);
    }
    if *sudo == Some(true) {
        user["sudo"] = "ALL=(ALL) NOPASSWD:ALL".into();
    }
    user
}

fn part(content_type: &str, text: &str) -> String {
    // MIME allows 76 characters in a line.
    let lines: String = text.as_bytes().chunks(57).map(|it| STANDARD.encode(it) + "\n").collect();
    format!(
        "--{BOUNDARY}\nContent-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n{lines}"
    )
}
