//! `check`: reports what the API server and the webhook would say about a set of files.

use openstack_sync_common::base::Severity;

use super::options::{Check, CheckFormat};
use crate::report::{CheckReport, Exit, render};

pub fn run(options: &Check, out: &mut String) -> anyhow::Result<Exit> {
    let mut report =
        CheckReport::of(&options.manifests.paths, options.manifests.namespace.as_deref())?;
    if options.strict {
        report.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Fault);
    }
    *out = match options.format {
        CheckFormat::Human => render::human(&report),
        CheckFormat::Json => render::json(&report),
        CheckFormat::Github => render::github(&report),
    };
    Ok(if report.count(Severity::Fault) > 0 { Exit::Found } else { Exit::NothingFound })
}
