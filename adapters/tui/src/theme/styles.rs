//! The styles that everything is drawn with.
//!
//! A style names a role, not a colour. The theme turns roles into colours once a frame is whole, so
//! nothing that is laid out depends on it.

use ratatui::style::{Color, Modifier, Style};

pub(crate) const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Background,
    Text,
    Muted,
    Subtle,
    Accent,
    Glow,
    Code,
    Good,
    Warning,
    Bad,
    Keyword,
    String,
    Number,
    Comment,
    Function,
    Type,
    Panel,
    Selection,
    Added,
    AddedWord,
    Removed,
    RemovedWord,
}

pub(crate) const ROLES: usize = Role::RemovedWord as usize + 1;
/// The steps from the accent to the glow, which follow the roles.
pub(crate) const BLENDS: usize = 32;

impl Role {
    pub(crate) const fn color(self) -> Color {
        Color::Indexed(self as u8)
    }

    const fn fg(self) -> Style {
        Style::new().fg(self.color())
    }

    const fn bg(self) -> Style {
        Style::new().bg(self.color())
    }

    /// A label on a ground of this colour.
    pub(crate) const fn badge(self) -> Style {
        self.fg().add_modifier(Modifier::REVERSED).add_modifier(Modifier::BOLD)
    }
}

pub(crate) const TEXT: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub(crate) const MUTED: Style = Role::Muted.fg();
/// Rules and borders.
pub(crate) const SUBTLE: Style = Role::Subtle.fg();
pub(crate) const ACCENT: Style = Role::Accent.fg();
pub(crate) const GLOW: Style = Role::Glow.fg();
pub(crate) const CODE: Style = Role::Code.fg();
pub(crate) const GOOD: Style = Role::Good.fg();
pub(crate) const WARNING: Style = Role::Warning.fg();
pub(crate) const BAD: Style = Role::Bad.fg();
pub(crate) const SELECTED: Style = Role::Accent.badge();
/// Search hits.
pub(crate) const FOUND: Style = Role::Warning.badge();
pub(crate) const PANEL: Style = Role::Panel.bg();
pub(crate) const SELECTION: Style = Role::Selection.bg();
pub(crate) const ADDED: Style = Role::Added.bg();
pub(crate) const ADDED_WORD: Style = Role::AddedWord.bg();
pub(crate) const REMOVED: Style = Role::Removed.bg();
pub(crate) const REMOVED_WORD: Style = Role::RemovedWord.bg();

/// The colour `at` a place on the way from the accent to the glow, which is `length` long.
pub(crate) fn blend(at: usize, length: usize) -> Style {
    Style::new().fg(Color::Indexed((ROLES + (at * BLENDS / length.max(1)).min(BLENDS - 1)) as u8))
}
