//! `openstack-sync`: a thin shell over the webhook's rules and the reconciler's plan.
//!
//! ```text
//! input (files ─► YAML, with places) ─► check ─► plan ◄─ clouds ─► import
//!                                   └─► migrate
//! ```

mod check;
mod clouds;
mod import;
mod input;
mod migrate;
mod options;
mod output;
mod plan;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use openstack_sync_common::for_each_crd;
use openstack_sync_common::schema::crd::definition;

use options::Command;

/// As `diff` exits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    NothingFound,
    Found,
    CouldNotRun,
}

fn main() -> ExitCode {
    let mut text = String::new();
    let exit = run(Command::parse(), &mut text).and_then(|exit| {
        match anstream::stdout().write_all(text.as_bytes()) {
            // Whoever closed the pipe has seen enough.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(exit),
        }
    });
    ExitCode::from(exit.unwrap_or_else(|error| {
        output::tell(format_args!("error: {error:#}"));
        Exit::CouldNotRun
    }) as u8)
}

fn run(command: Command, out: &mut String) -> anyhow::Result<Exit> {
    match command {
        Command::Check(options) => return check::run(&options, out),
        Command::Plan(options) => return block_on(plan::run(&options, out)),
        Command::Import(options) => return block_on(import::run(&options, out)),
        Command::Migrate(options) => return migrate::run(&options, out),
        Command::Crds => out.extend(for_each_crd!(definition()).iter().map(output::document)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "openstack-sync", &mut script);
            out.push_str(&String::from_utf8(script)?);
        }
    }
    Ok(Exit::NothingFound)
}

fn block_on(work: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
