//! `crush session apply` merges the work in a session's worktree into the files of the main checkout.

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_ports::clock::Clock;
use crush_ports::protocol::ApplyView;
use serde_json::{Value, json};

use super::diff;
use super::project::StoredProject;
use crate::args::ApplyArgs;
use crate::output::{self, Status};
use crate::platform::SystemClock;

pub(super) async fn main(project: &StoredProject, args: ApplyArgs) -> Result<Status, Failure> {
    let id = project.find_id(args.session.id.as_deref()).await?;
    let claim = if args.dry_run { None } else { Some(project.store.claim(&id).await?) };
    let stored = project.load(Some(&id.0)).await?;
    let shows_patch = args.dry_run && !args.session.format.json;
    let applier = project.applier();
    let max_bytes = if shows_patch { diff::MAX_BYTES } else { 0 };
    let plan = applier.plan(&id, args.worktree, max_bytes).await?;
    let view = plan.view.clone();
    if let Some(claim) = &claim {
        let now = SystemClock.now().max(stored.messages.last().map_or(0, |last| last.created_at));
        applier.execute(plan, now, claim).await?;
    }

    if args.session.format.json {
        return output::json(&to_json(&id, &view, args.dry_run)).await;
    }
    let text = output::lines(describe(&id, &view, args.dry_run));
    if shows_patch && !view.is_up_to_date {
        return output::page(&format!("{text}\n{}", diff::colored_patch(&view.files))).await;
    }
    output::verbatim(text.as_bytes()).await
}

fn to_json(id: &SessionId, view: &ApplyView, is_dry_run: bool) -> Value {
    let files = if view.is_up_to_date { &[][..] } else { &view.files };
    let files: Vec<_> = files.iter().map(|file| json!({"path": file.path, "change": file.verb()})).collect();
    json!({
        "id": id.hash(),
        "uuid": id,
        "worktree": view.worktree,
        "done": !is_dry_run,
        "files": files,
        "merged": view.merged,
        "conflicts": view.conflicts,
        "left_out": view.left_out,
    })
}

fn describe(id: &SessionId, view: &ApplyView, is_dry_run: bool) -> Vec<String> {
    let left_out =
        view.left_out.iter().map(|path| format!("Differs too, but is not applied since git ignores it: {path}"));
    if view.is_up_to_date {
        let headline = format!("Your files already have all that can be applied of the worktree {}.", view.worktree);
        return std::iter::once(headline).chain(left_out).collect();
    }
    let verb = if is_dry_run { "Would apply" } else { "Applied" };
    let mut lines = vec![format!("{verb} the worktree {} to your files", view.worktree)];
    for file in &view.files {
        let merged = if view.merged.contains(&file.path) { "  (merged with your own changes)" } else { "" };
        lines.push(format!("  {} {}{merged}", file.verb(), file.path));
    }
    for path in &view.conflicts {
        lines.push(format!("Conflicts with your own changes, so nothing can be applied: {path}"));
    }
    lines.extend(left_out);
    if !is_dry_run {
        lines.push(format!("`crush session undo {}` takes this back.", id.short()));
    }
    lines
}
