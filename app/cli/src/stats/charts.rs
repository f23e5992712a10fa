//! Charts as inline SVG. Widths are percentages and heights are pixels, so that a chart fits any
//! screen while its text keeps its size.

use crush_domain::session::stats::WEEKDAYS;

use super::html::{count, text};

const TOP: f64 = 8.0;
const BASE: f64 = 152.0;
const HEAT_LEVELS: u64 = 5;
const HEAT_ROW: usize = 24;

pub(super) struct Column {
    pub name: String,
    /// Its label on the axis, if it has one.
    pub tick: Option<String>,
    pub value: f64,
}

pub(super) fn columns(label: &str, columns: &[Column], format: fn(f64) -> String) -> String {
    let ceiling = ceiling(columns.iter().map(|column| column.value).fold(0.0, f64::max));
    let y = |value: f64| BASE - (BASE - TOP) * value / ceiling;
    let grid = [0.0, ceiling / 2.0, ceiling].map(|value| {
        let (y, figure) = (y(value), format(value));
        format!(r#"<line x2="100%" y1="{y}" y2="{y}"/><text class="end" x="-8" y="{y}" dy="4">{figure}</text>"#)
    });
    let slot = 100.0 / columns.len() as f64;
    let column = |(index, Column { name, tick, value }): (usize, &Column)| {
        let middle = slot * (index as f64 + 0.5);
        let (x, width) = (middle - slot * 0.36, slot * 0.72);
        let height = if *value > 0.0 { (BASE - y(*value)).max(1.5) } else { 0.0 };
        let tick = tick.as_ref().map(|tick| format!(r#"<text class="mid" x="{middle:.2}%" y="171">{tick}</text>"#));
        format!(
            r#"<rect x="{x:.2}%" y="{:.1}" width="{width:.2}%" height="{height:.1}" rx="2"><title>{}: {}</title></rect>{}"#,
            BASE - height,
            text(name),
            format(*value),
            tick.unwrap_or_default(),
        )
    };
    figure(label, 178, &(grid.concat() + &columns.iter().enumerate().map(column).collect::<String>()))
}

/// The top of an axis: a round number whose half is round too, and whole for a count.
fn ceiling(highest: f64) -> f64 {
    let highest = if highest > 0.0 { highest } else { 1.0 };
    let power = 10_f64.powf(highest.log10().floor());
    let steps: &[f64] = if power < 10.0 { &[2.0, 4.0, 6.0, 8.0] } else { &[1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0] };
    steps.iter().map(|step| step * power).find(|top| *top >= highest).unwrap_or(10.0 * power)
}

/// One line of a ranking: `value` against the largest.
pub(super) fn bar(value: u64, largest: u64) -> String {
    let share = (100.0 * value as f64 / largest.max(1) as f64).max(0.5);
    format!(
        r#"<svg class="bar" height="6" aria-hidden="true"><rect class="none" width="100%" height="6" rx="3"/><rect width="{share:.2}%" height="6" rx="3"/></svg>"#
    )
}

pub(super) fn heat_map(week: &[[u64; 24]; 7]) -> String {
    let busiest = week.iter().flatten().copied().max().unwrap_or(0).max(1);
    let x = |hour: usize| hour as f64 * 100.0 / 24.0;
    let mut marks = String::new();
    for (row, (weekday, hours)) in WEEKDAYS.iter().zip(week).enumerate() {
        let y = row * HEAT_ROW;
        marks += &format!(r#"<text class="end" x="-8" y="{y}" dy="15">{}</text>"#, &weekday[..3]);
        for (hour, &messages) in hours.iter().enumerate() {
            marks += &format!(
                r#"<rect {} x="{:.2}%" y="{y}" width="3.75%" height="21" rx="3"><title>{weekday} {hour:02}:00: {}</title></rect>"#,
                shade((messages * HEAT_LEVELS).div_ceil(busiest)),
                x(hour),
                count(messages),
            );
        }
    }
    for hour in (0..24).step_by(3) {
        marks += &format!(r#"<text class="mid" x="{:.2}%" y="184">{hour:02}</text>"#, x(hour) + 1.9);
    }
    let swatch = |level| format!(r#"<rect {} x="{}" width="12" height="12" rx="3"/>"#, shade(level), level * 15);
    let swatches: String = (0..=HEAT_LEVELS).map(swatch).collect();
    let chart = figure("Messages by weekday and hour", 190, &marks);
    format!(
        r#"{chart}<p class="key">0 <svg width="87" height="12" aria-hidden="true">{swatches}</svg> {}</p>"#,
        count(busiest)
    )
}

fn shade(level: u64) -> String {
    if level == 0 { r#"class="none""#.into() } else { format!(r#"opacity="{}""#, level as f64 / HEAT_LEVELS as f64) }
}

fn figure(label: &str, height: u32, marks: &str) -> String {
    format!(r#"<figure><svg role="img" aria-label="{label}" height="{height}">{marks}</svg></figure>"#)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_axis_ends_at_a_round_number() {
        assert_eq!([0.0, 1.0, 7.0, 81.0, 2700.0, 0.3].map(super::ceiling), [2.0, 2.0, 8.0, 100.0, 3000.0, 0.4]);
    }
}
