//! The styles that everything is drawn with.
//!
//! A style names a role, not a colour. The theme turns the roles into colours once a frame is complete, so cached
//! layouts stay valid when the theme changes.

use ratatui::style::{Color, Modifier, Style};

/// The frames of the animation that shows that work is going on.
pub(crate) const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

/// What a colour is used for. A colour scheme gives each role its colour.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Background,
    Text,
    /// Text of less importance.
    Muted,
    /// Rules and borders.
    Subtle,
    /// The main colour of the interface.
    Accent,
    /// The second colour of the interface, in which gradients end.
    Glow,
    /// Inline code, commands and the names of tools.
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
    /// The background of prompts, code blocks and tool output.
    Panel,
    Selection,
    Added,
    AddedWord,
    Removed,
    RemovedWord,
}

pub(super) const ROLE_COUNT: usize = Role::RemovedWord as usize + 1;
/// The number of colours in the gradient from [`Role::Accent`] to [`Role::Glow`].
pub(super) const BLEND_STEPS: usize = 32;

impl Role {
    pub(super) const ALL: [Self; ROLE_COUNT] = [
        Self::Background,
        Self::Text,
        Self::Muted,
        Self::Subtle,
        Self::Accent,
        Self::Glow,
        Self::Code,
        Self::Good,
        Self::Warning,
        Self::Bad,
        Self::Keyword,
        Self::String,
        Self::Number,
        Self::Comment,
        Self::Function,
        Self::Type,
        Self::Panel,
        Self::Selection,
        Self::Added,
        Self::AddedWord,
        Self::Removed,
        Self::RemovedWord,
    ];

    /// Whether the role colours the background behind some text, rather than the text.
    pub(super) fn is_highlight(self) -> bool {
        matches!(
            self,
            Self::Panel | Self::Selection | Self::Added | Self::AddedWord | Self::Removed | Self::RemovedWord
        )
    }

    /// Returns the placeholder that stands for this role in a frame, until the theme replaces it.
    pub(crate) const fn color(self) -> Color {
        Color::Indexed(self as u8)
    }

    const fn fg(self) -> Style {
        Style::new().fg(self.color())
    }

    const fn bg(self) -> Style {
        Style::new().bg(self.color())
    }

    /// Returns the style of a bold label that has this role's colour as its background.
    pub(crate) const fn badge(self) -> Style {
        self.fg().add_modifier(Modifier::REVERSED).add_modifier(Modifier::BOLD)
    }
}

pub(crate) const TEXT: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub(crate) const MUTED: Style = Role::Muted.fg();
pub(crate) const SUBTLE: Style = Role::Subtle.fg();
pub(crate) const ACCENT: Style = Role::Accent.fg();
pub(crate) const GLOW: Style = Role::Glow.fg();
pub(crate) const CODE: Style = Role::Code.fg();
pub(crate) const GOOD: Style = Role::Good.fg();
pub(crate) const WARNING: Style = Role::Warning.fg();
pub(crate) const BAD: Style = Role::Bad.fg();
/// The style of the chosen row or button.
pub(crate) const SELECTED: Style = Role::Accent.badge();
/// The style of text that a search has found.
pub(crate) const FOUND: Style = Role::Warning.badge();
pub(crate) const PANEL: Style = Role::Panel.bg();
/// The style of text that was selected with the mouse.
pub(crate) const SELECTION: Style = Role::Selection.bg();
pub(crate) const ADDED: Style = Role::Added.bg();
pub(crate) const ADDED_WORD: Style = Role::AddedWord.bg();
pub(crate) const REMOVED: Style = Role::Removed.bg();
pub(crate) const REMOVED_WORD: Style = Role::RemovedWord.bg();

/// Returns the style at `position` in a gradient from the accent to the glow that is `length` long.
pub(crate) fn blend(position: usize, length: usize) -> Style {
    let step = (position * BLEND_STEPS / length.max(1)).min(BLEND_STEPS - 1);
    // The placeholders for the gradient's steps follow those for the roles.
    Style::new().fg(Color::Indexed((ROLE_COUNT + step) as u8))
}
