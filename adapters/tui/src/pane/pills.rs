//! The pills above the editor: two small labels that count the session's to-dos and its queued prompts, and that open
//! into a list of either.

use crush_domain::session::{Todo, TodoStatus};
use crush_ports::protocol::QueuedPrompt;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::state::SessionState;
use crate::theme::styles::{self, Role};
use crate::transcript::todo_mark;
use crate::widgets::text::{draw_lines, shorten};

/// In a window this tall the list opens by itself, unless the user has closed it.
const AUTO_OPEN_HEIGHT: u16 = 40;

/// Whether the list is open, and which of the two it shows.
#[derive(Default)]
pub(crate) struct Pills {
    /// Where the last frame drew the pills.
    area: Rect,
    /// It is `None` until the user or a tall window has decided.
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

    /// Switches between the to-dos and the queue.
    pub(crate) fn switch(&mut self) {
        self.prefers_queue = !self.prefers_queue;
    }

    pub(crate) fn contains(&self, at: Position) -> bool {
        self.area.contains(at)
    }

    /// Draws the result of [`Self::lines`], once the screen has decided how much room it gets.
    pub(crate) fn draw(&mut self, frame: &mut Frame, area: Rect, lines: &[Line<'static>]) {
        self.area = area;
        draw_lines(frame, area, lines);
    }

    /// Returns the row of pills, followed by the list if it is open. `toggle_key` is shown at the end of the row.
    pub(crate) fn lines(
        &mut self,
        state: &SessionState,
        toggle_key: &str,
        width: usize,
        window_height: u16,
    ) -> Vec<Line<'static>> {
        let todos = if state.has_open_todos() { state.session().todos.as_slice() } else { &[] };
        let queue = state.queue();
        if todos.is_empty() && queue.is_empty() {
            return Vec::new();
        }
        if window_height >= AUTO_OPEN_HEIGHT && self.is_open.is_none() {
            self.is_open = Some(true);
        }

        let mut lines = vec![self.summary_row(todos, queue, toggle_key, width)];
        if !self.is_open() {
            return lines;
        }
        let max_rows = usize::from(window_height / 4);
        if self.lists_queue(todos, queue) {
            for queued in queue.iter().take(max_rows) {
                lines.push(list_row(Span::styled("↳ ", styles::GLOW), &queued.prompt.text, styles::TEXT, width));
            }
        } else {
            // The list starts just before the current to-do, unless that would leave rows unused.
            let first = current_index(todos).saturating_sub(1).min(todos.len().saturating_sub(max_rows));
            for todo in todos.iter().skip(first).take(max_rows) {
                let (mark, style) = todo_mark(todo.status);
                lines.push(list_row(mark, wording(todo), style, width));
            }
        }
        lines
    }

    fn lists_queue(&self, todos: &[Todo], queue: &[QueuedPrompt]) -> bool {
        todos.is_empty() || (self.prefers_queue && !queue.is_empty())
    }

    /// Returns the pills themselves. While the list is closed, they are followed by what comes next.
    fn summary_row(&self, todos: &[Todo], queue: &[QueuedPrompt], toggle_key: &str, width: usize) -> Line<'static> {
        let lists_queue = self.lists_queue(todos, queue);
        let mut row = Line::default();
        if !todos.is_empty() {
            let label = format!(" To-do {}/{} ", completed_count(todos), todos.len());
            row.extend(pill(label, Role::Code, self.is_open() && !lists_queue));
        }
        if !queue.is_empty() {
            row.extend(pill(format!(" Queue {} ", queue.len()), Role::Glow, self.is_open() && lists_queue));
        }
        if !self.is_open() {
            let next_todo = todos.get(current_index(todos)).map(wording);
            let next = next_todo.or(queue.first().map(|queued| queued.prompt.text.as_str()));
            let room = width.saturating_sub(row.width() + toggle_key.len() + 2);
            row.push_span(Span::raw(shorten(next.unwrap_or_default(), room)));
        }
        let remaining = width.saturating_sub(row.width());
        row.push_span(Span::styled(format!("{toggle_key:>remaining$}"), styles::MUTED));
        row
    }
}

fn pill(label: String, role: Role, is_listed: bool) -> [Span<'static>; 2] {
    let style = if is_listed { role.badge() } else { styles::PANEL.fg(role.color()).bold() };
    [Span::styled(label, style), Span::raw(" ")]
}

fn list_row(mark: Span<'static>, text: &str, style: Style, width: usize) -> Line<'static> {
    Line::from(vec![Span::raw(" "), mark, Span::styled(shorten(text, width.saturating_sub(3)), style)])
}

fn completed_count(todos: &[Todo]) -> usize {
    todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count()
}

/// Returns the place of the to-do that is in progress, or else the place after as many as are completed.
fn current_index(todos: &[Todo]) -> usize {
    todos.iter().position(|todo| todo.status == TodoStatus::InProgress).unwrap_or_else(|| completed_count(todos))
}

/// A to-do that is in progress is worded as an activity, such as "Fixing", if the model gave that form.
fn wording(todo: &Todo) -> &str {
    if todo.status == TodoStatus::InProgress && !todo.active_form.is_empty() {
        &todo.active_form
    } else {
        &todo.content
    }
}
