//! Going back over the open session: rewinds, forks, its changes and its context.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::project::undo::{self, Scope, UndoRequest};
use crush_domain::session::message::{Message, MessageId};
use crush_domain::text::one_line;
use crush_ports::protocol::{Answer, Command, Prompt, Query};

use super::App;
use crate::composer::Composer;
use crate::dialog::picker::Entry;
use crate::dialog::{Dialog, Menu, Review, Rewind, Sessions};
use crate::transcript::Transcript;

/// A pause in typing, and also the time between looks at an index that is catching up.
const SEARCH_AFTER: Duration = Duration::from_millis(120);

impl App {
    fn own_prompts(&self) -> impl DoubleEndedIterator<Item = &Arc<Message>> {
        self.chat.iter().flat_map(|chat| chat.transcript.messages()).filter(|message| undo::is_prompt(message))
    }

    fn prompt_at(&self, id: Option<&MessageId>) -> Option<Prompt> {
        self.own_prompts().find(|prompt| Some(&prompt.id) == id).map(|prompt| Prompt::from(&**prompt))
    }

    /// Opens the dialog that `make` builds of the answer, on another thread, if this session is still the open one.
    fn show_answer<D: Dialog>(&mut self, query: Query, make: impl FnOnce(Answer) -> Option<D> + Send + 'static) {
        let session = self.session_id();
        self.query_then(query, |app, result| match result {
            Err(failure) => app.fail(failure),
            Ok(answer) => app.background(
                || make(answer),
                move |app, dialog| {
                    if let Some(dialog) = dialog.filter(|_| app.session_id() == session && app.dialogs.is_empty()) {
                        app.dialogs.open(dialog);
                    }
                },
            ),
        });
    }

    pub(super) fn pick_rewind(&mut self) {
        let numbered: Vec<_> = self.own_prompts().zip(1..).collect();
        let entry = |(prompt, number): (&Arc<Message>, usize)| {
            Entry::plain(prompt.id.clone(), &one_line(prompt.text(), 300), &number.to_string(), false)
        };
        let choose = |app: &mut App, to| app.preview_rewind(UndoRequest::Rewind { to: Some(to), scope: Scope::Both });
        self.dialogs.open(
            Menu::new("Rewind to before", numbered.into_iter().rev().map(entry).collect(), choose).with_width(72),
        );
    }

    /// The engine picks the latest prompt, since another process may have changed the conversation.
    pub(super) fn preview_undo(&mut self) {
        self.preview_rewind(UndoRequest::Rewind { to: None, scope: Scope::Both });
    }

    pub(super) fn preview_rewind(&mut self, request: UndoRequest) {
        let Some(session) = self.session_id() else { return };
        self.show_answer(Query::Rewind { session, request: request.clone() }, |answer| {
            let Answer::Rewind(view) = answer else { return None };
            let request = match request {
                UndoRequest::Rewind { to: None, scope } => {
                    UndoRequest::Rewind { to: view.first_message.clone(), scope }
                }
                other => other,
            };
            Some(Rewind::new(request, &view))
        });
    }

    /// A prompt that leaves the conversation goes to the editor, in place of the last such one if that is untouched.
    fn offer_again(&mut self, prompt: Option<Prompt>) {
        if self.offered.take().is_some_and(|offered| offered == self.composer.draft()) {
            self.composer = Composer::default();
            self.draft_changed();
        }
        self.offered.clone_from(&prompt);
        prompt.into_iter().for_each(|prompt| self.restore_draft(prompt));
    }

    pub(crate) fn rewind(&mut self, request: UndoRequest, force: bool) {
        let Some(session) = self.session_id() else { return };
        let (news, prompt) = match &request {
            UndoRequest::Redo => ("Brought back", None),
            UndoRequest::Rewind { scope: Scope::Files, .. } => {
                ("The files are as they were. Redo reverses this.", None)
            }
            UndoRequest::Rewind { to, .. } => ("Taken back. Redo reverses this.", self.prompt_at(to.as_ref())),
        };
        self.command_then(Command::Rewind { session, request, force }, move |app, result| match result {
            Err(failure) => app.fail(failure),
            Ok(()) => {
                app.offer_again(prompt);
                app.succeed(news);
            }
        });
    }

    pub(crate) fn fork(&mut self, before: Option<MessageId>) {
        let (Some(session), prompt) = (self.session_id(), self.prompt_at(before.as_ref())) else { return };
        self.command_then(Command::Fork { session, before }, |app, result| match result {
            Err(failure) => app.fail(failure),
            Ok(()) => {
                app.offer_again(prompt);
                app.succeed("This is a fork. The files are as they were.");
            }
        });
    }

    pub(super) fn messages_removed(&mut self, removed: &[Arc<Message>]) {
        let (Some(chat), gone) = (&mut self.chat, removed.iter().map(|message| &message.id).collect::<HashSet<_>>())
        else {
            return;
        };
        let kept: Vec<_> =
            chat.transcript.messages().iter().filter(|message| !gone.contains(&message.id)).cloned().collect();
        (chat.transcript, chat.changes) = (Transcript::new(kept.clone()), Vec::new());
        self.count_changes(kept);
    }

    pub(super) fn review_changes(&mut self) {
        let Some(session) = self.session_id() else { return };
        self.show_answer(Query::Changes { session }, |answer| {
            if let Answer::Changes(crush_ports::protocol::SessionChanges { files, caveats }) = answer {
                Some(Review::of_changes(&files, &caveats))
            } else {
                None
            }
        });
    }

    pub(super) fn review_context(&mut self) {
        let Some(session) = self.session_id() else { return };
        self.show_answer(Query::Context { session }, |answer| {
            if let Answer::Context(breakdown) = answer { Some(Review::of_context(&breakdown)) } else { None }
        });
    }

    pub(crate) fn compact(&mut self, focus: String) {
        match self.session_id() {
            Some(session) if self.is_idle() => self.send(Command::Compact { session, focus }),
            Some(_) => {}
            None => self.info("There is no session yet."),
        }
    }

    /// Looks in the sessions' messages for what the picker's filter holds, if it still does in a moment.
    pub(crate) fn search_sessions(&mut self, text: String) {
        self.after(SEARCH_AFTER, |app| {
            if app.dialogs.get_mut::<Sessions>().is_none_or(|picker| picker.filter_text() != text) {
                return;
            }
            app.query_then(Query::Recall { text: text.clone() }, |app, result| {
                match (result, app.dialogs.get_mut::<Sessions>()) {
                    (Ok(Answer::Recall(found)), Some(picker)) => {
                        picker.show_hits(&text, found.hits);
                        found.is_partial.then(|| app.search_sessions(text));
                    }
                    (Err(failure), _) => app.fail(failure),
                    _ => {}
                }
            });
        });
    }
}
