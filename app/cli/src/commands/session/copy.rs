//! `crush session copy`.

use std::io::{self, IsTerminal, Write};

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::settings::Storage;
use crush_store::{Archive, CopyOutcome, SqliteStore};
use serde_json::json;

use crate::commands::{Format, output};
use crate::status::Status;
use crate::{console, storage, wiring};

#[derive(Debug, clap::Args)]
pub(crate) struct CopyArgs {
    /// sqlite, sqlite:DIR for another data directory, or a postgres:// URL
    #[arg(long, value_name = "STORAGE")]
    to: String,
    #[command(flatten)]
    format: Format,
}

pub(super) async fn main(config: &Config, args: CopyArgs) -> Result<Status, Failure> {
    let source = storage::existing_archive(config)?;
    let source =
        source.ok_or_else(|| Failure::new("no sessions found").hint("--storage names the store to copy from"))?;
    let (sessions, target) = (source.sessions().await?, target(config, &args.to)?);
    // Even with nothing to copy, a target that does not work is an error.
    target.sessions().await?;
    let mut outcomes = Vec::new();
    for session in &sessions {
        let copied = source.copy(session, &target).await;
        let copied = copied.map_err(|failure| Failure {
            message: format!("{}; running this again goes on from here", failure.message),
            ..failure
        })?;
        outcomes.push((session, copied));
        show_progress(outcomes.len(), sessions.len());
    }
    let count = |wanted| outcomes.iter().filter(|(_, copied)| *copied == wanted).count();
    let [added, updated, unchanged] = [CopyOutcome::Added, CopyOutcome::Updated, CopyOutcome::Unchanged].map(count);
    let mut skipped = Vec::new();
    for (session, copied) in &outcomes {
        let reason = match copied {
            CopyOutcome::Diverged => "has gone on in both stores, so both are left as they are",
            CopyOutcome::Busy => "has a turn running in the target; copy again when it has ended",
            _ => continue,
        };
        console::note(&format!("warning: session {} {reason}", session.short()));
        skipped.push(&session.0);
    }
    if args.format.json {
        output::json(&json!({"added": added, "updated": updated, "unchanged": unchanged, "skipped": skipped})).await?;
    } else {
        console::print(&format!(
            "{added} added, {updated} updated, {unchanged} already there, {} skipped",
            skipped.len()
        ))?;
    }
    Ok(if skipped.is_empty() { Status::Done } else { Status::Error })
}

fn target(config: &Config, name: &str) -> Result<Archive, Failure> {
    let settings = config.settings();
    if let Some(folder) = name.strip_prefix("sqlite:").filter(|folder| !folder.is_empty() && !folder.contains("://")) {
        let data_dir = settings.cwd.join(folder);
        wiring::prepare(&data_dir, &settings.cwd)?;
        return Ok(SqliteStore::open(&data_dir, &settings.cwd).into());
    }
    let storage =
        Storage::parse(name).map_err(|failure| failure.hint("give --to sqlite, sqlite:DIR or a postgres:// URL"))?;
    let archive = storage::archive(&storage, config)?;
    archive.ok_or_else(|| {
        Failure::new("a copy in memory would be gone at once").hint("give --to sqlite or a postgres:// URL")
    })
}

/// A terminal gets one line that counts up, and a log a line for each tenth.
fn show_progress(done: usize, total: usize) {
    let line = format!("Copying sessions: {done}/{total}");
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r{line}{}", if done == total { "\n" } else { "" });
    } else if done * 10 / total > (done - 1) * 10 / total {
        console::note(&line);
    }
}
