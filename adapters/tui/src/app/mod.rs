//! The root of the interface. It keeps the screens and the dialogs, and routes whatever arrives to the part that it is
//! for. This file routes the engine's events and the results of effects, and `input.rs` routes what the user does.

mod appearance;
mod attention;
mod autosave;
mod availability;
mod input;
mod model_setup;

use std::sync::Arc;

use crush_domain::session::{Session, SessionId};
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::ExitBanner;
use crush_domain::turn::Outcome;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Account, Command, Event, Prompt, SessionEvent, SessionView, SignInStep, WorkspaceView};
use ratatui::Frame;
use tokio::time::Instant;

use self::appearance::Appearance;
use self::attention::Attention;
use self::autosave::DraftAutosave;
use self::model_setup::{ModelSetup, Setup};
use crate::dialog::{
    AfterSignIn, Images, ImportOffer, Initialize, Menu, Models, Permission, Queue, Sessions, SignIn, Stack, Trust,
    menus,
};
use crate::effect::{AppEffect, DialogEffect, Effect, EffectResult, Effects};
use crate::options::Options;
use crate::pane::Banner;
use crate::screen::{ChatScreen, Context, Screens};
use crate::state::{SessionState, WorkspaceState};

/// The whole state of the interface. It never waits: it changes at once, and leaves effects for the event loop to run.
pub(crate) struct App {
    workspace: WorkspaceState,
    screens: Screens,
    dialogs: Stack,
    banner: Banner,
    effects: Effects,
    appearance: Appearance,
    attention: Attention,
    autosave: DraftAutosave,
    has_external_editor: bool,
    /// Whether the user has pressed, pasted or clicked anything yet.
    has_had_input: bool,
    has_quit: bool,
}

impl App {
    pub(crate) fn new(options: &Options, desktop: &Desktop) -> Self {
        let mut app = Self {
            workspace: WorkspaceState::new(options.home.clone()),
            screens: Screens::default(),
            dialogs: Stack::default(),
            banner: Banner::default(),
            effects: Effects::default(),
            appearance: Appearance::new(options),
            attention: Attention::new(options),
            autosave: DraftAutosave::new(Arc::clone(&desktop.drafts)),
            has_external_editor: desktop.editor.is_some(),
            has_had_input: false,
            has_quit: false,
        };
        let (screen, mut context) = app.active_screen();
        if let Some(session) = &options.session {
            screen.open_session(session.clone(), context.effects);
        } else if options.prompt.is_none() {
            context.effects.push(AppEffect::FetchOffer);
        }
        if let Some(prompt) = &options.prompt
            && !prompt.trim().is_empty()
        {
            screen.send(prompt.as_str().into(), &mut context);
        }
        app.effects.push(Appearance::background_query_timeout());
        app.effects.push(AppEffect::RecoverDraft);
        app
    }

    pub(crate) fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop()
    }

    pub(crate) fn has_effects(&self) -> bool {
        !self.effects.is_empty()
    }

    pub(crate) fn has_quit(&self) -> bool {
        self.has_quit
    }

    pub(crate) fn session(&self) -> Option<&Session> {
        self.screens.active().session().map(SessionState::session)
    }

    /// Returns the session whose turn must end when the user quits, because nobody else is there to watch it.
    pub(crate) fn session_to_abandon(&self) -> Option<SessionId> {
        let screen = self.screens.active();
        if screen.owns_turn() { screen.session_id().cloned() } else { None }
    }

    /// Ends without saving the draft, because another instance has been given it.
    pub(crate) fn discard(mut self) {
        self.autosave.mark_saved(self.screens.active().unsent());
    }

    #[cfg(test)]
    pub(crate) fn screens_mut(&mut self) -> &mut Screens {
        &mut self.screens
    }

    /// Returns the active screen together with the shared parts that it works with.
    fn active_screen(&mut self) -> (&mut ChatScreen, Context<'_>) {
        let (screens, context) = self.screens_and_context();
        (screens.active_mut(), context)
    }

    fn screens_and_context(&mut self) -> (&mut Screens, Context<'_>) {
        let context = Context {
            workspace: &self.workspace,
            dialogs: &mut self.dialogs,
            banner: &mut self.banner,
            effects: &mut self.effects,
        };
        (&mut self.screens, context)
    }

    fn model_setup(&mut self) -> ModelSetup<'_> {
        ModelSetup::new(&self.workspace, self.screens.active(), &mut self.dialogs, &mut self.effects)
    }

    pub(crate) fn handle_event(&mut self, event: Event) {
        match event {
            Event::Workspace(view) => self.workspace_changed(view),
            Event::SessionTail { session, messages } => self.screens.active_mut().show_session_tail(session, messages),
            Event::SessionOpened(view) => self.session_opened(*view),
            Event::Session { session, event } => self.route_session_event(&session, event),
            Event::SessionsChanged => self.refresh_session_list(),
            Event::SignIn { account, step } => self.sign_in_moved(account, step),
            Event::Disconnected(failure) => {
                self.dialogs.close::<Permission>();
                self.banner.start_outage(failure);
                for screen in self.screens.iter_mut() {
                    screen.handle_disconnect();
                }
            }
            Event::Reconnected => {
                self.banner.end_outage();
                self.banner.succeed("Connected again");
                self.refresh_session_list();
            }
        }
        let screen = self.screens.active_mut();
        if screen.session().is_some() {
            screen.show_warnings(self.workspace.take_unseen_warnings());
        }
        self.start_due_work();
    }

    fn workspace_changed(&mut self, view: WorkspaceView) {
        if view.untrusted.is_none() {
            self.dialogs.close::<Trust>();
        }
        let theme_warnings = self.appearance.update_theme(&view.preferences);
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
        let (screen, mut context) = self.active_screen();
        screen.show_session(view, &mut context);
        for event in under_way.into_iter().flatten() {
            self.route_session_event(&session, event);
        }
    }

    fn route_session_event(&mut self, session: &SessionId, event: SessionEvent) {
        if self.screens.active().session_id() == Some(session) {
            self.update_dialogs(&event);
        }
        let notice = notification_for(&event);
        let (screens, mut context) = self.screens_and_context();
        let Some(screen) = screens.showing(session) else { return };
        screen.handle_event(event, &mut context);
        if let Some(notice) = notice {
            self.notify(notice, Some(session));
        }
    }

    /// Keeps the dialogs that show a part of the active session in step with it.
    fn update_dialogs(&mut self, event: &SessionEvent) {
        match event {
            SessionEvent::PermissionAsked(request) => {
                let diff_mode = self.workspace.preferences().diff_mode;
                self.dialogs.open_prompt(Permission::new(request, self.workspace.base_dirs(), diff_mode));
            }
            SessionEvent::PermissionClosed { request, .. } | SessionEvent::QuestionClosed(request) => {
                let turn = self.screens.active().session().and_then(SessionState::turn);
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
            let session = self.screens.active().session_id().cloned();
            self.notify("needs you to sign in", session.as_ref());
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

    /// Tells a user who is looking elsewhere that something has happened, and names the session that it concerns.
    fn notify(&mut self, notice: &str, session: Option<&SessionId>) {
        let screen = session.and_then(|session| self.screens.showing(session));
        let state = screen.and_then(|screen| screen.session());
        let title = state.map_or("", |state| &state.session().title);
        self.attention.notify(notice, title, self.workspace.preferences().notifications, &mut self.effects);
    }

    pub(crate) fn handle_result(&mut self, result: EffectResult) {
        match result {
            EffectResult::Chat { session, result } => {
                let (screens, mut context) = self.screens_and_context();
                let screen = screens.requester(session.as_ref());
                if let Some(action) = screen.handle_result(session.as_ref(), result, &mut context) {
                    self.handle_screen_action(action);
                }
            }
            EffectResult::Dialog(result) => self.dialogs.deliver(result, &mut self.banner, &mut self.effects),
            EffectResult::Done => {}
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
            EffectResult::DraftRecovered(draft) => self.draft_recovered(draft),
            EffectResult::DraftSaveDue => self.autosave.save(self.screens.active().unsent(), &mut self.effects),
            EffectResult::DraftSaved { draft, result } => {
                self.autosave.save_finished(draft, result, &mut self.banner, &mut self.effects);
            }
            EffectResult::NotificationFailed { fallback } => self.effects.push(Effect::WriteToTerminal(fallback)),
            EffectResult::BackgroundQueryTimedOut => self.appearance.guess_background(self.workspace.preferences()),
            EffectResult::Highlighted => self.appearance.highlighting_finished(),
        }
        self.start_due_work();
    }

    /// Nobody asked for the offer, so it is only made to a user who has not started doing anything else.
    fn offer_initialization(&mut self, file: &str) {
        let has_model = self.screens.active().model(&self.workspace).is_some();
        if has_model && !self.has_had_input && self.dialogs.is_empty() {
            self.dialogs.open_prompt(Initialize::new(file));
        }
    }

    pub(crate) fn exit_banner(&self) -> ExitBanner {
        self.workspace.preferences().exit_banner
    }

    /// The offer counts as made once it is shown, whether or not the user answers it.
    fn offer_import(&mut self, offered: Vec<Import>) {
        if !self.has_had_input && self.dialogs.is_empty() {
            self.dialogs.open_prompt(ImportOffer::new(offered.clone()));
            self.effects.send(Command::AnswerImportOffer { offered, accepted: Vec::new() });
        }
    }

    fn draft_recovered(&mut self, draft: Option<Prompt>) {
        let screen = self.screens.active_mut();
        if let Some(draft) = draft {
            self.autosave.mark_saved(draft.clone());
            screen.recover_draft(draft);
            self.banner.info("Your unsent draft is back.");
        }
        self.autosave.save(screen.unsent(), &mut self.effects);
    }

    /// Puts the terminal's title and modes back after another program has had it.
    pub(crate) fn handle_terminal_resumed(&mut self) {
        self.attention.forget_terminal_state();
        self.attention.update_terminal(&self.workspace, self.screens.active(), &mut self.effects);
    }

    /// Starts whatever the last input, event or result has made due.
    fn start_due_work(&mut self) {
        self.send_prompts();
        let screen = self.screens.active_mut();
        screen.update_completions(&mut self.effects);
        if screen.take_draft_changed() {
            self.autosave.draft_changed(&mut self.effects);
        }
        if let Some(effect) = self.dialogs.get_mut::<Images>().and_then(Images::start_preview) {
            self.effects.push(effect);
        }
        let selected_theme = self.dialogs.get_mut::<Menu<menus::ThemeName>>().and_then(|menu| menu.selected());
        self.appearance.preview_theme(selected_theme.map(|name| name.0.as_str()), self.workspace.preferences());
        self.attention.update_terminal(&self.workspace, self.screens.active(), &mut self.effects);
    }

    /// Lets the screens send their prompts, unless the user must first answer for trust or choose a model.
    fn send_prompts(&mut self) {
        let Some(view) = self.workspace.view() else { return };
        if let Some(request) = self.screens.active_mut().take_trust_request(view) {
            // The welcome cannot be dismissed and would hide the question. It comes back if there is still no model.
            if self.dialogs.get_mut::<Models>().is_some_and(|picker| picker.is_welcome()) {
                self.dialogs.close::<Models>();
            }
            self.dialogs.open_prompt(Trust::new(request, self.workspace.base_dirs()));
        }
        if self.model_setup().update_welcome() == Setup::Finished {
            for screen in self.screens.iter_mut() {
                screen.send_next_prompt(&mut self.effects);
            }
        }
    }

    /// Returns when the screen will next change by itself.
    pub(crate) fn next_redraw_at(&self) -> Option<Instant> {
        [self.screens.active().next_redraw_at(), self.banner.expires_at()].into_iter().flatten().min()
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame) {
        self.banner.expire();
        let (screen, mut context) = self.active_screen();
        let uncolored = screen.draw(frame, &mut context);
        if screen.shows_landing() {
            // The landing page lists every warning, so a session that opens later need not repeat them.
            self.workspace.take_unseen_warnings();
        }
        self.appearance.apply_theme(frame.buffer_mut());
        self.appearance.highlight(uncolored, &mut self.effects);
    }
}

/// The draft is saved here, and not by an effect, so that it is also saved after a signal, a panic or a lost terminal.
impl Drop for App {
    fn drop(&mut self) {
        self.autosave.save_on_exit(&self.screens.active().unsent());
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
