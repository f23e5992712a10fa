//! Reads a file that is about to change, writes its new content, and records the change for the session.

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use crush_domain::session::Digest;
use crush_domain::tool::edit::{EditError, MAX_BYTES};
use crush_ports::store::FileChange;
use crush_ports::tool::{Effect, ToolContext, ToolError, ToolOutput};
use serde_json::{Value, json};

use super::diff::{Diff, MAX_RECORDED_BYTES};
use crate::page::{Page, PageLimits};
use crate::{disk, paths};

/// About how much of the lines around a change is shown to a model that has not seen them.
const MAX_EXCERPT_BYTES: usize = 3000;
const MAX_EXCERPT_LINE_BYTES: usize = 300;

/// The new content of a file, before it is written.
pub(crate) struct Draft {
    pub(super) content: Vec<u8>,
    /// What the model should know, besides that the file changed.
    pub(super) remarks: Vec<String>,
    /// Keys that the tool adds to the result's metadata, or `Null`.
    pub(super) metadata: Value,
    /// Whether each change replaces a text that the model gave exactly, and that only one place can match.
    pub(super) is_exact: bool,
    /// Whether the result shows the lines around the change.
    pub(super) shows_lines: bool,
}

impl Draft {
    pub(crate) fn new(content: Vec<u8>) -> Self {
        Self { content, remarks: Vec::new(), metadata: Value::Null, is_exact: false, shows_lines: false }
    }
}

/// How a result's metadata describes a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChangeRecord {
    Diff,
    /// The changed lines are also stored as two texts, from which Go Crush draws some tools.
    DiffAndLines,
}

/// What a call does about a file that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// Reads a file that is to be changed, and fails unless it is writable text of a size that can be edited.
/// Returns `None` if the file is missing and may be created.
pub(super) fn read_editable(
    path: &Path,
    if_missing: IfMissing,
    context: &ToolContext,
) -> Result<Option<Vec<u8>>, ToolError> {
    let name = paths::display(path, &context.settings);
    let read_error = |error| paths::read_error("view", path, &error, &context.settings);
    let (file, metadata) = match disk::open(path) {
        Ok(opened) => opened,
        Err(error) if error.kind() == io::ErrorKind::NotFound && if_missing == IfMissing::Create => return Ok(None),
        // A preview comes before any permission, so it must not suggest names from a folder outside the workspace.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.starts_with(&context.settings.cwd) => {
            return Err(format!("{name} does not exist.").into());
        }
        Err(error) => return Err(read_error(error)),
    };
    if metadata.len() > MAX_BYTES as u64 {
        return Err(edit_error(EditError::TooLarge));
    }
    check_writable(path, context)?;
    let content = disk::read_start(&file, &metadata, MAX_BYTES + 1).map_err(read_error)?;
    // Content that only looks binary can still be changed if the model knows it, as when it wrote the file itself.
    if let Some(kind) = disk::non_text_kind(&content)
        && context.seen.get(path) != Some(&Digest::of(&content))
    {
        return Err(format!("{name} is {kind}.").into());
    }
    Ok(Some(content))
}

/// Writes a file, provided that it still holds `before`, and records the change. `None` means that there is no file.
pub(crate) fn save(
    path: &Path,
    before: Option<Vec<u8>>,
    draft: Draft,
    record: ChangeRecord,
    context: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    let failed = |error| write_error(path, &error, context);
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(failed)?;
    }
    crush_files::replace_if_unchanged(path, before.as_deref(), &draft.content).map_err(failed)?;
    Ok(describe_change(path, before, draft, record, context))
}

/// Deletes a file, provided that it still holds `before`, and records that as a change to empty content.
pub(super) fn delete(path: &Path, before: Option<Vec<u8>>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    crush_files::remove_if_unchanged(path, before.as_deref().unwrap_or_default())
        .map_err(|error| write_error(path, &error, context))?;
    Ok(describe_change(path, before, Draft::new(Vec::new()), ChangeRecord::Diff, context))
}

/// Builds the result of a change: text for the model, a diff for front ends, and effects for the session.
fn describe_change(
    path: &Path,
    before: Option<Vec<u8>>,
    draft: Draft,
    record: ChangeRecord,
    context: &ToolContext,
) -> ToolOutput {
    let Draft { content: after, mut remarks, mut metadata, shows_lines, .. } = draft;
    let name = paths::display(path, &context.settings);
    let verb = if before.is_some() { "Changed" } else { "Created" };
    let before = before.unwrap_or_default();

    let diff = Diff::new(&name, &before, &after);
    metadata["additions"] = json!(diff.additions);
    metadata["removals"] = json!(diff.removals);
    metadata["diff"] = json!(diff.unified);
    if shows_lines && !after.is_empty() {
        remarks.push(excerpt(&after, &diff.new_ranges));
    }

    let mut effects = vec![Effect::Seen(path.to_owned(), Digest::of(&after))];
    if let Some(before) = recordable_text(before)
        && let Some(after) = recordable_text(after)
    {
        if record == ChangeRecord::DiffAndLines {
            metadata["old_content"] = json!(diff.old_lines);
            metadata["new_content"] = json!(diff.new_lines);
        }
        effects.push(Effect::Edited(FileChange { path: path.to_owned(), before, after }));
    }

    let mut text = format!("<result>\n{verb} {name}\n");
    for remark in &remarks {
        text.push_str(remark);
        text.push('\n');
    }
    text.push_str("</result>");
    ToolOutput { effects, ..ToolOutput::new(text, metadata) }
}

/// Returns these ranges of lines, numbered as `view` does, as far as they fit.
fn excerpt(content: &[u8], ranges: &[Range<usize>]) -> String {
    let content = content.strip_prefix(disk::BYTE_ORDER_MARK.as_bytes()).unwrap_or(content);
    let mut text = String::new();
    for range in ranges {
        let total_bytes = MAX_EXCERPT_BYTES.saturating_sub(text.len());
        let limits = PageLimits { lines: range.len(), line_bytes: MAX_EXCERPT_LINE_BYTES, total_bytes };
        let page = Page::read(content, range.start, &limits).unwrap_or_default();
        text += page.numbered_text();
        if page.lines_passed() < range.end {
            return text + "The rest of the change is not shown.";
        }
    }
    text.pop();
    text
}

/// Returns content as text if a session can store it exactly. A lossy decoding is never stored, because restoring it
/// some day would damage the file.
fn recordable_text(content: Vec<u8>) -> Option<String> {
    if content.len() > MAX_RECORDED_BYTES {
        return None;
    }
    String::from_utf8(content).ok()
}

/// Decodes content for a preview, which is only shown and so may be lossy.
pub(super) fn preview_text(content: &[u8]) -> String {
    String::from_utf8_lossy(content).into_owned()
}

pub(crate) fn check_writable(path: &Path, context: &ToolContext) -> Result<(), ToolError> {
    crush_files::check_writable(path).map_err(|error| write_error(path, &error, context))
}

pub(super) fn check_not_canceled(context: &ToolContext) -> Result<(), ToolError> {
    if context.cancel.is_cancelled() {
        return Err("Canceled. The file is unchanged.".into());
    }
    Ok(())
}

pub(super) fn edit_error(error: EditError) -> ToolError {
    error.to_string().into()
}

fn write_error(path: &Path, error: &io::Error, context: &ToolContext) -> ToolError {
    let name = paths::display(path, &context.settings);
    if crush_files::is_write_conflict(error) {
        return format!("{name} has changed since it was read. View it again first.").into();
    }
    format!("Cannot write {name}: {error}.").into()
}
