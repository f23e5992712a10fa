//! An open session's state together with its transcript. It applies the session's events to both, and lets the user
//! read and select in the transcript.

use std::collections::HashSet;
use std::mem;
use std::sync::Arc;

use crossterm::event::MouseEvent;
use crush_domain::failure::Failure;
use crush_domain::session::Session;
use crush_domain::session::message::Message;
use crush_domain::settings::preferences::DiffMode;
use crush_ports::protocol::{Activity, SessionEvent, SessionView};
use ratatui::Frame;
use ratatui::layout::Rect;
use tokio::time::Instant;

use super::layout::Focus;
use crate::effect::ChatEffect;
use crate::input::Input;
use crate::keys::Action;
use crate::state::{SessionState, Turn, WorkspaceState, changes};
use crate::transcript::{MouseGesture, Note, RenderContext, Transcript, TurnProgress};
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::BaseDirs;

/// Everything that a screen knows about its session.
pub(super) struct Conversation {
    pub state: SessionState,
    pub transcript: Transcript,
}

impl Conversation {
    /// Makes a conversation that is only to be looked at, such as the end of a session that is still opening.
    pub(super) fn idle(session: Session, messages: Vec<Arc<Message>>) -> Self {
        Self { state: SessionState::idle(session), transcript: Transcript::new(messages) }
    }

    pub(super) fn from_view(mut view: SessionView) -> Self {
        let transcript = Transcript::new(mem::take(&mut view.messages));
        Self { state: SessionState::from_view(view), transcript }
    }

    /// Applies an event. If the list of changed files needs updating, it returns the effect that does so.
    pub(super) fn apply(&mut self, event: SessionEvent, base_dirs: &BaseDirs) -> Option<ChatEffect> {
        self.state.apply(&event);
        match event {
            SessionEvent::Message(message) => return self.add_message(message, base_dirs),
            SessionEvent::Removed(messages) => {
                self.remove_messages(&messages);
                return self.find_changed_files(base_dirs);
            }
            SessionEvent::Delta { message, delta } => self.transcript.append(&message, &delta),
            SessionEvent::Output { call, tail } => self.transcript.show_output(&call, tail),
            SessionEvent::Activity(Activity::RunningShell { command }) => self.transcript.start_shell(command),
            SessionEvent::Notice(text) => self.add_warning(text),
            SessionEvent::TurnEnded { outcome, .. } => self.transcript.turn_ended(outcome),
            _ => {}
        }
        None
    }

    fn add_message(&mut self, message: Arc<Message>, base_dirs: &BaseDirs) -> Option<ChatEffect> {
        self.transcript.upsert(Arc::clone(&message));
        if !changes::reports_change(&message) {
            return None;
        }
        // The path of a changed file is in the call, which is part of the reply before the result.
        let reply = Arc::clone(self.transcript.latest_reply()?);
        Some(ChatEffect::FindChangedFiles { messages: vec![reply, message], base_dirs: base_dirs.clone() })
    }

    fn remove_messages(&mut self, removed: &[Arc<Message>]) {
        let removed_ids: HashSet<_> = removed.iter().map(|message| &message.id).collect();
        let mut messages = self.transcript.messages().to_vec();
        messages.retain(|message| !removed_ids.contains(&message.id));
        self.transcript = Transcript::new(messages);
    }

    /// Returns the effect that finds the changed files in all of the messages, unless there are none to find.
    pub(super) fn find_changed_files(&self, base_dirs: &BaseDirs) -> Option<ChatEffect> {
        let messages = self.transcript.messages();
        if !messages.iter().any(|message| changes::reports_change(message)) {
            return None;
        }
        Some(ChatEffect::FindChangedFiles { messages: messages.to_vec(), base_dirs: base_dirs.clone() })
    }

    pub(super) fn add_warning(&mut self, text: String) {
        self.transcript.add_note(Note::warning(Failure::new(text)));
    }

    /// Returns when the spinner or the scrollbar next changes by itself.
    /// Whether the model is waiting for a command, which the user can then move to the background.
    pub(super) fn is_waiting_for_command(&self) -> bool {
        let Some(Activity::RunningTools { calls }) = self.state.turn().map(Turn::activity) else { return false };
        let Some(reply) = self.transcript.latest_reply() else { return false };
        reply.tool_calls().any(|call| calls.contains(&call.id) && matches!(call.name.as_str(), "bash" | "job_output"))
    }

    pub(super) fn next_redraw_at(&self) -> Option<Instant> {
        let spinner = self.state.turn().and_then(Turn::next_spinner_step);
        [spinner, self.transcript.next_redraw_at()].into_iter().flatten().min()
    }

    /// Applies a key that was pressed in the transcript. Returns the text to copy, if the key asked for that.
    pub(super) fn handle_action(&mut self, action: Action, workspace: &WorkspaceState, focus: Focus) -> Option<String> {
        match action {
            Action::Previous => self.transcript.select_by(-1),
            Action::Next => self.transcript.select_by(1),
            Action::Expand => self.transcript.toggle_selected(),
            Action::Sideways(direction) => self.transcript.scroll_selected_sideways(direction),
            Action::Copy => {
                let context = render_context(&self.state, workspace, focus);
                return self.transcript.selected_text(&context).filter(|text| !text.is_empty());
            }
            _ => {}
        }
        None
    }

    pub(super) fn handle_search_input(
        &mut self,
        input: &Input,
        action: Option<Action>,
        workspace: &WorkspaceState,
        focus: Focus,
    ) {
        self.transcript.handle_search_input(input, action, &render_context(&self.state, workspace, focus));
    }

    pub(super) fn handle_mouse(
        &mut self,
        event: MouseEvent,
        workspace: &WorkspaceState,
        focus: Focus,
    ) -> Option<MouseGesture> {
        self.transcript.handle_mouse(event, &render_context(&self.state, workspace, focus))
    }

    /// Draws the transcript, and returns the code in view that has no colours yet.
    pub(super) fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        workspace: &WorkspaceState,
        focus: Focus,
    ) -> Vec<HighlightedCode> {
        let mut uncolored = Vec::new();
        self.transcript.draw(frame, area, &render_context(&self.state, workspace, focus), &mut uncolored);
        uncolored
    }
}

fn render_context<'a>(session: &'a SessionState, workspace: &'a WorkspaceState, focus: Focus) -> RenderContext<'a> {
    let turn = session.turn().map(|turn| TurnProgress {
        activity: turn.activity(),
        call_awaiting_permission: turn.call_awaiting_permission(),
    });
    RenderContext {
        base_dirs: workspace.base_dirs(),
        turn,
        diff_mode: workspace.preferences().diff_mode.unwrap_or(DiffMode::Unified),
        scrollbar: workspace.preferences().scrollbar,
        focused: focus == Focus::Transcript,
    }
}
