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

use super::Scene;
use super::item::MARK_COLUMNS;
use crate::app::Turn;
use crate::diff::Diff;
use crate::ink;
use crate::listing::Listing;
use crate::pane::changes;
use crate::row::{Row, rows_of};
use crate::text::{Places, Wrap, cells, counted, hanging, settled, shorten};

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
    pub(super) fn during(turn: &Turn, id: &str) -> Self {
        match &turn.activity {
            _ if turn.asking.as_ref().is_some_and(|request| request.call == id) => Self::Asking,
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
    pub(super) fn of_call(call: &ToolCall, result: Option<&ToolResult>, output: &str, scene: &Scene) -> Self {
        let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
        let argument = match input {
            Value::Object(_) if call.name == builtin::PATCH => subagent::subject(call),
            Value::Object(_) => main_argument(&input, scene.places),
            _ => call.input.clone(),
        };
        let mut view = Self { name: shorten(&call.name, 60), argument, ..Self::default() };
        let Some(result) = result else { return view.printing(output) };
        view.failed = result.is_error;
        if result.is_error || view.describe(&input, result, scene.diff_mode).is_none() {
            view.body.verbatim(&settled(&result.content), if result.is_error { ink::BAD } else { ink::MUTED });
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
        self.body.verbatim(&settled(output), ink::MUTED);
        Self { shape: Shape::EndOfOutput, ..self }
    }

    fn exited(&mut self, code: i64) {
        if code != 0 {
            (self.failed, self.remark) = (true, vec![Span::styled(format!(" exit {code}"), ink::BAD)]);
        }
    }

    fn note(&mut self, remark: &str) {
        self.remark.push(Span::styled(format!(" {remark}"), ink::MUTED));
    }

    /// Those that language servers found after a change.
    fn show_errors(&mut self, result: &ToolResult) {
        let errors: Vec<_> = result.content.lines().filter(|line| line.starts_with("Error: ")).collect();
        errors.iter().for_each(|line| self.body.prose(line, ink::BAD));
        self.remark.extend(
            (!errors.is_empty()).then(|| Span::styled(format!(" {}", counted(errors.len(), "error")), ink::BAD)),
        );
    }

    /// Fills in what is known of this tool's results. `None` leaves it to the plain content.
    fn describe(&mut self, input: &Value, result: &ToolResult, diff_mode: DiffMode) -> Option<()> {
        let metadata: Value = serde_json::from_str(&result.metadata).unwrap_or_default();
        let text = |key: &str| metadata[key].as_str();
        match self.name.as_str() {
            "agent" | "agentic_fetch" => {
                let steps = serde_json::from_value::<Vec<Step>>(metadata["steps"].clone()).ok()?;
                self.note(&counted(steps.len(), "call"));
                for step in steps {
                    let (mark, style) = if step.failed { ("✗ ", ink::BAD) } else { ("✓ ", ink::GOOD) };
                    self.body.push(
                        Span::styled(mark, style),
                        &format!("{} {}", step.tool, step.subject),
                        ink::MUTED,
                        Wrap::Words,
                    );
                }
                self.body.prose(&result.content, ink::TEXT);
            }
            "edit" | "lsp_replace_symbol" | "multiedit" | "write" => {
                // Go Crush records an edit as two texts, and leaves out one that is empty.
                let diff = match (text("diff").and_then(Diff::parse), text("old_content"), text("new_content")) {
                    (Some(diff), ..) => diff,
                    (None, None, None) => return None,
                    (None, old, new) => Diff::between(old.unwrap_or_default(), new.unwrap_or_default()),
                };
                let (added, removed) = diff.counts();
                (self.remark, self.shape) = (changes::counts(added, removed), Shape::Bare);
                diff.write(&mut self.body, input["file_path"].as_str().unwrap_or_default(), diff_mode);
                self.show_errors(result);
                if let Some(failed) = metadata["edits_failed"].as_array().filter(|failed| !failed.is_empty()) {
                    self.remark.push(Span::styled(format!(" {} not applied", failed.len()), ink::WARNING));
                }
            }
            builtin::PATCH => {
                let (files, mut counts) = (metadata["files"].as_array()?, (0, 0));
                for file in files {
                    let (path, diff) = (
                        file["file_path"].as_str()?,
                        Diff::parse(file["diff"].as_str()?).unwrap_or_else(|| Diff::between("", "")),
                    );
                    counts = (counts.0 + diff.counts().0, counts.1 + diff.counts().1);
                    if files.len() > 1 {
                        self.body.verbatim(path, ink::STRONG);
                    }
                    diff.write(&mut self.body, path, diff_mode);
                }
                (self.remark, self.shape) = (changes::counts(counts.0, counts.1), Shape::Bare);
                self.show_errors(result);
            }
            "bash" => {
                if let Some(job) = text("shell_id").filter(|job| !job.is_empty()) {
                    self.note(&format!("job {}", shorten(job, 16)));
                }
                self.exited(result.exit_code().unwrap_or(0));
                self.shape = Shape::EndOfOutput;
                self.body.verbatim(&settled(text("output").filter(|output| !output.is_empty())?), ink::MUTED);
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
                let gutter = |index: usize| Span::styled(format!("{:>digits$}  ", first + index as u64), ink::MUTED);
                self.body.code(&self.argument, content, gutter);
                self.note(&counted(count, "line"));
            }
            "grep" | "glob" | "ls" => {
                let (key, noun) =
                    if self.name == "grep" { ("number_of_matches", "match") } else { ("number_of_files", "path") };
                self.note(&counted(metadata[key].as_u64()? as usize, noun));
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
                self.note(&counted(questions.len(), "question"));
                self.body.prose(result.content.trim_end(), ink::MUTED);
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
            Some(CallState::Waiting) => ("○ ", ink::MUTED, Vec::new()),
            Some(CallState::Asking) => ("? ", ink::WARNING, said(" awaiting permission", ink::WARNING)),
            Some(CallState::Running) => ("● ", ink::ACCENT, said(" running", ink::MUTED)),
            Some(CallState::Abandoned) => ("○ ", ink::MUTED, said(" no result", ink::MUTED)),
            None if self.failed => ("✗ ", ink::BAD, self.remark.clone()),
            None => ("✓ ", ink::GOOD, self.remark.clone()),
        };
        let taken = MARK_COLUMNS + cells(&self.name) + 2 + remark.iter().map(Span::width).sum::<usize>();
        let argument = shorten(&self.argument, width.saturating_sub(taken));
        let is_cut = argument != self.argument;
        let mut head = Line::from(vec![Span::styled(mark, style), Span::styled(self.name.clone(), ink::CODE.bold())]);
        head.extend((!argument.is_empty()).then(|| Span::raw(format!(" {argument}"))));
        head.extend([Span::raw(" ")].into_iter().chain(remark));
        let mut rows = vec![Row::from(head)];
        if expanded && is_cut {
            rows.extend(rows_of(hanging(Span::raw("  "), &self.argument, ink::TEXT, width)));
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
            Shape::Text | Shape::Bare => self.body.start(room, COLLAPSED_ROWS),
            Shape::Output => (self.body.unwrapped(0..COLLAPSED_ROWS, shift, room), hidden),
            Shape::EndOfOutput => (self.body.unwrapped(hidden..usize::MAX, shift, room), hidden),
        };
        if hidden > 0 {
            let (at, noun) =
                if self.shape == Shape::EndOfOutput { (0, "earlier line") } else { (rows.len(), "more line") };
            let indent = usize::from(is_bare);
            rows.insert(
                at,
                Row::from(Span::styled(format!("… {} (click or space)", counted(hidden, noun)), ink::MUTED.italic()))
                    .indented(indent),
            );
        }
        rows.into_iter().map(move |row| if is_bare { row } else { row.indented(1).on(ink::PANEL, width) })
    }

    /// The call and all of its result, unwrapped.
    pub(super) fn text(&self) -> String {
        format!("{} {}\n{}", self.name, self.argument, self.body.text()).trim_end().to_owned()
    }
}

fn main_argument(input: &Value, places: &Places) -> String {
    let path =
        ["file_path", "path"].iter().find_map(|key| input[key].as_str()).map(|path| places.show(Path::new(path)));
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
        TodoStatus::Pending => (Span::styled("○ ", ink::MUTED), ink::MUTED),
        TodoStatus::InProgress => (Span::styled("◐ ", ink::ACCENT), ink::TEXT),
        TodoStatus::Completed => (Span::styled("✓ ", ink::GOOD), ink::MUTED),
    }
}
