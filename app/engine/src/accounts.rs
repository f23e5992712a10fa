//! Getting credentials from the user: sign-ins that are in progress, and keys that they type.

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::retry::ErrorKind;
use crush_domain::secret::Secret;
use crush_ports::config::CredentialStore;
use crush_ports::login::SignInPrompt;
use crush_ports::mcp::McpServers;
use crush_ports::model::ModelProvider;
use crush_ports::protocol::{Account, EnteredApiKey, Event, SignInStep};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::background::BackgroundWork;
use crate::event_bus::EventBus;
use crate::services::Services;
use crate::status::WorkspaceStatus;
use crate::tasks::Tasks;

pub(crate) struct Accounts {
    credentials: Arc<dyn CredentialStore>,
    provider: Arc<dyn ModelProvider>,
    mcp: Arc<dyn McpServers>,
    bus: Arc<EventBus>,
    status: Arc<WorkspaceStatus>,
    background: Arc<BackgroundWork>,
    tasks: Tasks,
    sign_ins: Mutex<HashMap<Account, SignIn>>,
}

/// A sign-in that is in progress. Everybody who needs the account waits for the same one.
struct SignIn {
    cancel: CancellationToken,
    step: watch::Receiver<SignInStep>,
}

impl Accounts {
    pub(crate) fn new(
        services: &Services,
        bus: Arc<EventBus>,
        status: Arc<WorkspaceStatus>,
        background: Arc<BackgroundWork>,
        tasks: Tasks,
    ) -> Self {
        Self {
            credentials: services.credentials.clone(),
            provider: services.models.clone(),
            mcp: services.mcp.clone(),
            bus,
            status,
            background,
            tasks,
            sign_ins: Mutex::default(),
        }
    }

    /// Starts a sign-in, or joins the one that is in progress. The receiver follows its steps.
    pub(crate) fn start_sign_in(self: &Arc<Self>, account: Account) -> watch::Receiver<SignInStep> {
        let mut sign_ins = self.sign_ins.lock();
        if let Some(running) = sign_ins.get(&account) {
            return running.step.clone();
        }
        let cancel = self.tasks.cancellation_token();
        let (sender, step) = watch::channel(SignInStep::Started);
        sign_ins.insert(account.clone(), SignIn { cancel: cancel.clone(), step: step.clone() });
        self.tasks.spawn(self.clone().run_sign_in(account, cancel, sender));
        step
    }

    /// Waits for a sign-in, and returns its last step.
    pub(crate) async fn sign_in(self: &Arc<Self>, account: Account) -> SignInStep {
        let mut step = self.start_sign_in(account);
        while step.changed().await.is_ok() {}
        step.borrow().clone()
    }

    pub(crate) fn cancel_sign_in(&self, account: &Account) {
        if let Some(running) = self.sign_ins.lock().get(account) {
            running.cancel.cancel();
        }
    }

    /// The latest event of each sign-in in progress, for a client that has just connected.
    pub(crate) fn pending_events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        for (account, sign_in) in self.sign_ins.lock().iter() {
            events.push(Event::SignIn { account: account.clone(), step: sign_in.step.borrow().clone() });
        }
        events
    }

    /// Saves a provider's key. With `check`, the provider must accept it first.
    pub(crate) async fn save_key(&self, provider: &str, typed: EnteredApiKey, check: bool) -> Result<(), Failure> {
        let key = Secret::new(typed.0.trim());
        if key.expose().is_empty() || key.expose().contains(char::is_control) {
            return Err(Failure::new("that is not a key").hint("paste the key alone, on one line"));
        }
        let endpoint = self.credentials.endpoint_with_key(provider, &key).await?;
        if check && let Err(error) = self.provider.check_key(&endpoint).await {
            let verdict = if error.kind == ErrorKind::Unauthorized { "was rejected" } else { "could not be checked" };
            return Err(Failure::new(format!("the key {verdict}: {}", endpoint.redact(&error.message))));
        }
        self.credentials.save_key(provider, &key).await?;
        self.status.announce();
        Ok(())
    }

    async fn run_sign_in(
        self: Arc<Self>,
        account: Account,
        cancel: CancellationToken,
        steps: watch::Sender<SignInStep>,
    ) {
        let publish = |step: SignInStep| {
            steps.send_replace(step.clone());
            self.bus.broadcast(Event::SignIn { account: account.clone(), step });
        };
        publish(SignInStep::Started);
        let show_prompt = |prompt: SignInPrompt| publish(SignInStep::Invited(prompt));
        let sign_in = match &account {
            Account::Provider(provider) => self.credentials.sign_in(provider, &show_prompt),
            Account::Mcp(server) => self.mcp.sign_in(server, &show_prompt),
        };
        let last_step = match cancel.run_until_cancelled(sign_in).await {
            None => SignInStep::Cancelled,
            Some(Err(failure)) => SignInStep::Failed(failure),
            Some(Ok(())) => {
                self.status.announce();
                self.background.start_background_tasks();
                SignInStep::Done
            }
        };
        self.sign_ins.lock().remove(&account);
        publish(last_step);
    }
}
