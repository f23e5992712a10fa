//! `crush session undo`, `redo`, `prompts` and `fork`.

use std::num::NonZeroUsize;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::OnConflict;
use crush_domain::project::undo::{self, Scope, UndoRequest};
use crush_domain::session::message::{Message, MessageId};
use crush_domain::text::one_line;
use crush_ports::clock::Clock;
use crush_ports::protocol::{FileDiff, RewindView};
use crush_ports::store::StoredSession;
use serde_json::json;

use super::{Chosen, Project, diff, json, text};
use crate::clock::SystemClock;
use crate::commands::output;
use crate::status::Status;
use crate::worktree_sessions;

const CONFLICT_HINT: &str =
    "--force goes ahead and sets those versions aside, and --skip-conflicts leaves them and does the rest";

#[derive(Debug, clap::Args)]
pub(crate) struct UndoArgs {
    /// Go back to just before this prompt, as `crush session prompts` numbers it
    #[arg(long, value_name = "N")]
    to: Option<NonZeroUsize>,
    /// Leave the conversation as it is
    #[arg(long, conflicts_with = "chat_only")]
    files_only: bool,
    /// Leave the files as they are
    #[arg(long, conflicts_with_all = ["force", "skip_conflicts"])]
    chat_only: bool,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Manner {
    #[command(flatten)]
    session: Chosen,
    /// Go ahead although files have changed since; those versions are set aside
    #[arg(short, long)]
    force: bool,
    /// Leave the files that somebody else has or may have changed, and do the rest
    #[arg(long, conflicts_with = "force")]
    skip_conflicts: bool,
    /// Show what would be done, and do nothing
    #[arg(short = 'n', long, visible_alias = "preview")]
    dry_run: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ForkArgs {
    #[command(flatten)]
    session: Chosen,
    /// Copy only what came before this prompt, as `crush session prompts` numbers it
    #[arg(long, value_name = "N")]
    before: Option<NonZeroUsize>,
}

fn prompts_of(stored: &StoredSession) -> impl Iterator<Item = &Arc<Message>> {
    stored.messages.iter().filter(|message| undo::is_prompt(message))
}

fn numbered(stored: &StoredSession, number: Option<NonZeroUsize>) -> Result<Option<MessageId>, Failure> {
    let find = |number: NonZeroUsize| {
        let missing =
            || Failure::new(format!("the session has no prompt {number}")).hint("`crush session prompts` lists them");
        prompts_of(stored).nth(number.get() - 1).map(|prompt| prompt.id.clone()).ok_or_else(missing)
    };
    number.map(find).transpose()
}

pub(super) async fn prompts(project: &Project, session: Chosen) -> Result<Status, Failure> {
    let stored = session.load(&*project.store).await?;
    let prompts = prompts_of(&stored).zip(1_usize..);
    if session.format.json {
        let entry = |(prompt, number): (&Arc<Message>, _)| json!({"number": number, "id": prompt.id, "created": super::rfc_3339(prompt.created_at), "text": prompt.text()});
        return output::json(&prompts.map(entry).collect()).await;
    }
    output::page(&output::lines(
        prompts.map(|(prompt, number)| format!("{number:>3}  {}", one_line(prompt.text(), 100))),
    ))
    .await
}

pub(super) async fn undo(project: &Project, args: UndoArgs) -> Result<Status, Failure> {
    let scope = match (args.files_only, args.chat_only) {
        (true, _) => Scope::Files,
        (_, true) => Scope::Conversation,
        _ => Scope::Both,
    };
    travel(project, args.manner, |stored| Ok(UndoRequest::Rewind { to: numbered(stored, args.to)?, scope })).await
}

pub(super) async fn travel(
    project: &Project,
    Manner { session, force, skip_conflicts, dry_run }: Manner,
    request: impl FnOnce(&StoredSession) -> Result<UndoRequest, Failure>,
) -> Result<Status, Failure> {
    let id = session.id(&*project.store).await?;
    let timeline = project.timeline();
    let claim = if dry_run { None } else { Some(project.store.claim(&id).await?) };
    let stored = super::find(&*project.store, &id.0).await?;
    let request = request(&stored)?;
    let on_conflict = match (force, skip_conflicts) {
        (true, _) => OnConflict::SetAside,
        (_, true) => OnConflict::Skip,
        _ => OnConflict::Stop,
    };
    if !dry_run {
        timeline.end_orphans(&id, &stored.messages, &request).await?;
    }
    let plan = timeline.plan(&stored.session, &stored.messages, &request, on_conflict).await?;
    let view = timeline.preview(&plan, if dry_run && !session.format.json { diff::MAX_BYTES } else { 0 }).await?;
    if !view.files.is_empty()
        && let Some(worktree) = worktree_sessions::folder_of(&id, &project.cwd)
        && !worktree.exists()
    {
        let failure = Failure::new(format!("the session's worktree {} has been removed", worktree.display()));
        let hint = format!("`crush -s {}` checks it out again; undo --chat-only needs no files", id.short());
        return Err(failure.hint(hint).of(Kind::Conflict));
    }
    let advise = |failure: Failure| match failure.kind {
        Kind::Conflict if failure.hint.is_none() => failure.hint(CONFLICT_HINT),
        _ => failure,
    };
    let salvaged = match &claim {
        Some(claim) => timeline.execute(plan, claim).await.map_err(advise)?,
        None => Default::default(),
    };
    let set_aside: Vec<_> = salvaged.set_aside.iter().map(|path| path.to_string_lossy()).collect();
    let replaced = salvaged.replaced.as_ref().map(|folder| folder.to_string_lossy());
    let notes = [&view.blockers[..], &view.gaps, &view.caveats].concat();
    if session.format.json {
        let entry =
            |file: &FileDiff| json!({"path": file.path, "change": file.verb(), "command": view.blames.get(&file.path)});
        let files: Vec<_> = view.files.iter().map(entry).collect();
        return output::json(&json!({
            "id": id.hash(),
            "uuid": id,
            "done": !dry_run,
            "prompts": view.prompts,
            "conversation": view.moves_conversation,
            "files": files,
            "conflicts": view.conflicts,
            "set_aside": set_aside,
            "replaced": replaced,
            "notes": notes,
        }))
        .await;
    }
    let mut lines = vec![headline(&request, &view, dry_run, &text::id(&stored.session))];
    lines.extend(view.prompts.iter().map(|prompt| format!("  > {prompt}")));
    for file in &view.files {
        let blame = view.blames.get(&file.path).map(|command| format!("  (from `{command}`)")).unwrap_or_default();
        lines.push(format!("  {}{} {}{blame}", if dry_run { "would be " } else { "" }, file.verb(), file.path));
    }
    if dry_run {
        lines.extend(view.conflicts.iter().map(|path| format!("Changed meanwhile, so it needs --force: {path}")));
    }
    lines.extend(set_aside.iter().map(|path| format!("Your version is kept as {path}")));
    lines.extend(replaced.map(|folder| format!("The replaced files are kept in {folder}")));
    lines.extend(notes);
    if dry_run && !view.files.is_empty() {
        return output::page(&format!("{}\n{}", output::lines(lines), diff::for_a_person(&view.files))).await;
    }
    output::verbatim(output::lines(lines).as_bytes()).await
}

fn headline(request: &UndoRequest, view: &RewindView, is_preview: bool, id: &str) -> String {
    let verb = match (request, is_preview) {
        (UndoRequest::Redo, true) => "Would bring back",
        (UndoRequest::Redo, false) => "Brought back",
        (_, true) => "Would take back",
        (_, false) => "Took back",
    };
    let what = match request {
        UndoRequest::Rewind { scope: Scope::Conversation, .. } => "the conversation of ",
        _ if !view.moves_conversation => "the files of ",
        _ => "",
    };
    let turns = if view.prompts.len() == 1 { "1 turn".into() } else { format!("{} turns", view.prompts.len()) };
    format!("{verb} {what}{turns} in session {id}")
}

pub(super) async fn fork(project: &Project, ForkArgs { session, before }: ForkArgs) -> Result<Status, Failure> {
    let stored = session.load(&*project.store).await?;
    let fork = project
        .timeline()
        .fork(&stored.session, &stored.messages, numbered(&stored, before)?.as_ref(), SystemClock.now())
        .await?;
    if session.format.json {
        return output::json(&json::receipt(&fork, "forked")).await;
    }
    let (old, new) = (text::id(&stored.session), text::id(&fork));
    output::verbatim(format!("Forked into session {new}, from {old}\n").as_bytes()).await
}
