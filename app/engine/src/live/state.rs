//! What is known of a live session.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::context::compaction::{self, Context};
use crush_domain::context::history::{self, Refused};
use crush_domain::model::ModelRef;
use crush_domain::model::window::Window;
use crush_domain::permission::Rule;
use crush_domain::session::message::{FinishReason, Message, MessageId};
use crush_domain::session::question::Response;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_domain::tool::deferral;
use crush_ports::protocol::{
    Activity, Decision, ModelView, PermissionRequest, Prompt, QuestionRequest, QueuedPrompt, SessionEvent, SessionView,
};
use crush_ports::store::{Change, Claim, SeenFiles, StoredSession};
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::patron::Patron;

pub(crate) struct State {
    pub is_loaded: bool,
    pub session: Session,
    /// Shared with a request while it is being sent, so that no step copies history.
    pub messages: Arc<Vec<Arc<Message>>>,
    pub queue: Vec<Arc<Message>>,
    /// The number of the client that sent each of them.
    pub senders: HashMap<MessageId, u64>,
    pub seen: Arc<SeenFiles>,
    pub model: Option<ModelRef>,
    pub grants: Vec<Rule>,
    pub refused: Refused,
    /// Tool output before this position has given way.
    pub trimmed: usize,
    pub preparation: Option<Preparation>,

    /// The signatures of the failures that have been looked up.
    pub failures: HashSet<u64>,
    /// Whether the user has refused a call of this turn's, or of one of its sub-agents'.
    pub is_denied: bool,
    /// Whether this turn has changed files since the project's check last passed.
    pub is_unverified: bool,
    /// Deferred tools that the model has asked for.
    pub loaded: HashSet<String>,
    /// Composed once for a window, so that it is the same to the byte in every request.
    pub system: Option<(Window, Arc<str>)>,
    /// What providers have said of how requests are sent.
    pub remarks: HashSet<String>,
    /// Folders whose instructions the model has been given.
    pub visited: HashSet<PathBuf>,
    pub wants_title: bool,
    /// Whether hooks have been told that the session started, and not yet that it ended.
    pub has_started: bool,
    pub turn: Option<Running>,
    pub(super) form: Option<(QuestionRequest, oneshot::Sender<Vec<Response>>)>,
    /// The position and id of the last message, which outlast an unloading.
    tip: Option<(usize, MessageId)>,
    pub(super) draft: Option<Message>,
    pub(super) asking: Option<(PermissionRequest, oneshot::Sender<Decision>)>,
}

/// A summary that is being written beside the conversation, or is ready.
pub(crate) struct Preparation {
    pub kept_from: usize,
    /// `None` if it failed.
    pub notes: Shared<BoxFuture<'static, Option<Message>>>,
    pub _stop: DropGuard,
}

pub(crate) struct Running {
    pub cancel: CancellationToken,
    pub activity: Activity,
    pub patron: Arc<Patron>,
    pub is_abandoned: bool,
    pub tag: Option<String>,
    /// A sub-agent works under its parent's.
    pub _claim: Option<Claim>,
}

impl State {
    pub(super) fn new(id: SessionId) -> Self {
        Self {
            is_loaded: false,
            session: Session::new(id, "", 0),
            messages: Arc::default(),
            queue: Vec::new(),
            senders: HashMap::new(),
            seen: Arc::default(),
            model: None,
            grants: Vec::new(),
            refused: Refused::default(),
            trimmed: 0,
            preparation: None,
            failures: HashSet::new(),
            is_denied: false,
            is_unverified: false,
            loaded: HashSet::new(),
            system: None,
            remarks: HashSet::new(),
            visited: HashSet::new(),
            wants_title: false,
            has_started: false,
            turn: None,
            tip: None,
            draft: None,
            form: None,
            asking: None,
        }
    }

    pub(crate) fn begin(&mut self, session: Session, model: ModelRef) {
        (self.is_loaded, self.wants_title, self.has_started) = (true, true, true);
        (self.session, self.model) = (session, Some(model));
    }

    /// Returns the events that bring up to date a client who has seen what was loaded before.
    pub(super) fn load(&mut self, stored: StoredSession) -> Vec<SessionEvent> {
        let StoredSession { session, messages, queued, seen } = stored;
        let mut news = Vec::new();
        if self.is_loaded {
            let known: HashMap<_, _> =
                self.messages.iter().map(|message| (&message.id, message.finish.is_some())).collect();
            let present: HashSet<_> = messages.iter().map(|message| &message.id).collect();
            let removed: Vec<_> =
                self.messages.iter().filter(|message| !present.contains(&message.id)).cloned().collect();
            news.extend((!removed.is_empty()).then_some(SessionEvent::Removed(removed)));
            let added = messages.iter().filter(|message| known.get(&message.id) != Some(&message.finish.is_some()));
            news.extend(added.cloned().map(SessionEvent::Message));
            news.extend((!news.is_empty()).then(|| SessionEvent::Updated(session.clone())));
        }
        // What counts positions, or stands for earlier messages, holds only while those stay as they were.
        if self.tip.as_ref().is_some_and(|(at, id)| messages.get(*at).is_none_or(|message| message.id != *id))
            || session.summary != self.session.summary
        {
            (self.preparation, self.refused) = (None, Refused::default());
            self.visited.clear();
            self.failures.clear();
        }
        self.tip = messages.len().checked_sub(1).map(|at| (at, messages[at].id.clone()));
        self.trimmed = compaction::last_trimmed(&messages);
        let worked =
            |message: &&Arc<Message>| message.finish.as_ref().is_none_or(|end| end.reason != FinishReason::Error);
        let last_model = || messages.iter().rev().filter(worked).find_map(|message| message.model.clone());
        self.loaded = messages.iter().flat_map(|message| deferral::loaded_by(message)).collect();
        self.model = self.model.take().or_else(last_model);
        (self.is_loaded, self.session, self.messages, self.queue, self.seen) =
            (true, session, messages.into(), queued, seen.into());
        news
    }

    pub(crate) fn conversation(&self) -> (Session, Arc<Vec<Arc<Message>>>) {
        (self.session.clone(), self.messages.clone())
    }

    pub(crate) fn context(&self) -> Context<'_> {
        Context { messages: &self.messages, summary: self.session.summary.as_ref(), trimmed: self.trimmed }
    }

    pub(crate) fn has_new_steps(&self) -> bool {
        history::has_steps(&self.messages, self.session.summary.as_ref())
    }

    /// Whether anything has left the context to make room.
    pub(crate) fn has_dropped(&self) -> bool {
        self.trimmed > 0 || self.session.summary.is_some()
    }

    /// Lets go of what can be read again. Grants and the choice of model stay.
    pub(crate) fn unload(&mut self) {
        (self.is_loaded, self.messages, self.seen) = (false, Arc::default(), Arc::default());
    }

    pub(crate) fn view(&self, model: Option<ModelView>, viewers: usize, client: u64) -> SessionView {
        SessionView {
            viewers,
            client,
            tag: self.turn.as_ref().and_then(|turn| turn.tag.clone()),
            session: self.session.clone(),
            messages: self.messages.iter().cloned().chain(self.draft.clone().map(Arc::new)).collect(),
            model,
            activity: self.turn.as_ref().map(|turn| turn.activity.clone()),
            queue: self.queued(),
            question: self.form.as_ref().map(|(request, _)| request.clone()),
            permission: self.asking.as_ref().map(|(request, _)| request.clone()),
        }
    }

    /// Returns the events that tell clients of the changes.
    pub(super) fn apply(&mut self, changes: Vec<Change>, now: Timestamp) -> Vec<SessionEvent> {
        let (session_before, queued_before) = (self.session.clone(), self.queue.len());
        let mut events = Vec::new();
        for change in changes {
            change.apply_to(&mut self.session);
            match change {
                Change::Message(message) => {
                    self.draft.take_if(|draft| draft.id == message.id);
                    self.loaded.extend(deferral::loaded_by(&message));
                    self.tip = Some((self.messages.len(), message.id.clone()));
                    Arc::make_mut(&mut self.messages).push(message.clone());
                    events.push(SessionEvent::Message(message));
                }
                Change::Enqueue(prompt) => self.queue.push(prompt),
                Change::Dequeue(id) => {
                    self.queue.retain(|prompt| prompt.id != id);
                    self.senders.remove(&id);
                }
                Change::Summary(_) => {
                    self.visited.clear();
                    self.preparation = None;
                }
                Change::Seen { path, digest, .. } => drop(Arc::make_mut(&mut self.seen).insert(path, digest)),
                Change::Edited { change, .. } => events.push(SessionEvent::Edited(change.path)),
                _ => {}
            }
        }
        let is_updated = self.session != session_before;
        self.session.message_count +=
            events.iter().filter(|event| matches!(event, SessionEvent::Message(_))).count() as u64;
        self.session.updated_at = now;
        events.extend(is_updated.then(|| SessionEvent::Updated(self.session.clone())));
        events.extend((self.queue.len() != queued_before).then(|| SessionEvent::Queue(self.queued())));
        events
    }

    pub(crate) fn queued(&self) -> Vec<QueuedPrompt> {
        let sender = |id| self.senders.get(id).copied().unwrap_or(0);
        self.queue
            .iter()
            .map(|it| QueuedPrompt { id: it.id.clone(), prompt: Prompt::from(&**it), sender: sender(&it.id) })
            .collect()
    }
}
