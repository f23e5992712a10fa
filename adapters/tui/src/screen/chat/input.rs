//! What the user does to a [`ChatScreen`]: keys, pastes and clicks, commands, and choices made in dialogs. Each is
//! passed to the component that it is for.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, MouseEvent, MouseEventKind};
use crush_domain::session::question::Response;
use crush_ports::protocol::{Command, Prompt};
use ratatui::layout::Position;

use super::{ChatScreen, ScreenAction};
use crate::composer::ComposerAction;
use crate::dialog::{ChatChoice, Stack, menus};
use crate::effect::{AppEffect, ChatEffect, ChatResult, Effect, EffectResult, Effects, HistoryPurpose};
use crate::input::{DOUBLE_CLICK, Input};
use crate::keys::{Action, AppCommand, Keymap, Scope, Scroll};
use crate::question::FormStep;
use crate::screen::context::Context;
use crate::screen::key_scopes::KeyScopes;
use crate::screen::layout::Focus;
use crate::screen::plan::{self, PlanDecision};
use crate::screen::session_actions::SessionActions;
use crate::state::{Press, SessionState};
use crate::transcript::{MouseGesture, Transcript};

/// The warning for something that the user cannot do until the session is idle.
pub(crate) const STILL_WORKING: &str = "This session is still working. Wait for it, or cancel it first.";
/// Files are listed this long after the first key, so that an `@` finds them ready and the key is not held up.
const FILE_LISTING_DELAY: Duration = Duration::from_millis(300);

impl ChatScreen {
    /// Whether a turn is running, or a prompt is on its way to starting one.
    pub(crate) fn is_busy(&self) -> bool {
        self.has_turn() || self.outbox.is_busy()
    }

    /// Whether the user has sent a prompt that the engine has not accepted yet.
    pub(crate) fn has_unaccepted_prompt(&self) -> bool {
        self.outbox.has_prompts()
    }

    /// Whether the user has turned to the question form.
    pub(crate) fn is_answering(&self) -> bool {
        self.form.active().is_some()
    }

    pub(crate) fn has_selected_text(&self) -> bool {
        self.draft.composer().editor.is_selecting()
    }

    /// Empties the editor, and returns what it held.
    pub(crate) fn take_draft(&mut self) -> Prompt {
        self.attachments.draft_sent();
        self.draft.take()
    }

    /// Whether a turn is running that began here and that no other client is watching.
    pub(crate) fn owns_turn(&self) -> bool {
        self.session().is_some_and(SessionState::owns_turn)
    }

    fn has_turn(&self) -> bool {
        self.session().and_then(SessionState::turn).is_some()
    }

    fn is_searching(&self) -> bool {
        self.conversation.as_ref().is_some_and(|conversation| conversation.transcript.is_searching())
    }

    fn transcript_mut(&mut self) -> Option<&mut Transcript> {
        self.conversation.as_mut().map(|conversation| &mut conversation.transcript)
    }

    pub(super) fn set_focus(&mut self, focus: Focus) {
        self.focus = focus;
        if let Some(transcript) = self.transcript_mut() {
            transcript.end_search();
        }
    }

    pub(super) fn key_scopes(&self, dialogs: &Stack) -> Vec<Scope> {
        let scopes = KeyScopes {
            conversation: self.conversation.as_ref(),
            draft: &self.draft,
            form: &self.form,
            focus: self.focus,
            is_sending_prompt: self.outbox.is_sending(),
            are_pills_open: self.panes.pills.is_open(),
            is_dialog_waiting: dialogs.is_waiting(),
        };
        scopes.list()
    }

    /// Returns what `input` means on this screen, with the user's own keys.
    pub(crate) fn action_for(&self, input: &Input, keys: &Keymap, dialogs: &Stack) -> Option<Action> {
        match input {
            Input::Wheel(rows) => Some(Action::Scroll(Scroll::Lines(*rows))),
            Input::Key(key) => keys.action(&self.key_scopes(dialogs), *key),
            _ => None,
        }
    }

    /// Handles an input that no dialog has taken.
    pub(crate) fn handle_input(&mut self, input: &Input, context: &mut Context) -> Option<ScreenAction> {
        if let Input::Mouse(event) = input {
            return self.handle_mouse(input, *event, context);
        }
        let keys = context.workspace.keys();
        // What these keys mean depends on whether any path matches, and they may come before the matches do.
        if matches!(self.action_for(input, keys, context.dialogs), Some(Action::Accept | Action::Insert(_))) {
            self.draft.rank_now();
        }
        let action = self.action_for(input, keys, context.dialogs);
        if matches!(action, Some(Action::Accept | Action::Back)) {
            context.banner.dismiss();
        }
        if let Some(key) = input.key() {
            if let Some(transcript) = self.transcript_mut() {
                transcript.clear_selection();
            }
            if key.code == KeyCode::Esc && self.panes.shows_details {
                self.panes.shows_details = false;
                return None;
            }
        }
        match action {
            Some(Action::Run(command)) => return Some(ScreenAction::Run(command)),
            Some(Action::Scroll(scroll)) if context.dialogs.is_waiting() => {
                context.dialogs.scroll(scroll.rows((self.window.area.height / 2).into()));
            }
            Some(Action::Scroll(scroll)) if !self.form_binds(input, keys) => self.scroll(scroll),
            _ => return self.give_to_focused_pane(input, action, context),
        }
        None
    }

    fn form_binds(&self, input: &Input, keys: &Keymap) -> bool {
        let Some(form) = self.form.active() else { return false };
        let Some(key) = input.key() else { return false };
        self.focus == Focus::Editor && keys.action(&form.scopes(), key).is_some()
    }

    fn scroll(&mut self, scroll: Scroll) {
        let Some(conversation) = &mut self.conversation else { return };
        if self.focus == Focus::Sidebar {
            self.panes.sidebar.scroll(scroll);
        } else {
            conversation.transcript.scroll(scroll);
        }
    }

    fn give_to_focused_pane(
        &mut self,
        input: &Input,
        action: Option<Action>,
        context: &mut Context,
    ) -> Option<ScreenAction> {
        if self.is_searching() {
            self.conversation.as_mut()?.handle_search_input(input, action, context.workspace, self.focus);
        } else if self.focus != Focus::Editor && input.key().is_some() {
            if let Some(text) = self.conversation.as_mut()?.handle_action(action?, context.workspace, self.focus) {
                context.effects.push_all(Effect::copy(text));
            }
        } else if self.form.active().is_some() {
            self.fill_in_form(input, context);
        } else if let Input::Key(key) = input {
            return self.handle_editor_key(*key, action, context);
        } else if let Input::Paste(text) = input {
            self.paste(text, context);
        }
        None
    }

    fn handle_mouse(&mut self, input: &Input, event: MouseEvent, context: &mut Context) -> Option<ScreenAction> {
        match input.left_click() {
            Some(at) if self.form.is_waiting_at(at) => {
                self.set_focus(Focus::Editor);
                self.fill_in_form(input, context);
            }
            Some(at) if self.entry_area.contains(at) => {
                self.set_focus(Focus::Editor);
                if self.form.active().is_some() {
                    self.fill_in_form(input, context);
                } else {
                    self.draft.click(at);
                }
            }
            Some(at) if self.panes.pills.contains(at) => self.panes.pills.toggle(),
            Some(at) if self.panes.sidebar.contains(at) => return Some(ScreenAction::Run(AppCommand::FocusSidebar)),
            Some(_) if self.panes.shows_details => self.panes.shows_details = false,
            _ if event.kind == MouseEventKind::Moved => self.form.hover(Position::new(event.column, event.row)),
            _ => match self.conversation.as_mut()?.handle_mouse(event, context.workspace, self.focus)? {
                MouseGesture::Selected(text) => context.effects.push_all(Effect::copy(text)),
                MouseGesture::Click => {
                    self.set_focus(Focus::Transcript);
                    self.set_timer(DOUBLE_CLICK, ChatResult::ClickFinished, context.effects);
                }
            },
        }
        None
    }

    fn handle_editor_key(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        context: &mut Context,
    ) -> Option<ScreenAction> {
        if action == Some(Action::Previous) && self.conversation.is_none() && !self.draft.has_history() {
            self.request(ChatEffect::LoadHistory(HistoryPurpose::Key(Input::Key(key))), context.effects);
            return None;
        }
        let transcript = self.conversation.as_ref().map(|conversation| &conversation.transcript);
        match self.draft.handle_key(key, action, transcript)? {
            ComposerAction::Send => return self.submit(context),
            ComposerAction::OpenPalette => return Some(ScreenAction::Run(AppCommand::Palette)),
            ComposerAction::ListFiles => self.list_files(context.effects),
            ComposerAction::Attach(path) => {
                let effect = self.attachments.load_file(path);
                self.request(effect, context.effects);
            }
        }
        None
    }

    /// Sends the draft, as a shell command if it starts with `!`.
    fn submit(&mut self, context: &mut Context) -> Option<ScreenAction> {
        let composer = self.draft.composer();
        if !composer.has_text() {
            if !composer.chips.is_empty() {
                context.banner.info("Say what to do with the image.");
            }
            return None;
        }
        if composer.editor.is_shell() {
            self.submit_shell_command(context);
            return None;
        }
        let prompt = self.draft.take();
        if matches!(prompt.text.trim(), "exit" | "quit") {
            self.draft.attach(prompt.attachments);
            return Some(ScreenAction::AskToQuit);
        }
        self.attachments.draft_sent();
        self.send(prompt, context);
        None
    }

    fn submit_shell_command(&mut self, context: &mut Context) {
        if self.draft.composer().editor.text()[1..].trim().is_empty() {
            return;
        }
        if self.is_busy() {
            return context.banner.warn(STILL_WORKING);
        }
        if let Some(transcript) = self.transcript_mut() {
            transcript.follow_bottom();
        }
        let session = self.session_id().cloned();
        let effect = self.outbox.run_shell(session.as_ref(), self.draft.take());
        self.request(effect, context.effects);
    }

    fn paste(&mut self, text: &str, context: &mut Context) {
        self.set_focus(Focus::Editor);
        let image_dirs = self.accepts_images(context.workspace).then_some(context.workspace.base_dirs());
        match self.draft.paste(text, image_dirs) {
            Ok(Some(image_paths)) => {
                let effect = self.attachments.load_images(image_paths, Some(text.to_owned()));
                self.request(effect, context.effects);
            }
            Ok(None) => {}
            Err(failure) => context.banner.fail(failure),
        }
    }

    pub(crate) fn paste_clipboard(&mut self, effects: &mut Effects) {
        let effect = self.attachments.load_clipboard();
        self.request(effect, effects);
    }

    pub(crate) fn prefetch_files(&self, effects: &mut Effects) {
        self.set_timer(FILE_LISTING_DELAY, ChatResult::FileListingDue, effects);
    }

    fn set_timer(&self, delay: Duration, result: ChatResult, effects: &mut Effects) {
        effects.push(Effect::after(delay, EffectResult::Chat { session: self.session_id().cloned(), result }));
    }

    fn fill_in_form(&mut self, input: &Input, context: &mut Context) {
        let Some(request) = self.form.request().cloned() else { return };
        self.focus = Focus::Editor;
        match self.form.handle_input(input) {
            FormStep::Stay => {}
            FormStep::Refuse(reason) => context.banner.warn(&reason),
            FormStep::Respond(responses) if plan::is_plan_request(&request) => {
                let response = responses.unwrap_or_default().into_iter().next().unwrap_or_default();
                self.settle_plan(&response, context);
            }
            FormStep::Respond(responses) => context.effects.send(Command::AnswerQuestions { request, responses }),
        }
    }

    fn settle_plan(&mut self, response: &Response, context: &mut Context) {
        self.form.close();
        let mode = context.workspace.mode();
        match plan::decide(response, self.final_answer().unwrap_or_default()) {
            PlanDecision::Accept { accept_edits, prompt } => {
                context.effects.send(Command::SetMode { mode: mode.after_planning(accept_edits) });
                self.post(prompt.as_str().into(), context.workspace);
            }
            PlanDecision::Edit(text) => {
                let accept_edits = false;
                context.effects.send(Command::SetMode { mode: mode.after_planning(accept_edits) });
                self.restore_draft(text.as_str().into());
                self.edit_externally(context.effects);
            }
            PlanDecision::Revise(feedback) => self.post(feedback.as_str().into(), context.workspace),
            PlanDecision::Reject => context.banner.info("Still planning. Say what to change."),
        }
    }

    fn edit_externally(&self, effects: &mut Effects) {
        let text = self.draft.composer().editor.text();
        effects.push(Effect::EditExternally { session: self.session_id().cloned(), text });
    }

    /// Runs a command that concerns this screen. The application has checked that the command is available.
    pub(crate) fn run_command(&mut self, command: AppCommand, context: &mut Context) {
        match command {
            AppCommand::Initialize => {
                self.replace_conversation(None);
                context.effects.send(Command::EndInitializationOffers);
                self.request(ChatEffect::GetInitializationPrompt, context.effects);
            }
            AppCommand::Answer if self.form.is_open() => {
                self.form.toggle_answering();
                self.set_focus(Focus::Editor);
            }
            AppCommand::Cancel => self.press_cancel(context),
            AppCommand::SwitchFocus => self.switch_focus(),
            AppCommand::FocusSidebar if self.panes.sidebar.overflows() => self.set_focus(Focus::Sidebar),
            AppCommand::FocusTranscript => self.set_focus(Focus::Transcript),
            AppCommand::Details => {
                let has_header = self.conversation.is_some() && self.is_compact(context.workspace);
                self.panes.shows_details = has_header && !self.panes.shows_details;
            }
            AppCommand::Pills => self.panes.pills.toggle(),
            AppCommand::SwitchPill => self.panes.pills.switch(),
            AppCommand::Search => {
                self.panes.shows_details = false;
                if let Some(transcript) = self.transcript_mut() {
                    transcript.start_search();
                }
            }
            AppCommand::SearchHistory => {
                context.dialogs.open(menus::history());
                self.request(ChatEffect::LoadHistory(HistoryPurpose::Menu), context.effects);
            }
            AppCommand::Paste => self.paste_clipboard(context.effects),
            AppCommand::ExternalEditor => self.edit_externally(context.effects),
            _ => {
                if let Some(conversation) = &self.conversation {
                    SessionActions::new(conversation).run_command(command, context.dialogs, context.effects);
                }
            }
        }
    }

    fn switch_focus(&mut self) {
        if self.focus != Focus::Editor || self.conversation.is_none() {
            return self.set_focus(Focus::Editor);
        }
        self.set_focus(Focus::Transcript);
        if let Some(transcript) = self.transcript_mut() {
            transcript.select_last();
        }
    }

    /// Cancels the turn, or else the prompt that is being sent, on the second of two presses.
    fn press_cancel(&mut self, context: &mut Context) {
        if let Some(conversation) = &mut self.conversation
            && let Some(turn) = conversation.state.turn_mut()
        {
            if turn.press_cancel() == Press::First {
                return;
            }
            let cancel = Command::Cancel { session: conversation.state.id().clone() };
            context.effects.push(AppEffect::SendAtOnce(cancel.clone()));
            // A prompt that is on its way may be overtaken, and would then start a new turn. Cancelling again behind
            // it ends that one too.
            if self.outbox.is_sending() {
                context.effects.push(AppEffect::SendAtOnce(Command::CancelPromptHooks));
                context.effects.send(cancel);
            }
        } else if self.outbox.is_sending() {
            match self.outbox.press_cancel() {
                Press::First => {
                    let key = context.workspace.keys().key_for(AppCommand::Cancel);
                    context.banner.info(&format!("Press {key} again to cancel."));
                }
                Press::Second => context.effects.push(AppEffect::SendAtOnce(Command::CancelPromptHooks)),
            }
        }
    }

    /// Acts on what the user has chosen in a dialog.
    pub(crate) fn handle_choice(&mut self, choice: ChatChoice, context: &mut Context) {
        match choice {
            ChatChoice::GrantTrust => {
                let effect = self.outbox.grant_trust();
                self.request(effect, context.effects);
            }
            ChatChoice::Invoke(invocation) => {
                let typed = invocation.typed().as_str().into();
                self.request(ChatEffect::Invoke { invocation, typed }, context.effects);
            }
            ChatChoice::Send(text) => self.post(text.as_str().into(), context.workspace),
            ChatChoice::Draft(text) => self.restore_draft(text.as_str().into()),
            ChatChoice::EarlierPrompt(text) => {
                self.draft.show_earlier_prompt(&text);
                self.set_focus(Focus::Editor);
            }
            ChatChoice::AttachImage(path) => {
                let effect = self.attachments.load_images(vec![path], None);
                self.request(effect, context.effects);
            }
            ChatChoice::Compact { focus } => match self.session_id().cloned() {
                None => context.banner.info("There is no session yet."),
                Some(_) if self.is_busy() => context.banner.warn(STILL_WORKING),
                Some(session) => context.effects.send(Command::Compact { session, focus }),
            },
            ChatChoice::Session(choice) => {
                if let Some(conversation) = &self.conversation {
                    SessionActions::new(conversation).handle_choice(choice, context.effects);
                }
            }
        }
    }
}
