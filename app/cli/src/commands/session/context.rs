//! `crush session context` shows what fills the model's context, and `compact` summarises the session first.
//!
//! Both open a workspace, because they need its model and its tools.

use crush_config::Config;
use crush_domain::context::compaction::Breakdown;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::turn::Outcome;
use crush_ports::protocol::{ClientKind, Command, Connection, Event, SessionEvent};
use serde_json::json;

use super::project::StoredProject;
use crate::args::{CompactArgs, JsonFlag, OptionalSession, StartArgs};
use crate::output::{self, Status};
use crate::wiring::{self, ClientRequest, WorkspaceHandle};

pub(super) async fn show(project: &StoredProject, config: Config, args: OptionalSession) -> Result<Status, Failure> {
    let session = project.find_id(args.id.as_deref()).await?;
    let workspace = open_workspace(config).await?;
    let breakdown = workspace.connection.context(session).await;
    workspace.close().await;
    print_breakdown(breakdown?, args.format).await
}

pub(super) async fn compact(project: &StoredProject, config: Config, args: CompactArgs) -> Result<Status, Failure> {
    let session = project.find_id(args.session.id.as_deref()).await?;
    let workspace = open_workspace(config).await?;
    let breakdown = summarize_and_measure(&*workspace.connection, session, args.focus).await;
    workspace.close().await;
    print_breakdown(breakdown?, args.session.format).await
}

async fn open_workspace(config: Config) -> Result<WorkspaceHandle, Failure> {
    wiring::config::start_project_log(&config);
    WorkspaceHandle::open_local(config, ClientRequest::new(ClientKind::Script, &StartArgs::default())).await
}

async fn summarize_and_measure(
    connection: &dyn Connection,
    session: SessionId,
    focus: String,
) -> Result<Breakdown, Failure> {
    connection.command(Command::OpenSession { session: session.clone() }).await?;
    connection.command(Command::Compact { session: session.clone(), focus }).await?;
    let has_summary = wait_for_summary(connection).await?;
    if has_summary {
        output::note("Summarised. The context now holds:");
    } else {
        output::note("Not summarised. The context still holds:");
    }
    connection.context(session).await
}

/// Waits for the turn to end. Returns whether it wrote a summary, which a hook may prevent.
async fn wait_for_summary(connection: &dyn Connection) -> Result<bool, Failure> {
    let mut has_summary = false;
    loop {
        let events = connection.events().await;
        if events.is_empty() {
            return Err(Failure::new("the workspace closed before the summary was written"));
        }
        for event in events {
            let Event::Session { event, .. } = event else { continue };
            match event {
                SessionEvent::Notice(notice) => output::warn(notice),
                SessionEvent::Message(message) => has_summary |= message.is_summary,
                SessionEvent::TurnEnded { outcome: Outcome::Failed(failure) | Outcome::Stopped(failure), .. } => {
                    return Err(failure);
                }
                SessionEvent::TurnEnded { .. } => return Ok(has_summary),
                _ => {}
            }
        }
    }
}

async fn print_breakdown(breakdown: Breakdown, format: JsonFlag) -> Result<Status, Failure> {
    let Breakdown { window, used, parts, left_out } = breakdown;
    if format.json {
        let parts: Vec<_> = parts.iter().map(|(name, tokens)| json!({"name": name, "tokens": tokens})).collect();
        return output::json(&json!({"window": window, "used": used, "parts": parts, "left_out": left_out})).await;
    }
    // The window is 0 if its size is not known.
    let headline = match used.saturating_mul(100).checked_div(window) {
        Some(percent) => format!("{used} tokens of {window} ({percent}%)"),
        None => format!("{used} tokens"),
    };
    let mut lines = vec![headline];
    for (name, tokens) in &parts {
        lines.push(format!("{tokens:>8}  {name}"));
    }
    if left_out > 0 {
        lines.push(format!("Old output of {left_out} tokens is left out, and can be recalled."));
    }
    output::page(&output::lines(lines)).await
}
