//! `crush session copy` copies a project's sessions to another store.

use std::io::{self, IsTerminal, Write};

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::settings::Storage;
use crush_store::{Archive, CopyOutcome, SqliteStore};
use serde_json::json;

use crate::args::CopyArgs;
use crate::output::{self, Status};
use crate::wiring;

/// What became of the sessions.
#[derive(Default)]
struct Totals {
    added: usize,
    updated: usize,
    unchanged: usize,
    /// The sessions that could not be copied, each with the reason.
    skipped: Vec<(SessionId, &'static str)>,
}

impl Totals {
    fn record(&mut self, session: &SessionId, outcome: CopyOutcome) {
        match outcome {
            CopyOutcome::Added => self.added += 1,
            CopyOutcome::Updated => self.updated += 1,
            CopyOutcome::Unchanged => self.unchanged += 1,
            CopyOutcome::Diverged => {
                self.skipped.push((session.clone(), "has gone on in both stores, so both are left as they are"));
            }
            CopyOutcome::Busy => {
                self.skipped.push((session.clone(), "has a turn running in the target; copy again when it has ended"));
            }
        }
    }
}

pub(super) async fn main(config: &Config, args: CopyArgs) -> Result<Status, Failure> {
    let Some(source) = wiring::storage::existing_archive(config)? else {
        return Err(Failure::new("no sessions found").hint("--storage names the store to copy from"));
    };
    let sessions = source.sessions().await?;
    let target = open_target(config, &args.to)?;
    // A target that does not work is an error, even if there is nothing to copy.
    target.sessions().await?;
    let mut totals = Totals::default();
    for (index, session) in sessions.iter().enumerate() {
        let outcome = source.copy(session, &target).await.map_err(|failure| Failure {
            message: format!("{}; running this again goes on from here", failure.message),
            ..failure
        })?;
        totals.record(session, outcome);
        show_progress(index + 1, sessions.len());
    }

    let Totals { added, updated, unchanged, skipped } = totals;
    for (session, reason) in &skipped {
        output::warn(format!("session {} {reason}", session.short()));
    }
    if args.format.json {
        let ids: Vec<_> = skipped.iter().map(|(session, _)| &session.0).collect();
        output::json(&json!({"added": added, "updated": updated, "unchanged": unchanged, "skipped": ids})).await?;
    } else {
        let skipped = skipped.len();
        output::print(&format!("{added} added, {updated} updated, {unchanged} already there, {skipped} skipped"))?;
    }
    Ok(if skipped.is_empty() { Status::Done } else { Status::Error })
}

/// Opens the store that `--to` names.
fn open_target(config: &Config, name: &str) -> Result<Archive, Failure> {
    let settings = config.settings();
    if let Some(folder) = name.strip_prefix("sqlite:")
        && !folder.is_empty()
        && !folder.contains("://")
    {
        let data_dir = settings.cwd.join(folder);
        wiring::storage::create_data_dir(&data_dir, &settings.cwd)?;
        return Ok(SqliteStore::open(&data_dir, &settings.cwd).into());
    }
    let storage =
        Storage::parse(name).map_err(|failure| failure.hint("give --to sqlite, sqlite:DIR or a postgres:// URL"))?;
    wiring::storage::archive(&storage, config)?.ok_or_else(|| {
        Failure::new("a copy in memory would be gone at once").hint("give --to sqlite or a postgres:// URL")
    })
}

/// A terminal gets one line that counts up. A log gets a new line for each tenth of the work.
fn show_progress(done: usize, total: usize) {
    let line = format!("Copying sessions: {done}/{total}");
    if io::stderr().is_terminal() {
        let ending = if done == total { "\n" } else { "" };
        let _ = write!(io::stderr(), "\r{line}{ending}");
    } else if done * 10 / total > (done - 1) * 10 / total {
        output::note(&line);
    }
}
