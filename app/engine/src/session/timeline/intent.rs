//! The first half of planning an undo or a redo: which turns it covers, and what it does to the conversation.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::{self, OnConflict, Step, StepKind};
use crush_domain::project::undo::{self, Scope, SessionSnapshot, Undo};
use crush_domain::session::Session;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::text;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::protocol::RewindView;
use crush_ports::store::Change;

use super::report::Reporter;
use super::steps;
use crate::new_id;

/// A prompt is cut to this many characters where an undo lists it.
const MAX_PROMPT_CHARS: usize = 80;

/// What is to be taken back or brought back, before the files on disk have been looked at.
pub(super) struct Intent {
    pub is_redo: bool,
    /// The steps whose changes go, or come back, oldest first.
    pub steps: Vec<Step>,
    /// Whether what changed while background jobs ran is included.
    pub includes_jobs: bool,
    /// The changes to the stored session.
    pub changes: Vec<Change>,
    pub view: RewindView,
}

/// A session's conversation, with the undos that have been made in it.
pub(super) struct Past<'a> {
    pub checkpoints: &'a dyn Checkpoints,
    pub reporter: Reporter<'a>,
    pub session: &'a Session,
    pub messages: &'a [Arc<Message>],
    pub undos: Vec<Undo>,
}

impl Past<'_> {
    /// Takes back the turns from the prompt `to` on, or else the last turn.
    pub(super) async fn rewind(
        &self,
        to: Option<&MessageId>,
        scope: Scope,
        on_conflict: OnConflict,
    ) -> Result<Intent, Failure> {
        let start = undo::start(self.messages, &self.undos, to, scope)?;
        let undone = &self.messages[start..];
        let mut steps = Vec::new();
        let mut missing_checkpoints = None;
        if scope != Scope::Conversation {
            let all_steps = self.checkpoints.steps(&self.session.id).await?;
            missing_checkpoints = undo::missing_checkpoints(undone, &all_steps);
            steps = steps::in_effect(all_steps, undone, &self.undos);
        }
        let has_changes = !checkpoint::combined(steps::changes_of_calls(&steps)).is_empty();
        let includes_jobs = on_conflict == OnConflict::SetAside && !checkpoint::forcible_job_changes(&steps).is_empty();
        if scope == Scope::Files && !has_changes && !includes_jobs {
            let failure = Failure::new("there are no changes to files to take back").of(Kind::Invalid);
            return Err(Failure { hint: missing_checkpoints, ..failure });
        }

        let kept_length = if scope == Scope::Files { self.messages.len() } else { start };
        let mut replies: Vec<_> = steps.iter().map(|step| step.id.reply.clone()).collect();
        replies.dedup();
        let record = Undo {
            id: new_id(),
            prompts: self.prompts_of(undone, scope),
            from: self.messages.get(kept_length).map(|first| first.id.clone()),
            anchor: self.messages[..kept_length].last().map(|last| last.id.clone()),
            replies,
            skipped: Vec::new(),
            includes_jobs,
            before: SessionSnapshot::of(self.session),
        };
        let mut view = view_of(&record);
        // A turn that never had a checkpoint here, such as one of Go Crush, can still leave the conversation.
        if has_changes || steps.iter().any(|step| step.kind == StepKind::Pruned) {
            view.gaps.extend(missing_checkpoints);
        } else {
            view.caveats.extend(missing_checkpoints);
        }
        if scope != Scope::Conversation && undo::has_run_code(undone) {
            view.caveats.push("What commands did in ignored folders, to git or outside the workspace stays.".into());
        }
        let snapshot = SessionSnapshot::at(self.session, self.messages, kept_length);
        let changes = vec![Change::Rewind(record.into()), Change::SessionSnapshot(snapshot)];
        Ok(Intent { is_redo: false, steps, includes_jobs, changes, view })
    }

    /// The start of each turn's prompt. An undo of files alone leaves out the turns whose files are undone already.
    fn prompts_of(&self, messages: &[Arc<Message>], scope: Scope) -> Vec<String> {
        let taken_back = undo::taken_back(&self.undos);
        let mut prompts = Vec::new();
        for turn in messages.chunk_by(|_, next| !undo::is_prompt(next)) {
            let is_already_undone =
                scope == Scope::Files && turn.iter().any(|message| taken_back.contains(&message.id));
            if !is_already_undone {
                prompts.push(text::one_line(turn[0].text(), MAX_PROMPT_CHARS));
            }
        }
        prompts
    }

    /// Brings back what the last undo took.
    pub(super) async fn redo(&self) -> Result<Intent, Failure> {
        let (record, later_commands) = undo::redoable(self.messages, &self.undos)?;
        let mut steps = Vec::new();
        if !record.replies.is_empty() {
            steps = steps::of_replies(self.checkpoints.steps(&self.session.id).await?, &record.replies);
        }
        // The paths that the undo left alone are left alone again.
        let skipped: HashSet<_> = record.skipped.iter().collect();
        for step in &mut steps {
            step.changes
                .retain(|change| !change.path.ancestors().any(|path| skipped.contains(&self.reporter.relative(path))));
        }
        let mut view = view_of(record);
        let has_expired = record.replies.iter().any(|reply| steps.iter().all(|step| step.id.reply != *reply));
        if has_expired || steps.iter().any(|step| step.kind == StepKind::Pruned) {
            view.gaps.push("Some changes to files cannot be made again, since their checkpoints are gone.".into());
        }

        let mut changes = vec![Change::Redo(record.id.clone()), Change::SessionSnapshot(record.before.clone())];
        // The user's `!` commands since the undo are moved out of the way, and put back after the restored turn.
        if let Some(first) = later_commands.first() {
            let set_aside = Undo { id: new_id(), from: Some(first.id.clone()), ..record.clone() };
            changes.push(Change::Redo(set_aside.id.clone()));
            changes.insert(0, Change::Rewind(set_aside.into()));
        }
        Ok(Intent { is_redo: true, steps, includes_jobs: record.includes_jobs, changes, view })
    }
}

fn view_of(record: &Undo) -> RewindView {
    RewindView {
        prompts: record.prompts.clone(),
        moves_conversation: record.from.is_some(),
        first_message: record.from.clone(),
        ..RewindView::default()
    }
}
