//! Changes to files, with their text.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{self, Move, Node, PathChange, StepKind};
use crush_domain::project::undo;
use crush_domain::session::SessionId;
use crush_domain::session::message::Message;
use crush_domain::tool::builtin;
use crush_ports::protocol::{FileDiff, FileSide};

use super::{Timeline, alterations_of};

const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

impl Timeline {
    pub(super) async fn diffs(&self, alterations: &[PathChange], mut room: usize) -> Result<Vec<FileDiff>, Failure> {
        let mut diffs = Vec::new();
        let repositories: HashSet<_> =
            alterations.iter().map(|it| &*it.path).filter(|path| path.ends_with(".git")).collect();
        for PathChange { path, before, after, .. } in alterations {
            // A repository's records are named as a whole, and a folder that comes or goes by its files.
            let is_implied = [before, after].contains(&&Node::Absent)
                && (before.is_folder() || after.is_folder())
                && !repositories.contains(&**path);
            if !is_implied && !path.ancestors().skip(1).any(|above| repositories.contains(above)) {
                let (before, after) = (self.side(*before, &mut room).await?, self.side(*after, &mut room).await?);
                diffs.push(FileDiff { path: self.shown(path), before, after });
            }
        }
        Ok(diffs)
    }

    /// A move is shown as one path that goes and another that comes.
    pub(super) fn move_diffs(&self, moves: &[Move]) -> Vec<FileDiff> {
        let side = || Some(FileSide { mode: 0, text: None });
        let mut diffs = Vec::new();
        for Move { from, to } in moves {
            diffs.push(FileDiff { path: self.shown(from), before: side(), after: None });
            diffs.push(FileDiff { path: self.shown(to), before: None, after: side() });
        }
        diffs
    }

    async fn side(&self, node: Node, room: &mut usize) -> Result<Option<FileSide>, Failure> {
        let (mode, id) = match node {
            Node::Absent => return Ok(None),
            Node::Folder { mode } => {
                return Ok(Some(FileSide { mode: FileSide::FOLDER | u32::from(mode), text: Some(String::new()) }));
            }
            Node::Unkept | Node::Moved(_) => return Ok(Some(FileSide { mode: 0, text: None })),
            Node::File { mode, content } => (FILE | u32::from(mode), content),
            Node::Link(target) => (LINK, target),
        };
        let content = if *room == 0 { None } else { self.checkpoints.content(id, *room).await? };
        let text = content.and_then(|content| String::from_utf8(content).ok()).filter(|text| !text.contains('\0'));
        *room -= text.as_ref().map_or(0, String::len);
        Ok(Some(FileSide { mode, text }))
    }

    /// Each file from before the session's first change to after its last, and what that leaves out.
    pub async fn changes(
        &self,
        session: &SessionId,
        messages: &[Arc<Message>],
        max_bytes: usize,
    ) -> Result<(Vec<FileDiff>, Vec<String>), Failure> {
        let steps = self.checkpoints.steps(session).await?;
        let unrecorded = undo::unrecorded(messages, &steps);
        let steps = Self::in_effect(steps, messages, &self.store.undos(session).await?);
        // An ignored file has no place in a patch, and may hold secrets.
        let is_left_out = |it: &PathChange| {
            it.is_ignored || [it.before, it.after].iter().any(|node| *node == Node::Unkept || node.is_moved())
        };
        let (left_out, kept): (Vec<_>, Vec<_>) =
            checkpoint::combined(alterations_of(&steps)).into_iter().partition(is_left_out);
        let doubtful = kept.iter().filter(|it| it.is_doubtful).map(|it| &it.path);
        let shared = kept.iter().filter(|it| it.is_shared).map(|it| &it.path);
        let mut caveats = Vec::new();
        caveats.extend(self.sentence("Changed, but ignored or too large to keep", left_out.iter().map(|it| &it.path)));
        caveats.extend(self.sentence("With edits that may be yours among the session's", doubtful));
        caveats.extend(self.sentence("With edits that may be another session's", shared));
        let mut diffs = self.diffs(&kept, max_bytes).await?;
        let (edits, commands): (Vec<_>, Vec<_>) =
            unrecorded.into_iter().partition(|it| builtin::writes_files(&it.name));
        if !commands.is_empty() || steps.iter().any(|step| step.kind == StepKind::Pruned) {
            caveats.push("Some calls have no checkpoint here, so their changes are missing.".into());
        }
        if !edits.is_empty() {
            let known: HashSet<_> = diffs.iter().map(|diff| diff.path.clone()).collect();
            diffs.extend(self.stored_edits(session).await?.into_iter().filter(|diff| !known.contains(&diff.path)));
        }
        Ok((diffs, caveats))
    }

    /// From the history that the store keeps of file tools, which Go Crush writes too.
    async fn stored_edits(&self, session: &SessionId) -> Result<Vec<FileDiff>, Failure> {
        let mut by_path = BTreeMap::new();
        for version in self.store.file_versions(session, None).await? {
            let path = self.shown(Path::new(&version.path));
            // A new file's first version is empty.
            let side = Some(FileSide { mode: FILE | 0o644, text: Some(version.content.clone()) });
            let before = side.clone().filter(|_| !version.content.is_empty());
            by_path.entry(path.clone()).or_insert(FileDiff { path, before, after: None }).after = side;
        }
        Ok(by_path.into_values().filter(|diff| diff.before != diff.after).collect())
    }

    /// The files that the session has changed, the latest first.
    pub(crate) async fn changed_paths(
        &self,
        session: &SessionId,
        messages: &[Arc<Message>],
    ) -> Result<Vec<String>, Failure> {
        let steps =
            Self::in_effect(self.checkpoints.steps(session).await?, messages, &self.store.undos(session).await?);
        let calls = steps.iter().rev().filter(|step| !step.is_job());
        let altered = calls.flat_map(|step| &step.alterations).filter(|it| !it.is_ignored);
        let files = altered.filter(|it| [it.before, it.after].iter().any(|node| matches!(node, Node::File { .. })));
        let edits = messages.iter().rev().flat_map(|message| message.tool_calls());
        let edits = edits.filter(|call| steps.is_empty() && builtin::writes_files(&call.name));
        let named = edits.filter_map(|call| serde_json::from_str::<serde_json::Value>(&call.input).ok());
        let named = named.filter_map(|input| Some(self.shown(Path::new(input["file_path"].as_str()?))));
        let mut seen = HashSet::new();
        Ok(files.map(|it| self.shown(&it.path)).chain(named).filter(|path| seen.insert(path.clone())).collect())
    }
}
