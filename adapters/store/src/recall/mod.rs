//! A full-text index of every session, in one database that can always be made again.
//!
//! Nothing happens until it is asked something. Then it catches up on a thread and connections of its own.

mod indexing;
mod queries;
mod registry;
mod tables;
pub(crate) mod transcripts;

use std::cell::LazyCell;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::recall::precedent::Precedent;
use crush_domain::recall::{Credentials, Terms};
use crush_domain::session::SessionId;
use crush_ports::recall::{Found, IndexWait, Recall, SearchScope};
use crush_ports::tool::CancellationToken;
use diesel::{QueryResult, SqliteConnection};
use tokio::sync::{Mutex, watch};

use self::indexing::Indexer;
use self::queries::SearchFilter;
pub use self::registry::{Library, announce_recall};
use crate::PostgresStore;

pub struct RecallIndex(Arc<IndexState>);

struct IndexState {
    registry: Library,
    postgres: OnceLock<Result<PostgresStore, Failure>>,
    /// Held while catching up.
    turn: Arc<Mutex<()>>,
    has_backlog: watch::Sender<bool>,
    /// The tags of this project's places, as last surveyed.
    here: watch::Sender<Vec<String>>,
    closed: CancellationToken,
}

impl Drop for RecallIndex {
    fn drop(&mut self) {
        self.0.closed.cancel();
    }
}

impl RecallIndex {
    pub fn new(registry: Library) -> Self {
        let (postgres, turn, has_backlog, here, closed) = Default::default();
        Self(Arc::new(IndexState { registry, postgres, turn, has_backlog, here, closed }))
    }

    /// Returns once a long job of indexing has begun.
    pub async fn backlog(&self) {
        // The sender is ours, and so cannot have gone.
        let _ = self.0.has_backlog.subscribe().wait_for(|has_backlog| *has_backlog).await;
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&IndexState, &mut SqliteConnection) -> QueryResult<T> + Send + 'static,
    ) -> Result<QueryResult<T>, Failure> {
        let inner = self.0.clone();
        let work = move || work(&inner, &mut tables::open(&inner.registry.cache_dir)?);
        tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(error.to_string()))
    }

    /// What could not be read, or `None` if the work goes on.
    async fn catch_up(&self, scope: SearchScope, wait: IndexWait) -> Result<QueryResult<Option<Vec<String>>>, Failure> {
        let work = async {
            let turn = self.0.turn.clone().lock_owned().await;
            self.with(move |inner, db| (inner.catch_up(db, scope), drop(turn)).0).await
        };
        let limit = Duration::from_secs(if wait == IndexWait::Little { 2 } else { 10 });
        tokio::select! {
            biased;
            done = work => Ok(done?.map(Some)),
            () = self.backlog(), if wait == IndexWait::Little => Ok(Ok(None)),
            () = tokio::time::sleep(limit), if wait != IndexWait::Endless => Ok(Ok(None)),
        }
    }

    /// Catches up and asks. An index that proves damaged is made again, once.
    async fn ask<T: Send + 'static>(
        &self,
        (scope, wait): (SearchScope, IndexWait),
        question: impl Fn(&mut SqliteConnection, &SearchFilter<'_>) -> QueryResult<T> + Clone + Send + 'static,
    ) -> Result<(T, Option<Vec<String>>), Failure> {
        let mut may_rebuild = true;
        loop {
            let question = question.clone();
            let asking = move |inner: &IndexState, db: &mut SqliteConnection| {
                let places = (scope == SearchScope::Here).then(|| inner.here.borrow().clone());
                diesel::Connection::transaction(db, |db| {
                    question(db, &SearchFilter { places, sources: &inner.registry.settings.recall })
                })
            };
            let answer = match self.catch_up(scope, wait).await? {
                Ok(warnings) => self.with(asking).await?.map(|answer| (answer, warnings)),
                Err(error) => Err(error),
            };
            match answer {
                Err(error) if tables::is_damage(&error) && std::mem::take(&mut may_rebuild) => {
                    tracing::warn!(%error, "rebuilding the recall index");
                    tables::remove(&self.0.registry.cache_dir);
                }
                answer => return answer.map_err(|error| self.explain(&error)),
            }
        }
    }

    fn explain(&self, error: &diesel::result::Error) -> Failure {
        Failure::new(format!("cannot use {}: {error}", self.0.registry.cache_dir.join(tables::FILE).display()))
            .hint("check the folder's permissions and free space; the file can be removed, and is then made again")
    }
}

impl IndexState {
    fn catch_up(&self, db: &mut SqliteConnection, scope: SearchScope) -> QueryResult<Vec<String>> {
        let Library { settings, secrets, secrets_of, cache_dir, .. } = &self.registry;
        let survey = self.registry.survey(scope, &self.postgres);
        self.here.send_replace(survey.here.iter().map(|place| tables::tag(place)).collect());
        let credentials = LazyCell::new(|| {
            let others = survey.projects.iter().flat_map(|(project, data_dir)| secrets_of(project, data_dir));
            Credentials::new(secrets.iter().cloned().chain(others).collect(), &settings.own_env())
        });
        let indexer = Indexer {
            folder: cache_dir,
            clean: &|text| credentials.remove(text),
            announce_backlog: &|| _ = self.has_backlog.send_replace(true),
            should_stop: &|| self.closed.is_cancelled(),
        };
        let warnings = indexer.catch_up(db, &survey);
        self.has_backlog.send_replace(false);
        Ok([survey.warnings.clone(), warnings?].concat())
    }
}

#[async_trait]
impl Recall for RecallIndex {
    async fn search(&self, terms: &Terms, scope: SearchScope, wait: IndexWait, limit: usize) -> Result<Found, Failure> {
        let terms = terms.clone();
        let (hits, warnings) =
            self.ask((scope, wait), move |db, view| queries::search(db, &terms, view, limit)).await?;
        Ok(Found { hits, is_partial: warnings.is_none(), warnings: warnings.unwrap_or_default() })
    }

    async fn read(&self, session: &str, message: usize, scope: SearchScope) -> Result<Option<String>, Failure> {
        let session = session.to_owned();
        Ok(self.ask((scope, IndexWait::Little), move |db, view| queries::read(db, &session, message, view)).await?.0)
    }

    async fn precedents(
        &self,
        signature: u64,
        scope: SearchScope,
        except: &SessionId,
    ) -> Result<Vec<Precedent>, Failure> {
        let except = except.clone();
        Ok(self
            .ask((scope, IndexWait::Little), move |db, view| queries::precedents(db, signature, view, &except))
            .await?
            .0)
    }

    async fn refresh(&self) {
        if let Err(failure) = self.ask((SearchScope::Here, IndexWait::Endless), |_, _| Ok(())).await {
            tracing::warn!(error = %failure.message, "could not update the recall index");
        }
    }

    async fn forget(&self, session: &SessionId) -> Result<(), Failure> {
        let (folder, session) = (&self.0.registry.cache_dir, session.clone());
        if !folder.join(tables::FILE).exists() {
            return Ok(());
        }
        match self.with(move |inner, db| indexing::forget(db, &inner.registry.cache_dir, &session)).await? {
            Err(error) if tables::is_damage(&error) => tables::remove(folder),
            forgotten => forgotten.map_err(|error| self.explain(&error))?,
        }
        Ok(())
    }
}
