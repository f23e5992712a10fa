//! The to-dos and the queued prompts, above the editor.

use crush_domain::session::{Todo, TodoStatus};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::app::Chat;
use crate::theme::styles::{self, Role};
use crate::transcript::todo_mark;
use crate::widgets::text::shorten;

/// In a window this tall they open by themselves, once.
const TALL: u16 = 40;

#[derive(Default)]
pub(crate) struct Pills {
    pub area: Rect,
    /// `None` until the user or a tall window has decided.
    is_open: Option<bool>,
    prefers_queue: bool,
}

impl Pills {
    pub(crate) fn toggle(&mut self) {
        self.is_open = Some(!self.is_open());
    }

    pub(crate) fn is_open(&self) -> bool {
        self.is_open == Some(true)
    }

    pub(crate) fn switch(&mut self) {
        self.prefers_queue = !self.prefers_queue;
    }

    pub(crate) fn lines(&mut self, chat: &Chat, key: &str, width: usize, screen_height: u16) -> Vec<Line<'static>> {
        let (todos, queue) = (if chat.has_todos() { &chat.session.todos[..] } else { &[] }, &chat.queue);
        if todos.is_empty() && queue.is_empty() {
            return Vec::new();
        }
        if screen_height >= TALL {
            self.is_open.get_or_insert(true);
        }
        let shows_queue = todos.is_empty() || (self.prefers_queue && !queue.is_empty());
        let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        let pills = [
            (!todos.is_empty()).then(|| (format!(" To-do {done}/{} ", todos.len()), Role::Code, !shows_queue)),
            (!queue.is_empty()).then(|| (format!(" Queue {} ", queue.len()), Role::Glow, shows_queue)),
        ];
        let mut first = Line::default();
        for (label, role, is_shown) in pills.into_iter().flatten() {
            let style = if is_shown && self.is_open() { role.badge() } else { styles::PANEL.fg(role.color()).bold() };
            first.extend([Span::styled(label, style), Span::raw(" ")]);
        }

        let room = width.saturating_sub(first.width() + key.len() + 2);
        let current = todos.iter().position(|todo| todo.status == TodoStatus::InProgress).unwrap_or(done);
        let next = todos.get(current).map(wording).or(queue.first().map(|queued| &*queued.prompt.text));
        first.push_span(Span::raw(shorten(next.filter(|_| !self.is_open()).unwrap_or_default(), room)));
        first.push_span(Span::styled(format!("{key:>0$}", width.saturating_sub(first.width())), styles::MUTED));

        let rows = if self.is_open() { usize::from(screen_height / 4) } else { 0 };
        let entry = |mark, text: &str, style| {
            Line::from(vec![Span::raw(" "), mark, Span::styled(shorten(text, width.saturating_sub(3)), style)])
        };
        let mut lines = vec![first];
        if shows_queue {
            let mark = Span::styled("↳ ", styles::GLOW);
            lines.extend(queue.iter().take(rows).map(|queued| entry(mark.clone(), &queued.prompt.text, styles::TEXT)));
        } else {
            let start = current.saturating_sub(1).min(todos.len().saturating_sub(rows));
            lines.extend(todos.iter().skip(start).take(rows).map(|todo| {
                let (mark, style) = todo_mark(todo.status);
                entry(mark, wording(todo), style)
            }));
        }
        lines
    }
}

fn wording(todo: &Todo) -> &str {
    if todo.status == TodoStatus::InProgress && !todo.active_form.is_empty() {
        &todo.active_form
    } else {
        &todo.content
    }
}
