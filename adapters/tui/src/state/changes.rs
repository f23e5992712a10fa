//! Finds the files that a session's tools have changed, and counts the lines added and removed in each.

use std::path::Path;
use std::sync::Arc;

use crush_domain::session::message::{Message, Role, ToolResult};
use crush_domain::tool::builtin;
use serde::Deserialize;

use crate::widgets::text::BaseDirs;

/// A file and the size of its change. It is parsed from both a call's input, which has the path, and the call's
/// result, which has the counts.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ChangedFile {
    pub file_path: String,
    pub additions: usize,
    pub removals: usize,
    /// The result of a call that changes several files lists them here.
    files: Vec<ChangedFile>,
}

/// A list with one entry for each file, the most recently changed first.
#[derive(Default)]
pub(crate) struct ChangedFiles(Vec<ChangedFile>);

impl ChangedFiles {
    pub(crate) fn add(&mut self, changes: Vec<ChangedFile>) {
        for mut change in changes {
            if let Some(index) = self.0.iter().position(|file| file.file_path == change.file_path) {
                let earlier = self.0.remove(index);
                change.additions = change.additions.saturating_add(earlier.additions);
                change.removals = change.removals.saturating_add(earlier.removals);
            }
            self.0.insert(0, change);
        }
    }

    pub(crate) fn all(&self) -> &[ChangedFile] {
        &self.0
    }
}

/// Whether a message holds the result of a call that changed a file.
pub(crate) fn reports_change(message: &Message) -> bool {
    message.tool_results().any(is_change)
}

fn is_change(result: &ToolResult) -> bool {
    !result.is_error && builtin::edits_files(&result.name)
}

/// Returns one entry for each change, in order. The JSON that it parses holds whole files, so call it off the thread
/// that draws.
pub(crate) fn find(messages: &[Arc<Message>], base_dirs: &BaseDirs) -> Vec<ChangedFile> {
    let mut changes = Vec::new();
    let mut latest_reply = None;
    for message in messages {
        if message.role == Role::Assistant {
            latest_reply = Some(message);
        }
        let Some(reply) = latest_reply else { continue };
        for result in message.tool_results().filter(|result| is_change(result)) {
            changes.extend(changes_of_call(reply, result, base_dirs).unwrap_or_default());
        }
    }
    changes
}

/// Returns `None` if `reply` did not make the call, or if the call's JSON cannot be read.
fn changes_of_call(reply: &Message, result: &ToolResult, base_dirs: &BaseDirs) -> Option<Vec<ChangedFile>> {
    let call = reply.tool_calls().find(|call| call.id == result.call_id)?;
    let input: ChangedFile = serde_json::from_str(&call.input).ok()?;
    let counts: ChangedFile = serde_json::from_str(&result.metadata).ok()?;
    if !counts.files.is_empty() {
        return Some(counts.files);
    }
    let file_path = base_dirs.abbreviate(Path::new(input.file_path.trim_start_matches("./")));
    Some(vec![ChangedFile { file_path, ..counts }])
}
