//! Printing the result of `check`: for people, as JSON, or for GitHub.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use openstack_sync_common::base::Severity;
use serde_json::json;

use super::check_report::CheckReport;
use super::diagnostic::Diagnostic;
use super::excerpt::Excerpt;
use super::terminal::plural;

impl Diagnostic {
    fn headline(&self) -> String {
        self.field
            .as_ref()
            .map_or(self.message.clone(), |field| format!("{field}: {}", self.message))
    }

    /// In a compiler's style. `anstream` strips the colours unless the output is a terminal.
    fn snippet(&self) -> String {
        let level = if self.severity == Severity::Fault { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(self.headline());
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

fn summary(report: &CheckReport) -> String {
    let (faults, warnings) = (report.count(Severity::Fault), report.count(Severity::Warning));
    let files = plural(report.files, "file");
    let totals = match report.objects + faults {
        0 => format!("Nothing to check: no object of openstack-sync's kinds in {files}"),
        _ => format!(
            "Checked {} in {files}: {}, {}",
            plural(report.objects, "object"),
            plural(faults, "fault"),
            plural(warnings, "warning")
        ),
    };
    let skipped = match report.skipped {
        0 => String::new(),
        skipped => format!("; skipped {} of other kinds", plural(skipped, "document")),
    };
    let unread = match report.unchecked.iter().filter(|it| it.is_error).count() {
        0 => String::new(),
        unread => format!("; could not read {}", plural(unread, "file")),
    };
    format!("{totals}{skipped}{unread}.\n")
}

pub fn human(report: &CheckReport) -> String {
    report.diagnostics.iter().map(Diagnostic::snippet).chain([summary(report)]).collect()
}

pub fn json(report: &CheckReport) -> String {
    let whole = json!({
        "files": report.files,
        "objects": report.objects,
        "skipped": report.skipped,
        "faults": report.count(Severity::Fault),
        "warnings": report.count(Severity::Warning),
        "findings": report.diagnostics,
        "unchecked": report.unchecked,
    });
    format!("{whole:#}\n")
}

/// GitHub's workflow commands. Users' text is escaped, so that it cannot start a command itself.
pub fn github(report: &CheckReport) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |it: &Diagnostic| {
        let level = if it.severity == Severity::Fault { "error" } else { "warning" };
        let title = property(it.object.as_deref().unwrap_or("openstack-sync"));
        // GitHub shows ten annotations of a level, and logs only the message of the rest.
        let object = it.object.as_ref().map(|object| format!("{object}: ")).unwrap_or_default();
        let message = format!("{}:{}:{}: {object}{}", it.file, it.line, it.column, it.headline());
        format!(
            "::{level} file={},line={},col={},title={title}::{}\n",
            property(&it.file),
            it.line,
            it.column,
            data(&message)
        )
    };
    report.diagnostics.iter().map(command).chain([summary(report)]).collect()
}
