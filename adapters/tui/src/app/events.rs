//! Applies the engine's events.

use crush_domain::failure::Failure;
use crush_ports::protocol::{Activity, Event, SessionEvent, SessionView, WorkspaceView};
use tokio::time::Instant;

use super::chat::{Chat, Turn};
use super::{App, Awaiting};
use crate::dialog::{Permission, Trust};
use crate::transcript::{Note, Transcript};

impl App {
    pub(crate) fn event(&mut self, event: Event) {
        match event.clone() {
            Event::Workspace(workspace) => self.workspace_changed(workspace),
            Event::SessionOpened(view) => self.session_opened(*view),
            Event::Session { session, event } if self.session().is_some_and(|open| open.id == session) => {
                self.session_event(event);
            }
            Event::Session { .. } => {}
        }
        if let Some(chat) = &mut self.chat {
            self.unseen_warnings.drain(..).for_each(|text| chat.transcript.note(Note::warning(Failure::new(text))));
        }
        self.reading_event(&event);
        self.composing_event(&event);
        self.managing_event(&event);
        self.advance();
    }

    fn workspace_changed(&mut self, workspace: WorkspaceView) {
        let known = self.workspace.as_ref().map_or(&[][..], |old| &old.warnings);
        self.unseen_warnings.extend(workspace.warnings.iter().filter(|warning| !known.contains(warning)).cloned());
        if workspace.untrusted.is_none() {
            self.dialogs.close::<Trust>();
        }
        self.places.cwd = Some(workspace.cwd.clone());
        self.preferences = workspace.preferences.clone();
        self.workspace = Some(workspace);
    }

    fn session_opened(&mut self, view: SessionView) {
        let SessionView { session, messages, model, activity, queue, permission, .. } = view;
        self.awaiting.take_if(|awaiting| matches!(awaiting, Awaiting::Session | Awaiting::FirstPrompt));
        let (transcript, turn) = (Transcript::new(messages), activity.map(Turn::new));
        self.show_chat(Some(Chat { session, model, transcript, turn, queue }));
        if let Some(request) = permission {
            self.permission_asked(request);
        }
    }

    fn session_event(&mut self, event: SessionEvent) {
        let Some(chat) = &mut self.chat else { return };
        match event {
            SessionEvent::QuestionAsked(_) | SessionEvent::QuestionClosed(_) | SessionEvent::Output { .. } => {}
            SessionEvent::Updated(session) => chat.session = session,
            SessionEvent::Deleted => self.show_chat(None),
            SessionEvent::ModelChanged(model) => chat.model = Some(model),
            SessionEvent::TurnStarted => chat.turn = Some(Turn::new(Activity::AskingModel)),
            SessionEvent::Message(message) => chat.transcript.put(message),
            SessionEvent::Delta { message, delta } => chat.transcript.append(&message, &delta),
            SessionEvent::Activity(activity) => {
                if let Some(turn) = &mut chat.turn {
                    (turn.activity, turn.activity_since) = (activity, Instant::now());
                }
            }
            SessionEvent::PermissionAsked(request) => self.permission_asked(request),
            SessionEvent::PermissionClosed(id) => {
                if let Some(turn) = &mut chat.turn
                    && turn.asking.take_if(|asking| asking.request == id).is_some()
                {
                    turn.answered_at = Some(Instant::now());
                    self.dialogs.close::<Permission>();
                }
            }
            SessionEvent::Queue(queue) => chat.queue = queue,
            SessionEvent::Notice(text) => chat.transcript.note(Note::warning(Failure::new(text))),
            SessionEvent::TurnEnded { outcome, unsent } => {
                (chat.turn, chat.queue) = (None, Vec::new());
                chat.transcript.turn_ended(outcome);
                self.dialogs.close::<Permission>();
                self.hand_back(unsent);
            }
        }
    }
}
