//! The rows that say where a session stands: its header, and what is under way or waiting.

use std::time::Duration;

use crush_domain::session::{Session, Todo, TodoStatus};
use crush_ports::protocol::{Activity, ModelView};
use ratatui::text::{Line, Span};

use super::chat::{Chat, Turn};
use crate::keys::{Action, key_for};
use crate::text::{cells, duration, hanging, shorten};
use crate::theme::{SPINNER, Theme};
use crate::transcript::todo_mark;

const NEARLY_FULL_PERCENT: u64 = 80;
const LABEL_WIDTH: usize = 14;
const SHORTEST_TITLE: usize = 12;
const MAX_ACTIVITY_ROWS: usize = 2;
const MAX_QUEUE_ROWS: usize = 3;
const MAX_TODO_ROWS: usize = 4;

pub(super) fn header(
    session: &Session,
    model: Option<&ModelView>,
    yolo: bool,
    width: usize,
    theme: &Theme,
) -> Line<'static> {
    let mut facts = Vec::new();
    if let Some(ModelView { model, .. }) = model {
        facts.push(Span::styled(shorten(model.display_name(), 32), theme.muted));
        if let Some(percent) = session.context_tokens().saturating_mul(100).checked_div(model.context_window) {
            let style = if percent > NEARLY_FULL_PERCENT { theme.warning } else { theme.muted };
            facts.push(Span::styled(format!("{percent}% context"), style));
        }
    }
    facts.push(Span::styled(format!("${:.2}", session.cost), theme.muted));
    facts.extend(yolo.then(|| Span::styled("YOLO", theme.warning.bold())));
    // The first facts give way in a narrow window.
    let size = |facts: &[Span]| facts.iter().map(|fact| cells(&fact.content) + 3).sum::<usize>();
    while facts.len() > 1 && size(&facts) + SHORTEST_TITLE > width {
        facts.remove(0);
    }
    let room = width.saturating_sub(size(&facts) + 2);
    let title = shorten(&session.title, room);
    let gap = " ".repeat(room - cells(&title) + 3);
    let mut line = Line::from(vec![Span::styled("◆ ", theme.accent), Span::styled(title, theme.strong)]);
    for (index, fact) in facts.into_iter().enumerate() {
        line.extend([if index == 0 { Span::raw(gap.clone()) } else { Span::styled(" · ", theme.muted) }, fact]);
    }
    line
}

/// The activity, the queued prompts and the open to-dos, in at most `max_rows` rows.
pub(super) fn progress(chat: &Chat, width: usize, max_rows: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = chat.turn.as_ref().map(|turn| activity(turn, width, theme)).unwrap_or_default();
    for (index, prompt) in chat.queue.iter().enumerate().take(MAX_QUEUE_ROWS) {
        let left = chat.queue.len() - index;
        let text =
            if index + 1 == MAX_QUEUE_ROWS && left > 1 { &format!("and {left} more") } else { &prompt.prompt.text };
        lines.push(labelled(
            "queued",
            [Span::styled(shorten(text, width.saturating_sub(LABEL_WIDTH)), theme.text)],
            theme,
        ));
    }
    lines.extend(todos(&chat.session.todos, width, theme));
    lines.truncate(max_rows);
    lines
}

fn labelled(label: &str, spans: impl IntoIterator<Item = Span<'static>>, theme: &Theme) -> Line<'static> {
    [Span::styled(format!("{:<LABEL_WIDTH$}", format!("  {label}")), theme.muted)].into_iter().chain(spans).collect()
}

fn activity(turn: &Turn, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    if turn.asking.is_some() {
        return vec![Line::styled("? Waiting for your answer", theme.warning)];
    }
    let working = |what: &str| (format!("{what} · {}", duration(turn.started_at.elapsed().as_secs())), theme.muted);
    let (text, style) = match &turn.activity {
        _ if turn.cancel_is_armed() => (
            format!("Press {} again to cancel", key_for(Action::Frame(crate::keys::frame::Action::Cancel))),
            theme.warning,
        ),
        Activity::AskingModel => working("Working"),
        Activity::WritingCall { tool } => working(&format!("Preparing {tool}")),
        Activity::RunningTools { calls } if calls.len() > 1 => working(&format!("Running {} tools", calls.len())),
        Activity::RunningTools { .. } => working("Running a tool"),
        Activity::RunningShell { .. } => working("Running your command"),
        Activity::Summarizing => working("Summarizing the conversation"),
        Activity::Retrying { retry, max_retries, wait_ms, reason } => {
            let left = Duration::from_millis(*wait_ms).saturating_sub(turn.activity_since.elapsed());
            let wait = duration(left.as_secs_f64().ceil() as u64);
            (format!("Retry {retry} of {max_retries} in {wait}: {reason}"), theme.warning)
        }
    };
    let spinner = Span::styled(format!("{} ", SPINNER[turn.ticks() as usize % SPINNER.len()]), theme.accent);
    let mut lines = hanging(spinner, &shorten(&text, width * MAX_ACTIVITY_ROWS), style, width);
    lines.truncate(MAX_ACTIVITY_ROWS);
    lines
}

fn todos(todos: &[Todo], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut open: Vec<_> = todos.iter().filter(|todo| todo.status != TodoStatus::Completed).collect();
    open.sort_by_key(|todo| todo.status != TodoStatus::InProgress);
    let mut label = format!("to-do {}/{}", todos.len() - open.len(), todos.len());
    let line = |todo: &Todo| {
        let under_way = todo.status == TodoStatus::InProgress && !todo.active_form.is_empty();
        let text =
            shorten(if under_way { &todo.active_form } else { &todo.content }, width.saturating_sub(LABEL_WIDTH + 2));
        let (mark, style) = todo_mark(todo.status, theme);
        labelled(&std::mem::take(&mut label), [mark, Span::styled(text, style)], theme)
    };
    open.into_iter().take(MAX_TODO_ROWS).map(line).collect()
}

pub(super) fn more_below(theme: &Theme) -> Line<'static> {
    Line::from(Span::styled(" ↓ more below ", theme.accent)).centered()
}
