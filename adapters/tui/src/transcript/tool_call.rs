//! Shows a tool call or a shell command: a header with its state, name and main argument, and its result below that.

use std::path::Path;

use crush_domain::extension::subagent;
use crush_domain::session::message::{ShellCommand, ToolCall, ToolResult};
use crush_domain::tool::builtin;
use crush_ports::protocol::Activity;
use ratatui::text::{Line, Span};
use serde_json::Value;

use super::context::{MARK_COLUMNS, RenderContext, TurnProgress};
use super::fold::Fold;
use super::result_view::ResultView;
use super::tool_result;
use crate::theme::styles;
use crate::widgets::row::{Row, into_rows};
use crate::widgets::text::{BaseDirs, display_width, shorten, wrap_hanging};

const MAX_NAME_WIDTH: usize = 60;

/// The state of a call that has no result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallState {
    /// The turn has not started the call yet.
    Pending,
    AwaitingPermission,
    Running,
    /// The call's turn is over, so it will never get a result.
    Abandoned,
}

impl CallState {
    /// Returns the state of a call that belongs to the running turn.
    pub(super) fn during(turn: TurnProgress, call_id: &str) -> Self {
        if turn.call_awaiting_permission == Some(call_id) {
            return Self::AwaitingPermission;
        }
        match turn.activity {
            Activity::RunningTools { calls } if calls.iter().any(|id| id == call_id) => Self::Running,
            _ => Self::Pending,
        }
    }
}

/// A call and its result, ready to be laid out at any width.
#[derive(Default)]
pub(super) struct CallView {
    name: String,
    /// The part of the call's input that says most about it, such as a path or a command.
    argument: String,
    result: ResultView,
}

impl CallView {
    /// `live_output` is what the call has printed so far. It is shown until there is a result.
    pub(super) fn for_tool_call(
        call: &ToolCall,
        result: Option<&ToolResult>,
        live_output: &str,
        context: &RenderContext,
    ) -> Self {
        let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
        let argument = if !input.is_object() {
            call.input.clone()
        } else if call.name == builtin::PATCH {
            subagent::subject(call)
        } else {
            main_argument(&input, context.base_dirs)
        };
        let result = match result {
            Some(result) => tool_result::view(&call.name, &input, &argument, result, context.diff_mode),
            None => tool_result::live_output(live_output),
        };
        Self { name: shorten(&call.name, MAX_NAME_WIDTH), argument, result }
    }

    /// Shows a shell command of the user's that has ended.
    pub(super) fn for_shell(shell: &ShellCommand) -> Self {
        Self { name: "$".into(), argument: shell.command.clone(), result: tool_result::user_shell(shell) }
    }

    pub(super) fn for_running_shell(command: &str, live_output: &str) -> Self {
        Self { name: "$".into(), argument: command.to_owned(), result: tool_result::live_output(live_output) }
    }

    /// Returns the width of the longest line that can be scrolled sideways, or 0 if the result wraps instead.
    pub(super) fn scrollable_width(&self) -> usize {
        self.result.scrollable_width()
    }

    /// Lays out the call. `state` is `None` if it has a result, and `sideways_offset` is the first column of output
    /// that is shown.
    pub(super) fn rows(&self, state: Option<CallState>, fold: Fold, sideways_offset: usize, width: usize) -> Vec<Row> {
        let remarks = self.remarks(state);
        let remarks_width: usize = remarks.iter().map(Span::width).sum();
        // A space stands on each side of the argument.
        let used_width = MARK_COLUMNS + display_width(&self.name) + 2 + remarks_width;
        let argument = shorten(&self.argument, width.saturating_sub(used_width));

        let mut header = Line::from(vec![self.mark(state), Span::styled(self.name.clone(), styles::CODE.bold())]);
        if !argument.is_empty() {
            header.push_span(format!(" {argument}"));
        }
        header.push_span(" ");
        header.extend(remarks);
        let mut rows = vec![Row::from(header)];

        // An expanded call also shows all of an argument that was cut in the header.
        if fold != Fold::Collapsed && argument != self.argument {
            rows.extend(into_rows(wrap_hanging(Span::raw("  "), &self.argument, styles::TEXT, width)));
        }
        let result_rows = self.result.rows(fold, sideways_offset, width.saturating_sub(MARK_COLUMNS));
        rows.extend(result_rows.into_iter().map(|row| row.indented(MARK_COLUMNS)));
        rows
    }

    /// Returns the symbol at the start of the header.
    fn mark(&self, state: Option<CallState>) -> Span<'static> {
        match state {
            Some(CallState::Pending | CallState::Abandoned) => Span::styled("○ ", styles::MUTED),
            Some(CallState::AwaitingPermission) => Span::styled("? ", styles::WARNING),
            Some(CallState::Running) => Span::styled("● ", styles::ACCENT),
            None if self.result.has_failed => Span::styled("✗ ", styles::BAD),
            None => Span::styled("✓ ", styles::GOOD),
        }
    }

    /// Returns the words at the end of the header.
    fn remarks(&self, state: Option<CallState>) -> Vec<Span<'static>> {
        match state {
            Some(CallState::Pending) => Vec::new(),
            Some(CallState::AwaitingPermission) => vec![Span::styled(" awaiting permission", styles::WARNING)],
            Some(CallState::Running) => vec![Span::styled(" running", styles::MUTED)],
            Some(CallState::Abandoned) => vec![Span::styled(" no result", styles::MUTED)],
            None => self.result.remarks.clone(),
        }
    }

    /// Returns the call and all of its result without wrapping, for copying.
    pub(super) fn text(&self) -> String {
        format!("{} {}\n{}", self.name, self.argument, self.result.body.text()).trim_end().to_owned()
    }
}

/// Picks what to show of a call's input: what it acts on and where, or else its first string.
fn main_argument(input: &Value, base_dirs: &BaseDirs) -> String {
    let subject = first_string(input, &["command", "pattern", "symbol", "url"]);
    let path = first_string(input, &["file_path", "path"]).map(|path| base_dirs.abbreviate(Path::new(path)));
    match (subject, path) {
        (Some(subject), Some(path)) if !path.is_empty() => format!("{subject} in {path}"),
        (Some(subject), _) => subject.to_owned(),
        (None, Some(path)) => path,
        (None, None) => {
            let any_string = input.as_object().and_then(|fields| fields.values().find_map(Value::as_str));
            any_string.unwrap_or_default().to_owned()
        }
    }
}

/// Returns the value of the first of `keys` that holds a string.
fn first_string<'a>(input: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| input[key].as_str())
}
