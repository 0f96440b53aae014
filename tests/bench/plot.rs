//! The figures as two panels of bars: against their targets, and against a tenth of the work.

use std::error::Error;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::figures::Row;

const WITHIN: RGBColor = RGBColor(70, 130, 180);
const BEYOND: RGBColor = RGBColor(213, 94, 0);
const LINE_HEIGHT: u32 = 22;

pub fn draw(rows: &[Row], path: &Path) -> Result<(), Box<dyn Error>> {
    let label = |row: &Row| format!("{} ({})", row.measure.replace('`', ""), row.full.size);
    let share = |row: &Row| {
        let against = row.against.map(|it| format!(", to {it}")).unwrap_or_default();
        Some((
            label(row) + &against,
            100.0 * row.targeted_value() / row.target.filter(|it| *it > 0.0)?,
        ))
    };
    let shares: Vec<_> = rows.iter().filter_map(share).collect();
    let mut growths: Vec<_> =
        rows.iter().filter_map(|row| Some((label(row), row.growth()?))).collect();
    growths.dedup();

    let height = |bars: &[(String, f64)]| bars.len() as u32 * LINE_HEIGHT + 90;
    let area = SVGBackend::new(path, (860, height(&shares) + height(&growths))).into_drawing_area();
    area.fill(&WHITE)?;
    let (top, bottom) = area.split_vertically(height(&shares));
    panel(&top, "Each figure, in percent of its target", &shares, 100.0)?;
    panel(&bottom, "Times the cost, for ten times the work", &growths, 10.0)?;
    Ok(area.present()?)
}

/// Bars from the top down, and a line at `limit`.
fn panel(
    area: &DrawingArea<SVGBackend, Shift>,
    title: &str,
    bars: &[(String, f64)],
    limit: f64,
) -> Result<(), Box<dyn Error>> {
    let widest = bars.iter().map(|(_, value)| *value).fold(limit, f64::max) * 1.1;
    let bars: Vec<_> = bars.iter().rev().collect();
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 20))
        .margin(12)
        .x_label_area_size(24)
        .y_label_area_size(380)
        .build_cartesian_2d(0.0..widest, -0.5..bars.len() as f64 - 0.5)?;
    let name = |place: &f64| {
        let bar = bars.get(*place as usize).filter(|_| place.fract() == 0.0);
        bar.map(|(name, _)| name.clone()).unwrap_or_default()
    };
    (chart.configure_mesh().disable_mesh().label_style(("sans-serif", 15)))
        .y_labels(bars.len() + 1)
        .y_label_formatter(&name)
        .x_label_formatter(&|value| format!("{value:.0}"))
        .draw()?;
    chart.draw_series((0..).zip(&bars).map(|(place, (_, value))| {
        let (place, colour) = (f64::from(place), if *value <= limit { WITHIN } else { BEYOND });
        Rectangle::new([(0.0, place - 0.35), (*value, place + 0.35)], colour.filled())
    }))?;
    let line = [(limit, -0.5), (limit, bars.len() as f64 - 0.5)];
    chart.draw_series([PathElement::new(line, BLACK)])?;
    Ok(())
}
