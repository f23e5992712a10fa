//! The port that reads the state of the project's git repository.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::context::git_status::GitStatus;
use crush_domain::settings::Settings;

/// Reads a repository that the user may not trust, and so runs no program that its config names.
#[async_trait]
pub trait GitStatusSource: Send + Sync {
    /// Returns within a short time, with as much as git has reported by then.
    async fn git_status(&self, settings: Arc<Settings>) -> GitStatus;
}
