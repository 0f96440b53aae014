//! A report in its three formats.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use openstack_sync_common::base::Severity;
use serde_json::json;

use super::excerpt::Excerpt;
use super::{Diagnostic, Report};
use crate::output::count;

impl Diagnostic {
    fn sentence(&self) -> String {
        self.field
            .as_ref()
            .map_or(self.message.clone(), |field| format!("{field}: {}", self.message))
    }

    /// As a compiler shows it. The colours are dropped on the way out, unless a terminal wants them.
    fn show(&self) -> String {
        let level = if self.severity == Severity::Fault { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(self.sentence());
        let label = self.object.as_ref().map(|object| format!("in {object}"));
        let group = if let Some(Excerpt { line, marked }) = &self.excerpt {
            let annotation = AnnotationKind::Primary.span(marked.clone()).label(label);
            title.element(
                Snippet::source(line).path(&self.file).line_start(self.line).annotation(annotation),
            )
        } else {
            title.element(Origin::path(&self.file).line(self.line).char_column(self.column))
        };
        format!("{}\n\n", Renderer::styled().render(&[group]))
    }
}

fn summary(report: &Report) -> String {
    let (faults, warnings) = (report.count(Severity::Fault), report.count(Severity::Warning));
    let files = count(report.files, "file");
    let verdict = match report.objects + faults {
        0 => format!("Nothing to check: no object of openstack-sync's kinds in {files}"),
        _ => format!(
            "Checked {} in {files}: {}, {}",
            count(report.objects, "object"),
            count(faults, "fault"),
            count(warnings, "warning")
        ),
    };
    match report.skipped {
        0 => format!("{verdict}.\n"),
        skipped => format!("{verdict}; skipped {} of other kinds.\n", count(skipped, "document")),
    }
}

pub fn human(report: &Report) -> String {
    report.diagnostics.iter().map(Diagnostic::show).chain([summary(report)]).collect()
}

pub fn json(report: &Report) -> String {
    let whole = json!({
        "files": report.files,
        "objects": report.objects,
        "skipped": report.skipped,
        "faults": report.count(Severity::Fault),
        "warnings": report.count(Severity::Warning),
        "findings": report.diagnostics,
    });
    format!("{whole:#}\n")
}

/// GitHub's workflow commands, in which users' text must not start another.
pub fn github(report: &Report) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |it: &Diagnostic| {
        let level = if it.severity == Severity::Fault { "error" } else { "warning" };
        let title = property(it.object.as_deref().unwrap_or("openstack-sync"));
        format!(
            "::{level} file={},line={},col={},title={title}::{}\n",
            property(&it.file),
            it.line,
            it.column,
            data(&it.sentence())
        )
    };
    report.diagnostics.iter().map(command).chain([summary(report)]).collect()
}
