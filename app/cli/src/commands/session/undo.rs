//! `crush session undo` takes turns back, and `redo` brings them back again.

use std::path::Path;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::OnConflict;
use crush_domain::project::undo::{Scope, UndoRequest};
use crush_domain::session::SessionId;
use crush_ports::checkpoints::RestoreBackups;
use crush_ports::protocol::RewindView;
use crush_ports::store::StoredSession;
use crush_report::display_id;
use serde_json::{Value, json};

use super::project::StoredProject;
use super::{diff, prompts};
use crate::args::{UndoArgs, UndoFlags};
use crate::output::{self, Status};

const CONFLICT_HINT: &str =
    "--force goes ahead and sets those versions aside, and --skip-conflicts leaves them and does the rest";

pub(super) async fn undo(project: &StoredProject, args: UndoArgs) -> Result<Status, Failure> {
    let scope = if args.files_only {
        Scope::Files
    } else if args.chat_only {
        Scope::Conversation
    } else {
        Scope::Both
    };
    apply_undo(project, args.flags, |stored| Ok(UndoRequest::Rewind { to: prompts::find(stored, args.to)?, scope }))
        .await
}

pub(super) async fn redo(project: &StoredProject, flags: UndoFlags) -> Result<Status, Failure> {
    apply_undo(project, flags, |_| Ok(UndoRequest::Redo)).await
}

/// Plans the request, executes it unless this is a dry run, and prints the outcome.
///
/// The request is built from the session only after that is claimed, so that no turn can change it in between.
async fn apply_undo(
    project: &StoredProject,
    flags: UndoFlags,
    build_request: impl FnOnce(&StoredSession) -> Result<UndoRequest, Failure>,
) -> Result<Status, Failure> {
    let id = project.find_id(flags.session.id.as_deref()).await?;
    let timeline = project.timeline(&project.cwd);
    let claim = if flags.dry_run { None } else { Some(project.store.claim(&id).await?) };
    let stored = project.load(Some(&id.0)).await?;
    let request = build_request(&stored)?;
    if !flags.dry_run {
        timeline.end_orphans(&id, &stored.messages, &request).await?;
    }
    let plan = timeline.plan(&stored.session, &stored.messages, &request, on_conflict(&flags)).await?;
    let shows_patch = flags.dry_run && !flags.session.format.json;
    let view = timeline.preview(&plan, if shows_patch { diff::MAX_BYTES } else { 0 }).await?;
    if !view.files.is_empty() {
        require_worktree(&id, &project.cwd)?;
    }
    let backups = match &claim {
        Some(claim) => timeline.execute(plan, claim).await.map_err(add_conflict_hint)?,
        None => RestoreBackups::default(),
    };

    let outcome = UndoOutcome { id, request, view, backups, is_dry_run: flags.dry_run };
    if flags.session.format.json {
        return output::json(&outcome.to_json()).await;
    }
    let text = output::lines(outcome.lines());
    if shows_patch && !outcome.view.files.is_empty() {
        return output::page(&format!("{text}\n{}", diff::colored_patch(&outcome.view.files))).await;
    }
    output::verbatim(text.as_bytes()).await
}

fn on_conflict(flags: &UndoFlags) -> OnConflict {
    if flags.force {
        OnConflict::SetAside
    } else if flags.skip_conflicts {
        OnConflict::Skip
    } else {
        OnConflict::Stop
    }
}

/// Fails if the session works in a worktree that has been removed, since its files cannot be restored there.
fn require_worktree(session: &SessionId, cwd: &Path) -> Result<(), Failure> {
    let Some(worktree) = crush_git::folder_of_session(session, cwd) else { return Ok(()) };
    if worktree.exists() {
        return Ok(());
    }
    Err(Failure::new(format!("the session's worktree {} has been removed", worktree.display()))
        .hint(format!("`crush -s {}` checks it out again; undo --chat-only needs no files", session.short()))
        .of(Kind::Conflict))
}

fn add_conflict_hint(failure: Failure) -> Failure {
    if failure.kind == Kind::Conflict && failure.hint.is_none() { failure.hint(CONFLICT_HINT) } else { failure }
}

/// What an undo or a redo has done, or would do.
struct UndoOutcome {
    id: SessionId,
    request: UndoRequest,
    view: RewindView,
    backups: RestoreBackups,
    is_dry_run: bool,
}

impl UndoOutcome {
    fn to_json(&self) -> Value {
        let view = &self.view;
        let mut files = Vec::new();
        for file in &view.files {
            files.push(json!({"path": file.path, "change": file.verb(), "command": view.blames.get(&file.path)}));
        }
        let set_aside: Vec<_> = self.backups.set_aside.iter().map(|path| path.to_string_lossy()).collect();
        json!({
            "id": self.id.hash(),
            "uuid": self.id,
            "done": !self.is_dry_run,
            "prompts": view.prompts,
            "conversation": view.moves_conversation,
            "files": files,
            "conflicts": view.conflicts,
            "set_aside": set_aside,
            "replaced": self.backups.replaced.as_ref().map(|folder| folder.to_string_lossy()),
            "notes": self.notes(),
        })
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.headline()];
        for prompt in &self.view.prompts {
            lines.push(format!("  > {prompt}"));
        }
        let tense = if self.is_dry_run { "would be " } else { "" };
        for file in &self.view.files {
            let mut line = format!("  {tense}{} {}", file.verb(), file.path);
            if let Some(command) = self.view.blames.get(&file.path) {
                line += &format!("  (from `{command}`)");
            }
            lines.push(line);
        }
        if self.is_dry_run {
            for path in &self.view.conflicts {
                lines.push(format!("Changed meanwhile, so it needs --force: {path}"));
            }
        }
        for path in &self.backups.set_aside {
            lines.push(format!("Your version is kept as {}", path.display()));
        }
        if let Some(folder) = &self.backups.replaced {
            lines.push(format!("The replaced files are kept in {}", folder.display()));
        }
        lines.extend(self.notes());
        lines
    }

    fn headline(&self) -> String {
        let verb = match &self.request {
            UndoRequest::Redo if self.is_dry_run => "Would bring back",
            UndoRequest::Redo => "Brought back",
            _ if self.is_dry_run => "Would take back",
            _ => "Took back",
        };
        let part = match &self.request {
            UndoRequest::Rewind { scope: Scope::Conversation, .. } => "the conversation of ",
            _ if !self.view.moves_conversation => "the files of ",
            _ => "",
        };
        let count = self.view.prompts.len();
        let turns = if count == 1 { "turn" } else { "turns" };
        format!("{verb} {part}{count} {turns} in session {}", display_id(&self.id))
    }

    /// The sentences that say what could not be taken back, and why.
    fn notes(&self) -> Vec<String> {
        [&self.view.blockers[..], &self.view.gaps, &self.view.caveats].concat()
    }
}
