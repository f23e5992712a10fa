//! Moving a session through its own past. It needs no model, so a command can use it without a workspace.

mod diffs;
mod fork;
mod report;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::{self, OnConflict, PathChange, Plan, Step, StepKind};
use crush_domain::project::undo::{self, Scope, SessionSnapshot, Undo, UndoRequest};
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_domain::text;
use crush_ports::checkpoints::{Checkpoints, RestoreBackups};
use crush_ports::protocol::RewindView;
use crush_ports::store::{Change, SessionStore};

use crate::new_id;

pub struct Timeline {
    pub store: Arc<dyn SessionStore>,
    pub checkpoints: Arc<dyn Checkpoints>,
    /// Paths are shown relative to it.
    pub cwd: PathBuf,
}

/// A rewind or a redo that has been worked out, and has changed nothing yet.
pub struct Proposal {
    session: SessionId,
    on_conflict: OnConflict,
    plan: Plan,
    changes: Vec<Change>,
    /// Without its files.
    view: RewindView,
}

struct Intent {
    /// Oldest first.
    steps: Vec<Step>,
    /// Whether what changed while background jobs ran goes, or comes back, too.
    includes_jobs: bool,
    changes: Vec<Change>,
    view: RewindView,
}

/// The steps of these replies, in the order of the replies. A project that has moved stores them in another order.
fn steps_of<'a>(mut steps: Vec<Step>, replies: impl IntoIterator<Item = &'a MessageId>) -> Vec<Step> {
    let positions: HashMap<_, _> = replies.into_iter().zip(0_usize..).collect();
    steps.retain(|step| positions.contains_key(&step.id.reply));
    steps.sort_by_key(|step| positions.get(&step.id.reply).copied());
    steps
}

/// What the calls among these steps changed, oldest first.
fn alterations_of(steps: &[Step]) -> impl DoubleEndedIterator<Item = &PathChange> {
    steps.iter().filter(|step| !step.is_job()).flat_map(|step| &step.alterations)
}

impl Timeline {
    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.cwd).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// The steps of these replies whose changes are on disk.
    fn in_effect(steps: Vec<Step>, messages: &[Arc<Message>], undos: &[Undo]) -> Vec<Step> {
        let taken = undo::taken_back(undos);
        steps_of(steps, messages.iter().map(|message| &message.id).filter(|id| !taken.contains(id)))
    }

    /// Ends the commands that a crash has left running in the turns that `request` takes back, which would otherwise
    /// write over the restored files. It comes before a proposal that is meant to be carried out.
    pub async fn end_orphans(
        &self,
        session: &SessionId,
        messages: &[Arc<Message>],
        request: &UndoRequest,
    ) -> Result<(), Failure> {
        let UndoRequest::Rewind { to, scope: scope @ (Scope::Both | Scope::Files) } = request else { return Ok(()) };
        let start = undo::start(messages, &self.store.undos(session).await?, to.as_ref(), *scope)?;
        self.checkpoints
            .end_orphans(session, messages[start..].iter().map(|message| message.id.clone()).collect())
            .await
    }

    pub async fn propose(
        &self,
        session: &Session,
        messages: &[Arc<Message>],
        request: &UndoRequest,
        on_conflict: OnConflict,
    ) -> Result<Proposal, Failure> {
        let undos = self.store.undos(&session.id).await?;
        let Intent { steps, includes_jobs, mut changes, mut view } = match request {
            UndoRequest::Rewind { to, scope } => {
                let is_forced = on_conflict == OnConflict::SetAside;
                self.rewinding(session, messages, &undos, to.as_ref(), *scope, is_forced).await?
            }
            UndoRequest::Redo => self.redoing(session, messages, &undos).await?,
        };
        let (jobs, calls): (Vec<_>, Vec<_>) = steps.into_iter().partition(Step::is_job);
        let is_redo = *request == UndoRequest::Redo;
        let job_changes = if includes_jobs { checkpoint::forcible_job_changes(&jobs) } else { Vec::new() };
        let mut made = checkpoint::with_job_changes(alterations_of(&calls).collect(), &job_changes);
        let repositories = calls.iter().flat_map(|step| &step.head_moves).map(|it| it.repository.clone()).collect();
        let survey = self.checkpoints.survey(wanted_changes(&made, is_redo), repositories).await?;
        view.blockers = checkpoint::head_blockers(&calls, is_redo, &survey.heads, &self.cwd);
        if !is_redo {
            made = checkpoint::with_job_changes(checkpoint::not_reverted_by_git(&calls, &survey.nodes), &job_changes);
        }
        let mut wanted = wanted_changes(&made, is_redo);
        let merged = self.checkpoints.merge(checkpoint::needed_merges(&wanted, &made, is_redo, &survey.nodes)).await?;
        checkpoint::apply_merges(&mut wanted, &merged, &survey.nodes);
        let mut plan = Plan::new(&wanted, &survey, on_conflict);
        if !is_redo {
            let mut interim = checkpoint::interim(made);
            interim.retain(|(path, _)| !merged.contains_key(path));
            interim.retain(|(path, _)| plan.conflicts.contains(path) || on_conflict == OnConflict::SetAside);
            plan.interim = interim;
        }

        let mut notes = self.describe_plan(&plan, &wanted, &mut view);
        notes.extend(self.sentence("Other changes to these files stay", merged.keys()));
        notes.extend(checkpoint::ended_operations(&calls, is_redo, &survey.heads));
        if !is_redo {
            view.blames = self.blames(&calls, &plan);
            // Restoring files may take away the only other copy of what a dropped entry held.
            let stash_notes = if plan.writes.is_empty() { &mut notes } else { &mut view.gaps };
            stash_notes.extend(checkpoint::dropped_stashes(&calls, &survey.heads, &self.cwd));
            notes.extend(checkpoint::kept_commits(&calls, &survey.heads));
            notes.extend(self.describe_jobs(&jobs, includes_jobs));
            notes.extend(self.describe_worktrees(&calls).await?);
            if let Some(Change::Rewind(record)) = changes.first_mut() {
                record.skipped = plan.skipped.iter().map(|path| self.shown(path)).collect();
            }
        }
        view.caveats.splice(..0, notes);
        Ok(Proposal { session: session.id.clone(), on_conflict, plan, changes, view })
    }

    async fn rewinding(
        &self,
        session: &Session,
        messages: &[Arc<Message>],
        undos: &[Undo],
        to: Option<&MessageId>,
        scope: Scope,
        is_forced: bool,
    ) -> Result<Intent, Failure> {
        let start = undo::start(messages, undos, to, scope)?;
        let gone = &messages[start..];
        let mut steps = Vec::new();
        let mut missing = None;
        if scope != Scope::Conversation {
            let all = self.checkpoints.steps(&session.id).await?;
            missing = undo::missing_checkpoints(gone, &all);
            steps = Self::in_effect(all, gone, undos);
        }
        let has_changes = !checkpoint::combined(alterations_of(&steps)).is_empty();
        let includes_jobs = is_forced && !checkpoint::forcible_job_changes(&steps).is_empty();
        if scope == Scope::Files && !has_changes && !includes_jobs {
            let nothing = Failure::new("there are no changes to files to take back").of(Kind::Invalid);
            return Err(Failure { hint: missing, ..nothing });
        }
        let length = if scope == Scope::Files { messages.len() } else { start };
        let taken = undo::taken_back(undos);
        let turns = gone.chunk_by(|_, next| !undo::is_prompt(next));
        let prompts = turns
            .filter(|turn| scope != Scope::Files || turn.iter().all(|message| !taken.contains(&message.id)))
            .map(|turn| &turn[0]);
        let mut record = Undo {
            id: new_id(),
            prompts: prompts.map(|prompt| text::one_line(prompt.text(), 80)).collect(),
            from: messages.get(length).map(|first| first.id.clone()),
            anchor: messages[..length].last().map(|last| last.id.clone()),
            replies: steps.iter().map(|step| step.id.reply.clone()).collect(),
            skipped: Vec::new(),
            includes_jobs,
            before: SessionSnapshot::of(session),
        };
        record.replies.dedup();
        let mut view = view_of(&record);
        // A turn that never had a checkpoint here, such as one of Go Crush, can still leave the conversation.
        if has_changes || steps.iter().any(|step| step.kind == StepKind::Pruned) {
            view.gaps.extend(missing);
        } else {
            view.caveats.extend(missing);
        }
        if scope != Scope::Conversation && undo::has_run_code(gone) {
            view.caveats.push("What commands did in ignored folders, to git or outside the workspace stays.".into());
        }
        let changes = vec![
            Change::Rewind(record.into()),
            Change::SessionSnapshot(SessionSnapshot::at(session, messages, length)),
        ];
        Ok(Intent { steps, includes_jobs, changes, view })
    }

    async fn redoing(&self, session: &Session, messages: &[Arc<Message>], undos: &[Undo]) -> Result<Intent, Failure> {
        let (record, commands) = undo::redoable(messages, undos)?;
        let mut view = view_of(record);
        let mut steps = Vec::new();
        if !record.replies.is_empty() {
            steps = steps_of(self.checkpoints.steps(&session.id).await?, &record.replies);
        }
        let skipped: HashSet<_> = record.skipped.iter().collect();
        for step in &mut steps {
            step.alterations.retain(|it| !it.path.ancestors().any(|path| skipped.contains(&self.shown(path))));
        }
        let has_expired = record.replies.iter().any(|reply| steps.iter().all(|step| step.id.reply != *reply));
        if has_expired || steps.iter().any(|step| step.kind == StepKind::Pruned) {
            view.gaps.push("Some changes to files cannot be made again, since their checkpoints are gone.".into());
        }
        let mut changes = vec![Change::Redo(record.id.clone()), Change::SessionSnapshot(record.before.clone())];
        // The user's commands since then make way, and come back after the turn.
        if let Some(first) = commands.first() {
            let aside = Undo { id: new_id(), from: Some(first.id.clone()), ..record.clone() };
            changes.push(Change::Redo(aside.id.clone()));
            changes.insert(0, Change::Rewind(aside.into()));
        }
        Ok(Intent { steps, includes_jobs: record.includes_jobs, changes, view })
    }

    /// With at most `max_bytes` of the files' text.
    pub async fn view(&self, proposal: &Proposal, max_bytes: usize) -> Result<RewindView, Failure> {
        let mut files = self.diffs(&proposal.plan.writes, max_bytes).await?;
        files.extend(self.move_diffs(&proposal.plan.moves));
        Ok(RewindView { files, ..proposal.view.clone() })
    }

    /// The caller has claimed the session. Files go first and the record last, so after an interruption the same
    /// proposal is made again, less what is done.
    pub async fn carry_out(&self, proposal: Proposal) -> Result<RestoreBackups, Failure> {
        let Proposal { session, on_conflict, plan, changes, view } = proposal;
        report::check(&view, on_conflict)?;
        let salvaged = if plan.is_empty() { RestoreBackups::default() } else { self.checkpoints.restore(plan).await? };
        self.store.commit(&session, changes).await?;
        let RestoreBackups { set_aside, replaced } = salvaged;
        let shown = |path: PathBuf| self.shown(&path).into();
        Ok(RestoreBackups { set_aside: set_aside.into_iter().map(shown).collect(), replaced: replaced.map(shown) })
    }
}

fn wanted_changes(made: &[&PathChange], is_redo: bool) -> Vec<PathChange> {
    let made = checkpoint::combined(made.iter().copied()).into_iter();
    if is_redo {
        // Whatever of somebody else's was mixed in has been set aside already.
        made.map(|it| PathChange { is_doubtful: false, is_shared: false, ..it }).collect()
    } else {
        made.map(PathChange::reversed).collect()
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
