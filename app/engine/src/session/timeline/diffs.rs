//! Changes to files, with their text before and after.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{self, Move, Node, PathChange, Step, StepKind};
use crush_domain::project::{apply, undo};
use crush_domain::session::SessionId;
use crush_domain::session::message::Message;
use crush_domain::tool::builtin;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::protocol::{FileDiff, FileSide, SessionChanges};
use crush_ports::store::SessionStore;

use super::report::Reporter;
use super::steps;

/// The bits of a mode that say what kind of file it is, as git writes them.
const REGULAR_FILE: u32 = 0o100_000;
const SYMBOLIC_LINK: u32 = 0o120_000;
/// Stands for a file of which neither the mode nor the text is known.
const UNKNOWN_FILE: FileSide = FileSide { mode: 0, text: None };

pub(super) struct DiffBuilder<'a> {
    checkpoints: &'a dyn Checkpoints,
    reporter: Reporter<'a>,
    /// How much more text may be read. Once it is used up, files are only named.
    remaining_bytes: usize,
}

impl<'a> DiffBuilder<'a> {
    pub(super) fn new(checkpoints: &'a dyn Checkpoints, reporter: Reporter<'a>, max_bytes: usize) -> Self {
        Self { checkpoints, reporter, remaining_bytes: max_bytes }
    }

    pub(super) async fn of_changes(&mut self, changes: &[PathChange]) -> Result<Vec<FileDiff>, Failure> {
        let repositories: HashSet<_> =
            changes.iter().map(|change| change.path.as_path()).filter(|path| path.ends_with(".git")).collect();
        let mut diffs = Vec::new();
        for change in changes {
            // A git directory is named as a whole. Any other folder that comes or goes is shown by its files.
            let is_inside_repository = change.path.ancestors().skip(1).any(|above| repositories.contains(above));
            let is_shown_by_files = adds_or_removes_folder(change) && !repositories.contains(change.path.as_path());
            if is_inside_repository || is_shown_by_files {
                continue;
            }
            let before = self.side(change.before).await?;
            let after = self.side(change.after).await?;
            diffs.push(FileDiff { path: self.reporter.relative(&change.path), before, after });
        }
        Ok(diffs)
    }

    /// A move is shown as one path that goes and another that comes.
    pub(super) fn of_moves(&self, moves: &[Move]) -> Vec<FileDiff> {
        let mut diffs = Vec::new();
        for Move { from, to } in moves {
            diffs.push(FileDiff { path: self.reporter.relative(from), before: Some(UNKNOWN_FILE), after: None });
            diffs.push(FileDiff { path: self.reporter.relative(to), before: None, after: Some(UNKNOWN_FILE) });
        }
        diffs
    }

    /// The net changes of a whole session, with notes on what they leave out.
    pub(super) async fn of_session(
        &mut self,
        store: &dyn SessionStore,
        session: &SessionId,
        messages: &[Arc<Message>],
    ) -> Result<SessionChanges, Failure> {
        let all_steps = self.checkpoints.steps(session).await?;
        let unrecorded = undo::unrecorded(messages, &all_steps);
        let mut steps = steps::in_effect(all_steps, messages, &store.undos(session).await?);
        // An apply repeats a worktree's changes in the main checkout, so it would show each of them twice.
        steps.retain(|step| step.id.call != apply::STEP);
        let (left_out, shown): (Vec<_>, Vec<_>) =
            checkpoint::combined(steps::changes_of_calls(&steps)).into_iter().partition(is_left_out_of_patch);

        let mut caveats = Vec::new();
        let left_out = left_out.iter().map(|change| &change.path);
        let doubtful = shown.iter().filter(|change| change.is_doubtful).map(|change| &change.path);
        let shared = shown.iter().filter(|change| change.is_shared).map(|change| &change.path);
        caveats.extend(self.reporter.sentence("Changed, but ignored or too large to keep", left_out));
        caveats.extend(self.reporter.sentence("With edits that may be yours among the session's", doubtful));
        caveats.extend(self.reporter.sentence("With edits that may be another session's", shared));
        let has_unrecorded_edit = unrecorded.iter().any(|result| builtin::writes_files(&result.name));
        let has_unrecorded_command = unrecorded.iter().any(|result| !builtin::writes_files(&result.name));
        if has_unrecorded_command || steps.iter().any(|step| step.kind == StepKind::Pruned) {
            caveats.push("Some calls have no checkpoint here, so their changes are missing.".into());
        }

        let mut files = self.of_changes(&shown).await?;
        if has_unrecorded_edit {
            let known: HashSet<_> = files.iter().map(|diff| diff.path.clone()).collect();
            files.extend(
                self.of_edit_history(store, session).await?.into_iter().filter(|diff| !known.contains(&diff.path)),
            );
        }
        Ok(SessionChanges { files, caveats })
    }

    /// Reads the versions that the store keeps of each file that a file tool changed. Go Crush writes them too.
    async fn of_edit_history(&self, store: &dyn SessionStore, session: &SessionId) -> Result<Vec<FileDiff>, Failure> {
        let mut diffs = BTreeMap::new();
        for version in store.file_versions(session, None).await? {
            let path = self.reporter.relative(Path::new(&version.path));
            let is_empty = version.content.is_empty();
            let side = FileSide { mode: REGULAR_FILE | 0o644, text: Some(version.content) };
            // The first version of a new file is empty.
            let before = if is_empty { None } else { Some(side.clone()) };
            let diff = diffs.entry(path.clone()).or_insert(FileDiff { path, before, after: None });
            diff.after = Some(side);
        }
        Ok(diffs.into_values().filter(|diff| diff.before != diff.after).collect())
    }

    /// Returns `None` where there is no file.
    async fn side(&mut self, node: Node) -> Result<Option<FileSide>, Failure> {
        let (mode, content_id) = match node {
            Node::Absent => return Ok(None),
            Node::Folder { mode } => {
                return Ok(Some(FileSide { mode: FileSide::FOLDER | u32::from(mode), text: Some(String::new()) }));
            }
            Node::NoCopy | Node::Moved(_) => return Ok(Some(UNKNOWN_FILE)),
            Node::File { mode, content } => (REGULAR_FILE | u32::from(mode), content),
            Node::Link(target) => (SYMBOLIC_LINK, target),
        };
        if self.remaining_bytes == 0 {
            return Ok(Some(FileSide { mode, text: None }));
        }
        let content = self.checkpoints.content(content_id, self.remaining_bytes).await?;
        let text = content.and_then(|content| String::from_utf8(content).ok()).filter(|text| !text.contains('\0'));
        self.remaining_bytes -= text.as_ref().map_or(0, String::len);
        Ok(Some(FileSide { mode, text }))
    }
}

fn adds_or_removes_folder(change: &PathChange) -> bool {
    let sides = [change.before, change.after];
    sides.contains(&Node::Absent) && sides.iter().any(|node| node.is_folder())
}

/// An ignored file has no place in a patch, and may hold secrets. Of the others that are left out, there is no copy.
fn is_left_out_of_patch(change: &PathChange) -> bool {
    change.is_ignored || [change.before, change.after].iter().any(|node| *node == Node::NoCopy || node.is_moved())
}

/// The files that these steps changed, with the latest first and each once. For a session without checkpoints, they are
/// taken from the arguments of its calls.
pub(super) fn changed_paths(steps: &[Step], messages: &[Arc<Message>], reporter: Reporter<'_>) -> Vec<String> {
    let mut paths = Vec::new();
    for step in steps.iter().rev().filter(|step| !step.is_job()) {
        for change in &step.changes {
            let is_file = [change.before, change.after].iter().any(|node| matches!(node, Node::File { .. }));
            if is_file && !change.is_ignored {
                paths.push(reporter.relative(&change.path));
            }
        }
    }
    if steps.is_empty() {
        let calls = messages.iter().rev().flat_map(|message| message.tool_calls());
        for call in calls.filter(|call| builtin::writes_files(&call.name)) {
            let input: serde_json::Value = serde_json::from_str(&call.input).unwrap_or_default();
            if let Some(path) = input["file_path"].as_str() {
                paths.push(reporter.relative(Path::new(path)));
            }
        }
    }
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths
}
