use std::process::ExitCode;

use clap::Parser;
use openstack_sync_webhook::{Options, run};

// Two threads instead of one per core, since each has its own heap and large nodes have many cores.
#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    openstack_sync_common::server::exit_code(run(Options::parse()).await)
}
