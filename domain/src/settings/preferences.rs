//! How the user likes the interface.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preferences {
    /// No sidebar, however large the window.
    pub compact: bool,
    /// `None` leaves it to the width.
    pub diff_mode: Option<DiffMode>,
    /// Leave the terminal's own background unpainted.
    pub transparent: bool,
    pub scrollbar: Scrollbar,
    pub notifications: Notifications,
    /// Whether to show the terminal's own progress bar while a turn runs.
    pub progress: bool,
    /// A built-in theme's name or one of `themes`. Empty or `auto` follows the terminal's background.
    pub theme: String,
    /// The user's theme files by name, each as its keys and values.
    pub themes: BTreeMap<String, BTreeMap<String, String>>,
    /// Keys by the name of what they do. They replace that action's usual ones.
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
            theme: String::new(),
            themes: BTreeMap::new(),
            keys: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DiffMode {
    Unified,
    Split,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scrollbar {
    /// Shown for a moment after scrolling.
    Default,
    Always,
    Never,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notifications {
    Auto,
    Native,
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
