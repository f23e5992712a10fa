//! The state that the panes and dialogs share, and what passes between them and the engine.

mod banner;
mod chat;
mod commands;
mod composing;
mod effects;
mod events;
mod landing;
mod layout;
mod managing;
mod reading;
mod routing;
mod status;

use std::collections::VecDeque;

use crush_domain::failure::Failure;
use crush_domain::preferences::Preferences;
use crush_domain::session::{Session, SessionId};
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Command, ModelView, Prompt, Query, TrustRequest, WorkspaceView};
use tokio::time::Instant;

use self::banner::Banner;
use self::chat::Chat;
pub(crate) use self::chat::Turn;
pub(crate) use self::effects::{Request, Task, Then, Work};
use crate::Options;
use crate::dialog::{Stack, Trust};
use crate::keys::Keymap;
use crate::text::Places;
use crate::theme::Theme;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Focus {
    /// Or the question form in its place.
    Editor,
    Transcript,
    Sidebar,
    Queue,
}

pub(crate) struct App {
    pub(crate) theme: Theme,
    pub(crate) keys: Keymap,
    pub(crate) desktop: Desktop,
    preferences: Preferences,
    pub(crate) reading: reading::Reading,
    pub(crate) composing: composing::Composing,
    pub(crate) managing: managing::Managing,
    places: Places,
    workspace: Option<WorkspaceView>,
    /// Warnings that no screen has shown yet.
    unseen_warnings: Vec<String>,
    /// What the user was last asked to trust.
    trust_asked: Option<TrustRequest>,
    chat: Option<Chat>,
    focus: Focus,
    pub(crate) dialogs: Stack,
    banner: Option<Banner>,
    requests: VecDeque<Request>,
    tasks: VecDeque<Task>,
    /// Prompts that the user has sent, held until it is known where they go.
    outbox: VecDeque<Prompt>,
    awaiting: Option<Awaiting>,
    /// Whether the user has pressed or pasted anything.
    is_touched: bool,
    has_quit: bool,
}

/// What must come before the next prompt can go out.
#[derive(PartialEq)]
enum Awaiting {
    Session,
    /// The session that a prompt is making.
    FirstPrompt,
    Prompt,
    Trust,
}

impl App {
    pub(crate) fn new(options: &Options, desktop: Desktop) -> Self {
        let mut app = Self {
            theme: Theme::new(options),
            places: Places { cwd: None, home: options.home.clone() },
            workspace: None,
            unseen_warnings: Vec::new(),
            trust_asked: None,
            chat: None,
            keys: Keymap::default(),
            desktop,
            preferences: Preferences::default(),
            reading: reading::Reading::default(),
            composing: composing::Composing::new(),
            managing: managing::Managing::default(),
            focus: Focus::Editor,
            tasks: VecDeque::new(),
            dialogs: Stack::default(),
            banner: None,
            requests: VecDeque::new(),
            outbox: VecDeque::new(),
            awaiting: None,
            is_touched: false,
            has_quit: false,
        };
        match &options.session {
            Some(session) => app.open_session(session.clone()),
            None => app.ask(Query::InitializationOffer),
        }
        app
    }

    pub(crate) fn has_quit(&self) -> bool {
        self.has_quit
    }

    pub(crate) fn session(&self) -> Option<&Session> {
        self.chat.as_ref().map(|chat| &chat.session)
    }

    pub(crate) fn preferences(&self) -> &Preferences {
        &self.preferences
    }

    /// When the screen will next change by itself.
    pub(crate) fn changes_at(&self) -> Option<Instant> {
        let own = [self.turn().and_then(Turn::next_tick), self.banner.as_ref().and_then(|banner| banner.until)];
        let areas = [self.reading_changes_at(), self.composing_changes_at(), self.managing_changes_at()];
        own.into_iter().chain(areas).flatten().min()
    }

    pub(crate) fn came_back(&mut self) {}

    /// What held the prompts has failed, so they go back to the editor.
    fn give_up(&mut self, failure: Failure) {
        self.awaiting = None;
        let held: Vec<_> = self.outbox.drain(..).collect();
        self.hand_back(held);
        self.fail(failure);
    }

    /// Asks for trust if it has come to matter, and sends the next prompt if nothing holds it.
    fn advance(&mut self) {
        let Some(workspace) = &self.workspace else { return };
        if let Some(request) = &workspace.untrusted
            && self.trust_asked.as_ref() != Some(request)
            && (!self.outbox.is_empty() || workspace.model.is_err())
        {
            self.trust_asked = Some(request.clone());
            self.dialogs.open(Trust::new(request, &self.places, &self.theme));
        }
        if self.awaiting.is_none()
            && !self.dialogs.has::<Trust>()
            && let Some(prompt) = self.outbox.pop_front()
        {
            let session = self.session_id();
            self.awaiting = Some(if session.is_some() { Awaiting::Prompt } else { Awaiting::FirstPrompt });
            self.command_then(Command::Prompt { session, prompt: prompt.clone() }, |app, result| match result {
                Ok(()) => drop(app.awaiting.take_if(|awaiting| *awaiting == Awaiting::Prompt)),
                Err(failure) => {
                    app.outbox.push_front(prompt);
                    app.give_up(failure);
                }
            });
        }
    }

    fn hand_back(&mut self, prompts: Vec<Prompt>) {
        prompts.into_iter().rev().for_each(|prompt| self.restore_draft(prompt));
    }

    pub(crate) fn open_session(&mut self, session: SessionId) {
        self.awaiting = Some(Awaiting::Session);
        self.command_then(Command::OpenSession { session }, |app, result| {
            result.unwrap_or_else(|failure| app.give_up(failure))
        });
    }

    fn show_chat(&mut self, chat: Option<Chat>) {
        (self.chat, self.focus) = (chat, Focus::Editor);
    }

    pub(crate) fn session_id(&self) -> Option<SessionId> {
        self.session().map(|session| session.id.clone())
    }

    pub(crate) fn turn(&self) -> Option<&Turn> {
        self.chat.as_ref()?.turn.as_ref()
    }

    /// The model that the next prompt goes to.
    pub(crate) fn model(&self) -> Option<&ModelView> {
        let of_session = self.chat.as_ref().and_then(|chat| chat.model.as_ref());
        of_session.or_else(|| self.workspace.as_ref()?.model.as_ref().ok())
    }
}
