//! Signing in, and what is left of prepaid credits.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crush_domain::model::provider::ProviderType;
use crush_ports::login::SignInPrompt;
use crush_ports::protocol::{Account, Event, SignInStep};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::lock;
use crate::workspace::Shared;

#[derive(Default)]
pub(crate) struct Accounts {
    pub credits: BTreeMap<String, f64>,
    signing_in: HashMap<Account, (CancellationToken, watch::Receiver<SignInStep>)>,
}

impl Accounts {
    /// What a client that joins now has missed.
    pub(crate) fn pending(&self) -> impl Iterator<Item = Event> {
        self.signing_in
            .iter()
            .map(|(account, (_, step))| Event::SignIn { account: account.clone(), step: step.borrow().clone() })
    }
}

impl Shared {
    /// Starts a sign-in, or joins the one that is under way. The future gives its last step, and need not be awaited.
    pub(crate) fn sign_in(self: &Arc<Self>, account: Account) -> impl Future<Output = SignInStep> + use<> {
        let start = || {
            let (cancel, (steps, followed)) = (self.closing.child_token(), watch::channel(SignInStep::Started));
            self.tasks.spawn(self.clone().guide(account.clone(), cancel.clone(), steps));
            (cancel, followed)
        };
        let mut steps = lock(&self.accounts).signing_in.entry(account.clone()).or_insert_with(start).1.clone();
        async move {
            while steps.changed().await.is_ok() {}
            steps.borrow().clone()
        }
    }

    pub(crate) fn cancel_sign_in(&self, account: &Account) {
        lock(&self.accounts).signing_in.get(account).into_iter().for_each(|(cancel, _)| cancel.cancel());
    }

    async fn guide(self: Arc<Self>, account: Account, cancel: CancellationToken, steps: watch::Sender<SignInStep>) {
        let tell = |step: SignInStep| {
            steps.send_replace(step.clone());
            self.hub.broadcast(Event::SignIn { account: account.clone(), step });
        };
        tell(SignInStep::Started);
        let invite = |invitation: SignInPrompt| tell(SignInStep::Invited(invitation));
        let signing_in = match &account {
            Account::Provider(provider) => self.credentials.sign_in(provider, &invite),
            Account::Mcp(server) => self.mcp.sign_in(server, &invite),
        };
        let step = match cancel.run_until_cancelled(signing_in).await {
            None => SignInStep::Cancelled,
            Some(Err(failure)) => SignInStep::Failed(failure),
            Some(Ok(())) => {
                self.announce();
                self.keep_up();
                SignInStep::Done
            }
        };
        lock(&self.accounts).signing_in.remove(&account);
        tell(step);
    }

    /// Only a person at the interface sees them.
    pub(crate) async fn count_credits(&self) {
        let settings = self.settings.settings();
        for provider in
            settings.models.providers.iter().filter(|it| it.kind == ProviderType::Hyper && self.hub.has_a_person())
        {
            let Ok(endpoint) = self.credentials.endpoint(&provider.id, false).await else { continue };
            let Some(left) = self.models.credits(&endpoint).await else { continue };
            if lock(&self.accounts).credits.insert(provider.id.clone(), left) != Some(left) {
                self.announce();
            }
        }
    }
}
