//! `crush session`.

mod context;
mod copy;
mod diff;
mod export;
mod json;
mod rewind;
mod text;

use std::path::PathBuf;
use std::sync::Arc;

use clap::CommandFactory;
use crush_domain::failure::Failure;
use crush_domain::project::undo::UndoRequest;
use crush_domain::session::{self, SessionId, Timestamp};
use crush_engine::{StoredSessions, Timeline};
use crush_ports::checkpoints::Checkpoints;
use crush_ports::store::{SessionStore, StoredSession};
use jiff::tz::TimeZone;

use super::{Format, output};
use crate::args::{Cli, Global};
use crate::status::Status;
use crate::{console, past, storage};

const RFC_3339: &str = "%Y-%m-%dT%H:%M:%S%:z";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    /// List sessions, the latest first
    #[command(visible_alias = "ls")]
    List(Format),
    /// Print a session
    Show(Named),
    /// Print the latest session
    Last(Format),
    /// Give a session a new title
    Rename {
        #[command(flatten)]
        session: Named,
        /// The new title
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Delete a session, without asking
    #[command(visible_alias = "rm")]
    Delete(Named),
    /// Copy this project's sessions to another store; it is safe to run again
    Copy(copy::CopyArgs),
    /// Take back the last turn, or all from an earlier prompt: files and conversation
    #[command(visible_alias = "rewind")]
    Undo(rewind::UndoArgs),
    /// Bring back what the last undo took
    Redo(rewind::Manner),
    /// Number a session's prompts, for undo and fork
    Prompts(Chosen),
    /// Copy a conversation to a new session
    Fork(rewind::ForkArgs),
    /// Print all that a session has changed, as a patch
    Diff(Chosen),
    /// Write a session as Markdown, JSON or one HTML page
    Export(export::ExportArgs),
    /// Summarise a session now
    Compact(context::CompactArgs),
    /// Show what fills the model's context
    Context(Chosen),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Named {
    /// A session's id, or the start of its hash
    id: String,
    #[command(flatten)]
    format: Format,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Chosen {
    /// A session's id, or the start of its hash; the latest if left out
    id: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Chosen {
    async fn load(&self, store: &dyn SessionStore) -> Result<StoredSession, Failure> {
        find(store, &or_latest(store, self.id.as_deref()).await?).await
    }

    async fn id(&self, store: &dyn SessionStore) -> Result<SessionId, Failure> {
        Ok(session::find(&store.list().await?, &or_latest(store, self.id.as_deref()).await?)?.id.clone())
    }
}

/// What the project has stored. The session commands read it directly, so they work without a provider.
struct Project {
    store: Arc<dyn SessionStore>,
    checkpoints: Arc<dyn Checkpoints>,
    cwd: PathBuf,
}

impl Project {
    fn timeline(&self) -> Timeline {
        Timeline::new(self.store.clone(), self.checkpoints.clone(), self.cwd.clone())
    }
}

pub(crate) async fn main(global: &Global, action: Option<Action>) -> Result<Status, Failure> {
    let Some(action) = action else { return help().await };
    let config = match action {
        Action::Undo(_) | Action::Redo(_) | Action::Diff(_) => super::config_for_undo(global).await?,
        _ => super::trusted_config(global).await?,
    };
    let settings = config.settings();
    let store = storage::or_memory(storage::existing_archive(&config)?);
    let project = &Project { store, checkpoints: past::checkpoints(&config), cwd: settings.cwd.clone() };
    let store = &*project.store;
    let stored_sessions =
        || StoredSessions::new(project.store.clone(), project.checkpoints.clone(), Arc::new(past::recall(&config)));
    let show = async |stored: StoredSession, format: Format| match format.json {
        true => output::json(&json::transcript(&stored)).await,
        false => output::page(&text::transcript(&stored, &settings.env)).await,
    };
    match action {
        Action::List(Format { json: true }) => {
            output::json(&store.list().await?.iter().map(json::summary).collect()).await
        }
        Action::List(_) => output::page(&text::list(&store.list().await?)).await,
        Action::Show(Named { id, format }) => show(find(store, &id).await?, format).await,
        Action::Last(format) => show(find(store, &or_latest(store, None).await?).await?, format).await,
        Action::Rename { session, title } => rename(store, &stored_sessions(), session, title.join(" ")).await,
        Action::Delete(session) => delete(store, &stored_sessions(), session).await,
        Action::Copy(args) => copy::main(&config, args).await,
        Action::Undo(args) => rewind::undo(project, args).await,
        Action::Redo(manner) => rewind::travel(project, manner, |_| Ok(UndoRequest::Redo)).await,
        Action::Prompts(session) => rewind::prompts(project, session).await,
        Action::Fork(args) => rewind::fork(project, args).await,
        Action::Diff(session) => diff::main(project, session).await,
        Action::Export(args) => export::main(store, args).await,
        Action::Compact(args) => {
            context::main(config, args.session.id(store).await?, Some(args.focus), args.session.format).await
        }
        Action::Context(session) => context::main(config, session.id(store).await?, None, session.format).await,
    }
}

async fn help() -> Result<Status, Failure> {
    let mut root = Cli::command();
    root.build();
    let help = root.find_subcommand_mut("session").map(|command| command.render_help().to_string());
    output::verbatim(help.unwrap_or_default().as_bytes()).await
}

async fn or_latest(store: &dyn SessionStore, typed: Option<&str>) -> Result<String, Failure> {
    match typed {
        Some(typed) => Ok(typed.to_owned()),
        None => Ok(store.latest().await?.ok_or_else(|| Failure::new("no sessions found"))?.id.0),
    }
}

/// A stored id can name a sub-agent's session too; a hash cannot.
async fn find(store: &dyn SessionStore, typed: &str) -> Result<StoredSession, Failure> {
    if let Some(stored) = store.load(&SessionId(typed.into())).await? {
        return Ok(stored);
    }
    let sessions = store.list().await?;
    let stored = store.load(&session::find(&sessions, typed)?.id).await?;
    stored.ok_or_else(|| Failure::new(format!("session not found: {typed}")))
}

async fn rename(
    store: &dyn SessionStore,
    sessions: &StoredSessions,
    named: Named,
    title: String,
) -> Result<Status, Failure> {
    if title.trim().is_empty() {
        return Ok(Status::Usage.because(&Failure::new("the title is empty").hint("give the new title after the id")));
    }
    let mut session = find(store, &named.id).await?.session;
    session.title = sessions.rename(&session.id, &title).await?;
    if named.format.json {
        return output::json(&json::receipt(&session, "renamed")).await;
    }
    output::page(&output::lines([format!("Renamed session {} to \"{}\"", text::id(&session), session.title)])).await
}

async fn delete(store: &dyn SessionStore, sessions: &StoredSessions, named: Named) -> Result<Status, Failure> {
    let session = find(store, &named.id).await?.session;
    let claim = store.claim(&session.id).await?;
    for failure in sessions.delete(&session.id, &claim).await? {
        console::note(&format!("warning: {failure}"));
    }
    if named.format.json {
        return output::json(&json::receipt(&session, "deleted")).await;
    }
    output::page(&output::lines([format!("Deleted session {}", text::id(&session))])).await
}

/// A time that no calendar holds is shown as the number that it is.
fn local(time: Timestamp, format: &str) -> String {
    let zoned = jiff::Timestamp::from_second(time).map(|time| time.to_zoned(TimeZone::system()));
    zoned.map_or_else(|_| time.to_string(), |zoned| zoned.strftime(format).to_string())
}

pub(super) fn rfc_3339(time: Timestamp) -> String {
    local(time, RFC_3339).replace("+00:00", "Z")
}
