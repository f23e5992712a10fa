//! The user's preferences for the terminal interface.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The settings that change how the interface looks and behaves.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preferences {
    /// Whether the sidebar is hidden, however large the window is.
    pub compact: bool,
    /// How diffs are shown. With `None`, the width of the window decides.
    pub diff_mode: Option<DiffMode>,
    /// Whether the terminal's own background is left unpainted.
    pub transparent: bool,
    pub scrollbar: Scrollbar,
    pub notifications: Notifications,
    /// Whether to show the terminal's own progress bar while a turn runs.
    pub progress: bool,
    /// Whether the interface takes the mouse. Without that, the terminal selects and scrolls.
    pub mouse: bool,
    pub exit_banner: ExitBanner,
    /// The name of a built-in theme or of one of `themes`. If it is empty or `auto`, the theme follows the terminal's
    /// background.
    pub theme: String,
    /// The user's theme files by name, each as its keys and values.
    pub themes: BTreeMap<String, BTreeMap<String, String>>,
    /// The user's key bindings, by the name of the action. They replace that action's default keys.
    pub keys: BTreeMap<String, Vec<String>>,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            compact: false,
            diff_mode: None,
            transparent: false,
            scrollbar: Scrollbar::Default,
            notifications: Notifications::Auto,
            progress: true,
            mouse: true,
            exit_banner: ExitBanner::Default,
            theme: String::new(),
            themes: BTreeMap::new(),
            keys: BTreeMap::new(),
        }
    }
}

/// What is printed when the interface closes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExitBanner {
    /// The session's title, and the command that continues it.
    Default,
    /// Only that command.
    Compact,
    None,
}

/// Whether a diff is shown in one column or in two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DiffMode {
    Unified,
    Split,
}

/// When the scrollbar is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scrollbar {
    /// The scrollbar is shown for a moment after scrolling.
    Default,
    Always,
    Never,
}

/// How the interface gets the user's attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notifications {
    Auto,
    /// The desktop's own notifications are used.
    Native,
    /// An escape sequence asks the terminal to show a notification.
    Osc,
    Bell,
    Disabled,
}

/// One choice that the interface can make and save.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "name", content = "value", rename_all = "snake_case")]
pub enum Preference {
    Compact(bool),
    Transparent(bool),
    Notifications(Notifications),
    Theme(String),
}

impl Preferences {
    pub fn set(&mut self, preference: Preference) {
        match preference {
            Preference::Compact(compact) => self.compact = compact,
            Preference::Transparent(transparent) => self.transparent = transparent,
            Preference::Notifications(style) => self.notifications = style,
            Preference::Theme(name) => self.theme = name,
        }
    }
}
