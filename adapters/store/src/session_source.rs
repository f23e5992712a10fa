//! What the recall index needs from a place that keeps sessions: a SQLite file, a project in PostgreSQL, or another
//! agent's transcripts.
//!
//! A *stamp* is a short string that changes whenever the thing that it describes does. The index stores stamps, so that
//! it can skip whatever has not changed.

use std::fs::Metadata;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::session::Timestamp;
use crush_domain::session::message::Message;

/// A file system's clock advances in ticks, so a file can change twice within this time and keep its date.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// A place from which the index reads sessions. Every call blocks.
pub(crate) trait SessionSource {
    /// Returns the name under which the index knows this source.
    fn key(&self) -> String;

    /// Returns a stamp for the whole source, or `None` if there is no cheap way to tell whether it has changed.
    fn stamp(&self) -> Option<String> {
        None
    }

    /// Lists the top-level sessions, without reading their messages.
    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure>;

    /// Reads one session, with its messages from position `first` on.
    fn read(&self, locator: &str, first: usize) -> Result<SessionContent, Failure>;
}

/// Enough about a session to decide whether it must be indexed again.
pub(crate) struct SessionOutline {
    /// The source finds the session by this, which is its id or the path of its file.
    pub locator: String,
    /// A session without a stamp is read again every time.
    pub stamp: Option<String>,
    pub updated_at: Timestamp,
    /// The count may be an estimate, since it only serves to size the job.
    pub message_count: usize,
}

/// A session as its source holds it.
pub(crate) struct SessionContent {
    /// This is the agent that wrote the session.
    pub source: Source,
    pub id: String,
    pub title: String,
    /// This is the project's folder, as a search result shows it.
    pub project: String,
    /// All of one agent's sessions in one project have the same place. A search of one project filters by it.
    pub place: String,
    pub messages: Vec<Message>,
}

/// Returns a stamp for a file, or `None` if it was written so recently that it could change again unnoticed.
pub(crate) fn file_stamp(file: &Metadata) -> Option<String> {
    let modified = file.modified().ok()?;
    if modified.elapsed().is_ok_and(|age| age < CLOCK_TICK) {
        return None;
    }
    Some(format!("{:?} {} {modified:?} ", file.created().ok(), file.len()))
}
