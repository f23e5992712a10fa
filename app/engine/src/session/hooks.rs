//! The hooks of a session's life: its start and end, each prompt, and notifications. Those of a turn are in `turn/`.

use std::sync::{Arc, Weak};

use crush_domain::extension::hook::{HookEvent, HookInput, HookOrigin, HookResults};
use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Attachment, Message, Part};
use crush_ports::config::SettingsStore;
use parking_lot::Mutex;
use tokio::time::Duration;
use tokio_util::sync::CancellationToken;

use super::active::{ActiveSession, SessionGuard};
use crate::client::ClientContext;
use crate::event_bus::ClientId;
use crate::hooks::{HookContext, HookDispatcher, HookModel, has_hooks};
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

/// The client that submits a prompt.
#[derive(Clone, Copy)]
pub(crate) struct Submitter<'a> {
    pub id: ClientId,
    pub client: &'a ClientContext,
    /// Answers the `prompt` hooks at the client's cost.
    pub model: &'a dyn HookModel,
}

/// Shows the user what hooks have to tell them, and keeps the variables that they have exported.
pub(crate) fn apply_results(session: &ActiveSession, results: &HookResults) {
    session.state().hook_variables.extend(results.variables.iter().cloned());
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
        submitter: Submitter<'_>,
        session: &SessionId,
        prompt: &mut Message,
    ) -> Result<[HookResults; 2], Failure> {
        let source = if submitter.client.replaces_a_session() { "clear" } else { "startup" };
        let context = HookContext::new(self.settings.settings(), HookOrigin::of_session(session));
        self.run_cancellable(submitter, context, prompt, Some(source)).await
    }

    /// Runs the hooks for a prompt to an existing session, and adds their context to it.
    pub(crate) async fn submit_prompt(
        &self,
        submitter: Submitter<'_>,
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
        let show_status = |status| session.notice(status);
        let context = HookContext { show_status: Some(&show_status), ..self.context_of(session) };
        for results in self.run_cancellable(submitter, context, prompt, start_source).await? {
            apply_results(session, &results);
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
            this.run(&session, HookInput::Notification { kind, message: &message }).await;
        });
    }

    /// Runs the `Notification` hooks later, if the user has not come back by then.
    pub(crate) fn notify_when_idle(self: &Arc<Self>, session: &Arc<ActiveSession>) {
        if !has_hooks(&self.settings.settings(), HookEvent::Notification) {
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

    /// Whether a `SessionEnd` hook gets a transcript.
    pub(crate) fn need_messages_at_end(&self) -> bool {
        self.has_claude_hooks(HookEvent::SessionEnd)
    }

    /// Loads the messages for the transcript of a session that is about to end. They are freed while nobody has it open.
    pub(crate) async fn load_for_end(&self, session: &SessionGuard) {
        let has_announced_start = session.state().has_announced_start;
        if !has_announced_start || !self.need_messages_at_end() {
            return;
        }
        if let Err(failure) = session.ensure_loaded().await {
            tracing::warn!(error = %failure.message, "could not load a session for its hooks");
        }
    }

    /// Runs the `SessionEnd` hooks, if this process ran those for the session's start.
    pub(crate) async fn end_session(&self, session: &ActiveSession) {
        let has_announced_start = std::mem::take(&mut session.state().has_announced_start);
        if has_announced_start {
            self.run(session, HookInput::SessionEnd).await;
        }
        self.dispatcher.forget(session.id()).await;
    }

    /// Removes the hooks' files, once every session has ended.
    pub(crate) async fn close(&self) {
        self.dispatcher.close().await;
    }

    async fn run(&self, session: &ActiveSession, input: HookInput<'_>) {
        let results = self.dispatcher.run_hooks(input, &self.context_of(session)).await;
        apply_results(session, &results);
    }

    fn context_of<'a>(&self, session: &'a ActiveSession) -> HookContext<'a> {
        let mut context = HookContext::new(self.settings.settings(), HookOrigin::of_session(session.id()));
        context.messages = session.state().history.messages().clone();
        context
    }

    fn has_claude_hooks(&self, event: HookEvent) -> bool {
        self.settings.settings().hooks.iter().any(|hook| hook.event == event && hook.is_for_claude_code)
    }

    fn cancel_prompts(&self, is_meant: impl Fn(&PendingPrompt) -> bool) {
        for prompt in self.pending_prompts.lock().iter().filter_map(Weak::upgrade) {
            if is_meant(&prompt) {
                prompt.cancel.cancel();
            }
        }
    }

    async fn run_cancellable<'a>(
        &self,
        submitter: Submitter<'a>,
        mut context: HookContext<'a>,
        prompt: &mut Message,
        start_source: Option<&str>,
    ) -> Result<[HookResults; 2], Failure> {
        context.origin.mode = Some(submitter.client.mode());
        context.credentials.extend(submitter.client.credentials());
        context.model = Some(submitter.model);
        let session = context.origin.session.clone();
        let pending =
            Arc::new(PendingPrompt { client: submitter.id, session, cancel: self.tasks.cancellation_token() });
        {
            let mut prompts = self.pending_prompts.lock();
            prompts.retain(|other| other.strong_count() > 0);
            prompts.push(Arc::downgrade(&pending));
        }
        match pending.cancel.run_until_cancelled(self.run_prompt_hooks(&context, prompt, start_source)).await {
            Some(results) => results,
            None => Err(Failure::new("the prompt was cancelled, and not sent").of(Kind::Conflict)),
        }
    }

    /// `start_source` is set for a session's first prompt in this process, which also runs the `SessionStart` hooks.
    async fn run_prompt_hooks(
        &self,
        context: &HookContext<'_>,
        prompt: &mut Message,
        start_source: Option<&str>,
    ) -> Result<[HookResults; 2], Failure> {
        let mut start = start_source.map(|source| HookInput::SessionStart { source });
        let mut started = HookResults::default();
        // Claude Code's hooks count on its order. Ours start a session only once its prompt has been accepted.
        if self.has_claude_hooks(HookEvent::SessionStart)
            && let Some(input) = start.take()
        {
            started = self.dispatcher.run_hooks(input, context).await;
        }
        let submitted = self.dispatcher.run_hooks(HookInput::Prompt { text: prompt.text() }, context).await;
        if submitted.combined.blocks() {
            return Err(Failure::new(format!("a hook refused the prompt: {}", submitted.combined.reason)));
        }
        if let Some(input) = start {
            started = self.dispatcher.run_hooks(input, context).await;
        }
        for (event, results) in [(HookEvent::SessionStart, &started), (HookEvent::UserPromptSubmit, &submitted)] {
            if let Some(context) = Attachment::from_hook(event, &results.combined.context) {
                prompt.parts.push(Part::Attachment(context));
            }
        }
        Ok([started, submitted])
    }
}
