//! Consulting the user's hooks.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::hook::{HookEvent, Occasion, Opinion, Ruling};
use crush_domain::message::{Attachment, Message, Part};
use crush_domain::session::SessionId;
use crush_domain::{secret, text};
use futures_util::future::join_all;

use crate::live::Live;
use crate::lock;
use crate::workspace::Shared;

impl Shared {
    /// Runs the hooks that match, all at once. A broken one has no say, and the user is told of it once.
    pub(crate) async fn consult(&self, session: &SessionId, occasion: Occasion<'_>) -> Ruling {
        let settings = self.config.settings();
        let firings = occasion.firings(&settings.hooks, session, &settings.cwd);
        let exits = join_all(firings.iter().map(|firing| self.hooks.run(firing, &settings))).await;
        let mut ruling = Ruling::default();
        for (hook, exit) in firings.iter().map(|firing| firing.hook).zip(exits) {
            let opinion = exit.and_then(|exit| Opinion::read(hook, &exit)).unwrap_or_else(|fault| {
                let warning = format!("The {} hook {} {fault}", hook.event, text::one_line(hook.label(), 80));
                let warning = secret::scrub(&warning, &settings.env);
                tracing::warn!("{warning}");
                let is_news = lock(&self.broken_hooks).insert(hook.command.clone());
                Opinion { message: if is_news { warning } else { String::new() }, ..Opinion::default() }
            });
            ruling.add(hook, opinion);
        }
        ruling
    }

    /// Puts a prompt to the hooks, and adds their context to it. `start` is set for a session's first
    /// prompt in this process. Returns what the hooks have to tell the user.
    pub(crate) async fn screen(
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
