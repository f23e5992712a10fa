//! Opening, prompting, renaming and deleting sessions.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::message::{Message, MessageId, Part, Role};
use crush_domain::session::{Session, SessionId};
use crush_domain::title;
use crush_ports::protocol::{Event, Prompt, SessionEvent};
use crush_ports::store::Change;

use crate::hub::Inbox;
use crate::live::Live;
use crate::workspace::Shared;
use crate::{agent, lock, new_id};

const MAX_QUEUED: usize = 100;
const HISTORY_LENGTH: usize = 500;

impl Shared {
    pub(crate) fn live(&self, id: &SessionId) -> Option<Arc<Live>> {
        lock(&self.sessions).get(id).cloned()
    }

    pub(crate) fn all_live(&self) -> Vec<Arc<Live>> {
        lock(&self.sessions).values().cloned().collect()
    }

    pub(crate) fn live_or_new(&self, id: &SessionId) -> Arc<Live> {
        let new = || Arc::new(Live::new(id.clone(), self.hub.clone(), self.store.clone(), self.clock.clone()));
        lock(&self.sessions).entry(id.clone()).or_insert_with(new).clone()
    }

    pub(crate) async fn open(&self, id: &SessionId, inbox: &Inbox) -> Result<(), Failure> {
        // An idle session is read afresh, since another process may have added to it.
        self.all_live().iter().for_each(|live| live.unload_if_idle());
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        live.load().await?;
        self.show(&live, inbox);
        Ok(())
    }

    fn show(&self, live: &Live, inbox: &Inbox) {
        let own = live.state().model.clone();
        let model = self.large(own).and_then(|large| self.model_view(&large.model)).ok();
        // Queued under the lock, so that no event falls between the view and those that follow it.
        let state = live.state();
        inbox.push(Event::SessionOpened(Box::new(state.view(model))));
    }

    pub(crate) async fn prompt(
        self: &Arc<Self>,
        id: Option<SessionId>,
        prompt: Prompt,
        inbox: &Inbox,
    ) -> Result<(), Failure> {
        if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
            return Err(Failure::new("no prompt provided"));
        }
        if self.closing.is_cancelled() {
            return Err(Failure::new("the workspace is closing"));
        }
        let parts =
            std::iter::once(Part::Text(prompt.text)).chain(prompt.attachments.into_iter().map(Part::Attachment));
        let message = Message::new(MessageId(new_id()), Role::User, parts.collect(), self.clock.now());
        match id {
            Some(id) => self.continue_session(&id, message).await,
            None => self.start_session(message, inbox).await,
        }
    }

    async fn start_session(self: &Arc<Self>, mut prompt: Message, inbox: &Inbox) -> Result<(), Failure> {
        let model = self.large(None)?.model;
        let session = Session::new(SessionId(new_id()), title::provisional(prompt.text()), prompt.created_at);
        let rulings = self.screen(&session.id, &mut prompt, Some("startup")).await?;
        let first = self.with_reads(vec![Change::Message(Arc::new(prompt))]);
        self.store.create(session.clone(), first.clone()).await?;

        let live = self.live_or_new(&session.id);
        let _gate = live.gate.lock().await;
        live.state().begin(session, model);
        self.show(&live, inbox);
        live.apply(first);
        rulings.iter().for_each(|ruling| live.relay(ruling));
        agent::start(self.clone(), live.clone(), None);
        Ok(())
    }

    async fn continue_session(self: &Arc<Self>, id: &SessionId, mut prompt: Message) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        // Before the gate is taken, so that a slow hook cannot keep a turn from ending.
        let start = Some("resume").filter(|_| !live.state().has_started);
        self.screen(id, &mut prompt, start).await?.iter().for_each(|ruling| live.relay(ruling));
        live.state().has_started = true;

        let _gate = live.gate.lock().await;
        live.load().await?;
        if live.is_busy() {
            if live.state().queue.len() >= MAX_QUEUED {
                return Err(
                    Failure::new(format!("{MAX_QUEUED} prompts are already waiting")).hint("wait, or cancel the turn")
                );
            }
            return live.commit(vec![Change::Enqueue(Arc::new(prompt))]).await;
        }
        let own = live.state().model.clone();
        self.large(own)?;
        // Prompts are left in the queue of an idle session only by an exit or a crash.
        let mut changes = live.take_queue();
        changes.push(Change::Message(Arc::new(Message { created_at: live.now(), ..prompt })));
        live.commit(self.with_reads(changes)).await?;
        agent::start(self.clone(), live.clone(), None);
        Ok(())
    }

    pub(crate) async fn prompt_history(&self) -> Result<Vec<String>, Failure> {
        let (prompts, mut seen) = (self.store.recent_prompts(HISTORY_LENGTH).await?, std::collections::HashSet::new());
        Ok(prompts.iter().filter_map(|prompt| prompt.typed()).filter(|typed| seen.insert(typed.clone())).collect())
    }

    pub(crate) async fn rename(&self, id: &SessionId, title: &str) -> Result<(), Failure> {
        let title = title::typed(title).ok_or_else(|| Failure::new("a title cannot be empty"))?;
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        live.load().await?;
        live.commit(vec![Change::Title(title)]).await
    }

    pub(crate) async fn delete(&self, id: &SessionId) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        if live.is_busy() {
            return Err(Failure::new("the session is busy").hint("cancel its turn first"));
        }
        self.end_session(&live).await;
        self.store.delete(id).await?;
        lock(&self.sessions).remove(id);
        live.emit(SessionEvent::Deleted);
        Ok(())
    }
}
