//! `crush session`.

mod copy;
mod json;
mod text;

use clap::CommandFactory;
use crush_domain::failure::Failure;
use crush_domain::session::{self, SessionId, Timestamp};
use crush_ports::config::Configuration;
use crush_ports::store::{Change, SessionStore, StoredSession};
use jiff::tz::TimeZone;

use super::{Format, output};
use crate::args::{Cli, Global};
use crate::status::Status;
use crate::storage;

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
}

#[derive(Debug, clap::Args)]
pub(crate) struct Named {
    /// A session's id, or the start of its hash
    id: String,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn main(global: &Global, action: Option<Action>) -> Result<Status, Failure> {
    let Some(action) = action else { return help().await };
    let settings = super::trusted_config(global).await?.settings();
    let store = &*storage::or_memory(storage::existing_archive(&settings)?);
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
        Action::Last(format) => {
            let latest = store.list().await?.into_iter().next().ok_or_else(|| Failure::new("no sessions found"))?;
            show(find(store, &latest.id.0).await?, format).await
        }
        Action::Rename { session, title } => rename(store, session, title.join(" ")).await,
        Action::Delete(session) => delete(store, session).await,
        Action::Copy(args) => copy::main(&settings, args).await,
    }
}

async fn help() -> Result<Status, Failure> {
    let mut root = Cli::command();
    root.build();
    let help = root.find_subcommand_mut("session").map(|command| command.render_help().to_string());
    output::verbatim(help.unwrap_or_default().as_bytes()).await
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

async fn rename(store: &dyn SessionStore, named: Named, title: String) -> Result<Status, Failure> {
    if title.trim().is_empty() {
        return Ok(Status::Usage.because(&Failure::new("the title is empty").hint("give the new title after the id")));
    }
    let mut session = find(store, &named.id).await?.session;
    store.commit(&session.id, vec![Change::Title(title.clone())]).await?;
    session.title = title;
    if named.format.json {
        return output::json(&json::receipt(&session, "renamed")).await;
    }
    output::page(&output::lines([format!("Renamed session {} to \"{}\"", text::id(&session), session.title)])).await
}

async fn delete(store: &dyn SessionStore, named: Named) -> Result<Status, Failure> {
    let session = find(store, &named.id).await?.session;
    let _claim = store.claim(&session.id).await?;
    store.delete(&session.id).await?;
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

fn rfc_3339(time: Timestamp) -> String {
    local(time, RFC_3339).replace("+00:00", "Z")
}
