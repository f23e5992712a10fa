//! Taking a prompt: into a new session, into an idle one, or into the queue of a busy one.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::undo;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::session::{Session, SessionId, title};
use crush_ports::protocol::{Prompt, SessionEvent};
use crush_ports::store::{Change, Claim};

use crate::connection::Client;
use crate::live::Live;
use crate::workspace::Shared;
use crate::{agent, new_id};

const MAX_QUEUED: usize = 100;
const HISTORY_LENGTH: usize = 500;

pub(crate) enum WhenBusy {
    Queue,
    /// The prompt is to have a turn of its own.
    Refuse {
        tag: Option<String>,
    },
}

impl Shared {
    pub(crate) async fn prompt(
        self: &Arc<Self>,
        client: &Client,
        id: Option<SessionId>,
        prompt: Prompt,
        when_busy: WhenBusy,
    ) -> Result<(), Failure> {
        if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
            return Err(Failure::new("no prompt provided").of(Kind::Invalid));
        }
        if self.closing.is_cancelled() {
            return Err(Failure::new("the workspace is closing").of(Kind::Conflict));
        }
        if self.settings.reload_if_changed().await? {
            self.follow_settings();
            self.discover_models().await;
        }
        let parts =
            std::iter::once(Part::Text(prompt.text)).chain(prompt.attachments.into_iter().map(Part::Attachment));
        let message = Message::new(MessageId(new_id()), Role::User, parts.collect(), self.clock.now());
        match id {
            Some(id) => self.continue_session(client, &id, message, when_busy).await,
            None => self.start_session(client, message, when_busy).await,
        }
    }

    async fn start_session(
        self: &Arc<Self>,
        client: &Client,
        mut prompt: Message,
        when_busy: WhenBusy,
    ) -> Result<(), Failure> {
        let model = self.large(client.patron.large(None))?.model;
        client.patron.check(&self.settings.settings(), &model, &prompt)?;
        let session = Session::new(SessionId(new_id()), title::provisional(prompt.text()), prompt.created_at);
        let rulings = self.screen(client.inbox.number, &session.id, &mut prompt, Some("startup")).await?;
        let first = self.with_reads(vec![Change::Message(Arc::new(prompt))]);
        let claim = self.store.claim(&session.id).await?;
        self.worktrees.admit(&session.id)?;
        let live = self.live_or_new(&session.id);
        let _gate = live.gate.lock().await;
        self.store.create(session.clone(), first.clone()).await?;
        live.state().begin(session.clone(), model);
        live.emit(SessionEvent::Created(session));
        self.show(&live, &client.inbox);
        live.apply(first);
        rulings.iter().for_each(|ruling| live.relay(ruling));
        self.start_turn(client, &live, claim, when_busy);
        Ok(())
    }

    async fn continue_session(
        self: &Arc<Self>,
        client: &Client,
        id: &SessionId,
        mut prompt: Message,
        when_busy: WhenBusy,
    ) -> Result<(), Failure> {
        let (live, may_queue) = (self.known(id).await?, matches!(when_busy, WhenBusy::Queue));
        if !may_queue {
            live.unless_busy()?;
        }
        // Before the gate is taken, so that a slow hook cannot keep a turn from ending.
        let is_empty = live.state().session.message_count == 0;
        let start = Some(if is_empty { "startup" } else { "resume" }).filter(|_| !live.state().has_started);
        self.screen(client.inbox.number, id, &mut prompt, start).await?.iter().for_each(|ruling| live.relay(ruling));
        live.state().has_started = true;
        let _gate = live.gate.lock().await;
        if may_queue && live.is_busy() {
            return enqueue(&live, prompt, client.inbox.number).await;
        }
        let claim = live.claim().await?;
        self.worktrees.admit(id)?;
        let so_far = live.state().model.clone();
        let model = self.large(client.patron.large(so_far.clone()))?.model;
        client.patron.check(&self.settings.settings(), &model, &prompt)?;
        // Prompts are left in the queue of an idle session by a crash, or when their sender was not there to take them back.
        let mut changes = live.take_queue();
        let (undos, messages) = (self.store.undos(id).await?, live.state().messages.clone());
        prompt.parts.extend(undo::reminder(&messages, &undos).map(Part::Attachment));
        let wants_title = is_empty && title::is_placeholder(&live.state().session.title);
        changes.extend(wants_title.then(|| Change::Title(title::provisional(prompt.text()))));
        changes.push(Change::Message(Arc::new(Message { created_at: live.now(), ..prompt })));
        live.commit(self.with_reads(changes)).await?;
        live.state().wants_title |= wants_title;
        if self.large(so_far).is_ok_and(|shown| shown.model != model) {
            live.emit(SessionEvent::ModelChanged(self.model_view(&model)?));
        }
        live.state().model = Some(model);
        self.start_turn(client, &live, claim, when_busy);
        Ok(())
    }

    /// The caller holds the session's gate, so the turn cannot end before it is tagged.
    fn start_turn(self: &Arc<Self>, client: &Client, live: &Arc<Live>, claim: Claim, when_busy: WhenBusy) {
        agent::start(self.clone(), live.clone(), client.patron.clone(), claim, None);
        if let WhenBusy::Refuse { tag: Some(tag) } = when_busy {
            live.state().turn.iter_mut().for_each(|turn| turn.tag = Some(tag.clone()));
            live.emit(SessionEvent::Tagged(tag));
        }
    }

    pub(crate) async fn prompt_history(&self) -> Result<Vec<String>, Failure> {
        let (prompts, mut seen) = (self.store.recent_prompts(HISTORY_LENGTH).await?, HashSet::new());
        Ok(prompts.iter().filter_map(|(_, prompt)| prompt.typed()).filter(|typed| seen.insert(typed.clone())).collect())
    }
}

async fn enqueue(live: &Live, prompt: Message, sender: u64) -> Result<(), Failure> {
    if live.state().queue.len() >= MAX_QUEUED {
        let full = Failure::new(format!("{MAX_QUEUED} prompts are already waiting"));
        return Err(full.hint("wait, or cancel the turn").of(Kind::Conflict));
    }
    live.state().senders.insert(prompt.id.clone(), sender);
    live.commit(vec![Change::Enqueue(Arc::new(prompt))]).await
}
