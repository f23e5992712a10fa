//! The port to recall, which is a full-text index of earlier sessions.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::recall::precedent::Precedent;
use crush_domain::recall::{Hit, Terms};
use crush_domain::session::SessionId;
use serde::{Deserialize, Serialize};

/// Searches earlier sessions. Each call first brings the index up to date, and any indexing that it does not wait for
/// goes on in the background.
#[async_trait]
pub trait Recall: Send + Sync {
    /// Returns the best passage of each session that matches, with the best match first.
    async fn search(&self, terms: &Terms, scope: SearchScope, wait: IndexWait, limit: usize) -> Result<Found, Failure>;

    /// The text of one message. `session` is a [`Hit::id`].
    async fn read(&self, session: &str, message: usize, scope: SearchScope) -> Result<Option<String>, Failure>;

    /// The latest tool failures that have this signature, in sessions other than `except`.
    async fn precedents(
        &self,
        signature: u64,
        scope: SearchScope,
        except: &SessionId,
    ) -> Result<Vec<Precedent>, Failure>;

    /// Indexes this project's latest turns.
    async fn refresh(&self);

    /// Removes a deleted session from the index at once, leaving none of its text behind.
    async fn forget(&self, session: &SessionId) -> Result<(), Failure>;
}

/// Whose sessions are searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SearchScope {
    /// Only this project's sessions are searched.
    Here,
    /// The sessions of every project are searched.
    Everywhere,
}

/// How long a search waits for the index to catch up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IndexWait {
    /// The search waits only if the index is nearly up to date.
    Little,
    /// The search waits for a few seconds.
    Some,
    /// The search waits until the index is complete.
    Endless,
}

/// The result of a search.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub hits: Vec<Hit>,
    /// Whether the index is still catching up.
    pub is_partial: bool,
    /// The warnings about stores that could not be read.
    pub warnings: Vec<String>,
}
