//! The lab's own handling of programs that fail.

use std::process::Command;

use openstack_sync_tests::process::output;
use openstack_sync_tests::*;

/// Runs Python in the lab's package, in a directory of its own. Gives the error, if any.
fn failure_of(code: &str) -> Option<String> {
    let world = World::new();
    let imports = "from pathlib import Path; from oslab.install import *; \
                   from oslab.processes import *; from oslab.settings import *";
    let ran = output(
        Command::new("python3")
            .args(["-c", &format!("{imports}\n{code}")])
            .env("PYTHONPATH", repository("tests/lab"))
            .current_dir(&world.directory),
    );
    (!ran.status.success()).then(|| String::from_utf8(ran.stderr).unwrap())
}

#[test]
fn conda_step_is_judged_by_its_work_and_not_by_its_exit() {
    let step =
        |script| failure_of(&format!("run_conda_task(['sh', '-c', '{script}'], Path(), {{}})"));
    assert_eq!(step(": > installed; kill -ABRT $$"), None);
    assert_contains(&step("exit 0").unwrap(), "exited with status 0 and did not write installed");
}

#[test]
fn every_failure_shows_its_exit_status() {
    assert_contains(&failure_of("run(['sh', '-c', 'exit 7'])").unwrap(), "exited with status 7");
    let service = "lab = Lab(Path('state').resolve(), Path(), 0, Variant('', False)); reset_state(lab)\n\
                   start(lab, 'it', ['sh', '-c', 'kill -TERM $$'])\n\
                   wait_for(lab, 'it', Path('never').stat)";
    assert_contains(&failure_of(service).unwrap(), "it stopped: it was killed by signal 15");
}
