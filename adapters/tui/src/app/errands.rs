//! What the keys and the palette ask of the interface as a whole.

use crush_domain::permission::Mode;
use crush_domain::project::undo::UndoRequest;
use crush_domain::settings::preferences::Preference;
use crush_ports::protocol::{Command, Query};

use super::{App, Focus, Task};
use crate::dialog::{Help, Palette, Queue, Quit, Sessions, Yolo};
use crate::keys::{Action, Binding, Errand, bindings};

impl App {
    /// Why `errand` cannot be done now.
    fn obstacle(&self, errand: Errand) -> Option<&'static str> {
        let (chat, model) = (self.chat.as_ref(), self.model().map(|view| &view.model));
        let reasons =
            |with_levels| model.is_some_and(|it| it.can_reason && it.reasoning_levels.is_empty() != with_levels);
        let has_queue = chat.is_some_and(|chat| !chat.queue.is_empty());
        let (applies, otherwise) = match errand {
            Errand::Summarize
            | Errand::Search
            | Errand::Context
            | Errand::Changes
            | Errand::Undo
            | Errand::Redo
            | Errand::Rewind
            | Errand::Fork => (chat.is_some(), "There is no session yet."),
            Errand::Thinking => (reasons(false), "This model has no thinking to turn on or off."),
            Errand::Effort => (reasons(true), "This model has no levels of effort."),
            Errand::Sidebar => (chat.is_some() && self.has_room_for_sidebar(), "There is no sidebar here."),
            Errand::PickImage => (self.takes_images(), "This model does not take images."),
            Errand::ExternalEditor => (self.desktop.editor.is_some(), "Set EDITOR to write in an editor of your own."),
            Errand::Pills => {
                (has_queue || chat.is_some_and(|chat| chat.has_todos()), "There are no to-dos, and nothing is queued.")
            }
            Errand::McpServers => (!self.mcp_servers().is_empty(), "No MCP server is configured."),
            Errand::Answer => (self.form.is_some() || !self.dialogs.is_empty(), "Nothing waits for an answer."),
            Errand::Queue => (has_queue, "Nothing is queued."),
            _ => return None,
        };
        (!applies).then_some(otherwise)
    }

    pub(super) fn perform(&mut self, errand: Errand) {
        self.banner = None;
        if let Some(obstacle) = self.obstacle(errand) {
            return self.info(obstacle);
        }
        // A turn that is left behind, or left unwatched, could ask for a permission that nobody sees.
        let needs_rest = [
            Errand::Summarize,
            Errand::Undo,
            Errand::Redo,
            Errand::Rewind,
            Errand::Fork,
            Errand::Initialize,
            Errand::ExternalEditor,
            Errand::Suspend,
        ];
        if (needs_rest.contains(&errand) && !self.is_idle())
            || (errand == Errand::NewSession && !self.may_leave_session())
        {
            return;
        }
        let (mode, queue): (_, Vec<_>) =
            (self.mode(), self.chat.iter().flat_map(|chat| chat.own_queue().cloned()).collect());
        match errand {
            Errand::Quit if self.would_stop_a_turn() => self.ask_to_quit(),
            Errand::Quit => self.has_quit = true,
            Errand::Answer => self.toggle_answering(),
            Errand::Palette => self.open_palette(),
            Errand::Help => self.dialogs.open(Help::new(self.keys.clone())),
            Errand::NewSession => {
                self.show_chat(None);
                self.command_then(Command::LeaveSession, |_, _| {});
            }
            Errand::Sessions => {
                self.dialogs.open(Sessions::new(self.session_id()));
                self.ask(Query::Sessions);
            }
            Errand::Models => self.open_models(),
            Errand::Summarize => {
                self.session_id().into_iter().for_each(|session| self.send(Command::Summarize { session }))
            }
            Errand::Context => self.review_context(),
            Errand::Undo => self.preview_undo(),
            Errand::Redo => self.preview_rewind(UndoRequest::Redo),
            Errand::Rewind => self.pick_rewind(),
            Errand::Fork => self.fork(None),
            Errand::Changes => self.review_changes(),
            Errand::Thinking => self.toggle_thinking(),
            Errand::Effort => self.pick_effort(),
            Errand::Jobs => self.open_jobs(),
            Errand::Initialize => self.initialize(),
            Errand::Cancel => self.press_cancel(),
            Errand::Yolo if mode.yolo => self.set_mode(Mode { yolo: false, ..mode }),
            Errand::Yolo => self.dialogs.open(Yolo::new()),
            Errand::NextMode => self.set_mode(mode.next()),
            Errand::Suspend => self.tasks.push_back(Task::Suspend),
            Errand::SwitchFocus if self.focus == Focus::Editor && self.chat.is_some() => {
                self.set_focus(Focus::Transcript);
                self.chat.iter_mut().for_each(|chat| chat.transcript.focus());
            }
            Errand::SwitchFocus => self.set_focus(Focus::Editor),
            Errand::FocusSidebar if self.sidebar.overflows() => self.set_focus(Focus::Sidebar),
            Errand::FocusSidebar => {}
            Errand::FocusTranscript => self.set_focus(Focus::Transcript),
            Errand::Sidebar => self.prefer(Preference::Compact(!self.preferences.compact)),
            Errand::Details => self.shows_details = !self.shows_details && self.chat.is_some() && self.is_compact(),
            Errand::Pills => self.pills.toggle(),
            Errand::SwitchPill => self.pills.switch(),
            Errand::Queue => self.dialogs.open(Queue::new(self.chat.as_ref().map_or(&[], |chat| &chat.queue))),
            Errand::EditQueued => {
                queue.into_iter().next_back().into_iter().for_each(|queued| self.withdraw(queued, true))
            }
            Errand::ClearQueue => queue.into_iter().rev().for_each(|queued| self.withdraw(queued, true)),
            Errand::Search => {
                self.shows_details = false;
                self.chat.iter_mut().for_each(|chat| chat.transcript.start_search());
            }
            Errand::SearchHistory => self.search_history(),
            Errand::PickImage => self.pick_image(),
            Errand::Paste => self.paste_clipboard(),
            Errand::ExternalEditor => self.edit_externally(),
            Errand::Theme => self.pick_theme(),
            Errand::McpServers => self.pick_server(),
            Errand::Docker => self.toggle_docker(),
            Errand::Background => self.prefer(Preference::Transparent(!self.preferences.transparent)),
            Errand::Notifications => self.pick_notification_style(),
        }
    }

    fn open_palette(&mut self) {
        let offer = |binding: &Binding| {
            let (Action::Run(errand), Some((label, aliases))) = (binding.action, binding.palette) else { return None };
            let switch = |is_on| format!("{} {label}", if is_on { "Disable" } else { "Enable" });
            let label = match errand {
                _ if self.obstacle(errand).is_some() => return None,
                Errand::Thinking => switch(self.model()?.reasoning.think),
                Errand::Docker => switch(self.has_docker()),
                Errand::Background => switch(!self.preferences.transparent),
                Errand::Pills => {
                    let chat = self.chat.as_ref()?;
                    let both = [chat.has_todos().then_some("To-Dos"), (!chat.queue.is_empty()).then_some("Queue")];
                    format!("{label} {}", both.into_iter().flatten().collect::<Vec<_>>().join("/"))
                }
                _ => label.to_owned(),
            };
            Some((errand, label, aliases))
        };
        self.dialogs.open(Palette::new(bindings().filter_map(offer).collect(), self.keys.clone()));
        self.ask(Query::Commands);
    }

    /// Whether there is a turn that began here, and that nobody else watches.
    pub(crate) fn would_stop_a_turn(&self) -> bool {
        self.chat.as_ref().is_some_and(|chat| chat.viewers <= 1) && self.turn().is_some_and(|turn| !turn.was_joined)
    }

    /// Says so if it may not.
    pub(super) fn may_leave_session(&mut self) -> bool {
        let is_left_to_others = self.turn().is_some() && !self.would_stop_a_turn() && self.outbox.prompts.is_empty();
        is_left_to_others || self.is_idle()
    }

    pub(super) fn ask_to_quit(&mut self) {
        self.has_quit |= self.dialogs.top_is::<Quit>();
        self.dialogs.open(Quit::new(self.would_stop_a_turn(), self.keys.key_for(Errand::Quit)));
    }

    fn press_cancel(&mut self) {
        if self.turn().is_none() {
            return self.press_cancel_for_prompt();
        }
        if let Some(chat) = &mut self.chat
            && chat.turn.as_mut().is_some_and(|turn| turn.press_cancel())
        {
            let session = chat.session.id.clone();
            // A prompt whose hooks are running would hold up every request after it.
            if self.outbox.is_sending() {
                self.send_at_once(Command::CancelPrompts);
            }
            self.send(Command::Cancel { session });
        }
    }

    pub(crate) fn set_mode(&mut self, mode: Mode) {
        self.send(Command::SetMode { mode });
    }

    pub(super) fn prefer(&mut self, preference: Preference) {
        self.send(Command::SetPreference { preference });
    }
}
