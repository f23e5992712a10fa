//! `crush session compact` and `context`, which need a workspace for its model and tools.

use crush_config::Config;
use crush_domain::context::compaction::Breakdown;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::turn::Outcome;
use crush_ports::protocol::{ClientKind, Command, Connection, Event, SessionEvent};
use serde_json::json;

use super::Chosen;
use crate::args::Start;
use crate::commands::{Format, output};
use crate::console;
use crate::seat::Seat;
use crate::status::Status;

#[derive(Debug, clap::Args)]
pub(crate) struct CompactArgs {
    #[command(flatten)]
    pub session: Chosen,
    /// What the summary is to dwell on
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub focus: String,
}

/// With a `focus`, it summarises first.
pub(super) async fn main(
    config: Config,
    session: SessionId,
    focus: Option<String>,
    format: Format,
) -> Result<Status, Failure> {
    let seat = Seat::here(config, &Start::default(), (ClientKind::Script, Default::default()), false).await?;
    let connection = &*seat.connection;
    let work = async {
        if let Some(focus) = focus {
            let has_summary = compact(connection, session.clone(), focus).await?;
            console::note(if has_summary {
                "Summarised. The context now holds:"
            } else {
                "Not summarised. The context still holds:"
            });
        }
        connection.context(session).await
    };
    let answer = work.await;
    seat.leave().await;
    let Breakdown { window, used, parts, left_out } = answer?;
    if format.json {
        let parts: Vec<_> = parts.iter().map(|(name, tokens)| json!({"name": name, "tokens": tokens})).collect();
        return output::json(&json!({"window": window, "used": used, "parts": parts, "left_out": left_out})).await;
    }
    let of = used
        .saturating_mul(100)
        .checked_div(window)
        .map(|share| format!(" of {window} ({share}%)"))
        .unwrap_or_default();
    let mut lines = vec![format!("{used} tokens{of}")];
    lines.extend(parts.iter().map(|(name, tokens)| format!("{tokens:>8}  {name}")));
    lines.extend((left_out > 0).then(|| format!("Old output of {left_out} tokens is left out, and can be recalled.")));
    output::page(&output::lines(lines)).await
}

/// Returns whether a summary was written, which a hook may prevent.
async fn compact(connection: &dyn Connection, session: SessionId, focus: String) -> Result<bool, Failure> {
    let mut has_summary = false;
    connection.command(Command::OpenSession { session: session.clone() }).await?;
    connection.command(Command::Compact { session, focus }).await?;
    loop {
        let events = connection.events().await;
        if events.is_empty() {
            return Err(Failure::new("the workspace closed before the summary was written"));
        }
        for event in events {
            match event {
                Event::Session { event: SessionEvent::Notice(notice), .. } => {
                    console::note(&format!("warning: {notice}"))
                }
                Event::Session { event: SessionEvent::TurnEnded { outcome, .. }, .. } => {
                    return if let Outcome::Failed(failure) | Outcome::Stopped(failure) = outcome {
                        Err(failure)
                    } else {
                        Ok(has_summary)
                    };
                }
                Event::Session { event: SessionEvent::Message(message), .. } => has_summary |= message.is_summary,
                _ => {}
            }
        }
    }
}
