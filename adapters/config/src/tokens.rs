//! The tokens of providers' accounts. Several processes share them through the state file.
//!
//! A refresh token works once, and a second use ends the sign-in. So processes take turns to renew a token, and
//! nothing may interrupt a renewal between spending the old token and saving the new one.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_ports::login::{Login, Token};

use crate::dirs::Dirs;
use crate::state::StateFile;

/// How long to wait for another process's lock. It is longer than a renewal may take.
const LOCK_TIMEOUT: Duration = Duration::from_secs(45);

/// Reads, renews and forgets saved tokens.
#[derive(Clone)]
pub(crate) struct TokenStore {
    state: StateFile,
    locks: TokenLocks,
    /// Held while this process renews a token.
    renewing: Arc<tokio::sync::Mutex<()>>,
}

impl TokenStore {
    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { state: StateFile::new(dirs), locks: TokenLocks::new(dirs), renewing: Arc::default() }
    }

    /// The saved token, renewed first if it is about to expire or if the provider has `rejected` it.
    pub(crate) async fn fresh_token(
        &self,
        provider: &str,
        login: Arc<dyn Login>,
        rejected: Option<Secret>,
    ) -> Result<Option<Token>, Failure> {
        let Some(saved) = self.state.token(provider)? else { return Ok(None) };
        if !is_stale(&saved, rejected.as_ref()) {
            return Ok(Some(saved));
        }
        let store = self.clone();
        let provider = provider.to_owned();
        let renewing = self.renewing.clone().lock_owned().await;
        // The renewal is a task of its own, so that cancelling the caller does not interrupt it.
        let renewal = tokio::spawn(async move {
            let renewed = store.renew(&provider, &*login, rejected.as_ref()).await;
            drop(renewing);
            renewed
        });
        match renewal.await.map_err(|error| Failure::new(error.to_string()))? {
            Err(failure) if saved.expires_at > now() => {
                tracing::warn!(error = %failure.message, "could not renew a token that still holds");
                Ok(Some(saved))
            }
            renewed => renewed,
        }
    }

    /// If the provider has ended the sign-in, this returns the old token. The provider then refuses it, which leads
    /// to a new sign-in.
    async fn renew(
        &self,
        provider: &str,
        login: &dyn Login,
        rejected: Option<&Secret>,
    ) -> Result<Option<Token>, Failure> {
        let _lock = self.locks.lock(provider).await?;
        // Another process may have renewed the token while this one waited for the lock.
        let Some(saved) = self.state.token(provider)? else { return Ok(None) };
        if !is_stale(&saved, rejected) {
            return Ok(Some(saved));
        }
        let Some(fresh) = login.renew(&saved.refresh).await? else { return Ok(Some(saved)) };
        self.state.save_token(provider, &fresh)?;
        Ok(Some(fresh))
    }

    pub(crate) async fn forget(&self, provider: &str) -> Result<(), Failure> {
        // Without the lock, a renewal that is under way would save a token again.
        let _lock = self.locks.lock(provider).await?;
        let provider = provider.to_owned();
        self.state.write(move |state| state.forget_token(&provider)).await
    }

    pub(crate) async fn wait_for_renewal(&self) {
        let _finished = self.renewing.lock().await;
    }
}

/// The lock files with which processes take turns to renew a token.
#[derive(Clone)]
pub(crate) struct TokenLocks {
    folder: PathBuf,
}

impl TokenLocks {
    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { folder: dirs.data.join("locks") }
    }

    /// Keeps other processes from renewing the token of `name` until the result is dropped.
    pub(crate) async fn lock(&self, name: &str) -> Result<File, Failure> {
        let folder = self.folder.clone();
        let path = folder.join(format!("{name}.refresh"));
        let locking = tokio::task::spawn_blocking(move || {
            crush_files::create_private_dir(&folder)?;
            crush_files::lock_within(&path, LOCK_TIMEOUT)
        });
        let locked = locking.await.map_err(std::io::Error::other).flatten();
        locked.map_err(|error| Failure::new(format!("cannot change the sign-in to {name}: {error}")).hint("try again"))
    }
}

/// Whether a token is close enough to its end to be renewed.
pub(crate) fn is_due(token: &Token) -> bool {
    token.is_due(now())
}

fn is_stale(token: &Token, rejected: Option<&Secret>) -> bool {
    is_due(token) || Some(&token.access) == rejected
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
