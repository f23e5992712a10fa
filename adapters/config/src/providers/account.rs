//! Credentials in use: keys that commands gave, and the tokens of accounts, which several processes share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::model::provider::{Endpoint, SignInWay};
use crush_domain::secret::Secret;
use crush_ports::config::Configuration;
use crush_ports::login::{Login, SignInCallback, Token};

use super::auth_command;
use crate::places::Dirs;
use crate::{Config, state};

/// Longer than a renewal may take.
const LOCK_PATIENCE: Duration = Duration::from_secs(45);

/// Held while a key's command runs, so that a password manager is not asked twice at once.
type Slot = Arc<tokio::sync::Mutex<Option<(Arc<Endpoint>, Option<Token>)>>>;

#[derive(Default)]
pub(crate) struct Endpoints {
    slots: Mutex<HashMap<String, Slot>>,
    renewing: Arc<tokio::sync::Mutex<()>>,
}

impl Endpoints {
    pub(crate) fn clear(&self) {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    fn slot(&self, provider: &str) -> Slot {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner).entry(provider.to_owned()).or_default().clone()
    }
}

impl Config {
    pub fn is_signed_in(&self, provider: &str) -> Result<bool, Failure> {
        Ok(state::token(self.dirs(), provider)?.is_some())
    }

    /// Forgets the token here. The provider is not told.
    pub async fn sign_out(&self, provider: &str) -> Result<(), Failure> {
        // A renewal that is under way would save a token again.
        let _lock = lock_token(self.dirs(), provider).await?;
        let provider = provider.to_owned();
        self.write(move |places| state::forget_token(places, &provider)).await
    }

    /// Waits for a token that is being renewed. The old one is already spent, so an exit now would end the sign-in.
    pub async fn settle(&self) {
        drop(self.endpoints.renewing.lock().await);
    }

    pub(crate) async fn reach(&self, provider: &str, refresh: bool) -> Result<Arc<Endpoint>, Failure> {
        let slot = self.endpoints.slot(provider);
        let mut held = slot.lock().await;
        if let Some((endpoint, token)) = held.as_ref().filter(|_| !refresh)
            && !token.as_ref().is_some_and(is_due)
        {
            return Ok(endpoint.clone());
        }
        let connections = self.current().connections.clone();
        let has_account = connections.recipe(provider)?.sign_in == Some(SignInWay::Device);
        let rejected = held.as_ref().filter(|_| refresh).and_then(|(endpoint, _)| endpoint.api_key.clone());
        let token = match self.catalog.login(provider).filter(|_| has_account) {
            Some(login) => self.token(provider, login, rejected).await?,
            None => None,
        };
        let endpoint = Arc::new(connections.endpoint(provider, token.as_ref().map(|token| &token.access)).await?);
        self.resolved_secrets.note_endpoint(&endpoint);
        if let Some(token) = &token {
            self.resolved_secrets.note(token.refresh.expose());
        }
        Ok(held.insert((endpoint, token)).0.clone())
    }

    async fn token(
        &self,
        provider: &str,
        login: Arc<dyn Login>,
        rejected: Option<Secret>,
    ) -> Result<Option<Token>, Failure> {
        let is_stale = move |token: &Token| is_due(token) || Some(&token.access) == rejected.as_ref();
        let stored = state::token(self.dirs(), provider)?;
        if !stored.as_ref().is_some_and(&is_stale) {
            return Ok(stored);
        }
        let (places, provider) = (self.dirs().clone(), provider.to_owned());
        let renewing = self.endpoints.renewing.clone().lock_owned().await;
        // A task of its own, so that no cancel falls between spending the old token and saving the new one.
        let renewal = tokio::spawn(async move {
            let renewed = renew(&places, &provider, &*login, is_stale).await;
            drop(renewing);
            renewed
        });
        match renewal.await.map_err(|error| Failure::new(error.to_string()))? {
            Err(failure) if stored.as_ref().is_some_and(|token| token.expires_at > now()) => {
                tracing::warn!(error = %failure.message, "could not renew a token that still holds");
                Ok(stored)
            }
            renewed => renewed,
        }
    }

    pub(crate) async fn get_credentials(&self, provider: &str, invite: SignInCallback<'_>) -> Result<(), Failure> {
        if let Some(login) = self.catalog.login(provider) {
            let (token, id) = (login.sign_in(invite).await?, provider.to_owned());
            self.write(move |places| state::remember_token(places, &id, &token)).await?;
            return self.reload().await;
        }
        let connections = self.current().connections.clone();
        match connections.recipe(provider)?.config.aws_auth_refresh.as_str() {
            "" => Err(Failure::new(format!("provider \"{provider}\" has no sign-in")).hint("give it an API key")),
            script => auth_command::run(script, &connections.expander(), invite).await,
        }
    }
}

/// A refresh token works once, and a second use ends the sign-in, so processes take turns.
/// A token that cannot be renewed is given back, and the provider's refusal of it leads to a new sign-in.
async fn renew(
    places: &Dirs,
    provider: &str,
    login: &dyn Login,
    is_stale: impl Fn(&Token) -> bool,
) -> Result<Option<Token>, Failure> {
    let _lock = lock_token(places, provider).await?;
    let stored = state::token(places, provider)?;
    let Some(stale) = stored.as_ref().filter(|token| is_stale(token)) else { return Ok(stored) };
    let Some(fresh) = login.renew(&stale.refresh).await? else { return Ok(stored) };
    state::remember_token(places, provider, &fresh)?;
    Ok(Some(fresh))
}

/// Keeps other processes from renewing the token of `name` until it is dropped.
pub(crate) async fn lock_token(places: &Dirs, name: &str) -> Result<std::fs::File, Failure> {
    let (folder, file) = (places.data.join("locks"), format!("{name}.refresh"));
    let lock = tokio::task::spawn_blocking(move || {
        crush_files::create_private_dir(&folder)?;
        crush_files::lock_within(&folder.join(file), LOCK_PATIENCE)
    });
    let locked = lock.await.map_err(std::io::Error::other).flatten();
    locked.map_err(|error| Failure::new(format!("cannot change the sign-in to {name}: {error}")).hint("try again"))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn is_due(token: &Token) -> bool {
    token.is_due(now())
}
