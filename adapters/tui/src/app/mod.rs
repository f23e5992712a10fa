//! The state that the panes and dialogs share, and what passes between them and the engine.

mod chat;
mod commands;
mod events;
mod landing;
mod layout;
mod routing;
mod status;

use std::collections::VecDeque;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::session::{Session, SessionId};
use crush_ports::protocol::{Answer, Command, ModelView, Prompt, Query, TrustRequest, WorkspaceView};
use tokio::time::Instant;

use self::chat::Chat;
pub(crate) use self::chat::Turn;
use crate::Options;
use crate::dialog::{Stack, Trust};
use crate::editor::Editor;
use crate::text::Places;
use crate::theme::Theme;
use crate::transcript::Note;

#[derive(Debug, Clone)]
pub(crate) enum Request {
    Command(Command),
    Query(Query),
}

pub(crate) struct App {
    theme: Theme,
    places: Places,
    workspace: Option<WorkspaceView>,
    /// Warnings that no screen has shown yet.
    unseen_warnings: Vec<String>,
    /// What the user was last asked to trust.
    trust_asked: Option<TrustRequest>,
    chat: Option<Chat>,
    editor: Editor,
    transcript_focused: bool,
    dialogs: Stack,
    banner: Option<Banner>,
    requests: VecDeque<Request>,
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

/// A message in place of the help line.
struct Banner {
    note: Note,
    /// A failure has no such time: it stays until the user moves on.
    until: Option<Instant>,
}

impl App {
    pub(crate) fn new(options: &Options) -> Self {
        let mut app = Self {
            theme: Theme::new(options),
            places: Places { cwd: None, home: options.home.clone() },
            workspace: None,
            unseen_warnings: Vec::new(),
            trust_asked: None,
            chat: None,
            editor: Editor::new(),
            transcript_focused: false,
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

    pub(crate) fn next_request(&mut self) -> Option<Request> {
        self.requests.pop_front()
    }

    /// When the screen will next change by itself.
    pub(crate) fn changes_at(&self) -> Option<Instant> {
        let spinner = self.turn().and_then(Turn::next_tick);
        spinner.into_iter().chain(self.banner.as_ref().and_then(|banner| banner.until)).min()
    }

    pub(crate) fn replied(&mut self, request: Request, result: Result<Option<Answer>, Failure>) {
        if let (Request::Query(Query::Invoke { invocation }), Err(_)) = (&request, &result) {
            self.invocation_failed(invocation);
        }
        let command = if let Request::Command(command) = request { Some(command) } else { None };
        match (command, result) {
            (_, Ok(Some(answer))) => self.answered(answer),
            (Some(Command::RenameSession { .. } | Command::DeleteSession { .. }), Ok(_)) => self.ask(Query::Sessions),
            (Some(Command::Prompt { session: Some(_), .. }), Ok(_)) => self.awaiting = None,
            (Some(Command::Trust), Ok(_)) if self.awaiting == Some(Awaiting::Trust) => self.awaiting = None,
            (_, Ok(None)) => {}
            (command, Err(failure)) => {
                if let Some(Command::Prompt { prompt, .. }) = &command {
                    self.outbox.push_front(prompt.clone());
                }
                if matches!(command, Some(Command::Prompt { .. } | Command::OpenSession { .. } | Command::Trust)) {
                    self.awaiting = None;
                    let held: Vec<_> = self.outbox.drain(..).collect();
                    self.hand_back(held);
                }
                self.fail(failure);
            }
        }
        self.advance();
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
            self.send(Command::Prompt { session, prompt });
        }
    }

    fn hand_back(&mut self, prompts: Vec<Prompt>) {
        for Prompt { text, attachments } in prompts.into_iter().rev() {
            self.editor.restore(&text);
            self.editor.chips.add(attachments);
            self.transcript_focused = false;
        }
    }

    fn open_session(&mut self, session: SessionId) {
        self.awaiting = Some(Awaiting::Session);
        self.send(Command::OpenSession { session });
    }

    fn show_chat(&mut self, chat: Option<Chat>) {
        (self.chat, self.transcript_focused) = (chat, false);
    }

    fn send(&mut self, command: Command) {
        self.requests.push_back(Request::Command(command));
    }

    fn ask(&mut self, query: Query) {
        self.requests.push_back(Request::Query(query));
    }

    fn fail(&mut self, failure: Failure) {
        self.banner = Some(Banner { note: Note::error(failure), until: None });
    }

    fn warn(&mut self, text: &str) {
        let until = Some(Instant::now() + Duration::from_secs(5));
        self.banner = Some(Banner { note: Note::warning(Failure::new(text)), until });
    }

    fn session_id(&self) -> Option<SessionId> {
        self.session().map(|session| session.id.clone())
    }

    fn turn(&self) -> Option<&Turn> {
        self.chat.as_ref()?.turn.as_ref()
    }

    /// The model that the next prompt goes to.
    fn model(&self) -> Option<&ModelView> {
        let of_session = self.chat.as_ref().and_then(|chat| chat.model.as_ref());
        of_session.or_else(|| self.workspace.as_ref()?.model.as_ref().ok())
    }
}
