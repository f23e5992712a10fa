//! Reaches a user who is looking elsewhere, through notifications, the window's title and its progress bar.

use crush_domain::settings::preferences::Notifications;

use crate::effect::{Effect, Effects, RootEffect};
use crate::options::Options;
use crate::screen::ChatScreen;
use crate::state::{SessionState, WorkspaceState};
use crate::terminal::sequences;
use crate::widgets::text::shorten;

const MAX_NOTIFICATION_WIDTH: usize = 200;

/// What the terminal can do, whether the user is looking at it, and what it was last told.
pub(super) struct Attention {
    /// A terminal that does not report its focus is taken to have it always.
    is_focused: bool,
    has_rich_notifications: bool,
    has_progress_bar: bool,
    prefers_terminal_notifications: bool,
    is_in_tmux: bool,
    terminal: TerminalState,
}

/// The state that the terminal was last put in, so that only changes are written.
#[derive(Default)]
struct TerminalState {
    has_title: bool,
    shows_progress: bool,
    reports_hover: bool,
    /// Whether the mouse has been given back to the terminal.
    leaves_mouse: bool,
}

impl Attention {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            is_focused: true,
            has_rich_notifications: false,
            has_progress_bar: options.has_progress_bar,
            prefers_terminal_notifications: options.prefers_terminal_notifications,
            is_in_tmux: options.is_in_tmux,
            terminal: TerminalState::default(),
        }
    }

    pub(super) fn set_focused(&mut self, is_focused: bool) {
        self.is_focused = is_focused;
    }

    pub(super) fn enable_rich_notifications(&mut self) {
        self.has_rich_notifications = true;
    }

    pub(super) fn forget_terminal_state(&mut self) {
        self.terminal = TerminalState::default();
    }

    /// Sets the title, shows progress while a turn works, and has mouse moves reported while a form can use them.
    pub(super) fn update_terminal(&mut self, workspace: &WorkspaceState, screen: &ChatScreen, effects: &mut Effects) {
        let Some(view) = workspace.view() else { return };
        let turn = screen.session().and_then(SessionState::turn);
        let is_working = turn.is_some_and(|turn| !turn.is_waiting_for_user());
        let wanted = TerminalState {
            has_title: true,
            shows_progress: is_working && workspace.preferences().progress && self.has_progress_bar,
            reports_hover: screen.has_form() && workspace.preferences().mouse,
            leaves_mouse: !workspace.preferences().mouse,
        };

        let mut changes = String::new();
        if !self.terminal.has_title {
            changes += &sequences::title(&format!("crush {}", workspace.base_dirs().abbreviate(&view.cwd)));
        }
        if wanted.shows_progress != self.terminal.shows_progress {
            changes += sequences::progress(wanted.shows_progress);
        }
        if wanted.reports_hover != self.terminal.reports_hover {
            changes += sequences::hover(wanted.reports_hover);
        }
        if wanted.leaves_mouse != self.terminal.leaves_mouse {
            changes += sequences::mouse(!wanted.leaves_mouse);
        }
        self.terminal = wanted;
        if !changes.is_empty() {
            effects.push(Effect::WriteToTerminal(changes));
        }
    }

    /// Whether the user is looking at the terminal.
    pub(super) fn is_focused(&self) -> bool {
        self.is_focused
    }

    /// Notifies the user in the given style.
    pub(super) fn notify(&self, notice: &str, session_title: &str, style: Notifications, effects: &mut Effects) {
        let title = format!("Crush {notice}");
        let body = shorten(session_title, MAX_NOTIFICATION_WIDTH);
        let mut sequence = sequences::notification(&title, &body, self.has_rich_notifications);
        if self.is_in_tmux {
            sequence = sequences::through_tmux(&sequence);
        }
        match style {
            Notifications::Disabled => {}
            Notifications::Bell => effects.push(Effect::WriteToTerminal(sequences::BELL.into())),
            Notifications::Osc => effects.push(Effect::WriteToTerminal(sequence)),
            Notifications::Auto if self.prefers_terminal_notifications => {
                effects.push(Effect::WriteToTerminal(sequence))
            }
            Notifications::Auto | Notifications::Native => {
                effects.push(RootEffect::Notify { title, body, fallback: sequence });
            }
        }
    }
}
