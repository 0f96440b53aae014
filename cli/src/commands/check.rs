//! `check`: reports what the API server and the webhook would say about a set of files.

use openstack_sync_common::base::Severity;

use super::options::{Check, CheckFormat, Manifests};
use crate::manifests::Search;
use crate::report::{CheckReport, Exit, render, terminal};

pub fn run(options: &Check, out: &mut String) -> anyhow::Result<Exit> {
    let Manifests { paths, exclude, namespace } = &options.manifests;
    let mut report = CheckReport::of(
        Search { paths, exclude, needs_whole_objects: false },
        namespace.as_deref(),
    )?;
    report.unchecked.iter().for_each(terminal::print_stderr);
    if options.strict {
        report.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Fault);
    }
    *out = match options.format {
        CheckFormat::Human => render::human(&report),
        CheckFormat::Json => render::json(&report),
        CheckFormat::Github => render::github(&report),
    };
    Ok(match report.count(Severity::Fault) {
        _ if report.is_incomplete() => Exit::CouldNotRun,
        0 => Exit::NothingFound,
        _ => Exit::Found,
    })
}
