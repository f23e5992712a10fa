//! Lays out the parts of a question form as rows that know what a click on them means.

use crush_domain::session::question::Kind;
use crush_domain::text::head;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::page::Page;
use crate::theme::styles;
use crate::widgets::text::{Wrap, display_width, shorten, wrap_hanging, wrap_ranges};
use crate::widgets::text_field::MARK_WIDTH;

const MIN_TEXT_ROWS: usize = 3;
const MAX_TEXT_ROWS: usize = 6;
const MAX_TAB_LABEL_WIDTH: usize = 18;
/// The model's texts can have any length, so only this much of each is shown.
const MAX_SHOWN_BYTES: usize = 2000;

/// What a click can land on.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Tab(usize),
    /// A button, a choice or the text field, by its index on the open tab.
    Option(usize),
    Note,
}

/// One of a page's two text fields.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FieldKind {
    Answer,
    Note,
}

/// One row of the form.
#[derive(Default)]
pub(super) struct Row {
    pub line: Line<'static>,
    /// The spans of the line that can be clicked, by their index.
    pub buttons: Vec<(usize, Target)>,
    /// What a click on the rest of the row means.
    pub target: Option<Target>,
    /// The field that is drawn from the end of the line on.
    pub field: Option<FieldKind>,
    pub has_cursor: bool,
}

impl From<Line<'static>> for Row {
    fn from(line: Line<'static>) -> Self {
        Self { line, ..Self::default() }
    }
}

/// Builds rows for one width.
pub(super) struct RowBuilder {
    pub width: usize,
    /// Whether keys reach the form. If they do not, the cursor is not highlighted.
    pub has_focus: bool,
}

impl RowBuilder {
    /// Returns the row of tabs: one for each page, and one for the confirmation.
    pub(super) fn tabs(&self, pages: &[Page], open_tab: usize) -> Row {
        let tab_count = pages.len() + 1;
        let label_width = (self.width / tab_count).saturating_sub(5).clamp(1, MAX_TAB_LABEL_WIDTH);
        let mut row = Row::default();
        for tab in 0..tab_count {
            let page = pages.get(tab);
            let is_answered = page.is_some_and(|page| page.is_answered);
            let style = if tab == open_tab {
                if self.has_focus { styles::SELECTED } else { styles::STRONG }
            } else if is_answered {
                styles::GOOD
            } else {
                styles::MUTED
            };
            let mark = if is_answered { "✓ " } else { "" };
            let label = shorten(page.map_or("Confirm", Page::label), label_width);
            row.buttons.push((row.line.spans.len(), Target::Tab(tab)));
            row.line.extend([Span::styled(format!(" {mark}{label} "), style), Span::raw(" ")]);
        }
        row
    }

    /// Returns a question and its options.
    pub(super) fn question(&self, page: &Page) -> Vec<Row> {
        let mut rows = self.heading(&page.question.question, &page.question.description);
        match page.question.kind {
            Kind::YesNo => rows.push(self.buttons(["Yes", "No"], page.cursor)),
            Kind::FreeText => rows.extend(self.free_text(page)),
            Kind::SingleChoice | Kind::MultiChoice => {
                for option in 0..page.option_count() {
                    rows.extend(self.choice(page, option));
                }
            }
        }
        rows
    }

    pub(super) fn heading(&self, title: &str, description: &str) -> Vec<Row> {
        let mut rows = self.paragraph(Span::styled("? ", styles::ACCENT.bold()), title, styles::STRONG);
        rows.extend(self.paragraph("  ".into(), description, styles::MUTED));
        rows.push(Row::default());
        rows
    }

    pub(super) fn buttons(&self, labels: [&str; 2], cursor: usize) -> Row {
        let mut row = Row { has_cursor: true, ..Row::default() };
        for (option, label) in labels.into_iter().enumerate() {
            let style = if option == cursor && self.has_focus { styles::SELECTED } else { styles::PANEL };
            row.line.push_span(Span::raw("  "));
            row.buttons.push((row.line.spans.len(), Target::Option(option)));
            row.line.push_span(Span::styled(format!("  {label}  "), style));
        }
        row
    }

    /// Returns a row for each page, with its label and its answer in two columns.
    pub(super) fn answers(&self, pages: &[Page]) -> Vec<Row> {
        let labels: Vec<_> = pages.iter().map(|page| shorten(page.label(), self.width / 3)).collect();
        let label_width = labels.iter().map(|label| display_width(label)).max().unwrap_or(0);
        let mut rows = Vec::new();
        for (tab, (page, label)) in pages.iter().zip(labels).enumerate() {
            let mut answer = page.summary();
            let mut style = styles::TEXT;
            if answer.is_empty() {
                answer = "no answer".to_owned();
                style = styles::WARNING;
            }
            let note = page.response().note;
            if !note.is_empty() {
                answer += &format!(" ({note})");
            }
            let padding = " ".repeat(label_width - display_width(&label));
            let line = Line::from(vec![
                Span::styled(format!("  {label}{padding}  "), styles::MUTED),
                Span::styled(shorten(&answer, self.width.saturating_sub(label_width + 4)), style),
            ]);
            rows.push(Row { line, target: Some(Target::Tab(tab)), ..Row::default() });
        }
        rows
    }

    fn paragraph(&self, mark: Span<'static>, text: &str, style: Style) -> Vec<Row> {
        let text = head(text.trim(), MAX_SHOWN_BYTES);
        if text.is_empty() {
            return Vec::new();
        }
        wrap_hanging(mark, text, style, self.width).into_iter().map(Row::from).collect()
    }

    /// Returns the rows of one choice, or of the text field that follows the choices.
    fn choice(&self, page: &Page, option: usize) -> Vec<Row> {
        let has_cursor = option == page.cursor;
        let is_highlighted = has_cursor && self.has_focus;
        let is_ticked = page.is_ticked(option);
        let pointer = if is_highlighted { "❯" } else { " " };
        let checkbox = match page.question.kind {
            Kind::MultiChoice if is_ticked => "■",
            Kind::MultiChoice => "□",
            _ if is_ticked => "●",
            _ => "○",
        };
        let mark_style = if is_highlighted || is_ticked { styles::ACCENT } else { styles::MUTED };
        let mark = Span::styled(format!("{pointer} {} {checkbox} ", option + 1), mark_style);

        let mut rows = Vec::new();
        if let Some(choice) = page.question.choices.get(option) {
            let label = if choice.label.trim().is_empty() { &choice.id } else { &choice.label };
            rows.extend(self.paragraph(mark, label, if is_highlighted { styles::ACCENT.bold() } else { styles::TEXT }));
            rows.extend(self.paragraph("      ".into(), &choice.description, styles::MUTED));
        } else {
            rows.push(Row { line: mark.into(), field: Some(FieldKind::Answer), ..Row::default() });
        }
        for row in &mut rows {
            row.target = Some(Target::Option(option));
            row.has_cursor = has_cursor;
        }
        rows
    }

    /// Returns the rows that a free-text field covers. It grows with its text, up to a limit.
    fn free_text(&self, page: &Page) -> Vec<Row> {
        let text = page.text.text();
        let text_width = self.width.saturating_sub(MARK_WIDTH.into());
        let row_count = wrap_ranges(&text, text_width, Wrap::Words).take(MAX_TEXT_ROWS).count().max(MIN_TEXT_ROWS);
        let style = if self.has_focus { styles::ACCENT } else { styles::MUTED };
        let mut rows = Vec::new();
        for index in 0..row_count {
            rows.push(Row {
                line: Line::styled(if index == 0 { "❯ " } else { "  " }, style),
                buttons: Vec::new(),
                target: Some(Target::Option(0)),
                field: Some(FieldKind::Answer),
                has_cursor: true,
            });
        }
        rows
    }
}
