//! How a tool call and its result read.

use std::path::Path;

use crush_domain::extension::subagent::{self, Step};
use crush_domain::session::message::{ShellCommand, ToolCall, ToolResult};
use crush_domain::session::question::Questions;
use crush_domain::session::{Todo, TodoStatus};
use crush_domain::settings::preferences::DiffMode;
use crush_domain::tool::builtin;
use crush_ports::protocol::Activity;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use serde_json::Value;

use super::item::MARK_COLUMNS;
use super::{RenderContext, TurnProgress};
use crate::theme::styles;
use crate::widgets::diff::{Diff, count_spans};
use crate::widgets::listing::Listing;
use crate::widgets::row::{Row, into_rows};
use crate::widgets::text::{BaseDirs, Wrap, display_width, plain_output, pluralize, shorten, wrap_hanging};

pub(super) const COLLAPSED_ROWS: usize = 10;

/// Where a call stands until it has a result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallState {
    Waiting,
    Asking,
    Running,
    Abandoned,
}

impl CallState {
    pub(super) fn during(turn: TurnProgress, id: &str) -> Self {
        match turn.activity {
            _ if turn.call_awaiting_permission == Some(id) => Self::Asking,
            Activity::RunningTools { calls } if calls.iter().any(|call| call == id) => Self::Running,
            _ => Self::Waiting,
        }
    }
}

#[derive(Default)]
pub(super) struct CallView {
    name: String,
    argument: String,
    /// A few words on the result.
    remark: Vec<Span<'static>>,
    failed: bool,
    body: Listing,
    shape: Shape,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Shape {
    /// Wrapped, on a panel.
    #[default]
    Text,
    /// It brings its own ground, or needs none.
    Bare,
    /// Collapsed, it has a row for each line and scrolls sideways.
    Output,
    /// The same, but it is the last lines that show, where a build or a test run gives its verdict.
    EndOfOutput,
}

impl CallView {
    /// `output` is what the call has printed so far.
    pub(super) fn of_call(call: &ToolCall, result: Option<&ToolResult>, output: &str, context: &RenderContext) -> Self {
        let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
        let argument = match input {
            Value::Object(_) if call.name == builtin::PATCH => subagent::subject(call),
            Value::Object(_) => main_argument(&input, context.base_dirs),
            _ => call.input.clone(),
        };
        let mut view = Self { name: shorten(&call.name, 60), argument, ..Self::default() };
        let Some(result) = result else { return view.printing(output) };
        view.failed = result.is_error;
        if result.is_error || view.describe(&input, result, context.diff_mode).is_none() {
            view.body.push_verbatim(
                &plain_output(&result.content),
                if result.is_error { styles::BAD } else { styles::MUTED },
            );
        }
        view
    }

    pub(super) fn of_shell(ShellCommand { command, output, exit_code }: &ShellCommand) -> Self {
        let mut view = Self::of_running_shell(command, output);
        view.shape = Shape::Output;
        view.exited(*exit_code);
        view
    }

    pub(super) fn of_running_shell(command: &str, output: &str) -> Self {
        Self { name: "$".into(), argument: command.to_owned(), ..Self::default() }.printing(output)
    }

    fn printing(mut self, output: &str) -> Self {
        self.body.push_verbatim(&plain_output(output), styles::MUTED);
        Self { shape: Shape::EndOfOutput, ..self }
    }

    fn exited(&mut self, code: i64) {
        if code != 0 {
            (self.failed, self.remark) = (true, vec![Span::styled(format!(" exit {code}"), styles::BAD)]);
        }
    }

    fn note(&mut self, remark: &str) {
        self.remark.push(Span::styled(format!(" {remark}"), styles::MUTED));
    }

    /// Those that language servers found after a change.
    fn show_errors(&mut self, result: &ToolResult) {
        let errors: Vec<_> = result.content.lines().filter(|line| line.starts_with("Error: ")).collect();
        errors.iter().for_each(|line| self.body.push_prose(line, styles::BAD));
        self.remark.extend(
            (!errors.is_empty()).then(|| Span::styled(format!(" {}", pluralize(errors.len(), "error")), styles::BAD)),
        );
    }

    /// Fills in what is known of this tool's results. `None` leaves it to the plain content.
    fn describe(&mut self, input: &Value, result: &ToolResult, diff_mode: DiffMode) -> Option<()> {
        let metadata: Value = serde_json::from_str(&result.metadata).unwrap_or_default();
        let text = |key: &str| metadata[key].as_str();
        match self.name.as_str() {
            "agent" | "agentic_fetch" => {
                let steps = serde_json::from_value::<Vec<Step>>(metadata["steps"].clone()).ok()?;
                self.note(&pluralize(steps.len(), "call"));
                for step in steps {
                    let (mark, style) = if step.failed { ("✗ ", styles::BAD) } else { ("✓ ", styles::GOOD) };
                    self.body.push(
                        Span::styled(mark, style),
                        &format!("{} {}", step.tool, step.subject),
                        styles::MUTED,
                        Wrap::Words,
                    );
                }
                self.body.push_prose(&result.content, styles::TEXT);
            }
            "edit" | "lsp_replace_symbol" | "multiedit" | "write" => {
                // Go Crush records an edit as two texts, and leaves out one that is empty.
                let diff = match (text("diff").and_then(Diff::parse), text("old_content"), text("new_content")) {
                    (Some(diff), ..) => diff,
                    (None, None, None) => return None,
                    (None, old, new) => Diff::between(old.unwrap_or_default(), new.unwrap_or_default()),
                };
                let (added, removed) = diff.line_counts();
                (self.remark, self.shape) = (count_spans(added, removed), Shape::Bare);
                diff.append_to(&mut self.body, input["file_path"].as_str().unwrap_or_default(), diff_mode);
                self.show_errors(result);
                if let Some(failed) = metadata["edits_failed"].as_array().filter(|failed| !failed.is_empty()) {
                    self.remark.push(Span::styled(format!(" {} not applied", failed.len()), styles::WARNING));
                }
            }
            builtin::PATCH => {
                let (files, mut counts) = (metadata["files"].as_array()?, (0, 0));
                for file in files {
                    let (path, diff) = (
                        file["file_path"].as_str()?,
                        Diff::parse(file["diff"].as_str()?).unwrap_or_else(|| Diff::between("", "")),
                    );
                    counts = (counts.0 + diff.line_counts().0, counts.1 + diff.line_counts().1);
                    if files.len() > 1 {
                        self.body.push_verbatim(path, styles::STRONG);
                    }
                    diff.append_to(&mut self.body, path, diff_mode);
                }
                (self.remark, self.shape) = (count_spans(counts.0, counts.1), Shape::Bare);
                self.show_errors(result);
            }
            "bash" => {
                if let Some(job) = text("shell_id").filter(|job| !job.is_empty()) {
                    self.note(&format!("job {}", shorten(job, 16)));
                }
                self.exited(result.exit_code().unwrap_or(0));
                self.shape = Shape::EndOfOutput;
                self.body
                    .push_verbatim(&plain_output(text("output").filter(|output| !output.is_empty())?), styles::MUTED);
            }
            "job_output" => {
                self.shape = Shape::EndOfOutput;
                return None;
            }
            "view" => {
                let content = text("content")?;
                let (first, count) =
                    (input["offset"].as_u64().unwrap_or(0).min(u32::MAX.into()) + 1, content.lines().count());
                let digits = (first + count as u64 - 1).to_string().len();
                let gutter = |index: usize| Span::styled(format!("{:>digits$}  ", first + index as u64), styles::MUTED);
                self.body.push_code(&self.argument, content, gutter);
                self.note(&pluralize(count, "line"));
            }
            "grep" | "glob" | "ls" => {
                let (key, noun) =
                    if self.name == "grep" { ("number_of_matches", "match") } else { ("number_of_files", "path") };
                self.note(&pluralize(metadata[key].as_u64()? as usize, noun));
                self.shape = Shape::Output;
                return None;
            }
            "todos" => {
                let todos = serde_json::from_value::<Vec<Todo>>(input["todos"].clone()).ok()?;
                let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
                self.note(&format!("{done} of {} done", todos.len()));
                self.shape = Shape::Bare;
                for todo in todos {
                    let (mark, style) = todo_mark(todo.status);
                    self.body.push(mark, &todo.content, style, Wrap::Words);
                }
            }
            "question" => {
                let Questions { questions, .. } = serde_json::from_value(input.clone()).ok()?;
                self.note(&pluralize(questions.len(), "question"));
                self.body.push_prose(result.content.trim_end(), styles::MUTED);
            }
            _ => return None,
        }
        Some(())
    }

    /// How far its lines reach.
    pub(super) fn reach(&self) -> usize {
        if matches!(self.shape, Shape::Output | Shape::EndOfOutput) { self.body.widest() } else { 0 }
    }

    /// `shift` is how far output is scrolled sideways.
    pub(super) fn rows(&self, state: Option<CallState>, expanded: bool, shift: usize, width: usize) -> Vec<Row> {
        let said = |text: &'static str, style| vec![Span::styled(text, style)];
        let (mark, style, remark) = match state {
            Some(CallState::Waiting) => ("○ ", styles::MUTED, Vec::new()),
            Some(CallState::Asking) => ("? ", styles::WARNING, said(" awaiting permission", styles::WARNING)),
            Some(CallState::Running) => ("● ", styles::ACCENT, said(" running", styles::MUTED)),
            Some(CallState::Abandoned) => ("○ ", styles::MUTED, said(" no result", styles::MUTED)),
            None if self.failed => ("✗ ", styles::BAD, self.remark.clone()),
            None => ("✓ ", styles::GOOD, self.remark.clone()),
        };
        let taken = MARK_COLUMNS + display_width(&self.name) + 2 + remark.iter().map(Span::width).sum::<usize>();
        let argument = shorten(&self.argument, width.saturating_sub(taken));
        let is_cut = argument != self.argument;
        let mut head =
            Line::from(vec![Span::styled(mark, style), Span::styled(self.name.clone(), styles::CODE.bold())]);
        head.extend((!argument.is_empty()).then(|| Span::raw(format!(" {argument}"))));
        head.extend([Span::raw(" ")].into_iter().chain(remark));
        let mut rows = vec![Row::from(head)];
        if expanded && is_cut {
            rows.extend(into_rows(wrap_hanging(Span::raw("  "), &self.argument, styles::TEXT, width)));
        }
        rows.extend(
            self.body_rows(expanded, shift, width.saturating_sub(MARK_COLUMNS)).map(|row| row.indented(MARK_COLUMNS)),
        );
        rows
    }

    fn body_rows(&self, expanded: bool, shift: usize, width: usize) -> impl Iterator<Item = Row> {
        let is_bare = self.shape == Shape::Bare;
        let room = if is_bare { width } else { width.saturating_sub(2) };
        let hidden = self.body.len().saturating_sub(COLLAPSED_ROWS);
        let (mut rows, hidden) = match self.shape {
            _ if expanded => (self.body.rows(room), 0),
            Shape::Text | Shape::Bare => self.body.first_rows(room, COLLAPSED_ROWS),
            Shape::Output => (self.body.unwrapped(0..COLLAPSED_ROWS, shift, room), hidden),
            Shape::EndOfOutput => (self.body.unwrapped(hidden..usize::MAX, shift, room), hidden),
        };
        if hidden > 0 {
            let (at, noun) =
                if self.shape == Shape::EndOfOutput { (0, "earlier line") } else { (rows.len(), "more line") };
            let indent = usize::from(is_bare);
            rows.insert(
                at,
                Row::from(Span::styled(
                    format!("… {} (click or space)", pluralize(hidden, noun)),
                    styles::MUTED.italic(),
                ))
                .indented(indent),
            );
        }
        rows.into_iter()
            .map(move |row| if is_bare { row } else { row.indented(1).with_background(styles::PANEL, width) })
    }

    /// The call and all of its result, unwrapped.
    pub(super) fn text(&self) -> String {
        format!("{} {}\n{}", self.name, self.argument, self.body.text()).trim_end().to_owned()
    }
}

fn main_argument(input: &Value, base_dirs: &BaseDirs) -> String {
    let path = ["file_path", "path"]
        .iter()
        .find_map(|key| input[key].as_str())
        .map(|path| base_dirs.abbreviate(Path::new(path)));
    let subject = ["command", "pattern", "symbol", "url"].iter().find_map(|key| input[key].as_str());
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
pub(crate) fn todo_mark(status: TodoStatus) -> (Span<'static>, Style) {
    match status {
        TodoStatus::Pending => (Span::styled("○ ", styles::MUTED), styles::MUTED),
        TodoStatus::InProgress => (Span::styled("◐ ", styles::ACCENT), styles::TEXT),
        TodoStatus::Completed => (Span::styled("✓ ", styles::GOOD), styles::MUTED),
    }
}
