//! The state that the panes and dialogs share, and what passes between them and the engine.

mod accounts;
mod app_commands;
mod appearance;
mod attaching;
mod attention;
mod banner;
mod chat;
mod commands;
mod composing;
mod drafts;
mod effects;
mod events;
mod jobs;
mod layout;
mod models;
mod outbox;
mod past;
mod planning;
mod questions;
mod reading;
mod routing;
mod servers;

use std::collections::VecDeque;

use crush_domain::permission::Mode;
use crush_domain::session::{Session, SessionId};
use crush_domain::settings::preferences::Preferences;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{ModelView, Prompt, Query, WorkspaceView};
use ratatui::layout::Rect;
use tokio::time::Instant;

use self::appearance::Appearance;
use self::attaching::Attaching;
use self::attention::Attention;
use self::banner::Banner;
pub(crate) use self::chat::{Chat, Turn};
use self::drafts::DraftAutosave;
pub(crate) use self::effects::{Request, Task, Then, Work};
use self::outbox::Outbox;
use crate::Options;
use crate::composer::Composer;
use crate::dialog::Stack;
use crate::keys::Keymap;
use crate::pane::{Pills, Sidebar};
use crate::question::Form;
use crate::widgets::text::BaseDirs;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Focus {
    /// Or the question form in its place.
    Editor,
    Transcript,
    Sidebar,
}

pub(crate) struct App {
    options: Options,
    desktop: Desktop,
    base_dirs: BaseDirs,
    workspace: Option<WorkspaceView>,
    preferences: Preferences,
    keys: Keymap,
    appearance: Appearance,
    attention: Attention,
    /// The workspace's, and the faults in the theme and the keys.
    warnings: Vec<String>,
    /// Those that no screen has shown yet.
    unseen_warnings: Vec<String>,

    chat: Option<Chat>,
    /// Only drawn, in the place of `chat`, while a long session opens.
    session_tail: Option<Chat>,
    composer: Composer,
    form: Option<Form>,
    sidebar: Sidebar,
    pills: Pills,
    shows_details: bool,
    dialogs: Stack,
    banner: Option<Banner>,
    /// Shown, when no banner is, for as long as the workspace cannot be reached.
    outage: Option<Banner>,
    focus: Focus,
    /// Where the last frame had the window, and the box of the editor or the form.
    window: Rect,
    entry_box: Rect,
    /// Where the last frame had a form that waits above the editor. It is empty if there was none.
    waiting_form_box: Rect,

    outbox: Outbox,
    attaching: Attaching,
    autosave: DraftAutosave,
    /// The prompts of every session, once they have been asked for.
    history: Option<Vec<String>>,
    /// The prompt that the last rewind put in the editor.
    offered: Option<Prompt>,
    requests: VecDeque<Request>,
    tasks: VecDeque<Task>,
    is_polling_jobs: bool,
    /// Whether the user has pressed or pasted anything.
    is_touched: bool,
    has_quit: bool,
}

impl App {
    pub(crate) fn new(options: &Options, desktop: Desktop) -> Self {
        let mut app = Self {
            options: options.clone(),
            desktop,
            base_dirs: BaseDirs { cwd: None, home: options.home.clone() },
            workspace: None,
            preferences: Preferences::default(),
            keys: Keymap::default(),
            appearance: Appearance::new(options),
            attention: Attention::default(),
            warnings: Vec::new(),
            unseen_warnings: Vec::new(),
            chat: None,
            session_tail: None,
            composer: Composer::default(),
            form: None,
            sidebar: Sidebar::default(),
            pills: Pills::default(),
            shows_details: false,
            dialogs: Stack::default(),
            banner: None,
            outage: None,
            focus: Focus::Editor,
            window: Rect::ZERO,
            entry_box: Rect::ZERO,
            waiting_form_box: Rect::ZERO,
            outbox: Outbox::default(),
            attaching: Attaching::default(),
            autosave: DraftAutosave::default(),
            history: None,
            offered: None,
            requests: VecDeque::new(),
            tasks: VecDeque::new(),
            is_polling_jobs: false,
            is_touched: false,
            has_quit: false,
        };
        match &options.session {
            Some(session) => app.open_session(session.clone()),
            None if options.prompt.is_some() => {}
            None => app.ask(Query::InitializationOffer),
        }
        if let Some(prompt) = options.prompt.as_deref().filter(|prompt| !prompt.trim().is_empty()) {
            app.dispatch(prompt.into());
        }
        app.await_background();
        app.recover_draft();
        app
    }

    pub(crate) fn has_quit(&self) -> bool {
        self.has_quit
    }

    pub(crate) fn session(&self) -> Option<&Session> {
        self.chat.as_ref().map(|chat| &chat.session)
    }

    /// When the screen will next change by itself.
    pub(crate) fn changes_at(&self) -> Option<Instant> {
        let banner = self.banner.as_ref().and_then(|banner| banner.until);
        let transcript = self.chat.as_ref().and_then(|chat| chat.transcript.next_redraw_at());
        [self.turn().and_then(Turn::next_tick), banner, transcript].into_iter().flatten().min()
    }

    /// Starts whatever the last input, event or result has made due.
    fn advance(&mut self) {
        self.send_next();
        self.search_paths();
        self.preview_image();
        self.preview_theme();
        self.tell_terminal();
    }

    fn show_chat(&mut self, chat: Option<Chat>) {
        (self.chat, self.form, self.focus, self.history) = (chat, None, Focus::Editor, None);
        (self.pills, self.sidebar, self.shows_details) = (Pills::default(), Sidebar::default(), false);
    }

    fn session_id(&self) -> Option<SessionId> {
        self.session().map(|session| session.id.clone())
    }

    fn turn(&self) -> Option<&Turn> {
        self.chat.as_ref()?.turn.as_ref()
    }

    pub(crate) fn mode(&self) -> Mode {
        self.workspace.as_ref().map(|workspace| workspace.mode).unwrap_or_default()
    }

    /// The model that the next prompt goes to.
    fn model(&self) -> Option<&ModelView> {
        let of_session = self.chat.as_ref().and_then(|chat| chat.model.as_ref());
        of_session.or_else(|| self.workspace.as_ref()?.model.as_ref().ok())
    }
}
