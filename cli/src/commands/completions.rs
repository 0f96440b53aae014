//! `completions`: prints a completion script for a shell.

use clap::CommandFactory;
use clap_complete::Shell;

use super::options::Command;
use crate::report::Exit;

pub fn run(shell: Shell, out: &mut String) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "openstack-sync", &mut script);
    out.push_str(&String::from_utf8(script)?);
    Ok(Exit::NothingFound)
}
