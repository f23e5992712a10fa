//! The screen of one session. This file has its state and what comes from the engine: events, and the results of its
//! effects. What comes from the user is in `input.rs`.

mod input;

use std::mem;
use std::sync::Arc;

use crush_domain::extension::command::Invocation;
use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_domain::session::{Session, SessionId};
use crush_domain::text;
use crush_domain::turn::Outcome;
use crush_ports::desktop::Pasted;
use crush_ports::protocol::{Expansion, ModelView, Prompt, SessionEvent, SessionView, TrustRequest, WorkspaceView};
use ratatui::Frame;
use ratatui::layout::Rect;
use tokio::time::Instant;

pub(crate) use self::input::STILL_WORKING;
use super::attachment_loader::{AttachmentLoader, Destination};
use super::chat_view::ChatView;
use super::context::Context;
use super::conversation::Conversation;
use super::draft::Draft;
use super::form_pane::FormPane;
use super::layout::{Focus, Window};
use super::outbox::Outbox;
use super::panes::Panes;
use super::plan;
use crate::dialog::{Arguments, Menu, menus};
use crate::effect::{ChatEffect, ChatResult, DraftNumber, Effect, Effects, HistoryPurpose, Purpose};
use crate::input::Input;
use crate::keys::AppCommand;
use crate::state::{SessionState, WorkspaceState};
use crate::widgets::syntax::HighlightedCode;

const MAX_ACTIVITY_CHARS: usize = 200;

/// One session's state, draft, outbox and panes. Without a session it shows the landing page, and its first prompt
/// makes one. When a fork takes the session's place, the draft and the outbox stay, and the rest starts afresh.
#[derive(Default)]
pub(crate) struct ChatScreen {
    conversation: Option<Conversation>,
    /// The end of a long session that is opening. It is only drawn, in place of `conversation`.
    session_tail: Option<Conversation>,
    draft: Draft,
    attachments: AttachmentLoader,
    outbox: Outbox,
    form: FormPane,
    panes: Panes,
    focus: Focus,
    window: Window,
    /// Where the last frame drew the box of the editor or the form.
    entry_area: Rect,
}

/// What a screen asks of the application.
pub(crate) enum ScreenAction {
    Run(AppCommand),
    AskToQuit,
    /// Starts a race. The text is what followed `/race`: the models, and then the task.
    Race(Prompt),
    /// Handles this input as if the user had just given it.
    Replay(Input),
}

impl ChatScreen {
    pub(crate) fn session(&self) -> Option<&SessionState> {
        self.conversation.as_ref().map(|conversation| &conversation.state)
    }

    pub(crate) fn session_id(&self) -> Option<&SessionId> {
        self.session().map(SessionState::id)
    }

    /// Returns the model that the next prompt goes to.
    pub(crate) fn model<'a>(&'a self, workspace: &'a WorkspaceState) -> Option<&'a ModelView> {
        self.session().and_then(SessionState::model).or(workspace.default_model())
    }

    pub(crate) fn accepts_images(&self, workspace: &WorkspaceState) -> bool {
        self.model(workspace).is_some_and(|view| view.model.supports_attachments)
    }

    pub(crate) fn has_form(&self) -> bool {
        self.form.is_open()
    }

    pub(crate) fn has_draft_text(&self) -> bool {
        self.draft.composer().has_text()
    }

    pub(crate) fn has_room_for_sidebar(&self) -> bool {
        self.window.has_room_for_sidebar()
    }

    pub(crate) fn shows_landing(&self) -> bool {
        self.conversation.is_none() && !self.outbox.is_opening_session()
    }

    /// Whether a session or trusted files are being loaded, either of which may bring a model.
    pub(crate) fn may_gain_model(&self) -> bool {
        self.outbox.is_opening_session() || self.outbox.is_granting_trust()
    }

    pub(crate) fn next_redraw_at(&self) -> Option<Instant> {
        self.conversation.as_ref()?.next_redraw_at()
    }

    /// Returns all that the engine has not been given, as one prompt: what the outbox holds, and then the draft.
    pub(crate) fn unsent(&self) -> Prompt {
        self.outbox.joined_with(&self.draft.composer().draft())
    }

    /// Returns whether the draft may have changed since the last call.
    pub(crate) fn take_draft_changed(&mut self) -> bool {
        self.draft.take_changed()
    }

    /// Puts the draft of an earlier run in the editor. The focus stays where it is.
    pub(crate) fn recover_draft(&mut self, prompt: Prompt) {
        self.draft.restore(prompt);
    }

    pub(crate) fn take_trust_request<'a>(&mut self, workspace: &'a WorkspaceView) -> Option<&'a TrustRequest> {
        self.outbox.take_trust_request(workspace)
    }

    /// Sends the oldest prompt of the outbox, unless something holds it back.
    pub(crate) fn send_next_prompt(&mut self, effects: &mut Effects) {
        if self.attachments.is_loading() {
            return;
        }
        let session = self.conversation.as_ref().map(|conversation| conversation.state.id());
        if let Some(effect) = self.outbox.send_next(session) {
            self.request(effect, effects);
        }
    }

    /// Starts matching the paths for `@`, if what was typed has changed.
    pub(crate) fn update_completions(&mut self, effects: &mut Effects) {
        if let Some(effect) = self.draft.start_ranking() {
            self.request(effect, effects);
        }
    }

    pub(crate) fn open_session(&mut self, session: SessionId, effects: &mut Effects) {
        let effect = self.outbox.open_session(session);
        self.request(effect, effects);
    }

    pub(crate) fn show_session_tail(&mut self, session: Session, messages: Vec<Arc<Message>>) {
        if self.outbox.is_opening_session() {
            self.session_tail = Some(Conversation::idle(session, messages));
        }
    }

    pub(crate) fn show_session(&mut self, view: SessionView, context: &mut Context) {
        self.outbox.session_opened();
        let conversation = Conversation::from_view(view);
        let effect = conversation.find_changed_files(context.workspace.base_dirs());
        self.replace_conversation(Some(conversation));
        if let Some(effect) = effect {
            self.request(effect, context.effects);
        }
    }

    fn replace_conversation(&mut self, conversation: Option<Conversation>) {
        self.conversation = conversation;
        self.form.close();
        self.panes = Panes::default();
        self.focus = Focus::Editor;
        self.draft.forget_history();
    }

    /// Adds warnings to the transcript. Without a session they are dropped, since the landing page lists them all.
    pub(crate) fn show_warnings(&mut self, warnings: Vec<String>) {
        let Some(conversation) = &mut self.conversation else { return };
        for warning in warnings {
            conversation.add_warning(warning);
        }
    }

    pub(crate) fn handle_disconnect(&mut self) {
        self.form.close();
        if let Some(conversation) = &mut self.conversation {
            conversation.state.forget_turn();
        }
    }

    /// Applies an event of this screen's session.
    pub(crate) fn handle_event(&mut self, mut event: SessionEvent, context: &mut Context) {
        let mut has_answered = false;
        match &mut event {
            SessionEvent::Deleted => self.replace_conversation(None),
            SessionEvent::TurnStarted => self.form.close(),
            SessionEvent::QuestionAsked(request) => self.form.open(request.clone()),
            SessionEvent::QuestionClosed(request) | SessionEvent::PermissionClosed { request, .. } => {
                self.form.close_request(request);
            }
            SessionEvent::TurnEnded { outcome, unsent } => {
                self.form.close();
                self.restore_prompts(mem::take(unsent));
                has_answered = *outcome == Outcome::Done;
            }
            _ => {}
        }
        let Some(conversation) = &mut self.conversation else { return };
        if let Some(effect) = conversation.apply(event, context.workspace.base_dirs()) {
            self.request(effect, context.effects);
        }
        if has_answered && context.workspace.mode().plan {
            self.offer_plan();
        }
    }

    /// Asks what to do with the model's plan, unless the user has already written something, which is their answer.
    fn offer_plan(&mut self) {
        if self.final_answer().is_some() && !self.has_draft_text() && self.outbox.is_empty() {
            self.form.open(plan::request());
        }
    }

    /// Says what the running turn is doing or asking, or else what the model has last answered.
    pub(crate) fn describe_activity(&self) -> String {
        let Some(conversation) = &self.conversation else { return String::new() };
        let Some(turn) = conversation.state.turn() else {
            return text::one_line(self.final_answer().unwrap_or_default(), MAX_ACTIVITY_CHARS);
        };
        match turn.request_summary() {
            Some(summary) => summary.to_owned(),
            None => turn.activity().describe(conversation.transcript.latest_reply().map(Arc::as_ref)),
        }
    }

    fn final_answer(&self) -> Option<&str> {
        self.conversation.as_ref()?.transcript.final_answer()
    }

    /// Takes the result of an effect that this screen asked for while it showed `session`. If it has moved to another
    /// since, a result about the old session is dropped, and one about the draft or the outbox still counts.
    pub(crate) fn handle_result(
        &mut self,
        session: Option<&SessionId>,
        result: ChatResult,
        context: &mut Context,
    ) -> Option<ScreenAction> {
        let is_same_session = session == self.session_id();
        match result {
            ChatResult::Command { purpose, result: Ok(()) } => self.command_succeeded(purpose, context),
            ChatResult::Command { purpose, result: Err(failure) } => self.command_failed(purpose, failure, context),
            ChatResult::Invoked { typed, result: Ok(Expansion::NoCommand) } => return self.send_plain(typed, context),
            ChatResult::Invoked { typed, result: Ok(expansion) } => self.use_expansion(expansion, typed, context),
            ChatResult::Invoked { typed, result: Err(failure) } => {
                self.restore_draft(typed);
                context.banner.fail(failure);
            }
            ChatResult::InitializationPrompt(prompt) => self.post(prompt, context.workspace),
            ChatResult::History { usage, result } => {
                let prompts = context.banner.ok_or_show(result).unwrap_or_default();
                return self.history_loaded(usage, prompts, context);
            }
            ChatResult::FileListingDue => self.list_files(context.effects),
            ChatResult::Files(paths) => self.draft.set_files(paths),
            ChatResult::PathsRanked(ranked) => self.draft.finish_ranking(ranked),
            ChatResult::Attached { draft, result } => self.attachments_loaded(draft, result, context),
            ChatResult::Clipboard { draft, result } => return self.clipboard_read(draft, result, context),
            ChatResult::EditedExternally(text) => {
                self.draft.clear_text();
                self.restore_draft(text.trim_end().into());
            }
            ChatResult::ChangedFiles(changes) => {
                if is_same_session && let Some(conversation) = &mut self.conversation {
                    conversation.state.changed_files_mut().add(changes);
                }
            }
            ChatResult::Report(_) if !is_same_session || !context.dialogs.is_empty() => {}
            ChatResult::Report(report) => context.dialogs.open_report(report),
            ChatResult::ClickFinished => {
                if let Some(conversation) = &mut self.conversation {
                    conversation.transcript.finish_click();
                }
            }
        }
        None
    }

    fn command_succeeded(&mut self, purpose: Purpose, context: &mut Context) {
        match purpose {
            Purpose::StartTurn { .. } => self.outbox.prompt_accepted(),
            Purpose::Trust => self.outbox.trust_granted(),
            Purpose::OpenSession | Purpose::Withdraw { to_edit: None } => {}
            Purpose::Withdraw { to_edit: Some(prompt) } => self.restore_draft(prompt),
            Purpose::Rewind { removed_prompt, notice } => {
                self.draft.make_way_for_rewound(removed_prompt.clone());
                if let Some(prompt) = removed_prompt {
                    self.restore_draft(prompt);
                }
                context.banner.succeed(notice);
            }
        }
    }

    /// If prompts were waiting for the command, they go back to the editor.
    fn command_failed(&mut self, purpose: Purpose, failure: Failure, context: &mut Context) {
        match purpose {
            Purpose::StartTurn { typed } => {
                let held = self.outbox.give_up();
                self.restore_prompts(held);
                self.restore_draft(typed);
            }
            Purpose::OpenSession | Purpose::Trust => {
                let held = self.outbox.give_up();
                self.restore_prompts(held);
            }
            Purpose::Withdraw { .. } => return context.banner.warn(&failure.message),
            Purpose::Rewind { .. } => {}
        }
        context.banner.fail(failure);
    }

    /// Sends typed text that names no custom command, unless it is one of the commands for running many agents.
    fn send_plain(&mut self, typed: Prompt, context: &mut Context) -> Option<ScreenAction> {
        let text = typed.text.trim();
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let command = match (word.to_lowercase().as_str(), rest) {
            ("/agents", "") => AppCommand::Agents,
            ("/apply", "") => AppCommand::Apply,
            ("/background", "") => AppCommand::SendToBackground,
            ("/race", "") => AppCommand::Race,
            ("/race", _) => return Some(ScreenAction::Race(Prompt::new(rest.to_owned(), typed.attachments))),
            _ => {
                self.post(typed, context.workspace);
                return None;
            }
        };
        self.draft.attach(typed.attachments);
        Some(ScreenAction::Run(command))
    }

    fn use_expansion(&mut self, expansion: Expansion, typed: Prompt, context: &mut Context) {
        let mut prompt = match expansion {
            Expansion::NoCommand => return self.post(typed, context.workspace),
            Expansion::Prompt(prompt) => prompt,
            Expansion::Form(form) => match form.prompt() {
                Ok(text) => text.as_str().into(),
                Err(_) => {
                    self.draft.attach(typed.attachments);
                    return context.dialogs.open(Arguments::new(form));
                }
            },
        };
        prompt.attachments.extend(typed.attachments);
        if prompt.text.is_empty() {
            // A skill with no words beside it waits in the draft for some.
            self.restore_draft(prompt);
        } else {
            self.post(prompt, context.workspace);
        }
    }

    fn history_loaded(
        &mut self,
        usage: HistoryPurpose,
        prompts: Vec<String>,
        context: &mut Context,
    ) -> Option<ScreenAction> {
        if matches!(usage, HistoryPurpose::Menu)
            && let Some(menu) = context.dialogs.get_mut::<Menu<String>>()
        {
            menu.set_entries(menus::history_entries(&prompts));
        }
        self.draft.set_history(prompts);
        match usage {
            HistoryPurpose::Key(input) => Some(ScreenAction::Replay(input)),
            HistoryPurpose::Menu => None,
        }
    }

    fn clipboard_read(
        &mut self,
        draft: DraftNumber,
        result: Result<Pasted, Failure>,
        context: &mut Context,
    ) -> Option<ScreenAction> {
        let loaded = match result {
            // Text goes to whatever has the keyboard, which may be a dialog.
            Ok(Pasted::Text(text)) => {
                self.attachments.finish();
                return Some(ScreenAction::Replay(Input::Paste(text.replace("\r\n", "\n"))));
            }
            Ok(Pasted::Image(media)) => Ok(Prompt::new(String::new(), vec![self.draft.name_pasted_image(media)])),
            Err(failure) => Err(failure),
        };
        self.attachments_loaded(draft, loaded, context);
        None
    }

    fn attachments_loaded(&mut self, number: DraftNumber, result: Result<Prompt, Failure>, context: &mut Context) {
        let accepts_images = self.accepts_images(context.workspace);
        let destination =
            Destination { draft: &mut self.draft, outbox: &mut self.outbox, banner: context.banner, accepts_images };
        self.attachments.deliver(number, result, destination);
    }

    /// Sends typed text. If it names a custom command or a skill, that is expanded first.
    pub(crate) fn send(&mut self, prompt: Prompt, context: &mut Context) {
        match Invocation::parse(std::slice::from_ref(&prompt.text)) {
            Some(invocation) => self.request(ChatEffect::Invoke { invocation, typed: prompt }, context.effects),
            None => self.post(prompt, context.workspace),
        }
    }

    /// Puts a finished prompt in the outbox.
    pub(crate) fn post(&mut self, prompt: Prompt, workspace: &WorkspaceState) {
        if self.model(workspace).is_none() {
            // The files that the user refused to trust may hold the key, so they get another chance.
            self.outbox.ask_for_trust_again();
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.transcript.follow_bottom();
        }
        self.outbox.push(prompt);
    }

    /// Puts a prompt back into the editor, before what is there.
    fn restore_draft(&mut self, prompt: Prompt) {
        self.draft.restore(prompt);
        self.set_focus(Focus::Editor);
    }

    fn restore_prompts(&mut self, prompts: Vec<Prompt>) {
        for prompt in prompts.into_iter().rev() {
            self.restore_draft(prompt);
        }
    }

    fn list_files(&mut self, effects: &mut Effects) {
        if let Some(effect) = self.draft.list_files() {
            self.request(effect, effects);
        }
    }

    /// Asks for an effect in the name of this screen's session, so that its result finds the way back.
    fn request(&self, effect: ChatEffect, effects: &mut Effects) {
        effects.push(Effect::Chat { session: self.session_id().cloned(), effect });
    }

    /// Draws the screen and the dialog above it, and returns the code in view that has no colours yet.
    pub(crate) fn draw(&mut self, frame: &mut Frame, context: &mut Context) -> Vec<HighlightedCode> {
        self.window = Window { area: frame.area() };
        if !self.outbox.is_opening_session() {
            self.session_tail = None;
        }
        let is_compact = self.is_compact(context.workspace);
        let shows_landing = self.shows_landing();
        let conversation = self.session_tail.as_mut().or(self.conversation.as_mut());
        let main_area = if conversation.is_some() && !is_compact {
            self.panes.sidebar.place_in(self.window.area)
        } else {
            self.panes.sidebar.hide();
            self.window.area
        };
        if self.focus == Focus::Sidebar && !self.panes.sidebar.overflows() {
            self.focus = Focus::Transcript;
        }

        let view = ChatView {
            conversation,
            panes: &mut self.panes,
            draft: &mut self.draft,
            form: &mut self.form,
            window: self.window,
            focus: self.focus,
            is_compact,
            shows_landing,
        };
        let drawn = view.draw(frame, main_area, context);
        self.entry_area = drawn.entry_area;
        if let Some(row) = drawn.help_row {
            let scopes = self.key_scopes(context.dialogs);
            frame.render_widget(context.workspace.keys().help_line(&scopes, row.width.into()), row);
        }
        // The tail of an opening session is gone too soon to be worth colouring.
        if self.session_tail.is_some() { Vec::new() } else { drawn.uncolored }
    }

    fn is_compact(&self, workspace: &WorkspaceState) -> bool {
        workspace.preferences().compact || !self.has_room_for_sidebar()
    }
}
