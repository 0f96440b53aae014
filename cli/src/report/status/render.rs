//! Printing the result of `status`: for people, or as JSON.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::Write as _;

use clap::builder::styling::{AnsiColor, Style};
use jiff::{SignedDuration, Timestamp};
use openstack_sync_common::model::Reason;
use serde_json::json;
use tabwriter::TabWriter;

use super::findings::{Finding, Remedy, StatusReport};
use super::row::Row;
use crate::report::terminal::{one_line, plural};

/// How many of a finding's objects its heading names.
const NAMED: usize = 5;

/// `namespace` is `None` for all of them.
pub fn human(report: &StatusReport, namespace: Option<&str>, is_wide: bool) -> String {
    let place = namespace.map_or("any namespace".into(), |it| format!("namespace {it}"));
    if report.rows.is_empty() {
        return format!("There are no objects in {place}.\n");
    }
    let mut out: String =
        report.findings.iter().map(|it| finding(it, namespace.is_none())).collect();
    let mut table = TabWriter::new(Vec::new()).padding(3);
    let _ = table.write_all(if is_wide { by_object(report) } else { by_kind(report) }.as_bytes());
    out += &String::from_utf8_lossy(&table.into_inner().unwrap_or_default());
    if !report.knows_leaders {
        out += "\nThe reconciler's Lease cannot be read, so it may not be running, and these times may be too old.\n";
    }
    match report.findings.iter().filter(|it| it.needs_person).count() {
        0 if !report.knows_leaders => {
            out + "To know whether anything needs a person, get the right to list Leases in all namespaces.\n"
        }
        0 => out + &format!("\nNothing in {place} needs a person.\n"),
        count => out + &format!("\n{} for a person.\n", plural(count, "problem")),
    }
}

fn finding(
    Finding { needs_person, namespace, objects, reason, message, remedies }: &Finding,
    names_namespace: bool,
) -> String {
    let mut names = one_line(objects[..objects.len().min(NAMED)].join(", "));
    if objects.len() > NAMED {
        names += &format!(" and {} more", objects.len() - NAMED);
    }
    if names_namespace {
        names += &format!(", in {namespace}");
    }
    let (sign, colour) =
        if *needs_person { ('!', AnsiColor::Red) } else { ('?', AnsiColor::Yellow) };
    let (colour, bold) = (colour.on_default(), Style::new().bold());
    let mut out = format!(
        "{colour}{sign}{colour:#} {bold}{reason}{bold:#}: {names}\n    {}\n",
        one_line(message)
    );
    for Remedy { when, command } in remedies {
        let _ = writeln!(out, "    # {when}:\n    {}", one_line(command));
    }
    out + "\n"
}

fn by_kind(report: &StatusReport) -> String {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    report.rows.iter().for_each(|it| kinds.entry(it.0.kind.kind).or_default().push(it));
    let mut out = "KIND\tREADY\tOTHERS\tLAST COMPARED\n".to_owned();
    for (kind, rows) in kinds {
        let mut reasons = BTreeMap::<_, usize>::new();
        rows.iter().for_each(|it| *reasons.entry(reason(&it.0)).or_default() += 1);
        let ready = reasons.remove(<&str>::from(Reason::Reconciled)).unwrap_or_default();
        let others =
            Vec::from_iter(reasons.iter().map(|(reason, count)| format!("{count} {reason}")))
                .join(", ");
        let oldest = ago(rows.iter().filter_map(|it| it.1).min(), report.now);
        let _ = writeln!(out, "{kind}\t{ready}/{}\t{others}\t{oldest}", rows.len());
    }
    out
}

fn by_object(report: &StatusReport) -> String {
    let line = |(row, time): &(Row, _)| {
        format!(
            "{}\t{}\t{}\t{}\n",
            row.key.namespace,
            row.name(),
            reason(row),
            ago(*time, report.now)
        )
    };
    ["NAMESPACE\tOBJECT\tREASON\tLAST COMPARED\n".into()]
        .into_iter()
        .chain(report.rows.iter().map(line))
        .collect()
}

fn reason(row: &Row) -> &'static str {
    row.reason.map_or("NotSeen", Into::into)
}

fn ago(time: Option<Timestamp>, now: Timestamp) -> String {
    let age = |time| SignedDuration::from_secs(now.duration_since(time).as_secs().max(0));
    time.map_or("-".into(), |time| format!("{:#} ago", age(time)))
}

pub fn json(report: &StatusReport) -> String {
    let object = |(row, time): &(Row, _)| json!({"kind": row.kind.kind, "object": row.key.to_string(), "reason": reason(row), "lastCompared": time});
    let objects = Vec::from_iter(report.rows.iter().map(object));
    format!("{:#}\n", json!({"findings": report.findings, "objects": objects}))
}
