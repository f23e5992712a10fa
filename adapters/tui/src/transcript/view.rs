//! Scrolling, choosing an item, and drawing.

use std::mem;
use std::time::Duration;

use crush_domain::settings::preferences::{DiffMode, Scrollbar};
use crush_ports::protocol::Activity;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use super::Transcript;
use super::walk::{Position, Walk};
use crate::keys::Scroll;
use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::row::style_columns;
use crate::widgets::text::BaseDirs;

pub(super) const MAX_WIDTH: u16 = 120;
const SCROLLBAR_STAYS: Duration = Duration::from_secs(2);

/// What the look of the items depends on, besides their messages.
pub(crate) struct RenderContext<'a> {
    pub base_dirs: &'a BaseDirs,
    pub turn: Option<TurnProgress<'a>>,
    pub diff_mode: DiffMode,
    pub scrollbar: Scrollbar,
    pub focused: bool,
}

/// What the running turn is doing, which decides how its unfinished tool calls are shown.
#[derive(Clone, Copy)]
pub(crate) struct TurnProgress<'a> {
    pub activity: &'a Activity,
    /// The id of the tool call that waits for the user's permission.
    pub call_awaiting_permission: Option<&'a str>,
}

impl<'a> RenderContext<'a> {
    pub(super) fn at_rest(base_dirs: &'a BaseDirs) -> Self {
        Self { base_dirs, turn: None, diff_mode: DiffMode::Unified, scrollbar: Scrollbar::Never, focused: false }
    }
}

#[derive(Default)]
pub(super) struct View {
    /// The first row of the last frame.
    pub top: Position,
    /// Where its items stood.
    pub area: Rect,
    /// Otherwise the view follows the bottom.
    pub pinned: bool,
    /// Rows to move by. Moving needs a layout, so it waits for the next frame.
    pending: isize,
    pub selected: usize,
    reveal_selected: bool,
    scrollbar_until: Option<Instant>,
}

impl Transcript {
    pub(crate) fn scroll(&mut self, scroll: Scroll) {
        let view = &mut self.view;
        view.scrollbar_until = Some(Instant::now() + SCROLLBAR_STAYS);
        match scroll {
            Scroll::Top => (view.top, view.pinned, view.pending, view.selected) = (Position::default(), true, 0, 0),
            Scroll::Bottom => self.follow_bottom(),
            _ => view.pending += scroll.rows(view.area.height.into()),
        }
    }

    pub(crate) fn follow_bottom(&mut self) {
        (self.view.pinned, self.view.pending, self.view.selected) = (false, 0, usize::MAX);
    }

    pub(crate) fn is_following(&self) -> bool {
        !self.view.pinned
    }

    pub(crate) fn next_redraw_at(&self) -> Option<Instant> {
        self.view.scrollbar_until
    }

    /// Selects the last item in view that is more than the line that ends a turn.
    pub(crate) fn select_last(&mut self) {
        self.view.selected = self.items.iter().rposition(|item| !item.is_remark()).unwrap_or(0);
    }

    pub(crate) fn select_by(&mut self, step: isize) {
        let last = self.items.len().saturating_sub(1);
        self.view.selected = self.view.selected.min(last).saturating_add_signed(step).min(last);
        self.view.reveal_selected = true;
    }

    pub(crate) fn toggle_selected(&mut self) {
        if self.items.get_mut(self.view.selected).is_some_and(|item| item.toggle()) {
            // Following the bottom would push the item's start out of sight.
            (self.view.pinned, self.view.reveal_selected) = (true, true);
        }
    }

    pub(crate) fn scroll_selected_sideways(&mut self, direction: isize) {
        self.items.get_mut(self.view.selected).into_iter().for_each(|item| item.shift(direction));
    }

    /// The selected item as its author wrote it.
    pub(crate) fn selected_text(&self, context: &RenderContext) -> Option<String> {
        Some(self.items.get(self.view.selected)?.source(&self.messages, context))
    }

    /// The first column of `area` is for the mark of the selected item, and the last for the scrollbar.
    pub(crate) fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        context: &RenderContext,
        uncolored: &mut Vec<HighlightedCode>,
    ) {
        let view = &mut self.view;
        view.scrollbar_until.take_if(|until| *until <= Instant::now());
        let text_area = Rect { x: area.x + 2, width: area.width.saturating_sub(4).min(MAX_WIDTH), ..area };
        if mem::replace(&mut view.area, text_area).width != text_area.width {
            self.pointer.forget();
        }
        if self.items.is_empty() || text_area.width < 3 || area.height == 0 {
            return;
        }
        let mut walk =
            Walk { items: &mut self.items, messages: &self.messages, width: text_area.width.into(), context };
        view.settle(&mut walk);
        let last = walk.forward(view.top, usize::from(area.height) - 1);
        view.selected = view.selected.clamp(view.top.item, last.item.min(walk.items.len() - 1));

        let mut at = view.top;
        for row in text_area.rows() {
            let Some(indent) = walk.items.get(at.item).map(|item| item.indent() as u16) else { break };
            if let Some(content) = walk.rows(at.item).get(at.row) {
                content.draw(
                    frame.buffer_mut(),
                    Rect { x: row.x + indent, width: row.width - indent, ..row },
                    uncolored,
                );
                if context.focused && at.item == view.selected {
                    frame.render_widget(Span::styled("▎", styles::CODE), Rect { x: area.x, width: 1, ..row });
                }
            }
            let found = self.search.iter().flat_map(|search| search.marks(at, &walk.text(at))).collect::<Vec<_>>();
            for (columns, style) in found.into_iter().chain(self.pointer.mark(at, &mut walk)) {
                style_columns(frame.buffer_mut(), row, columns, style);
            }
            at = walk.forward(at, 1);
        }
        let is_wanted = match context.scrollbar {
            Scrollbar::Default => view.scrollbar_until.is_some(),
            choice => choice == Scrollbar::Always,
        };
        if is_wanted && (view.top != Position::default() || at < walk.end()) {
            draw_scrollbar(frame, Rect { x: area.right() - 1, width: 1, ..area }, [view.top, at], &mut walk);
        }
    }
}

/// Every item counts the same, since the heights of those out of view are not known.
fn draw_scrollbar(frame: &mut Frame, track: Rect, shown: [Position; 2], walk: &mut Walk) {
    let [start, end] = shown.map(|at| {
        let items_before = at.item as f64 + at.row as f64 / walk.height(at.item) as f64;
        items_before / walk.items.len() as f64 * f64::from(track.height)
    });
    let start = (start as usize).min(usize::from(track.height) - 1);
    let thumb = start..(end.ceil() as usize).max(start + 1);
    for (index, row) in track.rows().enumerate() {
        let (bar, style) = if thumb.contains(&index) { ("┃", styles::MUTED) } else { ("│", styles::SUBTLE) };
        frame.render_widget(Span::styled(bar, style), row);
    }
}

impl View {
    /// Works out the top row from all that was asked for since the last frame.
    fn settle(&mut self, walk: &mut Walk) {
        let (end, height) = (walk.end(), usize::from(self.area.height));
        if self.pinned && self.top.item < end.item {
            self.top.row = self.top.row.min(walk.height(self.top.item) - 1);
        } else {
            self.top = walk.back(end, height);
        }
        let (before, moves) = (self.top, mem::take(&mut self.pending));
        let distance = moves.unsigned_abs();
        self.top = if moves < 0 { walk.back(self.top, distance) } else { walk.forward(self.top, distance) };
        if mem::take(&mut self.reveal_selected) && self.selected < end.item {
            let after = Position { item: self.selected + 1, row: 0 };
            self.top = self.top.max(walk.back(after, height)).min(Position { item: self.selected, row: 0 });
        }
        if self.pinned || self.top != before {
            self.pinned = walk.forward(self.top, height) < end;
            if !self.pinned {
                self.top = walk.back(end, height);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;
    use crate::tests::samples::reply;

    #[test]
    fn only_items_in_view_are_laid_out() {
        let mut transcript = Transcript::new((0..5000).map(|n| reply(&n.to_string(), "text", &[]).into()).collect());
        let base_dirs = BaseDirs::default();
        let mut terminal = Terminal::new(TestBackend::new(40, 20)).unwrap();
        for (scroll, laid_out) in [(Scroll::Bottom, 10), (Scroll::Top, 21)] {
            transcript.scroll(scroll);
            terminal
                .draw(|frame| {
                    transcript.draw(frame, frame.area(), &RenderContext::at_rest(&base_dirs), &mut Vec::new())
                })
                .unwrap();
            assert_eq!(transcript.items.iter().filter(|item| item.is_laid_out()).count(), laid_out);
        }
    }
}
