//! Lays the form out as rows, and draws those that fit.

use crush_domain::session::question::Kind;
use crush_domain::text::head;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::page::Page;
use super::{Form, Target};
use crate::theme::styles;
use crate::widgets::text::{Wrap, display_width, justify, shorten, wrap_hanging, wrap_ranges};
use crate::widgets::text_field::MARK_WIDTH;

const MAX_WIDTH: u16 = 100;
const TEXT_ROWS: (usize, usize) = (3, 6);
const TAB_LABEL_WIDTH: usize = 18;
/// Of a text whose length nothing else limits.
const SHOWN_BYTES: usize = 2000;

#[derive(Default)]
struct Row {
    line: Line<'static>,
    /// What lies under each of the line's spans that can be clicked.
    buttons: Vec<(usize, Target)>,
    /// What the rest of the row stands for.
    target: Option<Target>,
    /// A field that goes on from the end of the line.
    input: Option<Slot>,
    has_cursor: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Text,
    Note,
}

impl From<Line<'static>> for Row {
    fn from(line: Line<'static>) -> Self {
        Self { line, ..Self::default() }
    }
}

/// What every row is laid out with.
struct Look {
    width: usize,
    focused: bool,
}

impl Look {
    fn prose(&self, mark: Span<'static>, text: &str, style: Style) -> Vec<Row> {
        let text = head(text.trim(), SHOWN_BYTES);
        let lines = if text.is_empty() { Vec::new() } else { wrap_hanging(mark, text, style, self.width) };
        lines.into_iter().map(Row::from).collect()
    }

    fn heading(&self, title: &str, description: &str) -> Vec<Row> {
        let mut rows = self.prose(Span::styled("? ", styles::ACCENT.bold()), title, styles::STRONG);
        rows.extend(self.prose("  ".into(), description, styles::MUTED));
        rows.push(Row::default());
        rows
    }

    fn buttons(&self, labels: [&str; 2], cursor: usize) -> Row {
        let mut row = Row { has_cursor: true, ..Row::default() };
        for (place, label) in labels.into_iter().enumerate() {
            let style = if place == cursor && self.focused { styles::SELECTED } else { styles::PANEL };
            row.line.extend([Span::raw("  "), Span::styled(format!("  {label}  "), style)]);
            row.buttons.push((row.line.spans.len() - 1, Target::Place(place)));
        }
        row
    }

    fn choices(&self, page: &Page) -> Vec<Row> {
        let mut rows = Vec::new();
        let marks = if page.question.kind == Kind::MultiChoice { ["□", "■"] } else { ["○", "●"] };
        for place in 0..page.places() {
            let has_cursor = place == page.cursor;
            let is_lit = has_cursor && self.focused;
            let ticked = page.ticked.get(place).copied().unwrap_or_else(|| !page.own_words().is_empty());
            let mark = format!("{} {} {} ", if is_lit { "❯" } else { " " }, place + 1, marks[usize::from(ticked)]);
            let mark = Span::styled(mark, if is_lit || ticked { styles::ACCENT } else { styles::MUTED });
            let own = match page.question.choices.get(place) {
                Some(choice) => {
                    let label = if choice.label.trim().is_empty() { &choice.id } else { &choice.label };
                    let mut own = self.prose(mark, label, if is_lit { styles::ACCENT.bold() } else { styles::TEXT });
                    own.extend(self.prose("      ".into(), &choice.description, styles::MUTED));
                    own
                }
                None => vec![Row { line: mark.into(), input: Some(Slot::Text), ..Row::default() }],
            };
            rows.extend(own.into_iter().map(|row| Row { target: Some(Target::Place(place)), has_cursor, ..row }));
        }
        rows
    }

    fn free_text(&self, page: &Page) -> Vec<Row> {
        let (text, width) = (page.text.text(), self.width.saturating_sub(MARK_WIDTH.into()));
        let count = wrap_ranges(&text, width, Wrap::Words).take(TEXT_ROWS.1).count().max(TEXT_ROWS.0);
        let row = |index| Row {
            line: Line::styled(
                if index == 0 { "❯ " } else { "  " },
                if self.focused { styles::ACCENT } else { styles::MUTED },
            ),
            target: Some(Target::Place(0)),
            input: Some(Slot::Text),
            has_cursor: true,
            buttons: Vec::new(),
        };
        (0..count).map(row).collect()
    }
}

fn label(page: &Page) -> &str {
    if page.question.label.trim().is_empty() { &page.question.question } else { &page.question.label }
}

impl Form {
    /// Without the focus, a form that would crowd out the transcript is one row.
    pub(crate) fn height(&self, (width, screen_height): (u16, u16), focused: bool) -> u16 {
        let look = Look { width: width.min(MAX_WIDTH).into(), focused };
        // As tall as its tallest tab, so that the tabs keep still.
        let tabs = 0..self.pages.len() + usize::from(self.has_tabs());
        let tallest = tabs.map(|tab| self.page_rows(tab, &look).len()).max().unwrap_or(0);
        let (rows, screen) = (tallest + 2 * usize::from(self.has_tabs()), usize::from(screen_height));
        if !focused && rows * 5 > screen * 2 { 1 } else { rows.min(screen * 3 / 4).max(1) as u16 }
    }

    fn tabs(&self, look: &Look) -> Row {
        let (mut row, count) = (Row::default(), self.pages.len() + 1);
        let room = (look.width / count).saturating_sub(5).clamp(1, TAB_LABEL_WIDTH);
        let names = self.pages.iter().map(|page| (if page.is_answered { "✓ " } else { "" }, label(page)));
        for (tab, (mark, name)) in names.chain([("", "Confirm")]).enumerate() {
            let style = match (tab == self.tab, look.focused) {
                (true, true) => styles::SELECTED,
                (true, false) => styles::STRONG,
                (false, _) if mark.is_empty() => styles::MUTED,
                (false, _) => styles::GOOD,
            };
            row.buttons.push((row.line.spans.len(), Target::Tab(tab)));
            row.line.extend([Span::styled(format!(" {mark}{} ", shorten(name, room)), style), Span::raw(" ")]);
        }
        row
    }

    fn page_rows(&self, tab: usize, look: &Look) -> Vec<Row> {
        let Some(page) = self.pages.get(tab) else { return self.confirmation(look) };
        let mut rows = look.heading(&page.question.question, &page.question.description);
        match page.question.kind {
            Kind::YesNo => rows.push(look.buttons(["Yes", "No"], page.cursor)),
            Kind::SingleChoice | Kind::MultiChoice => rows.extend(look.choices(page)),
            Kind::FreeText => rows.extend(look.free_text(page)),
        }
        if (self.is_noting && tab == self.tab) || !page.note.textarea.is_empty() {
            rows.iter_mut().for_each(|row| row.has_cursor &= !self.is_noting);
            let line = Line::styled("  note ", if self.is_noting { styles::ACCENT } else { styles::MUTED });
            let (target, input) = (Some(Target::Note), Some(Slot::Note));
            rows.extend([Row::default(), Row { line, target, input, has_cursor: self.is_noting, buttons: Vec::new() }]);
        }
        rows
    }

    fn confirmation(&self, look: &Look) -> Vec<Row> {
        let title = if self.confirm_title.trim().is_empty() { "Send these answers?" } else { &self.confirm_title };
        let mut rows = look.heading(title, &self.confirm_description);
        let names: Vec<_> = self.pages.iter().map(|page| shorten(label(page), look.width / 3)).collect();
        let column = names.iter().map(|name| display_width(name)).max().unwrap_or(0);
        for (tab, (page, name)) in self.pages.iter().zip(names).enumerate() {
            let (summary, note) = (page.summary(), page.response().note);
            let (answer, style) =
                if summary.is_empty() { ("no answer", styles::WARNING) } else { (&*summary, styles::TEXT) };
            let answer = if note.is_empty() { answer.to_owned() } else { format!("{answer} ({note})") };
            let line = Line::from(vec![
                Span::styled(format!("  {name}{}  ", " ".repeat(column - display_width(&name))), styles::MUTED),
                Span::styled(shorten(&answer, look.width.saturating_sub(column + 4)), style),
            ]);
            rows.push(Row { line, target: Some(Target::Tab(tab)), ..Row::default() });
        }
        rows.extend([Row::default(), look.buttons(["Send", "Go back"], self.confirm_cursor)]);
        rows
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, whole: Rect, focused: bool) {
        self.targets.clear();
        let mut area = Rect { width: whole.width.min(MAX_WIDTH), ..whole };
        let look = Look { width: area.width.into(), focused };
        if area.height == 1 && !focused {
            let title = self.pages.get(self.tab).map_or("Send these answers?", |page| &page.question.question);
            let row =
                justify((&format!("? {title}"), styles::ACCENT), ("waits for your answer", styles::MUTED), look.width);
            return frame.render_widget(Line::from(row), area);
        }
        if self.has_tabs() && area.height > 4 {
            self.draw_row(frame, Rect { height: 1, ..area }, &self.tabs(&look));
            (area.y, area.height) = (area.y + 2, area.height - 2);
        }

        let (rows, height) = (self.page_rows(self.tab, &look), usize::from(area.height));
        if self.follows_cursor {
            let first = rows.iter().position(|row| row.has_cursor).unwrap_or(0);
            let last = rows.iter().rposition(|row| row.has_cursor).unwrap_or(0);
            self.top = self.top.max((last + 1).saturating_sub(height)).min(first);
        }
        self.top = self.top.min(rows.len().saturating_sub(height));
        self.overflowed = (rows.len() > height).then_some(height);
        let visible: Vec<_> = rows.iter().skip(self.top).zip(area.rows()).collect();
        visible.iter().for_each(|&(row, area)| self.draw_row(frame, area, row));

        let Some(page) = self.pages.get(self.tab) else { return };
        let prompt = if page.ticked.is_empty() { "Type your answer" } else { "Something else…" };
        for (slot, field, placeholder) in
            [(Slot::Text, &page.text, prompt), (Slot::Note, &page.note, "Anything to add")]
        {
            let own = || visible.iter().filter(|(row, _)| row.input == Some(slot));
            if let Some(&(row, first)) = own().next() {
                let indent = (row.line.width() as u16).min(first.width);
                let area = Rect::new(first.x + indent, first.y, first.width - indent, own().count() as u16);
                field.draw_text(frame, area, placeholder, focused && row.has_cursor);
            }
        }
        if self.top + height < rows.len() {
            let corner = whole.rows().next_back().unwrap_or_default();
            frame.render_widget(Line::from(Span::styled(" ↓", styles::ACCENT)).right_aligned(), corner);
        }
    }

    fn draw_row(&mut self, frame: &mut Frame, area: Rect, row: &Row) {
        frame.render_widget(&row.line, area);
        for &(span, target) in &row.buttons {
            let before: usize = row.line.spans[..span].iter().map(Span::width).sum();
            let button = Rect::new(area.x + before as u16, area.y, row.line.spans[span].width() as u16, 1);
            self.targets.push((button.intersection(area), target));
        }
        self.targets.extend(row.target.map(|target| (area, target)));
    }
}
