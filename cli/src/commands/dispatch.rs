//! Running the verb that the command line names, and printing its output.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use super::options::Command;
use super::{check, completions, crds, import, migrate, plan, release, status};
use crate::report::{Exit, terminal};

pub fn run() -> ExitCode {
    let mut text = String::new();
    let exit = dispatch(Command::parse(), &mut text).and_then(|exit| {
        match anstream::stdout().write_all(text.as_bytes()) {
            // A reader such as `head` may close the pipe early, which is no error.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(exit),
        }
    });
    ExitCode::from(exit.unwrap_or_else(|error| {
        terminal::print_stderr(format_args!("error: {error:#}"));
        Exit::CouldNotRun
    }) as u8)
}

fn dispatch(command: Command, out: &mut String) -> anyhow::Result<Exit> {
    match command {
        Command::Check(options) => check::run(&options, out),
        Command::Plan(options) => block_on(plan::run(&options, out)),
        Command::Import(options) => block_on(import::run(&options, out)),
        Command::Status(options) => block_on(status::run(&options, out)),
        Command::Release(options) => block_on(release::run(&options, out)),
        Command::Migrate(options) => migrate::run(&options, out),
        Command::Crds => crds::run(out),
        Command::Completions { shell } => completions::run(shell, out),
    }
}

fn block_on(work: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
