//! Moving a session through its own past. It needs no model, so a command can use it without a workspace.

mod diffs;
mod fork;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::checkpoint::{self, Alteration, ContentId, Plan, Step};
use crush_domain::failure::{Failure, Kind};
use crush_domain::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_domain::text;
use crush_domain::undo::{self, Bearings, Scope, Undo, Wish};
use crush_ports::checkpoints::{Checkpoints, Salvaged};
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
    is_forced: bool,
    plan: Plan,
    changes: Vec<Change>,
    /// Without its files.
    view: RewindView,
}

struct Intent {
    wanted: Vec<Alteration>,
    interim: Vec<(PathBuf, ContentId)>,
    changes: Vec<Change>,
    view: RewindView,
}

impl Timeline {
    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.cwd).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// The steps of these replies whose changes are on disk.
    fn in_effect(steps: Vec<Step>, messages: &[Arc<Message>], undos: &[Undo]) -> Vec<Step> {
        let (present, taken): (HashSet<_>, _) =
            (messages.iter().map(|message| &message.id).collect(), undo::taken_back(undos));
        steps.into_iter().filter(|step| present.contains(&step.id.reply) && !taken.contains(&step.id.reply)).collect()
    }

    pub async fn propose(
        &self,
        session: &Session,
        messages: &[Arc<Message>],
        wish: &Wish,
        is_forced: bool,
    ) -> Result<Proposal, Failure> {
        let undos = self.store.undos(&session.id).await?;
        let Intent { wanted, interim, changes, mut view } = match wish {
            Wish::Rewind { to, scope } => self.rewinding(session, messages, &undos, to.as_ref(), *scope).await?,
            Wish::Redo => self.redoing(session, messages, &undos).await?,
        };
        let disk = self.checkpoints.survey(wanted.iter().map(|it| it.path.clone()).collect()).await?;
        let plan = Plan { interim, ..Plan::new(&wanted, &disk, is_forced) };
        view.conflicts = plan.conflicts.iter().map(|path| self.shown(path)).collect();
        let gone =
            "Ignored or too large to keep, and gone; if they were moved or packed, look among the replaced files";
        for (what, paths) in
            [("Ignored or too large to keep, and so left as they are", &plan.beyond), (gone, &plan.lost)]
        {
            let names: Vec<_> = paths.iter().map(|path| self.shown(path)).collect();
            view.caveats.splice(..0, (!names.is_empty()).then(|| format!("{what}: {}.", undo::listed(&names))));
        }
        Ok(Proposal { session: session.id.clone(), is_forced, plan, changes, view })
    }

    async fn rewinding(
        &self,
        session: &Session,
        messages: &[Arc<Message>],
        undos: &[Undo],
        to: Option<&MessageId>,
        scope: Scope,
    ) -> Result<Intent, Failure> {
        let start = undo::start(messages, undos, to, scope)?;
        let gone = &messages[start..];
        let (steps, caveats) = if scope == Scope::Conversation {
            Default::default()
        } else {
            let steps = self.checkpoints.steps(&session.id).await?;
            let caveats = undo::caveats(gone, &steps);
            (Self::in_effect(steps, gone, undos), caveats)
        };
        let made = checkpoint::combined(steps.iter().flat_map(|step| &step.alterations));
        if scope == Scope::Files && made.is_empty() {
            let nothing = Failure::new("there are no changes to files to take back").of(Kind::Invalid);
            return Err(Failure { hint: caveats.into_iter().next(), ..nothing });
        }
        let length = if scope == Scope::Files { messages.len() } else { start };
        let interim = checkpoint::interim(steps.iter().flat_map(|step| &step.alterations));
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
            replies: steps.into_iter().map(|step| step.id.reply).collect(),
            before: Bearings::of(session),
        };
        record.replies.dedup();
        let view = RewindView { caveats, ..view_of(&record) };
        let changes = vec![Change::Rewind(record.into()), Change::Bearings(Bearings::at(session, messages, length))];
        let wanted = made.into_iter().map(|it| Alteration { before: it.after, after: it.before, ..it }).collect();
        Ok(Intent { wanted, interim, changes, view })
    }

    async fn redoing(&self, session: &Session, messages: &[Arc<Message>], undos: &[Undo]) -> Result<Intent, Failure> {
        let (record, commands) = undo::redoable(messages, undos)?;
        let (replies, mut view): (HashSet<_>, _) = (record.replies.iter().collect(), view_of(record));
        let mut steps = if replies.is_empty() { Vec::new() } else { self.checkpoints.steps(&session.id).await? };
        steps.retain(|step| replies.contains(&step.id.reply));
        if steps.iter().map(|step| &step.id.reply).collect::<HashSet<_>>() != replies {
            view.caveats.push("Some changes to files cannot be made again, since their checkpoints are gone.".into());
        }
        let mut changes = vec![Change::Redo(record.id.clone()), Change::Bearings(record.before.clone())];
        // The user's commands since then make way, and come back after the turn.
        if let Some(first) = commands.first() {
            let aside = Undo { id: new_id(), from: Some(first.id.clone()), ..record.clone() };
            changes.push(Change::Redo(aside.id.clone()));
            changes.insert(0, Change::Rewind(aside.into()));
        }
        // Whatever of the user's was mixed in has been set aside already.
        let made = checkpoint::combined(steps.iter().flat_map(|step| &step.alterations));
        let wanted = made.into_iter().map(|it| Alteration { is_doubtful: false, ..it }).collect();
        Ok(Intent { wanted, interim: Vec::new(), changes, view })
    }

    /// With at most `max_bytes` of the files' text.
    pub async fn view(&self, proposal: &Proposal, max_bytes: usize) -> Result<RewindView, Failure> {
        Ok(RewindView { files: self.diffs(&proposal.plan.writes, max_bytes).await?, ..proposal.view.clone() })
    }

    /// The caller has claimed the session. Files go first and the record last, so after an interruption the same
    /// proposal is made again, less what is done.
    pub async fn carry_out(&self, proposal: Proposal) -> Result<Salvaged, Failure> {
        let Proposal { session, is_forced, plan, changes, view } = proposal;
        if !is_forced && !view.conflicts.is_empty() {
            let what =
                format!("nothing was done, since these have changed meanwhile: {}", undo::listed(&view.conflicts));
            return Err(Failure::new(what).of(Kind::Conflict));
        }
        let Salvaged { set_aside, replaced } = if plan.writes.is_empty() && plan.interim.is_empty() {
            Salvaged::default()
        } else {
            self.checkpoints.restore(plan).await?
        };
        self.store.commit(&session, changes).await?;
        let shown = |path: PathBuf| self.shown(&path).into();
        Ok(Salvaged { set_aside: set_aside.into_iter().map(shown).collect(), replaced: replaced.map(shown) })
    }
}

fn view_of(record: &Undo) -> RewindView {
    RewindView { prompts: record.prompts.clone(), moves_conversation: record.from.is_some(), ..RewindView::default() }
}
