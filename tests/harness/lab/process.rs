//! Starting and stopping a program under test, and reading its log and metrics.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};

pub use nix::sys::signal::Signal;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde_json::Value;

use crate::{Answer, LAB, text, until, until_contains};

/// A binary of this workspace, as `make` built it.
pub fn binary(name: &str) -> Command {
    let test = std::env::current_exe().unwrap();
    let path =
        test.ancestors().take(3).map(|dir| dir.with_file_name(name)).find(|path| path.is_file());
    Command::new(path.unwrap_or_else(|| panic!("{name} is not built; run `make test`")))
}

pub fn output(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"))
}

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = output(command);
    let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8_lossy(&stderr));
    assert!(status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout
}

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts a program that logs to a new file in `directory`.
    pub fn start(command: &mut Command, directory: &Path) -> Self {
        let name = Path::new(command.get_program()).file_name().unwrap().to_string_lossy();
        let log = (1..)
            .map(|n| directory.join(format!("{name}.{n}.log")))
            .find(|log| !log.exists())
            .unwrap();
        let file = std::fs::File::create(&log).unwrap();
        command
            .env("NO_PROXY", "*")
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file);
        Self { child: command.spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, part: &str) {
        until_contains(|| self.log(), part);
    }

    /// The address that the program logged for this flag, whose port 0 let the system choose.
    #[track_caller]
    pub fn address(&self, flag: &str) -> String {
        let find = |log: &String| {
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            lines.find(|line| line["flag"] == flag).map(|line| text(&line, "/address").to_owned())
        };
        find(&until(flag, || self.log(), |log| find(log).is_some())).unwrap()
    }

    pub fn probe(&self, path: &str) -> Answer {
        LAB.send(LAB.http.get(format!("http://{}{path}", self.address("--metrics-listen"))))
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        until(
            "readiness",
            || (self.probe("/readyz").status, self.log()),
            |(status, _)| *status == 200,
        );
    }

    /// The sum of a metric's series that have all these label values; `None` if there is none.
    pub fn metric(&self, name: &str, labels: &[&str]) -> Option<f64> {
        let name = format!("openstack_sync_{name}");
        let page = self.probe("/metrics").text;
        (page.lines().filter_map(|line| line.rsplit_once(' ')))
            .filter(|(series, _)| series.split('{').next() == Some(&name))
            .filter(|(series, _)| {
                labels.iter().all(|value| series.contains(&format!("=\"{value}\"")))
            })
            .map(|(_, value)| value.parse::<f64>().unwrap())
            .reduce(|a, b| a + b)
    }

    #[track_caller]
    pub fn expect_metric(&self, name: &str, labels: &[&str], value: u32) {
        let what = format!("{name}{labels:?} to be {value}");
        until(&what, || self.metric(name, labels), |seen| *seen == Some(value.into()));
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        until("the program to exit", || self.child.try_wait().unwrap(), Option::is_some).unwrap()
    }

    /// Ends the program as Kubernetes would.
    #[track_caller]
    pub fn stop(mut self) {
        self.signal(Signal::SIGTERM);
        assert!(self.exit().success(), "{}", self.log());
    }
}

impl Drop for Process {
    /// Kills the program with SIGKILL, and fails the test if it had panicked.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the log is in {}", self.log.display());
        } else {
            assert!(!self.log().contains("panicked at"), "{}", self.log());
        }
    }
}
