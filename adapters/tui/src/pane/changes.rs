//! The files that a session's tools have changed.

use std::path::Path;
use std::sync::Arc;

use crush_domain::session::message::{Message, Role, ToolResult};
use ratatui::text::{Line, Span};
use serde::Deserialize;

use crate::widgets::diff::count_spans;
use crate::widgets::text::{BaseDirs, display_width, shorten, shorten_start};

/// Read from a call's input and from its result, neither of which holds all of it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ChangedFile {
    file_path: String,
    additions: usize,
    removals: usize,
    /// Of a call that changes several.
    files: Vec<ChangedFile>,
}

pub(crate) fn is_change(result: &ToolResult) -> bool {
    !result.is_error
        && matches!(
            result.name.as_str(),
            "apply_patch" | "edit" | "lsp_rename" | "lsp_replace_symbol" | "multiedit" | "write"
        )
}

/// One for each change. This reads through whole files, and so is for another thread.
pub(crate) fn of(messages: &[Arc<Message>], base_dirs: &BaseDirs) -> Vec<ChangedFile> {
    let (mut reply, mut changes) = (None, Vec::new());
    for message in messages {
        reply = Some(message).filter(|message| message.role == Role::Assistant).or(reply);
        changes.extend(
            message
                .tool_results()
                .filter(|result| is_change(result))
                .filter_map(|result| {
                    let call = reply?.tool_calls().find(|call| call.id == result.call_id)?;
                    let [input, counts] =
                        [&call.input, &result.metadata].map(|json| serde_json::from_str::<ChangedFile>(json));
                    let (path, counts) = (input.ok()?.file_path, counts.ok()?);
                    let file_path = base_dirs.abbreviate(Path::new(path.trim_start_matches("./")));
                    Some(if counts.files.is_empty() { vec![ChangedFile { file_path, ..counts }] } else { counts.files })
                })
                .flatten(),
        );
    }
    changes
}

/// Keeps one entry for each file, the latest first.
pub(crate) fn add(files: &mut Vec<ChangedFile>, changes: Vec<ChangedFile>) {
    for mut change in changes {
        if let Some(known) = files.iter().position(|file| file.file_path == change.file_path) {
            let earlier = files.remove(known);
            change.additions = change.additions.saturating_add(earlier.additions);
            change.removals = change.removals.saturating_add(earlier.removals);
        }
        files.insert(0, change);
    }
}

pub(super) fn line(file: &ChangedFile, width: usize) -> Line<'static> {
    let counts = count_spans(file.additions, file.removals);
    let room = width.saturating_sub(counts.iter().map(Span::width).sum());
    let path = shorten_start(&shorten(&file.file_path, 4096), room);
    [Span::raw(format!("{path}{}", " ".repeat(room - display_width(&path))))].into_iter().chain(counts).collect()
}
