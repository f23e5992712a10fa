//! The index of earlier sessions.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::recall::precedent::Precedent;
use crush_domain::recall::{Hit, Terms};
use crush_domain::session::SessionId;
use serde::{Deserialize, Serialize};

/// Each call first brings the index up to date. Work that it does not wait for goes on in the background.
#[async_trait]
pub trait Recall: Send + Sync {
    /// The best passage of each session that matches, the best first.
    async fn search(
        &self,
        terms: &Terms,
        scope: SearchScope,
        wait: IndexWait,
        limit: usize,
    ) -> Result<Found, Failure>;

    /// The text of one message. `session` is a [`Hit::id`].
    async fn read(&self, session: &str, message: usize, scope: SearchScope) -> Result<Option<String>, Failure>;

    /// The latest failures with this signature in other sessions than `except`.
    async fn precedents(
        &self,
        signature: u64,
        scope: SearchScope,
        except: &SessionId,
    ) -> Result<Vec<Precedent>, Failure>;

    /// Takes in this project's latest turns.
    async fn refresh(&self);

    /// Removes a session that has been deleted, at once and without a trace.
    async fn forget(&self, session: &SessionId) -> Result<(), Failure>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SearchScope {
    Here,
    Everywhere,
}

/// How long to wait for the index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IndexWait {
    /// Only if it is nearly up to date.
    Little,
    /// A few seconds.
    Some,
    Endless,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub hits: Vec<Hit>,
    /// Whether the index is still catching up.
    pub is_partial: bool,
    /// Stores that could not be read.
    pub warnings: Vec<String>,
}
