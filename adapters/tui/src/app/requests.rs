//! Does what a tab asks of the application: opening and switching sessions, races, and quitting.

use std::path::PathBuf;

use crush_domain::race;
use crush_domain::session::SessionId;
use crush_ports::agents::{RaceView, Target};
use crush_ports::protocol::Prompt;

use super::{App, Ending, RaceState, overview};
use crate::dialog::{AgentAction, AgentList, Quit, RaceBoard, RaceChoice, RaceSetup, RootChoice};
use crate::effect::{DialogEffect, RootEffect, TabId};
use crate::keys::AppCommand;
use crate::screen::{APPLIED, STILL_WORKING};
use crate::tab::{LinkState, TabRequest};

impl App {
    pub(super) fn handle_request(&mut self, from: TabId, request: TabRequest) {
        match request {
            TabRequest::Run(command) => self.run_command(command),
            TabRequest::Choose(RootChoice::Quit) => self.ending = Some(Ending::Quit),
            TabRequest::Choose(RootChoice::Agent { session, folder, action }) => self.act_on(session, folder, action),
            TabRequest::Choose(RootChoice::Race(choice)) => self.handle_race_choice(choice),
            TabRequest::AskToQuit => self.ask_to_quit(),
            TabRequest::Race(typed) => self.start_typed_race(typed),
            TabRequest::Notify(notice) => {
                let is_on_screen = self.is_on_screen(from);
                let Some(summary) = self.tabs.get_mut(from).map(|tab| tab.summary()) else { return };
                self.notify(notice, &summary.title, summary.is_waiting() && !is_on_screen);
            }
        }
    }

    /// Notifies a user who is looking at another window. `is_urgent` also notifies one who is looking at this one.
    fn notify(&mut self, notice: &str, title: &str, is_urgent: bool) {
        if is_urgent || !self.attention.is_focused() {
            let style = self.tabs.active().workspace.preferences().notifications;
            self.attention.notify(notice, title, style, &mut self.effects);
        }
    }

    fn run_command(&mut self, command: AppCommand) {
        match command {
            AppCommand::Quit if self.turns_that_quitting_stops() > 0 => self.ask_to_quit(),
            AppCommand::Quit => self.ending = Some(Ending::Quit),
            AppCommand::SendToBackground => self.send_to_background(),
            AppCommand::NewSession => self.start_session(),
            AppCommand::NewWorktreeSession => {
                let tab = self.tabs.add(Target::NewWorktree, &mut self.effects);
                tab.banner.start_progress("Preparing a worktree. You can write the task meanwhile.");
                let id = tab.id;
                self.switch_to(id);
            }
            AppCommand::NextSession => self.switch_to(self.tabs.neighbour(1)),
            AppCommand::PreviousSession => self.switch_to(self.tabs.neighbour(-1)),
            AppCommand::CloseSession => self.close_session(),
            AppCommand::Answer => self.answer_another(),
            AppCommand::Agents => {
                self.tabs.active_mut().dialogs.open(AgentList::default());
                self.agents.start_polling(&mut self.effects);
            }
            AppCommand::Race => match self.race.view() {
                Some(view) => self.tabs.active_mut().dialogs.open(RaceBoard::new(view.clone())),
                None => self.handle_race_choice(RaceChoice::New),
            },
            _ => {}
        }
    }

    /// Brings a tab on screen. A prompt in the one that is left gives the keyboard back, so that no later key answers it.
    pub(super) fn switch_to(&mut self, id: TabId) {
        self.return_to = None;
        self.tabs.active_mut().dialogs.stop_answering();
        self.tabs.activate(id);
        self.tabs.close_unused(&mut self.effects);
        self.appearance.update_theme(self.tabs.active().workspace.preferences());
    }

    fn start_session(&mut self) {
        let tab = self.tabs.active();
        let is_idle = !tab.screen.is_busy();
        if tab.id == TabId::FIRST && tab.session_id().is_none() && is_idle {
            return;
        }
        let replaces_a_session = is_idle && tab.session_id().is_some();
        let id = self.tabs.add(Target::NewSession { replaces_a_session }, &mut self.effects).id;
        self.switch_to(id);
    }

    fn close_session(&mut self) {
        let tab = self.tabs.active_mut();
        if tab.has_turn_that_quitting_stops() || tab.screen.has_unaccepted_prompt() {
            return tab.banner.warn(STILL_WORKING);
        }
        let id = tab.id;
        self.tabs.close(id, &mut self.effects);
        self.switch_to(self.tabs.active().id);
    }

    /// Turns to the prompt of a session that is not on screen. The user comes back once it is answered.
    fn answer_another(&mut self) {
        let waiting = overview::others(&self.tabs, self.race.view()).into_iter().find(|other| other.is_waiting());
        if let Some(other) = waiting
            && let Some(session) = other.session
        {
            self.act_on(session, Some(other.folder), AgentAction::Answer);
        }
    }

    /// Does something with a session, and first gives it a tab if it has none.
    fn act_on(&mut self, session: SessionId, folder: Option<PathBuf>, action: AgentAction) {
        let earlier = self.tabs.active().id;
        let id = match self.tabs.showing(&session) {
            Some(id) => id,
            None => self.add_tab_for(session, folder),
        };
        if !matches!(action, AgentAction::Steer(_) | AgentAction::Stop) {
            self.switch_to(id);
        }
        if matches!(action, AgentAction::Answer) && id != earlier {
            self.return_to = Some(earlier);
        }
        if let Some(tab) = self.tabs.get_mut(id) {
            tab.act(action);
        }
    }

    fn add_tab_for(&mut self, session: SessionId, folder: Option<PathBuf>) -> TabId {
        let earlier = self.tabs.active_mut();
        // Text that was written before there was any session is meant for the one that is picked from the list.
        let takes_draft = folder.is_none() && earlier.session_id().is_none() && !earlier.screen.is_busy();
        let draft = if takes_draft { Some(earlier.screen.take_draft()) } else { None };
        let folder = folder.unwrap_or_else(|| earlier.summary().folder);
        let tab = self.tabs.add(Target::Session { session, folder }, &mut self.effects);
        if let Some(draft) = draft {
            tab.screen.recover_draft(draft);
        }
        tab.id
    }

    fn turns_that_quitting_stops(&self) -> usize {
        let in_tabs = self.tabs.iter().filter(|tab| tab.has_turn_that_quitting_stops()).count();
        in_tabs + overview::racing_without_tab(&self.tabs, self.race.view()).len()
    }

    /// Asks the user to confirm. Asking again while that question is on top is the confirmation.
    fn ask_to_quit(&mut self) {
        let turn_count = self.turns_that_quitting_stops();
        let tab = self.tabs.active_mut();
        if tab.dialogs.top_is::<Quit>() {
            self.ending = Some(Ending::Quit);
        }
        tab.dialogs.open(Quit::new(turn_count, tab.workspace.keys().key_for(AppCommand::Quit)));
    }

    fn send_to_background(&mut self) {
        let is_entry_starting = self
            .race
            .view()
            .is_some_and(|view| view.entries.iter().any(|entry| entry.session.is_none() && !entry.has_finished));
        let is_starting = self.tabs.iter().any(|tab| tab.screen.has_unaccepted_prompt())
            || matches!(self.race, RaceState::Starting)
            || is_entry_starting;
        let has_turn = self.tabs.iter().any(|tab| tab.summary().has_turn()) || self.turns_that_quitting_stops() > 0;
        if is_starting {
            return self.tabs.active_mut().banner.warn("A turn is still starting. Try again once it is working.");
        }
        if !has_turn {
            return self.tabs.active_mut().banner.info("No turn is running, so there is nothing to leave at work.");
        }
        let mut remote = self.own_turns();
        remote.retain(|(id, _)| self.tabs.iter().any(|tab| tab.id == *id && tab.link == LinkState::Remote));
        self.effects.push(RootEffect::SendToBackground(remote));
    }

    fn handle_race_choice(&mut self, choice: RaceChoice) {
        let tab = self.tabs.active_mut();
        match choice {
            RaceChoice::New => {
                tab.dialogs.open(RaceSetup::new(tab.screen.has_draft_text()));
                tab.effects.push(DialogEffect::ListModels);
            }
            RaceChoice::Start { models, task } => {
                let prompt = task.map_or_else(|| tab.screen.take_draft(), |task| task.as_str().into());
                self.start_race(models, prompt);
            }
            RaceChoice::Stop => self.effects.push(RootEffect::StopRace),
            RaceChoice::Apply(entry) => {
                if let Some(session) = self.race.view().and_then(|view| view.entries.get(entry)?.session.clone()) {
                    self.effects.push(RootEffect::ApplyRaceEntry { entry, session });
                }
            }
        }
    }

    /// Starts the race that `/race MODEL,MODEL TASK` asks for. `typed` is what followed the command.
    fn start_typed_race(&mut self, typed: Prompt) {
        let (list, task) = typed.text.trim().split_once(char::is_whitespace).unwrap_or_default();
        if let Ok(models) = race::parse_models(list) {
            return self.start_race(models, Prompt::new(task.trim().to_owned(), typed.attachments));
        }
        // The text names no models, so it is all the task.
        self.tabs.active_mut().screen.recover_draft(typed);
        self.handle_race_choice(RaceChoice::New);
    }

    fn start_race(&mut self, models: Vec<String>, prompt: Prompt) {
        let tab = self.tabs.active_mut();
        let is_running = self.race.view().is_some_and(|view| !view.has_finished());
        if is_running || matches!(self.race, RaceState::Starting) {
            tab.screen.recover_draft(prompt);
            return tab.banner.warn("A race is still running. Wait for it, or stop it first.");
        }
        tab.banner.info("Starting the race.");
        self.race = RaceState::Starting;
        self.effects.push(RootEffect::StartRace { models, prompt, mode: tab.workspace.mode() });
    }

    pub(super) fn race_changed(&mut self, view: RaceView) {
        let earlier = std::mem::replace(&mut self.race, RaceState::Started(view.clone()));
        let tab = self.tabs.active_mut();
        let is_shown = tab.dialogs.has::<RaceBoard>();
        match (earlier.view(), tab.dialogs.get_mut::<RaceBoard>()) {
            (_, Some(board)) => board.show(view.clone()),
            // The user may have begun to type meanwhile, and the board's keys would act on it.
            (None, None) if tab.screen.has_draft_text() => tab.banner.info("The race has started. /race shows it."),
            (None, None) => {
                tab.banner.dismiss();
                tab.dialogs.open(RaceBoard::new(view.clone()));
            }
            (Some(_), None) => {}
        }
        let Some(earlier) = earlier.view() else { return };
        for (before, now) in earlier.entries.iter().zip(&view.entries) {
            if now.permission.is_some() && now.permission != before.permission {
                self.notify("needs your permission", &now.model, !is_shown);
            }
        }
        if view.has_finished() && !earlier.has_finished() {
            self.notify("has finished a race", "", false);
            if !is_shown {
                self.tabs.active_mut().banner.succeed("The race has finished. /race shows the result.");
            }
        }
    }

    /// Opens the entry's session, since that is where its apply can be undone.
    pub(super) fn race_entry_applied(&mut self, entry: usize) {
        let Some(entry) = self.race.view().and_then(|view| view.entries.get(entry)).cloned() else { return };
        let Some(session) = entry.session else { return };
        self.tabs.active_mut().dialogs.close::<RaceBoard>();
        self.act_on(session, entry.folder, AgentAction::Open);
        self.tabs.active_mut().banner.succeed(APPLIED);
    }
}
