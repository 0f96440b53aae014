//! A plan as JSON. It has the same keys whatever has happened.

use serde_json::{Value, json};
use strum::VariantArray;

use super::model::{Action, PlanReport};

pub fn render(report: &PlanReport) -> String {
    let count = |action: &Action| Some((json!(action).as_str()?.to_owned(), report.count(*action)));
    let check = report.check.as_ref();
    let whole = json!({
        "planned": report.error.is_none() && report.faults().is_none(),
        "error": report.error,
        "findings": check.map_or(&[][..], |it| &it.diagnostics),
        "unchecked": check.map_or(&[][..], |it| &it.unchecked),
        "items": report.items,
        "unseen": report.unseen,
        "summary": Action::VARIANTS.iter().filter_map(count).collect::<Value>(),
    });
    format!("{whole:#}\n")
}
