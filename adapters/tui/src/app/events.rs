//! Applies the engine's events.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_domain::turn::Outcome;
use crush_ports::protocol::{Activity, Event, Query, SessionEvent, SessionView, WorkspaceView};
use tokio::time::Instant;

use super::App;
use super::banner::Banner;
use super::chat::{Chat, Turn};
use super::outbox::Awaiting;
use crate::dialog::{Permission, Queue, Sessions, Trust};
use crate::keys::Keymap;
use crate::pane::changes;
use crate::transcript::Note;

impl App {
    pub(crate) fn event(&mut self, event: Event) {
        match event {
            Event::Workspace(workspace) => self.workspace_changed(workspace),
            Event::SignIn { account, step } => self.sign_in_moved(account, step),
            Event::Disconnected(failure) => self.disconnected(failure),
            Event::Reconnected => {
                self.outage = None;
                self.succeed("Connected again");
                self.refresh_sessions();
            }
            Event::SessionsChanged => self.refresh_sessions(),
            Event::SessionTail { session, messages } => {
                self.session_tail =
                    (self.outbox.awaiting == Some(Awaiting::Session)).then(|| Chat::at_rest(session, messages));
            }
            Event::SessionOpened(view) => self.session_opened(*view),
            Event::Session { session, event } => {
                if self.session().is_some_and(|open| open.id == session) {
                    self.session_event(event);
                }
            }
        }
        if let Some(chat) = &mut self.chat {
            self.unseen_warnings.drain(..).for_each(|text| chat.transcript.add_note(Note::warning(Failure::new(text))));
        }
        self.advance();
    }

    fn refresh_sessions(&mut self) {
        if self.dialogs.has::<Sessions>() {
            self.ask(Query::Sessions);
        }
    }

    /// What the turn is doing is unknown until the next snapshot.
    fn disconnected(&mut self, failure: Failure) {
        self.dialogs.close::<Permission>();
        self.chat.iter_mut().for_each(|chat| chat.turn = None);
        (self.form, self.outage) = (None, Some(Banner::lasting(failure)));
    }

    fn workspace_changed(&mut self, workspace: WorkspaceView) {
        if workspace.untrusted.is_none() {
            self.dialogs.close::<Trust>();
        }
        self.base_dirs.cwd = Some(workspace.cwd.clone());
        self.preferences = workspace.preferences.clone();
        let mut warnings =
            [workspace.warnings.clone(), workspace.server_warnings("type /mcp"), self.restyle()].concat();
        self.keys = Keymap::new(&self.preferences.keys, &mut warnings);
        self.unseen_warnings.extend(warnings.iter().filter(|warning| !self.warnings.contains(warning)).cloned());
        (self.workspace, self.warnings) = (Some(workspace), warnings);
    }

    fn session_opened(&mut self, view: SessionView) {
        let SessionView { session, messages, model, activity, queue, question, permission, viewers, client, .. } = view;
        self.dialogs.close::<Permission>();
        self.dialogs.close::<Queue>();
        self.outbox.awaiting.take_if(|awaiting| matches!(awaiting, Awaiting::Session | Awaiting::FirstPrompt));
        let turn = activity.clone().map(Turn::joined);
        self.show_chat(Some(Chat { model, turn, queue, viewers, client, ..Chat::at_rest(session, messages.clone()) }));
        self.count_changes(messages);
        let pending = [
            activity.map(SessionEvent::Activity),
            question.map(SessionEvent::QuestionAsked),
            permission.map(SessionEvent::PermissionAsked),
        ];
        pending.into_iter().flatten().for_each(|event| self.session_event(event));
    }

    fn session_event(&mut self, event: SessionEvent) {
        let Some(chat) = &mut self.chat else { return };
        match event {
            SessionEvent::Updated(session) => {
                chat.is_estimated &= session.context_tokens() == chat.session.context_tokens();
                chat.session = session;
            }
            SessionEvent::Viewers(viewers) => chat.viewers = viewers,
            SessionEvent::Created(_) | SessionEvent::Tagged(_) | SessionEvent::Spent(_) | SessionEvent::Edited(_) => {}
            SessionEvent::TokensEstimated => chat.is_estimated = true,
            SessionEvent::Deleted => self.show_chat(None),
            SessionEvent::ModelChanged(model) => chat.model = Some(model),
            SessionEvent::TurnStarted => (chat.turn, self.form) = (Some(Turn::new(Activity::AskingModel)), None),
            SessionEvent::Message(message) => {
                chat.transcript.upsert(Arc::clone(&message));
                if let Some(reply) =
                    chat.transcript.latest_reply().filter(|_| message.tool_results().any(changes::is_change))
                {
                    let both = vec![Arc::clone(reply), message];
                    self.count_changes(both);
                }
            }
            SessionEvent::Removed(messages) => self.messages_removed(&messages),
            SessionEvent::Delta { message, delta } => chat.transcript.append(&message, &delta),
            SessionEvent::Output { call, tail } => chat.transcript.show_output(&call, tail),
            SessionEvent::Activity(activity) => {
                if let Activity::RunningShell { command } = &activity {
                    chat.transcript.start_shell(command.clone());
                }
                if let Some(turn) = &mut chat.turn {
                    (turn.activity, turn.activity_since) = (activity, Instant::now());
                }
            }
            SessionEvent::PermissionAsked(request) => self.permission_asked(request),
            SessionEvent::QuestionAsked(request) => self.question_asked(request),
            SessionEvent::PermissionClosed { request: id, .. } | SessionEvent::QuestionClosed(id) => {
                self.request_closed(&id)
            }
            SessionEvent::Queue(queue) => {
                self.dialogs.get_mut::<Queue>().into_iter().for_each(|dialog| dialog.show(&queue));
                chat.queue = queue;
            }
            SessionEvent::Notice(text) => chat.transcript.add_note(Note::warning(Failure::new(text))),
            SessionEvent::TurnEnded { outcome, unsent } => {
                let news = match outcome {
                    Outcome::Done => Some("has finished"),
                    Outcome::Stopped(_) | Outcome::Failed(_) => Some("has stopped"),
                    Outcome::Cancelled | Outcome::Denied => None,
                };
                (chat.turn, chat.queue, self.form) = (None, Vec::new(), None);
                let has_answered = outcome == Outcome::Done;
                chat.transcript.turn_ended(outcome);
                self.dialogs.close::<Permission>();
                self.dialogs.close::<Queue>();
                self.restore_prompts(unsent);
                if has_answered {
                    self.offer_plan();
                }
                news.into_iter().for_each(|news| self.notify(news));
            }
        }
    }

    pub(super) fn count_changes(&mut self, messages: Vec<Arc<Message>>) {
        let (session, base_dirs) = (self.session_id(), self.base_dirs.clone());
        if !messages.iter().any(|message| message.tool_results().any(changes::is_change)) {
            return;
        }
        self.background(
            move || changes::of(&messages, &base_dirs),
            move |app, found| {
                if let Some(chat) = app.chat.as_mut().filter(|chat| Some(&chat.session.id) == session.as_ref()) {
                    changes::add(&mut chat.changes, found);
                }
            },
        );
    }
}
