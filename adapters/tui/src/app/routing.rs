//! Offers input to the layers from the top down, and carries out their reactions.

use crossterm::event::{KeyCode, MouseEvent, MouseEventKind};
use crush_ports::protocol::{Command, Query};
use ratatui::layout::Position;

use super::{App, Focus};
use crate::dialog::picker::left_click;
use crate::dialog::{Initialize, Models, Reaction};
use crate::input::{Input, Report};
use crate::keys::{Action, AppCommand, Scope, Scroll};

impl App {
    pub(crate) fn input(&mut self, input: &Input) {
        let means = |scope, app_command| {
            input.key().and_then(|key| self.keys.action(&[scope], key)) == Some(Action::Run(app_command))
        };
        match input {
            Input::Report(Report::Background(color)) => self.background_told(*color),
            Input::Report(Report::Focus(is_focused)) => self.attention.is_unfocused = !is_focused,
            Input::Report(Report::RichNotifications) => self.attention.has_rich_notifications = true,
            _ if means(Scope::Always, AppCommand::Quit) => self.ask_to_quit(),
            _ if means(Scope::Editor, AppCommand::Paste) => self.paste_clipboard(),
            _ if means(Scope::Prompt, AppCommand::Answer) && self.dialogs.is_answering() => self.toggle_answering(),
            _ => {
                self.touch();
                self.offer(input);
            }
        }
        self.advance();
    }

    /// Takes what was typed before the first frame, which cannot have been meant for the welcome dialog.
    pub(crate) fn take_typed_ahead(&mut self, inputs: &[Input]) {
        if inputs.iter().any(|input| matches!(input, Input::Key(_) | Input::Paste(_))) {
            self.dialogs.make_wait::<Models>();
        }
        for input in inputs {
            self.input(input);
        }
    }

    fn offer(&mut self, input: &Input) {
        // Starting to work puts the offer to initialise off until the next start.
        if self.dialogs.is_waiting() && self.action_of(input) != Some(Action::Run(AppCommand::Answer)) {
            self.dialogs.close::<Initialize>();
        }
        match (self.dialogs.input(input), input) {
            (Some(Reaction::GiveWay), _) => {
                self.dialogs.close_top();
                self.offer(input);
            }
            (Some(reaction), _) => self.react(reaction),
            (None, Input::Mouse(event)) => self.mouse(input, *event),
            (None, _) => self.offer_to_panes(input),
        }
    }

    fn offer_to_panes(&mut self, input: &Input) {
        if matches!(self.action_of(input), Some(Action::Accept | Action::Insert(_))) {
            self.composer.completions.rank_now();
        }
        let action = self.action_of(input);
        if matches!(action, Some(Action::Accept | Action::Back)) {
            self.banner = None;
        }
        if input.key().is_some() {
            self.chat.iter_mut().for_each(|chat| chat.transcript.clear_selection());
        }
        match action {
            _ if self.shows_details && input.key().is_some_and(|key| key.code == KeyCode::Esc) => {
                self.shows_details = false
            }
            Some(Action::Run(app_command)) => self.perform(app_command),
            Some(Action::Scroll(scroll)) if self.dialogs.is_waiting() => {
                self.dialogs.scroll(scroll.rows((self.window.height / 2).into()))
            }
            Some(Action::Scroll(scroll)) if !self.form_binds(input) => self.scroll(scroll),
            _ if self.is_searching() => self.search(input, action),
            _ if self.focus != Focus::Editor && input.key().is_some() => {
                action.into_iter().for_each(|action| self.read(action))
            }
            _ if self.active_form().is_some() => self.fill_in(input),
            _ => self.compose(input, action),
        }
    }

    fn mouse(&mut self, input: &Input, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        match left_click(input) {
            Some(_) if self.waiting_form_box.contains(at) => {
                self.set_focus(Focus::Editor);
                self.fill_in(input);
            }
            Some(_) if self.entry_box.contains(at) => {
                self.set_focus(Focus::Editor);
                if self.active_form().is_some() {
                    self.fill_in(input)
                } else {
                    self.composer.chips.click(at)
                }
                self.draft_changed();
            }
            Some(_) if self.pills.area.contains(at) => self.pills.toggle(),
            Some(_) if self.sidebar.area.contains(at) => self.perform(AppCommand::FocusSidebar),
            Some(_) if self.shows_details => self.shows_details = false,
            _ if event.kind == MouseEventKind::Moved => self.form.iter_mut().for_each(|form| form.hover(at)),
            _ => self.point(event),
        }
    }

    /// The keys that apply under the dialogs. The first scope to bind a key has it.
    pub(super) fn scopes(&self) -> Vec<Scope> {
        let mut scopes = self.pane_scopes();
        // With text selected in the editor, the answer key cuts it.
        if self.has_waiting_prompt() && !self.composer.editor.is_selecting() {
            scopes.insert(0, Scope::Prompt);
        } else if self.active_form().is_some() {
            scopes.push(Scope::Prompt);
        }
        scopes
    }

    fn pane_scopes(&self) -> Vec<Scope> {
        let mut scopes = match (self.active_form(), self.focus) {
            _ if self.is_searching() => return vec![Scope::Search, Scope::Global, Scope::Always],
            (Some(form), Focus::Editor) => return [form.scopes(), vec![Scope::Global, Scope::Always]].concat(),
            (None, Focus::Editor) => self.composer.key_scopes().collect(),
            _ => Vec::new(),
        };
        if self.outbox.is_sending() && self.turn().is_none() {
            scopes.push(Scope::Busy);
        }
        if let Some(chat) = &self.chat {
            let has_both = chat.has_todos() && !chat.queue.is_empty();
            scopes.extend(chat.own_queue().next().map(|_| Scope::Queued));
            scopes.extend(chat.turn.is_some().then_some(Scope::Busy));
            scopes.extend((has_both && self.pills.is_open() && self.focus != Focus::Editor).then_some(Scope::Pills));
        }
        let pane = match self.focus {
            Focus::Editor => Scope::Editor,
            Focus::Transcript => Scope::Transcript,
            Focus::Sidebar => Scope::Sidebar,
        };
        scopes.extend([pane, Scope::Global, Scope::Always]);
        scopes
    }

    /// What `input` means under the dialogs, with the user's own keys.
    fn action_of(&self, input: &Input) -> Option<Action> {
        match input {
            Input::Wheel(rows) => Some(Action::Scroll(Scroll::Lines(*rows))),
            input => self.keys.action(&self.scopes(), input.key()?),
        }
    }

    pub(super) fn set_focus(&mut self, focus: Focus) {
        self.focus = focus;
        self.chat.iter_mut().for_each(|chat| chat.transcript.end_search());
    }

    fn react(&mut self, reaction: Reaction) {
        if !matches!(reaction, Reaction::Handled | Reaction::Send(_) | Reaction::Stay(_)) {
            // First, since what follows may open another.
            self.dialogs.close_top();
        }
        match reaction {
            Reaction::Handled | Reaction::GiveWay | Reaction::Trust(false) => {}
            Reaction::Send(command) => {
                // A prompt stays until the engine closes it, and what is typed meanwhile is for the editor.
                self.dialogs.set_answering(false);
                self.banner = None;
                let changes_sessions = matches!(command, Command::RenameSession { .. } | Command::DeleteSession { .. });
                self.send(command);
                if changes_sessions {
                    self.ask(Query::Sessions);
                }
            }
            Reaction::Stay(then) | Reaction::Do(then) => then(self),
            Reaction::Close => self.banner = None,
            Reaction::Quit => self.has_quit = true,
            Reaction::Open(session) => {
                if self.session_id().as_ref() != Some(&session) && self.may_leave_session() {
                    self.open_session(session);
                }
            }
            Reaction::Perform(app_command) => self.perform(app_command),
            Reaction::Invoke(invocation) => self.ask(Query::Invoke { invocation }),
            Reaction::Prompt(text) => self.post(text.as_str().into()),
            Reaction::Draft(text) => self.restore_draft(text.as_str().into()),
            Reaction::DeclineInitialization => self.send(Command::SettleInitialization),
            Reaction::Trust(true) => self.grant_trust(),
        }
    }
}
