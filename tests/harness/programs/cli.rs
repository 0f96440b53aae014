//! Running the command line in a world.

use serde_json::{Value, json};

use crate::World;
use crate::lab::PASSWORD;
use crate::process::{binary, output};

/// Runs in a folder with the world's `clouds.yaml` and `secure.yaml`, and `input` as `in.yaml`.
/// A `regions.yaml` in that folder replaces the `clouds.yaml`.
/// Gives the exit code, standard output and standard error.
pub fn cli(world: &World, args: &str, input: &str) -> (i32, String, String) {
    let clouds = json!({"clouds": world.clouds()}).to_string().replace(PASSWORD, "");
    let secure = json!({"auth": {"password": PASSWORD}});
    let secure =
        json!({"clouds": {"system": secure, "admin": secure, "manager": secure}}).to_string();
    for (name, text) in [("clouds.yaml", &*clouds), ("secure.yaml", &secure), ("in.yaml", input)] {
        std::fs::write(world.directory.join(name), text).unwrap();
    }
    let mut command = binary("openstack-sync");
    command.args(args.split(' ')).current_dir(&world.directory).env_clear();
    if world.directory.join("regions.yaml").exists() {
        command.env("OS_CLIENT_CONFIG_FILE", "regions.yaml");
    }
    let ran = output(command.env("OS_CLOUD", "system,admin"));
    (
        ran.status.code().unwrap(),
        String::from_utf8(ran.stdout).unwrap(),
        String::from_utf8(ran.stderr).unwrap(),
    )
}

/// The manifests as one `List`.
pub fn list(manifests: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string()
}
