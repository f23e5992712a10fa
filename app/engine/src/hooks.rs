//! Consulting the user's hooks.

use std::sync::{Arc, Mutex, Weak};

use crush_domain::extension::hook::{
    Hook, HookDecision, HookEvent, HookInput, HookInvocation, HookOutput, HookResults,
};
use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::Call;
use crush_domain::session::SessionId;
use crush_domain::session::message::{Attachment, Message, Part};
use crush_domain::settings::Settings;
use crush_domain::{secret, text};
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use crate::live::Live;
use crate::lock;
use crate::workspace::Shared;

/// The prompts whose hooks are running.
#[derive(Default)]
pub(crate) struct Screenings(Mutex<Vec<Weak<Screening>>>);

struct Screening {
    client: u64,
    session: SessionId,
    cancel: CancellationToken,
}

impl Screenings {
    fn begin(&self, screening: Screening) -> Arc<Screening> {
        let screening = Arc::new(screening);
        let mut running = lock(&self.0);
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&screening));
        screening
    }

    pub(crate) fn cancel_of_client(&self, client: u64) {
        self.cancel(|screening| screening.client == client);
    }

    pub(crate) fn cancel_of_session(&self, session: &SessionId) {
        self.cancel(|screening| screening.session == *session);
    }

    fn cancel(&self, is_meant: impl Fn(&Screening) -> bool) {
        for screening in lock(&self.0).iter().filter_map(Weak::upgrade) {
            if is_meant(&screening) {
                screening.cancel.cancel();
            }
        }
    }
}

impl Shared {
    pub(crate) async fn consult(&self, session: &SessionId, occasion: HookInput<'_>) -> HookResults {
        self.consult_about(session, occasion, None, self.settings.settings()).await
    }

    /// Runs the hooks that match, all at once. `planned` is what the occasion's tool call will do.
    pub(crate) async fn consult_about(
        &self,
        session: &SessionId,
        occasion: HookInput<'_>,
        planned: Option<Call<'_>>,
        settings: Arc<Settings>,
    ) -> HookResults {
        let invocations = occasion.invocations(settings.for_hooks(), session, planned);
        let opinions = join_all(invocations.iter().map(|invocation| self.run_hook(invocation, &settings))).await;
        let mut ruling = HookResults::default();
        for (invocation, opinion) in invocations.iter().zip(opinions) {
            ruling.add(invocation.hook, opinion);
        }
        ruling
    }

    async fn run_hook(&self, invocation: &HookInvocation<'_>, settings: &Settings) -> HookOutput {
        let hook = invocation.hook;
        if hook.is_of_project
            && let Err(failure) = self.trust.check_scripts_of(hook)
        {
            let cause = failure.message;
            let reason = format!("The {} hook was not run: {cause}. Review it with `crush trust`.", hook.event);
            return HookOutput::of_withheld(hook.event, reason);
        }
        let exit = self.hooks.run(invocation, settings).await;
        let mut opinion = match exit.and_then(|exit| HookOutput::read(hook, &exit)) {
            Ok(opinion) => opinion,
            Err(fault) => self.report_broken(hook, &fault, settings),
        };
        if opinion.stance == HookDecision::Allow && !invocation.may_allow {
            opinion.stance = HookDecision::None;
        }
        opinion
    }

    /// The user is told of a broken hook once. It has no say, unless it is set to block on failure.
    fn report_broken(&self, hook: &Hook, fault: &str, settings: &Settings) -> HookOutput {
        let warning = format!("The {} hook {} {fault}", hook.event, text::one_line(hook.label(), 80));
        let warning = secret::scrub(&warning, &settings.own_env());
        tracing::warn!("{warning}");
        let mut opinion =
            if hook.blocks_on_failure { HookOutput::of_failure(warning.clone()) } else { HookOutput::default() };
        let is_news = lock(&self.broken_hooks).insert(format!("{} {:?}", hook.command, hook.args));
        if is_news {
            opinion.message = warning;
        }
        opinion
    }

    /// Puts a prompt to the hooks, and adds their context to it. `start` is set for a session's first
    /// prompt in this process. Returns what the hooks have to tell the user.
    pub(crate) async fn screen(
        &self,
        client: u64,
        session: &SessionId,
        prompt: &mut Message,
        start: Option<&str>,
    ) -> Result<Vec<HookResults>, Failure> {
        let cancel = self.closing.child_token();
        let screening = self.screenings.begin(Screening { client, session: session.clone(), cancel });
        let screened = screening.cancel.run_until_cancelled(self.run_prompt_hooks(session, prompt, start)).await;
        screened.unwrap_or_else(|| Err(Failure::new("the prompt was cancelled, and not sent").of(Kind::Conflict)))
    }

    async fn run_prompt_hooks(
        &self,
        session: &SessionId,
        prompt: &mut Message,
        start: Option<&str>,
    ) -> Result<Vec<HookResults>, Failure> {
        let submitted = self.consult(session, HookInput::Prompt { text: prompt.text() }).await;
        if submitted.combined.blocks() {
            return Err(Failure::new(format!("a hook refused the prompt: {}", submitted.combined.reason)));
        }
        let started = match start {
            Some(source) => self.consult(session, HookInput::SessionStart { source }).await,
            None => HookResults::default(),
        };
        for (event, ruling) in [(HookEvent::SessionStart, &started), (HookEvent::UserPromptSubmit, &submitted)] {
            prompt.parts.extend(Attachment::from_hook(event, &ruling.combined.context).map(Part::Attachment));
        }
        Ok(vec![started, submitted])
    }

    /// Runs `Notification` hooks beside the work. Nothing waits for them.
    pub(crate) fn notify(self: &Arc<Self>, live: &Arc<Live>, kind: &'static str, message: String) {
        let (shared, live) = (self.clone(), live.clone());
        self.tasks.spawn(async move {
            let consulted = shared.consult(&live.id, HookInput::Notification { kind, message: &message });
            shared.closing.run_until_cancelled(consulted).await.inspect(|ruling| live.relay(ruling));
        });
    }

    pub(crate) async fn end_session(&self, live: &Live) {
        if std::mem::take(&mut live.state().has_started) {
            live.relay(&self.consult(&live.id, HookInput::SessionEnd).await);
        }
    }
}

impl Live {
    /// Passes on what hooks have to tell the user.
    pub(crate) fn relay(&self, ruling: &HookResults) {
        if !ruling.combined.message.is_empty() {
            self.notice(ruling.combined.message.clone());
        }
    }
}
