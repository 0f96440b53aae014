//! The servers as the chart runs them: every kind on, and TLS straight to the API server.

use std::time::{Duration, Instant};

use openstack_sync_tests::process::binary;
use openstack_sync_tests::{LAB, Process, World};

pub fn start(world: &World, program: &str, args: &[&str]) -> Process {
    let mut command = binary(&format!("openstack-sync-{program}"));
    command.env("KUBECONFIG", LAB.directory.join("kubeconfig"));
    command.args(["--namespace", &world.name, "--metrics-listen=127.0.0.1:0", "--log-format=json"]);
    Process::start(command.args(args), &world.directory)
}

pub fn reconciler(world: &World, args: &[&str]) -> Process {
    start(
        world,
        "reconciler",
        &[&["--instance", &world.name, "--lease-holder=only"], args].concat(),
    )
}

/// For what takes longer than a test may wait.
pub fn wait_until(process: &Process, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 900, "{}", process.log());
        std::thread::sleep(
            (started.elapsed() / 100).clamp(Duration::from_millis(50), Duration::from_secs(1)),
        );
    }
}

/// The most that was ever resident, in MiB.
pub fn peak_memory(process: &Process) -> f64 {
    let status = read(process, "status");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

/// The processor time so far, in seconds.
pub fn processor_time(process: &Process) -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = read(process, "stat");
    let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

fn read(process: &Process, file: &str) -> String {
    std::fs::read_to_string(format!("/proc/{}/{file}", process.pid())).unwrap()
}
