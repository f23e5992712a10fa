//! What the keys and the palette ask of the interface as a whole.

use crush_domain::permission::Mode;
use crush_domain::project::undo::UndoRequest;
use crush_domain::settings::preferences::Preference;
use crush_ports::protocol::{Command, Query};

use super::{App, Focus, Task};
use crate::dialog::{Help, Palette, Queue, Quit, Sessions, Yolo};
use crate::keys::{Action, AppCommand, Binding, bindings};

impl App {
    /// Why `app_command` cannot be done now.
    fn disabled_reason(&self, app_command: AppCommand) -> Option<&'static str> {
        let (chat, model) = (self.chat.as_ref(), self.model().map(|view| &view.model));
        let reasons =
            |with_levels| model.is_some_and(|it| it.can_reason && it.reasoning_levels.is_empty() != with_levels);
        let has_queue = chat.is_some_and(|chat| !chat.queue.is_empty());
        let (applies, otherwise) = match app_command {
            AppCommand::Summarize
            | AppCommand::Search
            | AppCommand::Context
            | AppCommand::Changes
            | AppCommand::Undo
            | AppCommand::Redo
            | AppCommand::Rewind
            | AppCommand::Fork => (chat.is_some(), "There is no session yet."),
            AppCommand::Thinking => (reasons(false), "This model has no thinking to turn on or off."),
            AppCommand::Effort => (reasons(true), "This model has no levels of effort."),
            AppCommand::Sidebar => (chat.is_some() && self.has_room_for_sidebar(), "There is no sidebar here."),
            AppCommand::PickImage => (self.takes_images(), "This model does not take images."),
            AppCommand::ExternalEditor => {
                (self.desktop.editor.is_some(), "Set EDITOR to write in an editor of your own.")
            }
            AppCommand::Pills => {
                (has_queue || chat.is_some_and(|chat| chat.has_todos()), "There are no to-dos, and nothing is queued.")
            }
            AppCommand::McpServers => (!self.mcp_servers().is_empty(), "No MCP server is configured."),
            AppCommand::Answer => (self.form.is_some() || !self.dialogs.is_empty(), "Nothing waits for an answer."),
            AppCommand::Queue => (has_queue, "Nothing is queued."),
            _ => return None,
        };
        (!applies).then_some(otherwise)
    }

    pub(super) fn perform(&mut self, app_command: AppCommand) {
        self.banner = None;
        if let Some(disabled_reason) = self.disabled_reason(app_command) {
            return self.info(disabled_reason);
        }
        // A turn that is left behind, or left unwatched, could ask for a permission that nobody sees.
        let needs_rest = [
            AppCommand::Summarize,
            AppCommand::Undo,
            AppCommand::Redo,
            AppCommand::Rewind,
            AppCommand::Fork,
            AppCommand::Initialize,
            AppCommand::ExternalEditor,
            AppCommand::Suspend,
        ];
        if (needs_rest.contains(&app_command) && !self.is_idle())
            || (app_command == AppCommand::NewSession && !self.may_leave_session())
        {
            return;
        }
        let (mode, queue): (_, Vec<_>) =
            (self.mode(), self.chat.iter().flat_map(|chat| chat.own_queue().cloned()).collect());
        match app_command {
            AppCommand::Quit if self.would_stop_a_turn() => self.ask_to_quit(),
            AppCommand::Quit => self.has_quit = true,
            AppCommand::Answer => self.toggle_answering(),
            AppCommand::Palette => self.open_palette(),
            AppCommand::Help => self.dialogs.open(Help::new(self.keys.clone())),
            AppCommand::NewSession => {
                self.show_chat(None);
                self.command_then(Command::LeaveSession, |_, _| {});
            }
            AppCommand::Sessions => {
                self.dialogs.open(Sessions::new(self.session_id()));
                self.ask(Query::Sessions);
            }
            AppCommand::Models => self.open_models(),
            AppCommand::Summarize => {
                self.session_id().into_iter().for_each(|session| self.send(Command::Summarize { session }))
            }
            AppCommand::Context => self.review_context(),
            AppCommand::Undo => self.preview_undo(),
            AppCommand::Redo => self.preview_rewind(UndoRequest::Redo),
            AppCommand::Rewind => self.pick_rewind(),
            AppCommand::Fork => self.fork(None),
            AppCommand::Changes => self.review_changes(),
            AppCommand::Thinking => self.toggle_thinking(),
            AppCommand::Effort => self.pick_effort(),
            AppCommand::Jobs => self.open_jobs(),
            AppCommand::Initialize => self.initialize(),
            AppCommand::Cancel => self.press_cancel(),
            AppCommand::Yolo if mode.yolo => self.set_mode(Mode { yolo: false, ..mode }),
            AppCommand::Yolo => self.dialogs.open(Yolo::new()),
            AppCommand::NextMode => self.set_mode(mode.next()),
            AppCommand::Suspend => self.tasks.push_back(Task::Suspend),
            AppCommand::SwitchFocus if self.focus == Focus::Editor && self.chat.is_some() => {
                self.set_focus(Focus::Transcript);
                self.chat.iter_mut().for_each(|chat| chat.transcript.select_last());
            }
            AppCommand::SwitchFocus => self.set_focus(Focus::Editor),
            AppCommand::FocusSidebar if self.sidebar.overflows() => self.set_focus(Focus::Sidebar),
            AppCommand::FocusSidebar => {}
            AppCommand::FocusTranscript => self.set_focus(Focus::Transcript),
            AppCommand::Sidebar => self.prefer(Preference::Compact(!self.preferences.compact)),
            AppCommand::Details => self.shows_details = !self.shows_details && self.chat.is_some() && self.is_compact(),
            AppCommand::Pills => self.pills.toggle(),
            AppCommand::SwitchPill => self.pills.switch(),
            AppCommand::Queue => self.dialogs.open(Queue::new(self.chat.as_ref().map_or(&[], |chat| &chat.queue))),
            AppCommand::EditQueued => {
                queue.into_iter().next_back().into_iter().for_each(|queued| self.withdraw(queued, true))
            }
            AppCommand::ClearQueue => queue.into_iter().rev().for_each(|queued| self.withdraw(queued, true)),
            AppCommand::Search => {
                self.shows_details = false;
                self.chat.iter_mut().for_each(|chat| chat.transcript.start_search());
            }
            AppCommand::SearchHistory => self.search_history(),
            AppCommand::PickImage => self.pick_image(),
            AppCommand::Paste => self.paste_clipboard(),
            AppCommand::ExternalEditor => self.edit_externally(),
            AppCommand::Theme => self.pick_theme(),
            AppCommand::McpServers => self.pick_server(),
            AppCommand::Docker => self.toggle_docker(),
            AppCommand::Background => self.prefer(Preference::Transparent(!self.preferences.transparent)),
            AppCommand::Notifications => self.pick_notification_style(),
        }
    }

    fn open_palette(&mut self) {
        let offer = |binding: &Binding| {
            let (Action::Run(app_command), Some((label, aliases))) = (binding.action, binding.palette) else {
                return None;
            };
            let switch = |is_on| format!("{} {label}", if is_on { "Disable" } else { "Enable" });
            let label = match app_command {
                _ if self.disabled_reason(app_command).is_some() => return None,
                AppCommand::Thinking => switch(self.model()?.reasoning.think),
                AppCommand::Docker => switch(self.has_docker()),
                AppCommand::Background => switch(!self.preferences.transparent),
                AppCommand::Pills => {
                    let chat = self.chat.as_ref()?;
                    let both = [chat.has_todos().then_some("To-Dos"), (!chat.queue.is_empty()).then_some("Queue")];
                    format!("{label} {}", both.into_iter().flatten().collect::<Vec<_>>().join("/"))
                }
                _ => label.to_owned(),
            };
            Some((app_command, label, aliases))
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
        self.dialogs.open(Quit::new(self.would_stop_a_turn(), self.keys.key_for(AppCommand::Quit)));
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
