//! The root of the interface. It keeps the tabs and what they share, and routes whatever arrives to the part that it is
//! for. This file routes input, events and the results of effects, and `requests.rs` does what the tabs ask for.

mod appearance;
mod attention;
mod autosave;
mod overview;
mod requests;
mod tabs;

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::{Session, SessionId};
use crush_domain::settings::preferences::ExitBanner;
use crush_ports::agents::{RaceView, Target};
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Event, Prompt};
use ratatui::Frame;
use tokio::time::Instant;

use self::appearance::Appearance;
use self::attention::Attention;
use self::autosave::DraftAutosave;
use self::overview::AgentRecords;
use self::tabs::Tabs;
use crate::dialog::{AgentList, Menu, Models, menus};
use crate::effect::{AppEffect, Effect, EffectResult, Effects, RootEffect, RootResult, TabId};
use crate::input::{Input, Report};
use crate::options::Options;
use crate::state::{SessionState, WorkspaceState};
use crate::tab::{LinkState, Tab};

/// Sessions whose processes have gone are opened again at most this often, so that one which always fails cannot loop.
const MAX_REOPENINGS: usize = 100;

/// The whole state of the interface. It never waits: it changes at once, and leaves effects for the event loop to run.
pub(crate) struct App {
    tabs: Tabs,
    /// The effects that belong to no tab.
    effects: Effects,
    appearance: Appearance,
    attention: Attention,
    autosave: DraftAutosave,
    agents: AgentRecords,
    race: RaceState,
    /// The tab to go back to once the user has answered the prompt of the one on screen.
    return_to: Option<TabId>,
    reopenings: usize,
    ending: Option<Ending>,
}

#[derive(Default)]
enum RaceState {
    #[default]
    None,
    Starting,
    /// The race is running, or has finished.
    Started(RaceView),
}

impl RaceState {
    fn view(&self) -> Option<&RaceView> {
        if let Self::Started(view) = self { Some(view) } else { None }
    }
}

/// How the user has left.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Quit,
    /// The turns go on without the interface.
    Background,
}

/// How things stood when the user quit.
#[derive(Debug, Clone, PartialEq)]
pub struct Exit {
    /// The session that was on screen.
    pub session: Option<Session>,
    /// The sessions whose turns go on in the background.
    pub in_background: Vec<LeftSession>,
    pub banner: ExitBanner,
}

/// A session that the user has left at work.
#[derive(Debug, Clone, PartialEq)]
pub struct LeftSession {
    pub id: SessionId,
    pub title: String,
}

impl App {
    pub(crate) fn new(options: &Options, desktop: &Desktop, link: LinkState) -> Self {
        let workspace = WorkspaceState::new(options.home.clone());
        let mut tab = Tab::new(TabId::FIRST, workspace, link, desktop.editor.is_some());
        if let Some(session) = &options.session {
            tab.open_session(session.clone());
        } else if options.prompt.is_none() {
            tab.effects.push(AppEffect::FetchOffer);
        }
        if let Some(prompt) = &options.prompt
            && !prompt.trim().is_empty()
        {
            tab.send(prompt.as_str().into());
        }
        let mut effects = Effects::default();
        effects.push(Appearance::background_query_timeout());
        effects.push(RootEffect::RecoverDraft);
        Self {
            tabs: Tabs::new(tab),
            effects,
            appearance: Appearance::new(options),
            attention: Attention::new(options),
            autosave: DraftAutosave::new(Arc::clone(&desktop.drafts)),
            agents: AgentRecords::default(),
            race: RaceState::None,
            return_to: None,
            reopenings: 0,
            ending: None,
        }
    }

    /// Returns an effect with the tab that gets its result. The application's own come first, since they may connect a
    /// tab, and they are run in the name of the tab on screen.
    pub(crate) fn next_effect(&mut self) -> Option<(TabId, Effect)> {
        if let Some(effect) = self.effects.pop() {
            return Some((self.tabs.active().id, effect));
        }
        self.tabs.take_effect()
    }

    pub(crate) fn has_effects(&self) -> bool {
        !self.effects.is_empty() || self.tabs.iter().any(|tab| !tab.effects.is_empty())
    }

    pub(crate) fn is_on_screen(&self, tab: TabId) -> bool {
        self.tabs.active().id == tab
    }

    pub(crate) fn has_quit(&self) -> bool {
        self.ending.is_some()
    }

    /// Returns the sessions whose turns must end now that the user has quit, because nobody else is watching them.
    pub(crate) fn turns_to_abandon(&self) -> Vec<(TabId, SessionId)> {
        if self.ending == Some(Ending::Background) { Vec::new() } else { self.own_turns() }
    }

    fn own_turns(&self) -> Vec<(TabId, SessionId)> {
        let tabs = self.tabs.iter().filter(|tab| tab.screen.owns_turn());
        tabs.filter_map(|tab| Some((tab.id, tab.screen.session_id()?.clone()))).collect()
    }

    pub(crate) fn exit(&self) -> Exit {
        let is_sent = self.ending == Some(Ending::Background);
        let is_background = |tab: &&Tab| {
            let turn = tab.screen.session().and_then(SessionState::turn);
            turn.is_some_and(|turn| turn.is_background()) || (is_sent && tab.has_turn_that_quitting_stops())
        };
        let mut left: Vec<_> = self.tabs.iter().filter(is_background).map(Tab::summary).collect();
        if is_sent {
            left.extend(overview::racing_without_tab(&self.tabs, self.race.view()));
        }
        let active = self.tabs.active();
        Exit {
            session: active.screen.session().map(|state| state.session().clone()),
            in_background: left
                .into_iter()
                .filter_map(|left| Some(LeftSession { id: left.session?, title: left.title }))
                .collect(),
            banner: active.workspace.preferences().exit_banner,
        }
    }

    /// Ends without saving the draft, because another instance has been given it.
    pub(crate) fn discard(mut self) {
        self.autosave.mark_saved(self.tabs.unsent());
    }

    pub(crate) fn handle_input(&mut self, input: &Input) {
        self.show_others();
        let tab = self.tabs.active_mut();
        match input {
            Input::Report(Report::Background(color)) => {
                self.appearance.set_background(*color, tab.workspace.preferences())
            }
            Input::Report(Report::Focus(is_focused)) => self.attention.set_focused(*is_focused),
            Input::Report(Report::RichNotifications) => self.attention.enable_rich_notifications(),
            _ => tab.handle_input(input),
        }
        self.start_due_work();
    }

    /// Handles what was typed before the first frame, which cannot have been meant for the welcome dialog.
    pub(crate) fn handle_typed_ahead(&mut self, inputs: &[Input]) {
        if inputs.iter().any(|input| matches!(input, Input::Key(_) | Input::Paste(_))) {
            self.tabs.active_mut().dialogs.make_wait::<Models>();
        }
        for input in inputs {
            self.handle_input(input);
        }
    }

    pub(crate) fn handle_event(&mut self, id: TabId, event: Event) {
        let mut theme_warnings = Vec::new();
        if let Event::Workspace(view) = &event {
            theme_warnings = self.appearance.update_theme(&view.preferences);
            if !self.is_on_screen(id) {
                self.appearance.update_theme(self.tabs.active().workspace.preferences());
            }
        }
        if let Some(tab) = self.tabs.get_mut(id) {
            tab.handle_event(event, theme_warnings);
        }
        self.start_due_work();
    }

    /// Handles the end of a tab's events. If another process ran its session, the session is opened here instead. It
    /// fails if the interface has nothing left to show.
    pub(crate) fn handle_closed_workspace(&mut self, id: TabId) -> Result<(), Failure> {
        let Some(tab) = self.tabs.get_mut(id) else { return Ok(()) };
        if tab.link == LinkState::Remote
            && self.reopenings < MAX_REOPENINGS
            && let Some(session) = tab.session_id().cloned()
        {
            self.reopenings += 1;
            let target = Target::Session { session: session.clone(), folder: tab.summary().folder };
            self.effects.push(RootEffect::Connect { tab: id, target, mode: tab.workspace.mode() });
            tab.link = LinkState::Connecting;
            tab.open_session(session);
            tab.banner.end_outage();
            tab.banner.warn("The process that ran this session has ended. Send a prompt to go on here.");
            return Ok(());
        }
        self.give_up_tab(id, Failure::new("the workspace has closed").hint("start again with `crush --continue`"))
    }

    /// Closes a tab that has no workspace, and says why. It returns that failure if the tab is the last.
    fn give_up_tab(&mut self, id: TabId, failure: Failure) -> Result<(), Failure> {
        let has_closed = self.tabs.close(id, &mut self.effects);
        if !has_closed {
            return Err(failure);
        }
        self.tabs.active_mut().banner.fail(failure);
        Ok(())
    }

    /// It fails if the interface has nothing left to show.
    pub(crate) fn handle_result(&mut self, id: TabId, result: EffectResult) -> Result<(), Failure> {
        if let EffectResult::Root(result) = result {
            self.handle_own_result(result)?;
        } else if let Some(tab) = self.tabs.get_mut(id) {
            tab.handle_result(result);
        }
        self.start_due_work();
        Ok(())
    }

    fn handle_own_result(&mut self, result: RootResult) -> Result<(), Failure> {
        let tab = self.tabs.active_mut();
        match result {
            RootResult::DraftRecovered(draft) => self.draft_recovered(draft),
            RootResult::DraftSaveDue => self.autosave.save(self.tabs.unsent(), &mut self.effects),
            RootResult::DraftSaved { draft, result } => {
                self.autosave.save_finished(draft, result, &mut tab.banner, &mut self.effects);
            }
            RootResult::NotificationFailed { fallback } => self.effects.push(Effect::WriteToTerminal(fallback)),
            RootResult::BackgroundQueryTimedOut => self.appearance.guess_background(tab.workspace.preferences()),
            RootResult::Highlighted => self.appearance.highlighting_finished(),
            RootResult::Connected { tab, result: Ok(is_local) } => self.connected(tab, is_local),
            RootResult::Connected { tab, result: Err(failure) } => {
                if self.tabs.get_mut(tab).is_some() {
                    return self.give_up_tab(tab, failure);
                }
            }
            RootResult::Agents(agents) => self.agents.listed(agents, &mut self.effects),
            RootResult::AgentsPollDue => self.agents.poll_due(tab.dialogs.has::<AgentList>(), &mut self.effects),
            RootResult::SentToBackground => self.ending = Some(Ending::Background),
            RootResult::RaceRefused { prompt, failure } => {
                self.race = RaceState::None;
                tab.screen.recover_draft(prompt);
                tab.banner.fail(failure);
            }
            RootResult::RaceChanged(view) => self.race_changed(view),
            RootResult::RaceEntryApplied(entry) => self.race_entry_applied(entry),
        }
        Ok(())
    }

    fn connected(&mut self, id: TabId, is_local: bool) {
        if let Some(tab) = self.tabs.get_mut(id) {
            tab.link = if is_local { LinkState::Local } else { LinkState::Remote };
            tab.banner.end_progress();
            tab.start_due_work();
        }
        self.tabs.close_unused(&mut self.effects);
    }

    fn draft_recovered(&mut self, draft: Option<Prompt>) {
        let tab = self.tabs.active_mut();
        if let Some(draft) = draft {
            self.autosave.mark_saved(draft.clone());
            tab.screen.recover_draft(draft);
            tab.banner.info("Your unsent draft is back.");
        }
        self.autosave.save(self.tabs.unsent(), &mut self.effects);
    }

    /// Puts the terminal's title and modes back after another program has had it.
    pub(crate) fn handle_terminal_resumed(&mut self) {
        self.attention.forget_terminal_state();
        self.start_due_work();
    }

    /// Starts whatever the last input, event or result has made due.
    fn start_due_work(&mut self) {
        while let Some((id, request)) = self.tabs.take_request() {
            self.handle_request(id, request);
        }
        if !self.tabs.active().is_answering()
            && let Some(earlier) = self.return_to.take()
        {
            self.switch_to(earlier);
        }
        for tab in self.tabs.iter_mut() {
            if tab.screen.take_draft_changed() {
                self.autosave.draft_changed(&mut self.effects);
            }
        }
        let tab = self.tabs.active_mut();
        tab.mark_seen();
        let selected_theme = tab.dialogs.get_mut::<Menu<menus::ThemeName>>().and_then(|menu| menu.selected());
        self.appearance.preview_theme(selected_theme.map(|name| name.0.as_str()), tab.workspace.preferences());
        self.attention.update_terminal(&tab.workspace, &tab.screen, &mut self.effects);
    }

    /// Tells the tab on screen, and the agents screen if that is open, how the other sessions stand.
    fn show_others(&mut self) {
        self.tabs.active_mut().others = overview::others(&self.tabs, self.race.view());
        if !self.tabs.active().dialogs.has::<AgentList>() {
            return;
        }
        for tab in self.tabs.iter_mut() {
            tab.measure_change();
        }
        let rows = self.agents.rows(&self.tabs, self.race.view());
        if let Some(list) = self.tabs.active_mut().dialogs.get_mut::<AgentList>() {
            list.show(rows);
        }
    }

    /// Returns when the screen will next change by itself.
    pub(crate) fn next_redraw_at(&self) -> Option<Instant> {
        self.tabs.active().next_redraw_at()
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame) {
        self.show_others();
        let uncolored = self.tabs.active_mut().draw(frame);
        self.appearance.apply_theme(frame.buffer_mut());
        self.appearance.highlight(uncolored, &mut self.effects);
    }
}

/// The draft is saved here, and not by an effect, so that it is also saved after a signal, a panic or a lost terminal.
impl Drop for App {
    fn drop(&mut self) {
        self.autosave.save_on_exit(&self.tabs.unsent());
    }
}
