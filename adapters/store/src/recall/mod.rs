//! Recall: a full-text index of every session, in one SQLite database that can always be built again.
//!
//! Nothing happens until the index is asked something. It then catches up on a blocking thread, with connections of its
//! own. `registry` finds the sources of sessions, `indexer` works out what has changed in them, `ingest` cuts a session
//! into passages, and `search` and `lookup` answer questions.

mod database;
mod indexer;
mod ingest;
mod lookup;
mod opt_out;
mod passage_id;
mod registry;
mod removal;
mod search;
mod tables;
pub(crate) mod transcripts;
mod updater;
mod words;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::recall::precedent::Precedent;
use crush_domain::recall::{Source, Terms};
use crush_domain::session::SessionId;
use crush_ports::recall::{Found, IndexWait, Recall, SearchScope};
use diesel::{Connection, QueryResult, SqliteConnection};
use tokio::sync::Mutex;

use self::database::IndexFile;
use self::lookup::SearchFilter;
pub use self::opt_out::update_recall_opt_out;
pub use self::registry::SourceRegistry;
use self::updater::Updater;

/// A caller who passes [`IndexWait::Little`] waits at most this long for the index to catch up.
const SHORT_WAIT: Duration = Duration::from_secs(2);
/// A caller who passes [`IndexWait::Some`] waits at most this long.
const LONG_WAIT: Duration = Duration::from_secs(10);

/// The adapter for the [`Recall`] port. Dropping it stops any indexing that is going on in the background.
pub struct RecallIndex {
    file: IndexFile,
    /// These are the agents whose sessions the user wants to see.
    enabled_sources: Vec<Source>,
    updater: Arc<Updater>,
    /// This is held during an update, so that the process runs one at a time.
    update_lock: Arc<Mutex<()>>,
}

/// How far the index had got when a caller stopped waiting for it.
enum Progress {
    /// The index is up to date, apart from the sources that the warnings name.
    Complete { warnings: Vec<String> },
    /// The update goes on in the background.
    Partial,
}

/// Why work on the index failed.
enum IndexError {
    Database(diesel::result::Error),
    /// The blocking task panicked or was cancelled.
    Task(tokio::task::JoinError),
}

impl RecallIndex {
    pub fn new(registry: SourceRegistry) -> Self {
        Self {
            file: IndexFile::new(&registry.cache_dir),
            enabled_sources: registry.settings.recall.clone(),
            updater: Arc::new(Updater::new(registry)),
            update_lock: Arc::default(),
        }
    }

    /// Returns once a long job of indexing has begun, so that a front end can say why the user has to wait.
    pub async fn backlog(&self) {
        self.updater.wait_for_backlog().await;
    }

    /// Updates the index and runs `query` on it. An index that proves to be damaged is built again, once.
    async fn update_and_query<T: Send + 'static>(
        &self,
        scope: SearchScope,
        wait: IndexWait,
        query: impl Fn(&mut SqliteConnection, &SearchFilter) -> QueryResult<T> + Clone + Send + 'static,
    ) -> Result<(T, Progress), Failure> {
        let mut outcome = self.try_update_and_query(scope, wait, query.clone()).await;
        if let Err(IndexError::Database(error)) = &outcome
            && database::is_damage(error)
        {
            tracing::warn!(%error, "rebuilding the recall index");
            self.file.remove();
            outcome = self.try_update_and_query(scope, wait, query).await;
        }
        outcome.map_err(|error| self.explain(error))
    }

    async fn try_update_and_query<T: Send + 'static>(
        &self,
        scope: SearchScope,
        wait: IndexWait,
        query: impl FnOnce(&mut SqliteConnection, &SearchFilter) -> QueryResult<T> + Send + 'static,
    ) -> Result<(T, Progress), IndexError> {
        let progress = self.update_within(scope, wait).await?;
        let updater = self.updater.clone();
        let sources = self.enabled_sources.clone();
        let answer = self.with_connection(move |db, _| {
            // The places are read as late as possible, since an update in the background may still be finding them.
            let places = match scope {
                SearchScope::Here => Some(updater.own_place_tags()),
                SearchScope::Everywhere => None,
            };
            db.transaction(|db| query(db, &SearchFilter { places, sources }))
        });
        Ok((answer.await?, progress))
    }

    /// Starts an update, and waits for it as long as `wait` allows. Once begun, it goes on even if nobody waits.
    async fn update_within(&self, scope: SearchScope, wait: IndexWait) -> Result<Progress, IndexError> {
        let timeout = if wait == IndexWait::Little { SHORT_WAIT } else { LONG_WAIT };
        tokio::select! {
            biased;
            warnings = self.update(scope) => Ok(Progress::Complete { warnings: warnings? }),
            () = self.updater.wait_for_backlog(), if wait == IndexWait::Little => Ok(Progress::Partial),
            () = tokio::time::sleep(timeout), if wait != IndexWait::Endless => Ok(Progress::Partial),
        }
    }

    async fn update(&self, scope: SearchScope) -> Result<Vec<String>, IndexError> {
        let guard = self.update_lock.clone().lock_owned().await;
        let updater = self.updater.clone();
        self.with_connection(move |db, file| {
            // The blocking task owns the guard, because it goes on when this future is dropped.
            let _guard = guard;
            updater.update(db, file, scope)
        })
        .await
    }

    /// Runs `work` on a blocking thread, with a new connection to the index.
    async fn with_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut SqliteConnection, &IndexFile) -> QueryResult<T> + Send + 'static,
    ) -> Result<T, IndexError> {
        let file = self.file.clone();
        let task = tokio::task::spawn_blocking(move || work(&mut file.open()?, &file));
        task.await.map_err(IndexError::Task)?.map_err(IndexError::Database)
    }

    fn explain(&self, error: IndexError) -> Failure {
        match error {
            IndexError::Task(error) => Failure::new(error.to_string()),
            IndexError::Database(error) => Failure::new(format!("cannot use {}: {error}", self.file.path().display()))
                .hint("check the folder's permissions and free space; the file can be removed, and is then made again"),
        }
    }
}

impl Drop for RecallIndex {
    fn drop(&mut self) {
        self.updater.stop();
    }
}

#[async_trait]
impl Recall for RecallIndex {
    async fn search(&self, terms: &Terms, scope: SearchScope, wait: IndexWait, limit: usize) -> Result<Found, Failure> {
        let terms = terms.clone();
        let (hits, progress) =
            self.update_and_query(scope, wait, move |db, filter| search::search(db, &terms, filter, limit)).await?;
        Ok(match progress {
            Progress::Complete { warnings } => Found { hits, is_partial: false, warnings },
            Progress::Partial => Found { hits, is_partial: true, warnings: Vec::new() },
        })
    }

    async fn read(&self, session: &str, message: usize, scope: SearchScope) -> Result<Option<String>, Failure> {
        let session = session.to_owned();
        let query =
            move |db: &mut SqliteConnection, filter: &SearchFilter| lookup::read_message(db, &session, message, filter);
        let (text, _) = self.update_and_query(scope, IndexWait::Little, query).await?;
        Ok(text)
    }

    async fn precedents(
        &self,
        signature: u64,
        scope: SearchScope,
        except: &SessionId,
    ) -> Result<Vec<Precedent>, Failure> {
        let except = except.clone();
        let query =
            move |db: &mut SqliteConnection, filter: &SearchFilter| lookup::precedents(db, signature, filter, &except);
        let (precedents, _) = self.update_and_query(scope, IndexWait::Little, query).await?;
        Ok(precedents)
    }

    async fn refresh(&self) {
        if let Err(failure) = self.update_and_query(SearchScope::Here, IndexWait::Endless, |_, _| Ok(())).await {
            tracing::warn!(error = %failure.message, "could not update the recall index");
        }
    }

    async fn forget(&self, session: &SessionId) -> Result<(), Failure> {
        if !self.file.path().exists() {
            return Ok(());
        }
        let session = session.clone();
        match self.with_connection(move |db, file| removal::forget_session(db, file, &session)).await {
            Ok(()) => Ok(()),
            // A damaged index cannot be edited, but removing all of it removes the session too.
            Err(IndexError::Database(error)) if database::is_damage(&error) => {
                self.file.remove();
                Ok(())
            }
            Err(error) => Err(self.explain(error)),
        }
    }
}
