//! What takes the sidebar's place in a compact window: a single row, and a box of details that opens under it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::border::{self, BORDER_COLUMNS, BORDER_ROWS};
use super::logo;
use super::status_info::StatusInfo;
use crate::theme::styles;
use crate::widgets::text::{display_width, draw_lines, pluralize, shorten};

const MIN_WIDTH_FOR_LOGO: usize = 40;
const MIN_WIDTH_FOR_KEY: usize = 60;
const MIN_TITLE_WIDTH: usize = 18;
const MAX_FOLDER_WIDTH: usize = 24;
const MAX_MODEL_WIDTH: usize = 28;
const MAX_USAGE_WIDTH: usize = 32;
const MAX_DETAILS_HEIGHT: u16 = 20;
const SEPARATOR: &str = " · ";

/// Returns the header: the logo and the session's title on the left, and as many facts as fit on the right.
pub(crate) fn line(status: &StatusInfo, details_key: &str, width: usize) -> Line<'static> {
    let mut line = Line::default();
    if width >= MIN_WIDTH_FOR_LOGO {
        line = logo::small();
        line.push_span(Span::raw("  "));
    }
    let width = width - line.width();

    let mut facts = facts(status);
    if width >= MIN_WIDTH_FOR_KEY && !details_key.is_empty() {
        facts.push(Span::styled(details_key.to_owned(), styles::MUTED.bold()));
    }
    while facts.len() > 2 && total_width(&facts) + MIN_TITLE_WIDTH > width {
        facts.remove(0);
    }

    let facts_width = total_width(&facts);
    let title = shorten(status.title(), width.saturating_sub(facts_width));
    let gap = (width + display_width(SEPARATOR)).saturating_sub(facts_width + display_width(&title));
    line.push_span(Span::styled(title, styles::STRONG));
    line.push_span(Span::raw(" ".repeat(gap)));
    for (index, fact) in facts.into_iter().enumerate() {
        if index > 0 {
            line.push_span(Span::styled(SEPARATOR, styles::SUBTLE));
        }
        line.push_span(fact);
    }
    line
}

/// Returns the facts in the order in which a narrow window drops them.
fn facts(status: &StatusInfo) -> Vec<Span<'static>> {
    let mut facts = vec![Span::styled(status.folder(MAX_FOLDER_WIDTH).to_string(), styles::MUTED)];
    if let Some(name) = status.model_name() {
        facts.push(Span::styled(shorten(name, MAX_MODEL_WIDTH), styles::MUTED));
    }
    let errors = status.language_server_errors();
    if errors > 0 {
        facts.push(Span::styled(pluralize(errors, "error"), styles::BAD));
    }
    if let Some(percent) = status.context_percent() {
        facts.push(status.percent_label(percent));
    }
    facts.push(Span::styled(status.credits().unwrap_or_else(|| status.cost()), styles::MUTED));
    facts
}

/// Returns the width of the facts with a separator before each.
fn total_width(facts: &[Span]) -> usize {
    facts.iter().map(|fact| display_width(&fact.content) + display_width(SEPARATOR)).sum()
}

/// Draws the box of details over the top of `area`.
pub(crate) fn draw_details(frame: &mut Frame, area: Rect, status: &StatusInfo) {
    let width = usize::from(area.width.saturating_sub(BORDER_COLUMNS));
    let height = usize::from(area.height.min(MAX_DETAILS_HEIGHT).saturating_sub(BORDER_ROWS));
    let mut lines = vec![status.folder(width)];
    lines.extend(status.model_lines(width));
    lines.extend(status.usage_lines(width.min(MAX_USAGE_WIDTH)));
    lines.push(Line::default());
    lines.extend(status.lists().columns(width, height.saturating_sub(lines.len())));

    let area = Rect { height: (lines.len().min(height) as u16 + BORDER_ROWS).min(area.height), ..area };
    let block = border::rounded(styles::SUBTLE);
    frame.render_widget(Clear, area);
    draw_lines(frame, block.inner(area), &lines);
    frame.render_widget(block, area);
}
