//! What reaches a user who looks elsewhere: notifications, the window's title and its progress bar.

use std::sync::Arc;

use crush_domain::settings::preferences::{Notifications, Preference};

use super::App;
use crate::dialog::Menu;
use crate::dialog::picker::Entry;
use crate::terminal::sequences;
use crate::widgets::text::shorten;

const STYLES: [(Notifications, &str, &str); 5] = [
    (Notifications::Auto, "auto", "whichever reaches you"),
    (Notifications::Native, "native", "the system's own"),
    (Notifications::Osc, "osc", "the terminal's own"),
    (Notifications::Bell, "bell", "a beep"),
    (Notifications::Disabled, "disabled", ""),
];

#[derive(Default)]
pub(super) struct Attention {
    /// Only a terminal that reports its focus ever sets this.
    pub is_unfocused: bool,
    pub has_rich_notifications: bool,
    terminal_state: TerminalState,
}

/// The state that the terminal was last put in.
#[derive(Default)]
struct TerminalState {
    title: bool,
    progress: bool,
    hover: bool,
}

impl App {
    pub(super) fn tell_terminal(&mut self) {
        let Some(workspace) = &self.workspace else { return };
        let is_working = self.turn().is_some_and(|turn| turn.asking.is_none());
        let progress = is_working && self.preferences.progress && self.options.has_progress_bar;
        let now = TerminalState { title: true, progress, hover: self.form.is_some() };
        let (before, mut changes) = (&self.attention.terminal_state, String::new());
        if !before.title {
            changes += &sequences::title(&format!("crush {}", self.base_dirs.abbreviate(&workspace.cwd)));
        }
        changes += if before.progress == now.progress { "" } else { sequences::progress(now.progress) };
        changes += if before.hover == now.hover { "" } else { sequences::hover(now.hover) };
        self.attention.terminal_state = now;
        if !changes.is_empty() {
            self.write(changes);
        }
    }

    /// Another program has had the terminal.
    pub(crate) fn came_back(&mut self) {
        self.attention.terminal_state = TerminalState::default();
        self.tell_terminal();
    }

    pub(super) fn notify(&mut self, news: &str) {
        let title = format!("Crush {news}");
        let body = shorten(self.session().map_or("", |session| &session.title), 200);
        let mut osc = sequences::notification(&title, &body, self.attention.has_rich_notifications);
        if self.options.is_in_tmux {
            osc = sequences::through_tmux(&osc);
        }
        match self.preferences.notifications {
            _ if !self.attention.is_unfocused => {}
            Notifications::Disabled => {}
            Notifications::Bell => self.write(sequences::BELL.into()),
            Notifications::Osc => self.write(osc),
            Notifications::Auto if self.options.prefers_terminal_notifications => self.write(osc),
            Notifications::Auto | Notifications::Native => {
                let notifier = Arc::clone(&self.desktop.notifier);
                self.background(
                    move || notifier.notify(&title, &body),
                    |app, result| result.unwrap_or_else(|_| app.write(osc)),
                );
            }
        }
    }

    pub(super) fn pick_notification_style(&mut self) {
        let entries = STYLES
            .map(|(style, name, detail)| Entry::plain(style, name, detail, style == self.preferences.notifications));
        self.dialogs.open(Menu::new("Notification style", entries.into(), |app, style| {
            app.prefer(Preference::Notifications(style))
        }));
    }
}
