//! The part of a call that shows its result, and how that is collapsed.

use ratatui::style::Style;
use ratatui::text::Span;

use super::fold::{COLLAPSED_ROWS, Fold};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::row::Row;
use crate::widgets::text::{plain_output, pluralize};

/// A result as the user sees it. `tool_result.rs` fills it in for each tool.
#[derive(Default)]
pub(super) struct ResultView {
    pub has_failed: bool,
    /// A few words for the call's header, such as ` 3 matches`. Each starts with a space.
    pub remarks: Vec<Span<'static>>,
    pub body: Listing,
    pub format: BodyFormat,
}

/// How the body of a result is laid out.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BodyFormat {
    /// The lines are wrapped, on a panel.
    #[default]
    Text,
    /// The lines are wrapped with no panel, because they have their own background or need none.
    Bare,
    /// The lines are on a panel. While collapsed, the first lines get one row each and can be scrolled sideways.
    OutputStart,
    /// This is like `OutputStart` but shows the last lines, where a build or a test run says how it went.
    OutputEnd,
}

impl ResultView {
    pub(super) fn add_remark(&mut self, text: &str, style: Style) {
        self.remarks.push(Span::styled(format!(" {text}"), style));
    }

    /// Adds text that a program printed to the body, without its colours and its overwritten lines.
    pub(super) fn add_output(&mut self, output: &str, style: Style) {
        self.body.push_verbatim(&plain_output(output), style);
    }

    /// Marks the result as failed unless `code` is 0. The exit code then replaces any other remark.
    pub(super) fn set_exit_code(&mut self, code: i64) {
        if code != 0 {
            self.has_failed = true;
            self.remarks = vec![Span::styled(format!(" exit {code}"), styles::BAD)];
        }
    }

    /// Returns the width of the longest line that can be scrolled sideways, or 0 if the lines wrap instead.
    pub(super) fn scrollable_width(&self) -> usize {
        match self.format {
            BodyFormat::Text | BodyFormat::Bare => 0,
            BodyFormat::OutputStart | BodyFormat::OutputEnd => self.body.max_line_width(),
        }
    }

    /// Lays out the body. `sideways_offset` is the first column of collapsed output that is shown.
    pub(super) fn rows(&self, fold: Fold, sideways_offset: usize, width: usize) -> Vec<Row> {
        let has_panel = self.format != BodyFormat::Bare;
        // A panel has one column of padding on each side.
        let text_width = if has_panel { width.saturating_sub(2) } else { width };
        let rows = match fold {
            Fold::Collapsed => self.collapsed_rows(sideways_offset, text_width),
            Fold::Partial | Fold::Expanded => self.body.rows(text_width),
        };
        if !has_panel {
            return rows;
        }
        rows.into_iter().map(|row| row.indented(1).with_background(styles::PANEL, width)).collect()
    }

    /// Lays out a few rows of the body, and a row that says how many lines are hidden if any are.
    fn collapsed_rows(&self, sideways_offset: usize, width: usize) -> Vec<Row> {
        let extra_lines = self.body.len().saturating_sub(COLLAPSED_ROWS);
        let (mut rows, hidden_lines) = match self.format {
            BodyFormat::Text | BodyFormat::Bare => self.body.first_rows(width, COLLAPSED_ROWS),
            BodyFormat::OutputStart => {
                (self.body.unwrapped_rows(0..COLLAPSED_ROWS, sideways_offset, width), extra_lines)
            }
            BodyFormat::OutputEnd => {
                (self.body.unwrapped_rows(extra_lines..self.body.len(), sideways_offset, width), extra_lines)
            }
        };
        if hidden_lines > 0 {
            match self.format {
                BodyFormat::Text | BodyFormat::OutputStart => rows.push(expand_hint(hidden_lines, "more line")),
                BodyFormat::Bare => rows.push(expand_hint(hidden_lines, "more line").indented(1)),
                BodyFormat::OutputEnd => rows.insert(0, expand_hint(hidden_lines, "earlier line")),
            }
        }
        rows
    }
}

fn expand_hint(hidden_lines: usize, noun: &str) -> Row {
    let text = format!("… {} (click or space)", pluralize(hidden_lines, noun));
    Row::from(Span::styled(text, styles::MUTED.italic()))
}
