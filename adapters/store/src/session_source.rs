//! Somewhere that sessions are kept, as the index sees it. Every call blocks.

use std::fs::Metadata;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::session::Timestamp;
use crush_domain::session::message::Message;

/// Within one tick of its clock, a file can change and keep its time.
const TICK: Duration = Duration::from_millis(20);

pub(crate) trait SessionSource {
    fn key(&self) -> String;

    /// Changes whenever anything on the shelf does. `None` if that cannot be told cheaply.
    fn stamp(&self) -> Option<String> {
        None
    }

    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure>;

    /// With the messages from position `first` on.
    fn read(&self, locator: &str, first: usize) -> Result<SessionContent, Failure>;
}

pub(crate) struct SessionOutline {
    pub locator: String,
    /// As [`SessionSource::stamp`], for one session.
    pub stamp: Option<String>,
    pub updated_at: Timestamp,
    /// It may be a guess.
    pub messages: usize,
}

pub(crate) struct SessionContent {
    pub source: Source,
    pub id: String,
    pub title: String,
    pub project: String,
    /// The same for all of one agent's sessions in one project.
    pub place: String,
    pub messages: Vec<Message>,
}

pub(crate) fn stamp(file: &Metadata) -> Option<String> {
    let modified = file.modified().ok()?;
    let is_settled = !modified.elapsed().is_ok_and(|age| age < TICK);
    is_settled.then(|| format!("{:?} {} {modified:?} ", file.created().ok(), file.len()))
}
