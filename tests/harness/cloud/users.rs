//! Keystone users that a test may change.

use serde_json::{Value, json};

use crate::Service::Keystone;
use crate::lab::PASSWORD;
use crate::{LAB, World, text};

/// Creates an administrator that no other test uses. Gives its id, and the `clouds.yaml` entry
/// `cloud` with that user in it.
pub fn create_admin(world: &World, cloud: &str) -> (String, Value) {
    let user = Keystone.post(
        "users",
        json!({"user": {"name": world.name, "password": PASSWORD, "domain_id": "default"}}),
    );
    let (id, role) = (text(&user, "/user/id"), LAB.keystone_id("roles", "admin"));
    for target in
        ["system".to_owned(), format!("projects/{}", LAB.keystone_id("projects", "admin"))]
    {
        Keystone.call("PUT", &format!("{target}/users/{id}/roles/{role}"), Value::Null).ok();
    }
    let mut entry = world.clouds()[cloud].take();
    entry["auth"]["username"] = world.name.as_str().into();
    (id.to_owned(), entry)
}
