//! Decides which commands can run now. The palette lists those, and the key of any other says why it does nothing.

use crush_domain::worktree;

use crate::dialog::PaletteItem;
use crate::keys::{self, Action, AppCommand};
use crate::screen::ChatScreen;
use crate::state::{SessionState, SessionSummary, WorkspaceState};

/// The facts that the availability of a command depends on.
pub(super) struct Availability<'a> {
    pub workspace: &'a WorkspaceState,
    pub screen: &'a ChatScreen,
    pub others: &'a [SessionSummary],
    pub has_dialog: bool,
    pub has_external_editor: bool,
}

impl Availability<'_> {
    /// Returns why `command` makes no sense now, in a sentence for the user.
    pub(super) fn disabled_reason(&self, command: AppCommand) -> Option<&'static str> {
        let has_session = self.screen.session().is_some();
        let model = self.screen.model(self.workspace).map(|view| &view.model);
        let has_thinking = model.is_some_and(|model| model.can_reason && model.reasoning_levels.is_empty());
        let has_effort = model.is_some_and(|model| model.can_reason && !model.reasoning_levels.is_empty());
        let is_other_waiting = self.others.iter().any(SessionSummary::is_waiting);
        let reason = match command {
            AppCommand::Summarize
            | AppCommand::Search
            | AppCommand::Context
            | AppCommand::Cost
            | AppCommand::Changes
            | AppCommand::Undo
            | AppCommand::Redo
            | AppCommand::Rewind
            | AppCommand::Fork
                if !has_session =>
            {
                "There is no session yet."
            }
            AppCommand::Thinking if !has_thinking => "This model has no thinking to turn on or off.",
            AppCommand::Effort if !has_effort => "This model has no levels of effort.",
            AppCommand::Sidebar if !has_session || !self.screen.has_room_for_sidebar() => "There is no sidebar here.",
            AppCommand::PickImage if !self.screen.accepts_images(self.workspace) => "This model does not take images.",
            AppCommand::ExternalEditor if !self.has_external_editor => "Set EDITOR to write in an editor of your own.",
            AppCommand::Pills if !self.has_queue() && !self.has_todos() => {
                "There are no to-dos, and nothing is queued."
            }
            AppCommand::McpServers if self.workspace.mcp_servers().is_empty() => "No MCP server is configured.",
            AppCommand::Answer if !self.screen.has_form() && !self.has_dialog && !is_other_waiting => {
                "Nothing waits for an answer."
            }
            AppCommand::Apply if !has_session || !self.is_in_worktree() => "This session has no worktree to apply.",
            AppCommand::NextSession | AppCommand::PreviousSession | AppCommand::CloseSession
                if self.others.is_empty() =>
            {
                "No other session is open here."
            }
            AppCommand::Queue if !self.has_queue() => "Nothing is queued.",
            _ => return None,
        };
        Some(reason)
    }

    /// Returns the commands that the palette lists now, in the order of the key table.
    pub(super) fn palette_items(&self) -> Vec<PaletteItem> {
        let mut items = Vec::new();
        for binding in keys::bindings() {
            if let Action::Run(command) = binding.action
                && let Some(entry) = binding.palette
                && self.disabled_reason(command).is_none()
            {
                items.push(PaletteItem { command, label: self.label(command, entry.label), aliases: entry.aliases });
            }
        }
        items
    }

    /// Completes the label of a command that switches something, so that it says which way it would switch.
    fn label(&self, command: AppCommand, label: &str) -> String {
        let is_on = match command {
            AppCommand::Thinking => self.screen.model(self.workspace).is_some_and(|view| view.reasoning.think),
            AppCommand::Docker => self.workspace.has_docker_mcp(),
            AppCommand::Background => !self.workspace.preferences().transparent,
            AppCommand::Pills if !self.has_queue() => return format!("{label} To-Dos"),
            AppCommand::Pills if !self.has_todos() => return format!("{label} Queue"),
            AppCommand::Pills => return format!("{label} To-Dos/Queue"),
            _ => return label.to_owned(),
        };
        if is_on { format!("Disable {label}") } else { format!("Enable {label}") }
    }

    fn is_in_worktree(&self) -> bool {
        self.workspace.view().is_some_and(|view| worktree::name_of(&view.cwd).is_some())
    }

    fn has_queue(&self) -> bool {
        self.screen.session().is_some_and(|session| !session.queue().is_empty())
    }

    fn has_todos(&self) -> bool {
        self.screen.session().is_some_and(SessionState::has_open_todos)
    }
}

/// Whether `command` has to wait until the screen's session is idle. These commands change the conversation, or leave
/// the turn unwatched, when it could ask for a permission that nobody sees.
pub(super) fn must_wait(command: AppCommand, screen: &ChatScreen) -> bool {
    match command {
        AppCommand::Summarize
        | AppCommand::Apply
        | AppCommand::Undo
        | AppCommand::Redo
        | AppCommand::Rewind
        | AppCommand::Fork
        | AppCommand::Initialize
        | AppCommand::ExternalEditor
        | AppCommand::Suspend => screen.is_busy(),
        _ => false,
    }
}
