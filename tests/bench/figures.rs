//! What was measured, as a table and as JSON.

use std::time::Duration;

use serde_json::{Value, json};

/// One measure, at its full size and at a tenth of that.
pub struct Row {
    pub measure: String,
    pub unit: &'static str,
    /// The name of the baseline, if the figure is a ratio.
    pub against: Option<&'static str>,
    /// The upper limit of the ratio, or of the value if there is no ratio.
    pub target: Option<f64>,
    pub tenth: Point,
    pub full: Point,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub size: usize,
    pub value: f64,
    /// The baseline that the value is divided by.
    pub base: Option<f64>,
}

impl Point {
    pub fn new(size: usize, value: f64) -> Self {
        Self { size, value, base: None }
    }

    pub fn over(self, base: f64) -> Self {
        Self { base: Some(base), ..self }
    }

    pub fn ratio(&self) -> Option<f64> {
        self.base.map(|base| self.value / base)
    }
}

impl Row {
    pub fn new(measure: impl Into<String>, unit: &'static str, [tenth, full]: [Point; 2]) -> Self {
        Self { measure: measure.into(), unit, against: None, target: None, tenth, full }
    }

    pub fn against(self, other_side: &'static str) -> Self {
        Self { against: Some(other_side), ..self }
    }

    pub fn at_most(self, target: f64) -> Self {
        Self { target: Some(target), ..self }
    }

    /// The figure that the target is about.
    pub fn targeted_value(&self) -> f64 {
        self.full.ratio().unwrap_or(self.full.value)
    }

    pub fn is_met(&self) -> Option<bool> {
        self.target.map(|target| self.targeted_value() <= target)
    }

    /// The cost at the full size, divided by the cost at a tenth of it.
    pub fn growth(&self) -> Option<f64> {
        (self.tenth.value > 0.0).then(|| self.full.value / self.tenth.value)
    }

    fn cells(&self) -> [String; 8] {
        let amount = |value: f64| format!("{} {}", round(value), self.unit).trim_end().to_owned();
        let times = |ratio: f64| format!("{ratio:.2} ×");
        let ratio = (self.full.base.zip(self.against)).map(|(base, against)| {
            format!("{} {against} ({})", times(self.targeted_value()), amount(base))
        });
        let target = |it| if ratio.is_some() { times(it) } else { amount(it) };
        [
            self.measure.clone(),
            self.full.size.to_string(),
            amount(self.full.value),
            ratio.clone().unwrap_or_default(),
            self.target.map(target).unwrap_or_default(),
            self.is_met().map_or("", |is_met| if is_met { "yes" } else { "**no**" }).to_owned(),
            amount(self.tenth.value),
            self.growth().map(|growth| format!("{growth:.1} ×")).unwrap_or_default(),
        ]
    }
}

/// Rounds to three significant digits.
fn round(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap()
}

/// In Markdown, with straight columns.
pub fn table(rows: &[Row]) -> String {
    let head = ["Measure", "Size", "Figure", "Ratio", "Target", "Met", "At a tenth", "Growth"];
    let mut lines = vec![head.map(str::to_owned), [(); 8].map(|()| "---".to_owned())];
    lines.extend(rows.iter().map(Row::cells));
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap();
    let padded = |(column, cell): (usize, &String)| format!("| {cell:0$} ", width(column));
    lines
        .iter()
        .map(|line| line.iter().enumerate().map(padded).collect::<String>() + "|\n")
        .collect()
}

pub fn json(rows: &[Row]) -> Value {
    let point = |it: &Point| json!({"size": it.size, "value": it.value, "base": it.base, "ratio": it.ratio()});
    let row = |row: &Row| {
        json!({
            "measure": row.measure, "unit": row.unit, "against": row.against,
            "target": row.target, "met": row.is_met(), "growth": row.growth(),
            "tenth": point(&row.tenth), "full": point(&row.full),
        })
    };
    let cores = std::thread::available_parallelism().unwrap();
    json!({"cores": cores, "rows": rows.iter().map(row).collect::<Vec<_>>()})
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The smallest sample that `percent` of them do not exceed.
pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}
