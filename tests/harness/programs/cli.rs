//! Running the command line in a world.

use std::process::Command;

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
    let file = if world.directory.join("regions.yaml").exists() { "regions.yaml" } else { "" };
    let variables = format!("OS_CLOUD=system,admin OS_CLIENT_CONFIG_FILE={file}");
    run_in(world, binary("openstack-sync"), args, &variables)
}

/// Runs a program in the world's folder, with no variables but these, given as `A=1 B=2`.
pub fn run_in(
    world: &World,
    mut command: Command,
    args: &str,
    variables: &str,
) -> (i32, String, String) {
    command.args(args.split_whitespace()).current_dir(&world.directory).env_clear();
    let ran = output(command.envs(variables.split(' ').flat_map(|it| it.split_once('='))));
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
