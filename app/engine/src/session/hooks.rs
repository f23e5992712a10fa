//! The hooks of a session's life: its start and end, each prompt, and notifications. Those of a turn are in `turn/`.

use std::sync::{Arc, Weak};

use crush_domain::extension::hook::{HookEvent, HookInput, HookResults};
use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Attachment, Message, Part};
use crush_ports::config::SettingsStore;
use parking_lot::Mutex;
use tokio::time::Duration;
use tokio_util::sync::CancellationToken;

use super::active::ActiveSession;
use crate::event_bus::ClientId;
use crate::hooks::HookDispatcher;
use crate::tasks::Tasks;

/// `Notification` hooks are told when the user has not written for this long after a turn.
const IDLE_AFTER: Duration = Duration::from_secs(60);

pub(crate) struct SessionHooks {
    dispatcher: Arc<HookDispatcher>,
    settings: Arc<dyn SettingsStore>,
    tasks: Tasks,
    /// The prompts whose hooks are running, so that the user can cancel them.
    pending_prompts: Mutex<Vec<Weak<PendingPrompt>>>,
}

struct PendingPrompt {
    client: ClientId,
    session: SessionId,
    cancel: CancellationToken,
}

/// Shows the user what hooks have to tell them.
pub(crate) fn show_message(session: &ActiveSession, results: &HookResults) {
    if !results.combined.message.is_empty() {
        session.notice(results.combined.message.clone());
    }
}

impl SessionHooks {
    pub(crate) fn new(dispatcher: Arc<HookDispatcher>, settings: Arc<dyn SettingsStore>, tasks: Tasks) -> Self {
        Self { dispatcher, settings, tasks, pending_prompts: Mutex::default() }
    }

    /// Runs the hooks for the prompt that starts a session, and adds their context to it. The session does not exist
    /// yet, so the caller shows the hooks' messages once it does.
    pub(crate) async fn submit_first_prompt(
        &self,
        client: ClientId,
        session: &SessionId,
        prompt: &mut Message,
    ) -> Result<[HookResults; 2], Failure> {
        self.run_cancellable(client, session, prompt, Some("startup")).await
    }

    /// Runs the hooks for a prompt to an existing session, and adds their context to it.
    pub(crate) async fn submit_prompt(
        &self,
        client: ClientId,
        session: &ActiveSession,
        prompt: &mut Message,
    ) -> Result<(), Failure> {
        let start_source = {
            let state = session.state();
            if state.has_announced_start {
                None
            } else if state.history.session().message_count == 0 {
                Some("startup")
            } else {
                Some("resume")
            }
        };
        for results in self.run_cancellable(client, session.id(), prompt, start_source).await? {
            show_message(session, &results);
        }
        session.state().has_announced_start = true;
        Ok(())
    }

    pub(crate) fn cancel_prompts_of_client(&self, client: ClientId) {
        self.cancel_prompts(|prompt| prompt.client == client);
    }

    pub(crate) fn cancel_prompts_of_session(&self, session: &SessionId) {
        self.cancel_prompts(|prompt| prompt.session == *session);
    }

    /// Runs the `Notification` hooks in the background.
    pub(crate) fn notify(self: &Arc<Self>, session: &Arc<ActiveSession>, kind: &'static str, message: String) {
        let this = self.clone();
        let session = session.clone();
        self.tasks.spawn_until_closed(async move {
            let results = this.run(session.id(), HookInput::Notification { kind, message: &message }).await;
            show_message(&session, &results);
        });
    }

    /// Runs the `Notification` hooks later, if the user has not come back by then.
    pub(crate) fn notify_when_idle(self: &Arc<Self>, session: &Arc<ActiveSession>) {
        if !self.settings.settings().hooks.iter().any(|hook| hook.event == HookEvent::Notification) {
            return;
        }
        let this = self.clone();
        let session = session.clone();
        let count_before = session.state().history.session().message_count;
        self.tasks.spawn_until_closed(async move {
            tokio::time::sleep(IDLE_AFTER).await;
            let count = session.state().history.session().message_count;
            if count == count_before {
                this.notify(&session, "idle_prompt", "Crush is waiting for your input".into());
            }
        });
    }

    /// Runs the `SessionEnd` hooks, if this process ran those for the session's start.
    pub(crate) async fn end_session(&self, session: &ActiveSession) {
        let has_announced_start = std::mem::take(&mut session.state().has_announced_start);
        if has_announced_start {
            show_message(session, &self.run(session.id(), HookInput::SessionEnd).await);
        }
    }

    async fn run(&self, session: &SessionId, input: HookInput<'_>) -> HookResults {
        self.dispatcher.run_hooks(&self.settings.settings(), session, input, None).await
    }

    fn cancel_prompts(&self, is_meant: impl Fn(&PendingPrompt) -> bool) {
        for prompt in self.pending_prompts.lock().iter().filter_map(Weak::upgrade) {
            if is_meant(&prompt) {
                prompt.cancel.cancel();
            }
        }
    }

    async fn run_cancellable(
        &self,
        client: ClientId,
        session: &SessionId,
        prompt: &mut Message,
        start_source: Option<&str>,
    ) -> Result<[HookResults; 2], Failure> {
        let pending =
            Arc::new(PendingPrompt { client, session: session.clone(), cancel: self.tasks.cancellation_token() });
        {
            let mut prompts = self.pending_prompts.lock();
            prompts.retain(|other| other.strong_count() > 0);
            prompts.push(Arc::downgrade(&pending));
        }
        match pending.cancel.run_until_cancelled(self.run_prompt_hooks(session, prompt, start_source)).await {
            Some(results) => results,
            None => Err(Failure::new("the prompt was cancelled, and not sent").of(Kind::Conflict)),
        }
    }

    /// `start_source` is set for a session's first prompt in this process, which also runs the `SessionStart` hooks.
    async fn run_prompt_hooks(
        &self,
        session: &SessionId,
        prompt: &mut Message,
        start_source: Option<&str>,
    ) -> Result<[HookResults; 2], Failure> {
        let submitted = self.run(session, HookInput::Prompt { text: prompt.text() }).await;
        if submitted.combined.blocks() {
            return Err(Failure::new(format!("a hook refused the prompt: {}", submitted.combined.reason)));
        }
        let started = match start_source {
            Some(source) => self.run(session, HookInput::SessionStart { source }).await,
            None => HookResults::default(),
        };
        for (event, results) in [(HookEvent::SessionStart, &started), (HookEvent::UserPromptSubmit, &submitted)] {
            if let Some(context) = Attachment::from_hook(event, &results.combined.context) {
                prompt.parts.push(Part::Attachment(context));
            }
        }
        Ok([started, submitted])
    }
}
