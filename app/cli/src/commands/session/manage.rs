//! `crush session rename`, `delete` and `fork` change which sessions there are and what they are called.

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_ports::clock::Clock;
use crush_report::{display_id, session_json};

use super::project::StoredProject;
use super::prompts;
use crate::args::{ForkArgs, RequiredSession};
use crate::output::{self, Status};
use crate::platform::SystemClock;

pub(super) async fn rename(
    project: &StoredProject,
    config: &Config,
    args: RequiredSession,
    title: &str,
) -> Result<Status, Failure> {
    if title.trim().is_empty() {
        return Ok(Status::Usage.explain(&Failure::new("the title is empty").hint("give the new title after the id")));
    }
    let mut session = project.load(Some(&args.id)).await?.session;
    project.sessions(config).rename(&session.id, title).await?;
    session.title = title.to_owned();
    if args.format.json {
        return output::json(&session_json::confirmation(&session, "renamed")).await;
    }
    let message = format!("Renamed session {} to \"{}\"", display_id(&session.id), session.title);
    output::page(&output::lines([message])).await
}

pub(super) async fn delete(project: &StoredProject, config: &Config, args: RequiredSession) -> Result<Status, Failure> {
    let session = project.load(Some(&args.id)).await?.session;
    let claim = project.store.claim(&session.id).await?;
    for cleanup_failure in project.sessions(config).delete(&session.id, &claim).await? {
        output::warn(cleanup_failure);
    }
    if args.format.json {
        return output::json(&session_json::confirmation(&session, "deleted")).await;
    }
    output::page(&output::lines([format!("Deleted session {}", display_id(&session.id))])).await
}

pub(super) async fn fork(project: &StoredProject, args: ForkArgs) -> Result<Status, Failure> {
    let original = project.load(args.session.id.as_deref()).await?;
    let before = prompts::find(&original, args.before)?;
    let timeline = project.timeline(&project.cwd);
    let fork = timeline.fork(&original.session, &original.messages, before.as_ref(), SystemClock.now()).await?;
    if args.session.format.json {
        return output::json(&session_json::confirmation(&fork, "forked")).await;
    }
    let message = format!("Forked into session {}, from {}\n", display_id(&fork.id), display_id(&original.session.id));
    output::verbatim(message.as_bytes()).await
}
