//! Runs one update of the index, and keeps what other threads need to know about it.

use std::cell::LazyCell;
use std::sync::OnceLock;

use crush_ports::recall::SearchScope;
use crush_ports::tool::CancellationToken;
use diesel::{QueryResult, SqliteConnection};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::database::IndexFile;
use super::indexer::Indexer;
use super::registry::{LazyPostgres, SourceRegistry};
use super::words;

/// The state that the index shares with the blocking thread that updates it.
pub(super) struct Updater {
    registry: SourceRegistry,
    postgres: LazyPostgres,
    /// This is true while a long job of indexing runs.
    has_backlog: watch::Sender<bool>,
    /// These are the tags of this project's places, as the last update found them.
    own_place_tags: Mutex<Vec<String>>,
    stopped: CancellationToken,
}

impl Updater {
    pub(super) fn new(registry: SourceRegistry) -> Self {
        Self {
            registry,
            postgres: OnceLock::new(),
            has_backlog: watch::Sender::new(false),
            own_place_tags: Mutex::default(),
            stopped: CancellationToken::new(),
        }
    }

    /// Brings the index up to date, and returns a warning for each source that could not be read. This function blocks.
    pub(super) fn update(
        &self,
        db: &mut SqliteConnection,
        file: &IndexFile,
        scope: SearchScope,
    ) -> QueryResult<Vec<String>> {
        let list = self.registry.find_sources(scope, &self.postgres);
        *self.own_place_tags.lock() = list.own_places.iter().map(|place| words::place_tag(place)).collect();

        // Gathering the credentials reads other projects' files, so it waits until there is something to index.
        let credentials = LazyCell::new(|| self.registry.credentials(&list.projects));
        let indexer = Indexer {
            file,
            redact: &|text| credentials.remove(text),
            has_backlog: &self.has_backlog,
            stopped: &self.stopped,
        };
        let outcome = indexer.catch_up(db, &list);
        self.has_backlog.send_replace(false);

        let mut warnings = list.warnings.clone();
        warnings.extend(outcome?);
        Ok(warnings)
    }

    pub(super) fn own_place_tags(&self) -> Vec<String> {
        self.own_place_tags.lock().clone()
    }

    pub(super) async fn wait_for_backlog(&self) {
        // Waiting fails only if the sender has gone, and we own the sender.
        let _ = self.has_backlog.subscribe().wait_for(|has_backlog| *has_backlog).await;
    }

    /// Makes a running update end after its current batch.
    pub(super) fn stop(&self) {
        self.stopped.cancel();
    }
}
