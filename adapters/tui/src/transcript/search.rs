//! Finding text. Messages are searched as they were written, and only an item that holds the text is laid out.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::walk::{Position, Walk};
use super::{RenderContext, Transcript};
use crate::input::Input;
use crate::keys::Action;
use crate::theme::styles;
use crate::widgets::text::display_width;
use crate::widgets::text_field::TextField;

pub(super) struct Search {
    field: TextField,
    /// In lower case.
    needle: String,
    hit: Option<Position>,
    /// The item that was expanded to show the hit, and is collapsed again when the search moves on.
    opened: Option<usize>,
}

impl Search {
    /// The columns of a row to highlight.
    pub(super) fn marks(&self, at: Position, text: &str) -> Vec<(Range<usize>, Style)> {
        let (text, style) = (text.to_lowercase(), if self.hit == Some(at) { styles::SELECTED } else { styles::FOUND });
        let starts = text
            .match_indices(&self.needle)
            .filter(|_| !self.needle.is_empty())
            .map(|(at, _)| display_width(&text[..at]));
        starts.map(|start| (start..start + display_width(&self.needle), style)).collect()
    }

    /// The next hit after `from`, or the one before it, going round at the ends.
    fn find(&mut self, walk: &mut Walk, from: Position, is_back: bool) -> Option<Position> {
        let count = walk.items.len();
        for step in (0..=count).filter(|_| count > 0 && !self.needle.is_empty()) {
            let item = (from.item + if is_back { count - step } else { step }) % count;
            if !walk.items[item].mentions(walk.messages, &self.needle) {
                continue;
            }
            if self.opened != Some(item) {
                self.opened
                    .take()
                    .and_then(|opened| walk.items.get_mut(opened))
                    .into_iter()
                    .for_each(|it| it.collapse());
                self.opened = walk.items[item].expand().then_some(item);
            }
            let rows = walk.rows(item).iter().enumerate();
            let hits = rows.filter(|(_, row)| row.to_string().to_lowercase().contains(&self.needle));
            let mut hits: Vec<_> = hits.map(|(row, _)| row).collect();
            if hits.is_empty() {
                // It runs over the end of a row, or lies in markup.
                hits.push(0);
            }
            hits.retain(|&row| step > 0 || if is_back { row < from.row } else { row > from.row });
            if let Some(&row) = if is_back { hits.last() } else { hits.first() } {
                return Some(Position { item, row });
            }
        }
        None
    }
}

impl Transcript {
    pub(crate) fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub(crate) fn start_search(&mut self) {
        self.search = Some(Search { field: TextField::new(""), needle: String::new(), hit: None, opened: None });
    }

    pub(crate) fn end_search(&mut self) {
        self.search = None;
    }

    pub(crate) fn handle_search_input(&mut self, input: &Input, action: Option<Action>, context: &RenderContext) {
        let (Some(search), view) = (&mut self.search, &mut self.view) else { return };
        let mut walk =
            Walk { items: &mut self.items, messages: &self.messages, width: view.area.width.into(), context };
        let height = usize::from(view.area.height);
        let mut from = search.hit.unwrap_or_else(|| {
            let below = walk.forward(view.top, height);
            walk.back(below, 1)
        });
        match action {
            Some(Action::Back) => return self.end_search(),
            Some(Action::Previous | Action::Next) => {}
            _ => {
                search.field.handle_line_input(input);
                search.needle = search.field.text().to_lowercase();
                // The row that was found may still fit.
                from.row += 1;
            }
        }
        search.hit = search.find(&mut walk, from, action != Some(Action::Next));
        if let Some(hit) = search.hit {
            if !(view.top..walk.forward(view.top, height)).contains(&hit) {
                view.top = walk.back(hit, height / 2);
            }
            (view.pinned, view.selected) = (true, hit.item);
        }
    }

    pub(crate) fn draw_search(&self, frame: &mut Frame, row: Rect, focused: bool) {
        let Some(search) = &self.search else { return };
        let label = Span::styled(" Search ", styles::FOUND);
        let indent = (label.width() as u16 + 1).min(row.width);
        frame.render_widget(label, row);
        let text = Rect { x: row.x + indent, width: row.width - indent, ..row };
        search.field.draw_text(frame, text, "Type to search this session", focused);
        if search.hit.is_none() && !search.needle.is_empty() {
            frame.render_widget(Line::from(Span::styled(" not found", styles::BAD)).right_aligned(), text);
        }
    }
}
