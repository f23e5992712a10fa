//! Decides how the result of each built-in tool is shown.
//!
//! A tool's result has plain content, which the model reads, and JSON metadata for the interface. The plain content is
//! shown for an unknown tool, for an error, and when the metadata is not as expected.

use crush_domain::extension::subagent::Step;
use crush_domain::session::message::{ShellCommand, ToolResult};
use crush_domain::session::question::Questions;
use crush_domain::session::{Todo, TodoStatus};
use crush_domain::settings::preferences::DiffMode;
use crush_domain::tool::builtin::{self, Writes};
use ratatui::style::Style;
use ratatui::text::Span;
use serde::Deserialize;
use serde_json::Value;

use super::result_view::{BodyFormat, ResultView};
use crate::theme::styles;
use crate::widgets::diff::{Diff, count_spans};
use crate::widgets::text::{Wrap, pluralize, shorten};

const MAX_JOB_ID_WIDTH: usize = 16;

/// Shows the result of a call to the tool `name`. `argument` is what the call's header shows of its `input`.
pub(super) fn view(name: &str, input: &Value, argument: &str, result: &ToolResult, diff_mode: DiffMode) -> ResultView {
    if result.is_error {
        let mut view = ResultView { has_failed: true, ..ResultView::default() };
        view.add_output(&result.content, styles::BAD);
        return view;
    }
    let metadata: Value = serde_json::from_str(&result.metadata).unwrap_or_default();
    let view = match name {
        "agent" | "agentic_fetch" => subagent_steps(result, &metadata),
        "bash" => Some(bash(result, &metadata)),
        "glob" | "ls" => search_results(result, &metadata["number_of_files"], "path"),
        "grep" => search_results(result, &metadata["number_of_matches"], "match"),
        "job_output" => Some(output(&result.content, BodyFormat::OutputEnd)),
        "question" => answers(input, result),
        "todos" => todo_list(input),
        "view" => file_content(argument, input, &metadata),
        builtin::PATCH => patch(result, &metadata, diff_mode),
        _ if builtin::writes(name) == Writes::OneFile => file_edit(input, result, &metadata, diff_mode),
        _ => None,
    };
    view.unwrap_or_else(|| output(&result.content, BodyFormat::Text))
}

/// Shows what a running call or command has printed so far.
pub(super) fn live_output(text: &str) -> ResultView {
    output(text, BodyFormat::OutputEnd)
}

/// Shows the output of a shell command that the user ran.
pub(super) fn user_shell(shell: &ShellCommand) -> ResultView {
    let mut view = output(&shell.output, BodyFormat::OutputStart);
    view.set_exit_code(shell.exit_code);
    view
}

fn output(text: &str, format: BodyFormat) -> ResultView {
    let mut view = ResultView { format, ..ResultView::default() };
    view.add_output(text, styles::MUTED);
    view
}

/// Shows the calls that a sub-agent made, and then its answer.
fn subagent_steps(result: &ToolResult, metadata: &Value) -> Option<ResultView> {
    let steps = Vec::<Step>::deserialize(&metadata["steps"]).ok()?;
    let mut view = ResultView::default();
    view.add_remark(&pluralize(steps.len(), "call"), styles::MUTED);
    for step in steps {
        let mark = if step.failed { Span::styled("✗ ", styles::BAD) } else { Span::styled("✓ ", styles::GOOD) };
        view.body.push(mark, &format!("{} {}", step.tool, step.subject), styles::MUTED, Wrap::Words);
    }
    view.body.push_prose(&result.content, styles::TEXT);
    Some(view)
}

/// Shows a command's output, with its exit code or the id of its background job.
fn bash(result: &ToolResult, metadata: &Value) -> ResultView {
    let printed = metadata["output"].as_str().unwrap_or_default();
    let mut view = output(if printed.is_empty() { &result.content } else { printed }, BodyFormat::OutputEnd);
    let job_id = metadata["shell_id"].as_str().unwrap_or_default();
    if !job_id.is_empty() {
        view.add_remark(&format!("job {}", shorten(job_id, MAX_JOB_ID_WIDTH)), styles::MUTED);
    }
    view.set_exit_code(result.exit_code().unwrap_or(0));
    view
}

/// Shows the lines that a search or a listing found, and their `count` with the `noun` for one of them.
fn search_results(result: &ToolResult, count: &Value, noun: &str) -> Option<ResultView> {
    let count = count.as_u64()? as usize;
    let mut view = output(&result.content, BodyFormat::OutputStart);
    view.add_remark(&pluralize(count, noun), styles::MUTED);
    Some(view)
}

/// Shows how the user answered the model's questions.
fn answers(input: &Value, result: &ToolResult) -> Option<ResultView> {
    let Questions { questions, .. } = Questions::deserialize(input).ok()?;
    let mut view = ResultView::default();
    view.add_remark(&pluralize(questions.len(), "question"), styles::MUTED);
    view.body.push_prose(result.content.trim_end(), styles::MUTED);
    Some(view)
}

fn todo_list(input: &Value) -> Option<ResultView> {
    let todos = Vec::<Todo>::deserialize(&input["todos"]).ok()?;
    let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
    let mut view = ResultView { format: BodyFormat::Bare, ..ResultView::default() };
    view.add_remark(&format!("{done} of {} done", todos.len()), styles::MUTED);
    for todo in todos {
        let (mark, style) = todo_mark(todo.status);
        view.body.push(mark, &todo.content, style, Wrap::Words);
    }
    Some(view)
}

/// Returns the mark that stands before a to-do, and the style of its text.
pub(crate) fn todo_mark(status: TodoStatus) -> (Span<'static>, Style) {
    match status {
        TodoStatus::Pending => (Span::styled("○ ", styles::MUTED), styles::MUTED),
        TodoStatus::InProgress => (Span::styled("◐ ", styles::ACCENT), styles::TEXT),
        TodoStatus::Completed => (Span::styled("✓ ", styles::GOOD), styles::MUTED),
    }
}

/// Shows the lines that were read from the file at `path`, with their numbers and syntax colours.
fn file_content(path: &str, input: &Value, metadata: &Value) -> Option<ResultView> {
    let content = metadata["content"].as_str()?;
    let line_count = content.lines().count();
    // The offset comes from the model, so it is capped to keep the line numbers from overflowing.
    let offset = input["offset"].as_u64().unwrap_or(0).min(u32::MAX.into());
    let number_width = (offset + line_count as u64).to_string().len();
    let gutter = |index: usize| Span::styled(format!("{:>number_width$}  ", offset + index as u64 + 1), styles::MUTED);
    let mut view = ResultView::default();
    view.body.push_code(path, content, gutter);
    view.add_remark(&pluralize(line_count, "line"), styles::MUTED);
    Some(view)
}

/// Shows the diff of a tool that changes one file.
fn file_edit(input: &Value, result: &ToolResult, metadata: &Value, diff_mode: DiffMode) -> Option<ResultView> {
    let diff = edit_diff(metadata)?;
    let (added, removed) = diff.line_counts();
    let mut view = ResultView { format: BodyFormat::Bare, remarks: count_spans(added, removed), ..Default::default() };
    diff.append_to(&mut view.body, input["file_path"].as_str().unwrap_or_default(), diff_mode);
    add_diagnostics(&mut view, result);
    let failed_edits = metadata["edits_failed"].as_array().map_or(0, Vec::len);
    if failed_edits > 0 {
        view.add_remark(&format!("{failed_edits} not applied"), styles::WARNING);
    }
    Some(view)
}

fn edit_diff(metadata: &Value) -> Option<Diff> {
    if let Some(diff) = metadata["diff"].as_str().and_then(Diff::parse) {
        return Some(diff);
    }
    // Go Crush records an edit as the texts before and after it, and leaves out a text that is empty.
    let before = metadata["old_content"].as_str();
    let after = metadata["new_content"].as_str();
    if before.is_none() && after.is_none() {
        return None;
    }
    Some(Diff::between(before.unwrap_or_default(), after.unwrap_or_default()))
}

/// Shows the diff of each file in a patch. If there are several, each stands under its path.
fn patch(result: &ToolResult, metadata: &Value, diff_mode: DiffMode) -> Option<ResultView> {
    let files = metadata["files"].as_array()?;
    let mut view = ResultView::default();
    let mut total_added = 0;
    let mut total_removed = 0;
    for file in files {
        let (Some(path), Some(diff)) = (file["file_path"].as_str(), file["diff"].as_str()) else {
            // The plain content stands in for this file and those after it.
            view.add_output(&result.content, styles::MUTED);
            return Some(view);
        };
        let diff = Diff::parse(diff).unwrap_or_default();
        let (added, removed) = diff.line_counts();
        total_added += added;
        total_removed += removed;
        if files.len() > 1 {
            view.body.push_verbatim(path, styles::STRONG);
        }
        diff.append_to(&mut view.body, path, diff_mode);
    }
    view.format = BodyFormat::Bare;
    view.remarks = count_spans(total_added, total_removed);
    add_diagnostics(&mut view, result);
    Some(view)
}

/// Adds the errors that language servers found after a change, which the tool lists in its plain content.
fn add_diagnostics(view: &mut ResultView, result: &ToolResult) {
    let errors: Vec<_> = result.content.lines().filter(|line| line.starts_with("Error: ")).collect();
    for error in &errors {
        view.body.push_prose(error, styles::BAD);
    }
    if !errors.is_empty() {
        view.add_remark(&pluralize(errors.len(), "error"), styles::BAD);
    }
}
