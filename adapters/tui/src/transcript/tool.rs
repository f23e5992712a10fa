//! How a tool call and its result read.

use std::path::Path;

use crush_domain::message::{ShellCommand, ToolCall, ToolResult};
use crush_domain::session::{Todo, TodoStatus};
use crush_ports::protocol::Activity;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use serde_json::Value;

use crate::app::Turn;
use crate::diff::Diff;
use crate::listing::Listing;
use crate::text::{Places, Wrap, cells, hanging, shorten, without_colors};
use crate::theme::Theme;

pub(super) const COLLAPSED_ROWS: usize = 10;
const BODY_MARGIN: &str = "  │ ";

/// Where a call stands until it has a result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallState {
    Waiting,
    Asking,
    Running,
    Abandoned,
}

impl CallState {
    pub(super) fn during(turn: &Turn, id: &str) -> Self {
        match &turn.activity {
            _ if turn.asking.as_ref().is_some_and(|request| request.call == id) => Self::Asking,
            Activity::RunningTools { calls } if calls.iter().any(|call| call == id) => Self::Running,
            _ => Self::Waiting,
        }
    }
}

pub(super) struct CallView {
    name: String,
    argument: String,
    /// A few words on the result.
    remark: String,
    failed: bool,
    body: Listing,
}

impl CallView {
    pub(super) fn of_call(call: &ToolCall, result: Option<&ToolResult>, places: &Places, theme: &Theme) -> Self {
        let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
        let argument = if input.is_object() { main_argument(&input, places) } else { call.input.clone() };
        let mut view = Self::new(&call.name, argument);
        if let Some(result) = result {
            view.failed = result.is_error;
            if result.is_error || view.describe(&input, result, theme).is_none() {
                let style = if result.is_error { theme.bad } else { theme.muted };
                view.body.verbatim(without_colors(&result.content).trim_end(), style);
            }
        }
        view
    }

    pub(super) fn of_shell(command: &ShellCommand, theme: &Theme) -> Self {
        let mut view = Self::new("!", command.command.clone());
        view.output(&command.output, Some(command.exit_code), theme);
        view
    }

    fn new(name: &str, argument: String) -> Self {
        Self { name: shorten(name, 60), argument, remark: String::new(), failed: false, body: Listing::default() }
    }

    /// Fills in what is known of this tool's results. `None` leaves it to the plain content.
    fn describe(&mut self, input: &Value, result: &ToolResult, theme: &Theme) -> Option<()> {
        let metadata: Value = serde_json::from_str(&result.metadata).unwrap_or_default();
        let text = |key: &str| metadata[key].as_str();
        match self.name.as_str() {
            "edit" | "multiedit" => {
                // Go Crush leaves out a side that is empty.
                let (old, new) = (text("old_content"), text("new_content"));
                old.or(new)?;
                self.diff(&Diff::between(old.unwrap_or_default(), new.unwrap_or_default()), theme);
                if let Some(failed) = metadata["edits_failed"].as_array().filter(|failed| !failed.is_empty()) {
                    self.remark += &format!(", {} not applied", failed.len());
                }
            }
            "write" => self.diff(&Diff::parse(text("diff")?)?, theme),
            "bash" => {
                if let Some(job) = text("shell_id").filter(|job| !job.is_empty()) {
                    self.remark = format!("job {}", shorten(job, 16));
                }
                let mut ending = result.content.lines().rev().take(3);
                let exit_code = ending.find_map(|line| line.strip_prefix("Exit code ")?.parse().ok());
                self.output(text("output").filter(|output| !output.is_empty())?, exit_code, theme);
            }
            "view" => {
                let content = text("content")?;
                let first = input["offset"].as_u64().unwrap_or(0).min(u32::MAX.into()) + 1;
                let digits = (first + content.lines().count() as u64 - 1).to_string().len();
                for (number, line) in (first..).zip(content.lines()) {
                    self.body.push(
                        Span::styled(format!("{number:>digits$}  "), theme.muted),
                        line,
                        theme.muted,
                        Wrap::Exact,
                    );
                }
            }
            "todos" => {
                for todo in serde_json::from_value::<Vec<Todo>>(input["todos"].clone()).ok()? {
                    let (mark, style) = todo_mark(todo.status, theme);
                    self.body.push(mark, &todo.content, style, Wrap::Words);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn diff(&mut self, diff: &Diff, theme: &Theme) {
        self.remark = diff.counts();
        diff.write(&mut self.body, theme);
    }

    fn output(&mut self, output: &str, exit_code: Option<i64>, theme: &Theme) {
        if let Some(code) = exit_code.filter(|&code| code != 0) {
            (self.failed, self.remark) = (true, format!("exit {code}"));
        }
        self.body.verbatim(without_colors(output).trim_end(), theme.muted);
    }

    pub(super) fn lines(
        &self,
        state: Option<CallState>,
        expanded: bool,
        width: usize,
        theme: &Theme,
    ) -> Vec<Line<'static>> {
        let (mark, style, remark) = match state {
            Some(CallState::Waiting) => ("○ ", theme.muted, ""),
            Some(CallState::Asking) => ("? ", theme.warning, "awaiting permission"),
            Some(CallState::Running) => ("● ", theme.accent, "running"),
            Some(CallState::Abandoned) => ("○ ", theme.muted, "no result"),
            None if self.failed => ("✗ ", theme.bad, self.remark.as_str()),
            None => ("✓ ", theme.good, self.remark.as_str()),
        };
        let remark = if remark.is_empty() { String::new() } else { format!("  {remark}") };
        let argument = shorten(&self.argument, width.saturating_sub(cells(&self.name) + 3 + remark.len()));
        let is_cut = argument != self.argument;
        let mut lines = vec![Line::from(vec![
            Span::styled(mark, style),
            Span::styled(format!("{} ", self.name), theme.strong),
            Span::styled(argument, theme.text),
            Span::styled(remark, theme.muted),
        ])];
        if expanded && is_cut {
            lines.extend(hanging(Span::raw("  "), &self.argument, theme.text, width));
        }
        let max_rows = if expanded { usize::MAX } else { COLLAPSED_ROWS };
        let (mut body, hidden) = self.body.start(width.saturating_sub(cells(BODY_MARGIN)), max_rows);
        if hidden > 0 {
            let more = format!("… {hidden} more line{}", if hidden == 1 { "" } else { "s" });
            body.push(Span::styled(more, theme.muted.italic()).into());
        }
        body.iter_mut().for_each(|line| line.spans.insert(0, Span::styled(BODY_MARGIN, theme.muted)));
        lines.append(&mut body);
        lines
    }
}

fn main_argument(input: &Value, places: &Places) -> String {
    let path =
        ["file_path", "path"].iter().find_map(|key| input[key].as_str()).map(|path| places.show(Path::new(path)));
    let subject = ["command", "pattern"].iter().find_map(|key| input[key].as_str());
    match (subject, path) {
        (Some(subject), Some(path)) if !path.is_empty() => format!("{subject} in {path}"),
        (Some(subject), _) => subject.to_owned(),
        (None, Some(path)) => path,
        (None, None) => {
            let mut values = input.as_object().into_iter().flat_map(|object| object.values());
            values.find_map(Value::as_str).unwrap_or_default().to_owned()
        }
    }
}

/// The mark of a to-do, and the style of its text.
pub(crate) fn todo_mark(status: TodoStatus, theme: &Theme) -> (Span<'static>, Style) {
    match status {
        TodoStatus::Pending => (Span::styled("○ ", theme.muted), theme.muted),
        TodoStatus::InProgress => (Span::styled("◐ ", theme.accent), theme.text),
        TodoStatus::Completed => (Span::styled("✓ ", theme.good), theme.muted),
    }
}
