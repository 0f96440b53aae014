//! What Helm, Flux and Argo CD see of our objects. Flux judges health with kstatus, as `helm --wait` does.

mod health;
mod reapplying;
mod settings;

use std::process::Command;

use openstack_sync_tests::{World, repository};

/// Installs or upgrades a release of the chart `tests/data/site`, whose objects have the release's name.
fn site(program: &str, world: &World, release: &str, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command
        .args([
            "upgrade",
            "--install",
            release,
            "--namespace",
            &world.name,
            "--set=secretName=clouds",
        ])
        .arg(repository("tests/data/site"))
        .args(args);
    command
}
