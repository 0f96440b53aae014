//! Keystone users that a test may change.

use serde_json::{Value, json};

use crate::Service::Keystone;
use crate::lab::PASSWORD;
use crate::{LAB, World, text};

/// An administrator that no other test uses. It has its world's name.
pub struct Admin<'a> {
    world: &'a World,
    id: String,
    password: String,
}

impl<'a> Admin<'a> {
    pub fn create(world: &'a World) -> Self {
        let user = json!({"name": world.name, "password": PASSWORD, "domain_id": "default"});
        let id = text(&Keystone.post("users", json!({"user": user})), "/user/id").to_owned();
        let admin = Self { world, id, password: PASSWORD.into() };
        let system =
            format!("system/users/{}/roles/{}", admin.id, LAB.keystone_id("roles", "admin"));
        Keystone.call("PUT", &system, Value::Null).ok();
        admin.set_role("admin", true);
        admin
    }

    /// Grants or takes away a role in the project `admin`.
    pub fn set_role(&self, role: &str, is_granted: bool) {
        let (project, role) =
            (LAB.keystone_id("projects", "admin"), LAB.keystone_id("roles", role));
        let path = format!("projects/{project}/users/{}/roles/{role}", self.id);
        Keystone.call(if is_granted { "PUT" } else { "DELETE" }, &path, Value::Null).ok();
    }

    /// The entries `system` and `admin` of `clouds.yaml`, with the password that Keystone has now.
    pub fn clouds(&self) -> Value {
        let entry = |cloud| {
            let mut entry = self.world.clouds()[cloud].take();
            entry["auth"]["username"] = self.world.name.as_str().into();
            entry["auth"]["password"] = self.password.as_str().into();
            entry
        };
        json!({"system": entry("system"), "admin": entry("admin")})
    }

    /// Changes the password in Keystone alone.
    pub fn rotate_password(&mut self) {
        self.password += "-next";
        let user = json!({"user": {"password": self.password}});
        Keystone.call("PATCH", &format!("users/{}", self.id), user).ok();
    }

    /// Whether Keystone refuses the right password.
    pub fn is_locked_out(&self) -> bool {
        let user = json!({"id": self.id, "password": self.password});
        let identity = json!({"methods": ["password"], "password": {"user": user}});
        !Keystone.call("POST", "auth/tokens", json!({"auth": {"identity": identity}})).is_ok()
    }
}
