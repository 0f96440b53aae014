//! Running Helm on our chart.

use std::process::Command;

use serde_json::Value;

use crate::process::run;
use crate::repository;

pub fn helm(verb: &str, namespace: &str, args: &[&str]) -> Command {
    helm_as("helm", [verb, "site", namespace], args)
}

/// `program` is `helm`, which is Helm 4, or `helm3`.
pub fn helm_as(program: &str, [verb, release, namespace]: [&str; 3], args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command
        .args([verb, release, "--namespace", namespace])
        .arg(repository("deploy/chart"))
        .args(args);
    command
}

/// The manifests of a release in the namespace `ns`.
pub fn render(args: &[&str]) -> Vec<Value> {
    serde_saphyr::from_str_multiple(&run(helm("template", "ns", args).arg("--set=instance=site")))
        .unwrap()
}
