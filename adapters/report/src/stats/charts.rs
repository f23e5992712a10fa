//! Draws charts as inline SVG. Widths are percentages and heights are pixels, so that a chart fits any screen while its
//! text keeps its size.

use crush_domain::session::stats::WEEKDAYS;

use crate::html::{count, escape};

/// The y coordinate of the top of a column chart's axis.
const AXIS_TOP: f64 = 8.0;
/// The y coordinate of the line that the columns stand on.
const BASELINE: f64 = 152.0;
/// A column above zero is at least this high, so that it can be seen.
const MIN_COLUMN_HEIGHT: f64 = 1.5;
/// The number of shades in the heat map, apart from the one for zero.
const HEAT_LEVELS: u64 = 5;
const HEAT_ROW_HEIGHT: usize = 24;

/// One column of a column chart.
pub(super) struct Column {
    /// The name is shown when the pointer rests on the column.
    pub name: String,
    /// The column's label on the axis. Only some columns have one, so that the labels do not overlap.
    pub tick: Option<String>,
    pub value: f64,
}

/// Draws a column chart. `label` describes it for screen readers, and `format` writes its values.
pub(super) fn column_chart(label: &str, columns: &[Column], format: fn(f64) -> String) -> String {
    let maximum = axis_maximum(columns.iter().map(|column| column.value).fold(0.0, f64::max));
    let y_of = |value: f64| BASELINE - (BASELINE - AXIS_TOP) * value / maximum;
    let mut shapes = String::new();
    for value in [0.0, maximum / 2.0, maximum] {
        let y = y_of(value);
        let text = format(value);
        shapes +=
            &format!(r#"<line x2="100%" y1="{y}" y2="{y}"/><text class="end" x="-8" y="{y}" dy="4">{text}</text>"#);
    }
    let slot_width = 100.0 / columns.len() as f64;
    for (index, column) in columns.iter().enumerate() {
        let middle = slot_width * (index as f64 + 0.5);
        let x = middle - slot_width * 0.36;
        let width = slot_width * 0.72;
        let height = if column.value > 0.0 { (BASELINE - y_of(column.value)).max(MIN_COLUMN_HEIGHT) } else { 0.0 };
        let y = BASELINE - height;
        let title = format!("{}: {}", escape(&column.name), format(column.value));
        shapes += &format!(
            r#"<rect x="{x:.2}%" y="{y:.1}" width="{width:.2}%" height="{height:.1}" rx="2"><title>{title}</title></rect>"#
        );
        if let Some(tick) = &column.tick {
            shapes += &format!(r#"<text class="mid" x="{middle:.2}%" y="171">{tick}</text>"#);
        }
    }
    figure(label, 178, &shapes)
}

/// Picks the top of an axis. It is a round number whose half is also round, and is whole if the values are counts.
fn axis_maximum(highest: f64) -> f64 {
    let highest = if highest > 0.0 { highest } else { 1.0 };
    let power = 10_f64.powf(highest.log10().floor());
    let steps: &[f64] = if power < 10.0 { &[2.0, 4.0, 6.0, 8.0] } else { &[1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0] };
    steps.iter().map(|step| step * power).find(|top| *top >= highest).unwrap_or(10.0 * power)
}

/// Draws the bar of one entry in a ranking, in proportion to the largest entry.
pub(super) fn bar(value: u64, largest: u64) -> String {
    let share = (100.0 * value as f64 / largest.max(1) as f64).max(0.5);
    format!(
        r#"<svg class="bar" height="6" aria-hidden="true"><rect class="none" width="100%" height="6" rx="3"/><rect width="{share:.2}%" height="6" rx="3"/></svg>"#
    )
}

/// Draws the number of messages in each hour of each weekday, with a legend.
pub(super) fn heat_map(week: &[[u64; 24]; 7]) -> String {
    let busiest = week.iter().flatten().copied().max().unwrap_or(0).max(1);
    let x_of = |hour: usize| hour as f64 * 100.0 / 24.0;
    let mut shapes = String::new();
    for (row, (weekday, hours)) in WEEKDAYS.iter().zip(week).enumerate() {
        let y = row * HEAT_ROW_HEIGHT;
        shapes += &format!(r#"<text class="end" x="-8" y="{y}" dy="15">{}</text>"#, &weekday[..3]);
        for (hour, &messages) in hours.iter().enumerate() {
            shapes += &format!(
                r#"<rect {} x="{:.2}%" y="{y}" width="3.75%" height="21" rx="3"><title>{weekday} {hour:02}:00: {}</title></rect>"#,
                shade((messages * HEAT_LEVELS).div_ceil(busiest)),
                x_of(hour),
                count(messages),
            );
        }
    }
    for hour in (0..24).step_by(3) {
        shapes += &format!(r#"<text class="mid" x="{:.2}%" y="184">{hour:02}</text>"#, x_of(hour) + 1.9);
    }
    figure("Messages by weekday and hour", 190, &shapes) + &heat_legend(busiest)
}

fn heat_legend(busiest: u64) -> String {
    let mut swatches = String::new();
    for level in 0..=HEAT_LEVELS {
        swatches += &format!(r#"<rect {} x="{}" width="12" height="12" rx="3"/>"#, shade(level), level * 15);
    }
    format!(
        r#"<p class="key">0 <svg width="87" height="12" aria-hidden="true">{swatches}</svg> {}</p>"#,
        count(busiest)
    )
}

/// The attribute that colours a cell of the heat map.
fn shade(level: u64) -> String {
    if level == 0 { r#"class="none""#.into() } else { format!(r#"opacity="{}""#, level as f64 / HEAT_LEVELS as f64) }
}

fn figure(label: &str, height: u32, shapes: &str) -> String {
    format!(r#"<figure><svg role="img" aria-label="{label}" height="{height}">{shapes}</svg></figure>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_ends_at_a_round_number() {
        assert_eq!([0.0, 1.0, 7.0, 81.0, 2700.0, 0.3].map(axis_maximum), [2.0, 2.0, 8.0, 100.0, 3000.0, 0.4]);
    }
}
