//! Consulting the user's hooks.

use std::sync::{Arc, Mutex, Weak};

use crush_domain::failure::{Failure, Kind};
use crush_domain::hook::{Firing, Hook, HookEvent, Occasion, Opinion, Ruling, Stance};
use crush_domain::message::{Attachment, Message, Part};
use crush_domain::permission::Call;
use crush_domain::session::SessionId;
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
    pub(crate) async fn consult(&self, session: &SessionId, occasion: Occasion<'_>) -> Ruling {
        self.consult_about(session, occasion, None, self.config.settings()).await
    }

    /// Runs the hooks that match, all at once. `planned` is what the occasion's tool call will do.
    pub(crate) async fn consult_about(
        &self,
        session: &SessionId,
        occasion: Occasion<'_>,
        planned: Option<Call<'_>>,
        settings: Arc<Settings>,
    ) -> Ruling {
        let firings = occasion.firings(&settings, session, planned);
        let opinions = join_all(firings.iter().map(|firing| self.run_hook(firing, &settings))).await;
        let mut ruling = Ruling::default();
        for (firing, opinion) in firings.iter().zip(opinions) {
            ruling.add(firing.hook, opinion);
        }
        ruling
    }

    async fn run_hook(&self, firing: &Firing<'_>, settings: &Settings) -> Opinion {
        let hook = firing.hook;
        if hook.is_of_project
            && let Err(failure) = self.config.check_scripts_of(hook)
        {
            let cause = failure.message;
            let reason = format!("The {} hook was not run: {cause}. Review it with `crush trust`.", hook.event);
            return Opinion::of_withheld(hook.event, reason);
        }
        let exit = self.hooks.run(firing, settings).await;
        let mut opinion = match exit.and_then(|exit| Opinion::read(hook, &exit)) {
            Ok(opinion) => opinion,
            Err(fault) => self.report_broken(hook, &fault, settings),
        };
        if opinion.stance == Stance::Allow && !firing.may_allow {
            opinion.stance = Stance::None;
        }
        opinion
    }

    /// The user is told of a broken hook once. It has no say, unless it is set to block on failure.
    fn report_broken(&self, hook: &Hook, fault: &str, settings: &Settings) -> Opinion {
        let warning = format!("The {} hook {} {fault}", hook.event, text::one_line(hook.label(), 80));
        let warning = secret::scrub(&warning, &settings.own_env());
        tracing::warn!("{warning}");
        let mut opinion =
            if hook.blocks_on_failure { Opinion::of_failure(warning.clone()) } else { Opinion::default() };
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
    ) -> Result<Vec<Ruling>, Failure> {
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
    ) -> Result<Vec<Ruling>, Failure> {
        let submitted = self.consult(session, Occasion::Prompt { text: prompt.text() }).await;
        if submitted.combined.blocks() {
            return Err(Failure::new(format!("a hook refused the prompt: {}", submitted.combined.reason)));
        }
        let started = match start {
            Some(source) => self.consult(session, Occasion::SessionStart { source }).await,
            None => Ruling::default(),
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
            let consulted = shared.consult(&live.id, Occasion::Notification { kind, message: &message });
            shared.closing.run_until_cancelled(consulted).await.inspect(|ruling| live.relay(ruling));
        });
    }

    pub(crate) async fn end_session(&self, live: &Live) {
        if std::mem::take(&mut live.state().has_started) {
            live.relay(&self.consult(&live.id, Occasion::SessionEnd).await);
        }
    }
}

impl Live {
    /// Passes on what hooks have to tell the user.
    pub(crate) fn relay(&self, ruling: &Ruling) {
        if !ruling.combined.message.is_empty() {
            self.notice(ruling.combined.message.clone());
        }
    }
}
