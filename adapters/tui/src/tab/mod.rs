//! A tab is one session that is open in the interface, with a connection, a screen and dialogs of its own. So each
//! session has its own draft, scroll position, model and mode, and none can take the keyboard from another.
//!
//! This file routes the engine's events and the results of effects, and `input.rs` routes what the user does.

mod availability;
mod input;
mod model_setup;
mod progress;

use std::collections::VecDeque;

use crush_domain::session::SessionId;
use crush_domain::settings::import::Import;
use crush_domain::turn::Outcome;
use crush_ports::protocol::{Account, Command, Event, Prompt, SessionEvent, SessionView, SignInStep, WorkspaceView};
use ratatui::Frame;
use tokio::time::Instant;

use self::model_setup::{ModelSetup, Setup};
use self::progress::Progress;
use crate::dialog::{
    AfterSignIn, AgentAction, Images, ImportOffer, Initialize, Models, Permission, Queue, RaceBoard, RootChoice,
    Sessions, SignIn, Stack, Trust,
};
use crate::effect::{AppEffect, DialogEffect, EffectResult, Effects, TabId};
use crate::keys::AppCommand;
use crate::pane::Banner;
use crate::screen::{ChatScreen, Context};
use crate::state::{SessionState, SessionSummary, WorkspaceState};
use crate::widgets::syntax::HighlightedCode;

/// One open session. It never waits: it changes at once, and leaves effects for the event loop to run.
pub(crate) struct Tab {
    pub id: TabId,
    pub workspace: WorkspaceState,
    pub screen: ChatScreen,
    pub dialogs: Stack,
    pub banner: Banner,
    pub effects: Effects,
    pub link: LinkState,
    /// The other sessions, which the application keeps up to date while this tab is on screen.
    pub others: Vec<SessionSummary>,
    /// What the tab needs from the application, oldest first.
    pub requests: VecDeque<TabRequest>,
    progress: Progress,
    /// The session that the tab was made for, if that existed already.
    opened_session: Option<SessionId>,
    /// What the user wants done with that session once it has opened.
    action_on_opening: Option<AgentAction>,
    has_external_editor: bool,
    /// Whether the user has pressed, pasted or clicked anything yet.
    has_had_input: bool,
}

/// Where a tab's workspace runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LinkState {
    Connecting,
    /// It is in this process, and its turns end when the process does.
    Local,
    Remote,
}

/// Something that a tab cannot do by itself, because it concerns the other tabs or the terminal.
pub(crate) enum TabRequest {
    Run(AppCommand),
    Choose(RootChoice),
    AskToQuit,
    /// Starts a race. The text names the models, and then the task.
    Race(Prompt),
    /// Tells the user that something has happened in the session, in words that follow the program's name.
    Notify(&'static str),
}

impl Tab {
    pub(crate) fn new(id: TabId, workspace: WorkspaceState, link: LinkState, has_external_editor: bool) -> Self {
        Self {
            id,
            workspace,
            screen: ChatScreen::default(),
            dialogs: Stack::default(),
            banner: Banner::default(),
            effects: Effects::default(),
            link,
            others: Vec::new(),
            requests: VecDeque::new(),
            progress: Progress::default(),
            opened_session: None,
            action_on_opening: None,
            has_external_editor,
            has_had_input: false,
        }
    }

    /// Makes a tab that shows what this one knows of the workspace until it is connected.
    pub(crate) fn another(&self, id: TabId) -> Self {
        Self::new(id, self.workspace.copy_for_another(), LinkState::Connecting, self.has_external_editor)
    }

    pub(crate) fn open_session(&mut self, session: SessionId) {
        self.opened_session = Some(session.clone());
        self.screen.open_session(session, &mut self.effects);
    }

    /// Sends text as if the user had typed it.
    pub(crate) fn send(&mut self, prompt: Prompt) {
        let (screen, mut context) = self.screen_and_context();
        screen.send(prompt, &mut context);
    }

    /// The session that the tab shows, or is about to show.
    pub(crate) fn session_id(&self) -> Option<&SessionId> {
        if self.screen.shows_landing() { None } else { self.screen.session_id().or(self.opened_session.as_ref()) }
    }

    pub(crate) fn summary(&self) -> SessionSummary {
        self.progress.summary(&self.screen, &self.workspace)
    }

    /// Records that the user has seen how the last turn ended.
    pub(crate) fn mark_seen(&mut self) {
        self.progress.mark_seen();
    }

    /// Finds the size of the session's change, if it is idle and may have changed something since that was last done.
    pub(crate) fn measure_change(&mut self) {
        if let Some(session) = self.screen.session_id()
            && !self.screen.is_busy()
            && self.progress.take_needs_measuring()
        {
            self.effects.push(AppEffect::MeasureChange(session.clone()));
        }
    }

    /// Whether a turn is running that would end if the user quit.
    pub(crate) fn has_turn_that_quitting_stops(&self) -> bool {
        let Some(turn) = self.screen.session().and_then(SessionState::turn) else { return false };
        !turn.is_background() && (self.link == LinkState::Local || self.screen.owns_turn())
    }

    /// Whether the user has written something here that no session has got.
    pub(crate) fn has_unsent(&self) -> bool {
        let unsent = self.screen.unsent();
        !unsent.text.trim().is_empty() || !unsent.attachments.is_empty()
    }

    /// Returns the screen together with the parts of the tab that it works with.
    fn screen_and_context(&mut self) -> (&mut ChatScreen, Context<'_>) {
        let context = Context {
            workspace: &self.workspace,
            others: &self.others,
            dialogs: &mut self.dialogs,
            banner: &mut self.banner,
            effects: &mut self.effects,
        };
        (&mut self.screen, context)
    }

    fn model_setup(&mut self) -> ModelSetup<'_> {
        ModelSetup::new(&self.workspace, &self.screen, &mut self.dialogs, &mut self.effects)
    }

    /// `theme_warnings` are those about the theme that a new snapshot of the workspace names.
    pub(crate) fn handle_event(&mut self, event: Event, theme_warnings: Vec<String>) {
        match event {
            Event::Workspace(view) => self.workspace_changed(view, theme_warnings),
            Event::SessionTail { session, messages } => self.screen.show_session_tail(session, messages),
            Event::SessionOpened(view) => self.session_opened(*view),
            Event::Session { session, event } => self.route_session_event(&session, event),
            Event::SessionsChanged => self.refresh_session_list(),
            Event::SignIn { account, step } => self.sign_in_moved(account, step),
            Event::Disconnected(failure) => {
                self.dialogs.close::<Permission>();
                self.banner.start_outage(failure);
                self.screen.handle_disconnect();
            }
            Event::Reconnected => {
                self.banner.end_outage();
                self.banner.succeed("Connected again");
                self.refresh_session_list();
            }
        }
        if self.screen.session().is_some() {
            self.screen.show_warnings(self.workspace.take_unseen_warnings());
        }
        self.start_due_work();
    }

    fn workspace_changed(&mut self, view: WorkspaceView, theme_warnings: Vec<String>) {
        if view.untrusted.is_none() {
            self.dialogs.close::<Trust>();
        }
        self.workspace.update(view, theme_warnings);
    }

    /// Shows a session. What its turn is doing or asking is then applied as if those events had just arrived.
    fn session_opened(&mut self, mut view: SessionView) {
        self.dialogs.close::<Permission>();
        self.dialogs.close::<Queue>();
        let session = view.session.id.clone();
        let under_way = [
            view.activity.clone().map(SessionEvent::Activity),
            view.question.take().map(SessionEvent::QuestionAsked),
            view.permission.take().map(SessionEvent::PermissionAsked),
        ];
        let (screen, mut context) = self.screen_and_context();
        screen.show_session(view, &mut context);
        for event in under_way.into_iter().flatten() {
            self.route_session_event(&session, event);
        }
        if let Some(action) = self.action_on_opening.take() {
            self.act(action);
        }
    }

    fn route_session_event(&mut self, session: &SessionId, event: SessionEvent) {
        if self.screen.session_id() != Some(session) {
            return;
        }
        self.update_dialogs(&event);
        self.progress.apply(&event);
        if let Some(notice) = notification_for(&event) {
            self.requests.push_back(TabRequest::Notify(notice));
        }
        let (screen, mut context) = self.screen_and_context();
        screen.handle_event(event, &mut context);
    }

    /// Keeps the dialogs that show a part of the session in step with it.
    fn update_dialogs(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::PermissionAsked(request) => {
                let diff_mode = self.workspace.preferences().diff_mode;
                self.dialogs.open_prompt(Permission::new(request, self.workspace.base_dirs(), diff_mode));
            }
            SessionEvent::PermissionClosed { request, .. } | SessionEvent::QuestionClosed(request) => {
                let turn = self.screen.session().and_then(SessionState::turn);
                if turn.is_some_and(|turn| turn.is_waiting_for(request)) {
                    self.dialogs.close::<Permission>();
                }
            }
            SessionEvent::Queue(queue) => {
                if let Some(dialog) = self.dialogs.get_mut::<Queue>() {
                    dialog.show(queue);
                }
            }
            SessionEvent::TurnEnded { .. } => {
                self.dialogs.close::<Permission>();
                self.dialogs.close::<Queue>();
            }
            _ => {}
        }
    }

    fn refresh_session_list(&mut self) {
        if self.dialogs.has::<Sessions>() {
            self.effects.push(DialogEffect::ListSessions);
        }
    }

    /// Follows a sign-in. One that the user did not ask for, such as one that a turn needs, opens a prompt.
    fn sign_in_moved(&mut self, account: Account, step: SignInStep) {
        let is_shown = self.dialogs.get_mut::<SignIn>().is_some_and(|dialog| dialog.is_for(&account));
        if !is_shown {
            if !matches!(step, SignInStep::Started | SignInStep::Invited(_)) {
                return;
            }
            let notice = format!("Signed in to {}", account.name());
            self.dialogs.open_prompt(SignIn::new(account, AfterSignIn::Tell(notice)));
            self.requests.push_back(TabRequest::Notify("needs you to sign in"));
        }
        let Some(dialog) = self.dialogs.get_mut::<SignIn>() else { return };
        match step {
            SignInStep::Started => {}
            SignInStep::Invited(prompt) => dialog.show_prompt(prompt),
            SignInStep::Failed(failure) => dialog.show_failure(&failure),
            SignInStep::Cancelled => self.dialogs.close::<SignIn>(),
            SignInStep::Done => {
                match dialog.next_step().clone() {
                    AfterSignIn::SelectModel(choice) => self.model_setup().select(&choice),
                    AfterSignIn::Tell(notice) => self.banner.succeed(&notice),
                }
                self.dialogs.close::<SignIn>();
            }
        }
    }

    pub(crate) fn handle_result(&mut self, result: EffectResult) {
        match result {
            EffectResult::Chat { session, result } => {
                let (screen, mut context) = self.screen_and_context();
                if let Some(action) = screen.handle_result(session.as_ref(), result, &mut context) {
                    self.handle_screen_action(action);
                }
            }
            EffectResult::Dialog(result) => self.dialogs.deliver(result, &mut self.banner, &mut self.effects),
            EffectResult::Done | EffectResult::Root(_) => {}
            EffectResult::Info(text) => self.banner.info(text),
            EffectResult::Succeeded(notice) => self.banner.succeed(&notice),
            EffectResult::Failed(failure) => self.banner.fail(failure),
            EffectResult::ImportOffered(imports) => self.offer_import(imports),
            EffectResult::InitializationOffered(file) => self.offer_initialization(&file),
            EffectResult::KeySaved { choice, result: Ok(()) } => self.model_setup().select(&choice),
            EffectResult::KeySaved { result: Err(failure), .. } => match self.dialogs.get_mut::<Models>() {
                Some(picker) => picker.show_key_failure(failure),
                None => self.banner.fail(failure),
            },
            EffectResult::SignInRefused { account, failure } => {
                self.sign_in_moved(account, SignInStep::Failed(failure))
            }
            EffectResult::ChangeMeasured(size) => self.progress.set_change(size),
        }
        self.start_due_work();
    }

    /// Nobody asked for the offer, so it is only made to a user who has not started doing anything else.
    fn offer_initialization(&mut self, file: &str) {
        let has_model = self.screen.model(&self.workspace).is_some();
        if has_model && !self.has_had_input && self.dialogs.is_empty() {
            self.dialogs.open_prompt(Initialize::new(file));
        }
    }

    /// The offer counts as made once it is shown, whether or not the user answers it.
    fn offer_import(&mut self, offered: Vec<Import>) {
        if !self.has_had_input && self.dialogs.is_empty() {
            self.dialogs.open_prompt(ImportOffer::new(offered.clone()));
            self.effects.send(Command::AnswerImportOffer { offered, accepted: Vec::new() });
        }
    }

    /// Starts whatever the last input, event or result has made due.
    pub(crate) fn start_due_work(&mut self) {
        self.send_prompts();
        self.screen.update_completions(&mut self.effects);
        if let Some(effect) = self.dialogs.get_mut::<Images>().and_then(Images::start_preview) {
            self.effects.push(effect);
        }
        if let Some(effect) = self.dialogs.get_mut::<RaceBoard>().and_then(RaceBoard::start_diff) {
            self.effects.push(effect);
        }
    }

    /// Lets the screen send its prompts, unless the user must first answer for trust or choose a model.
    fn send_prompts(&mut self) {
        // Until the tab is connected, the view is that of another workspace.
        if self.link == LinkState::Connecting {
            return;
        }
        let Some(view) = self.workspace.view() else { return };
        if let Some(request) = self.screen.take_trust_request(view) {
            // The welcome cannot be dismissed and would hide the question. It comes back if there is still no model.
            if self.dialogs.get_mut::<Models>().is_some_and(|picker| picker.is_welcome()) {
                self.dialogs.close::<Models>();
            }
            self.dialogs.open_prompt(Trust::new(request, self.workspace.base_dirs()));
        }
        if self.model_setup().update_welcome() == Setup::Finished {
            self.screen.send_next_prompt(&mut self.effects);
        }
    }

    /// Returns when the screen will next change by itself.
    pub(crate) fn next_redraw_at(&self) -> Option<Instant> {
        [self.screen.next_redraw_at(), self.banner.expires_at()].into_iter().flatten().min()
    }

    /// Draws the tab, and returns the code in view that has no colours yet.
    pub(crate) fn draw(&mut self, frame: &mut Frame) -> Vec<HighlightedCode> {
        self.banner.expire();
        let (screen, mut context) = self.screen_and_context();
        let uncolored = screen.draw(frame, &mut context);
        if screen.shows_landing() {
            // The landing page lists every warning, so a session that opens later need not repeat them.
            self.workspace.take_unseen_warnings();
        }
        uncolored
    }
}

/// Returns what a notification should say of an event, after the program's name, if the event is worth one.
fn notification_for(event: &SessionEvent) -> Option<&'static str> {
    match event {
        SessionEvent::PermissionAsked(_) => Some("needs your permission"),
        SessionEvent::QuestionAsked(_) => Some("has a question"),
        SessionEvent::TurnEnded { outcome: Outcome::Done, .. } => Some("has finished"),
        SessionEvent::TurnEnded { outcome: Outcome::Stopped(_) | Outcome::Failed(_), .. } => Some("has stopped"),
        _ => None,
    }
}
