//! The one table of keys. It feeds the handlers, the help line, the full help and the palette.

pub(crate) mod composing;
pub(crate) mod frame;
pub(crate) mod managing;
mod map;
pub(crate) mod reading;

use crossterm::event::KeyEvent;

pub(crate) use self::map::Keymap;

/// Where a key applies.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Frame(frame::Scope),
    Reading(reading::Scope),
    Composing(composing::Scope),
    Managing(managing::Scope),
    /// Above every dialog.
    Always,
    /// Under the dialogs, whichever pane has the focus.
    Global,
    Editor,
    /// The draft has attachments.
    Chips,
    /// One of them is about to be removed.
    Removing,
    Transcript,
    Buttons,
    Pager,
    List,
    /// One line to be filled in.
    Entry,
    /// Several of them.
    Fields,
    Tabs,
    /// Buttons that leave the letters to the editor.
    Offer,
    YesNo,
    Permission,
    LastingPermission,
    Sessions,
    Models,
}

/// An area's own action is carried out by that area. The others mean what the focused part makes of them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Frame(frame::Action),
    Reading(reading::Action),
    Composing(composing::Action),
    Managing(managing::Action),
    Accept,
    Back,
    Newline,
    Previous,
    Next,
    Scroll(Scroll),
    Yes,
    No,
    AllowOnce,
    AllowForSession,
    AllowAlways,
    Deny,
    DenyWithMessage,
    Rename,
    Delete,
    DeleteAll,
    NextTab,
    SwitchSlot,
}

impl Action {
    pub(crate) fn is_of_an_area(self) -> bool {
        matches!(self, Self::Frame(_) | Self::Reading(_) | Self::Composing(_) | Self::Managing(_))
    }
}

/// Negative is up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scroll {
    Lines(isize),
    HalfPages(isize),
    Top,
    Bottom,
}

impl Scroll {
    /// The rows to move by in a view of `height`.
    pub(crate) fn rows(self, height: usize) -> isize {
        match self {
            Self::Lines(lines) => lines,
            Self::HalfPages(halves) => halves * (height / 2).max(1) as isize,
            Self::Top => isize::MIN,
            Self::Bottom => isize::MAX,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    pub scope: Scope,
    pub keys: &'static [&'static str],
    pub action: Action,
    pub name: &'static str,
    pub help: &'static str,
    pub palette: Option<Listing>,
}

/// An entry of the palette's System tab.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Listing {
    /// Lower comes first: sessions and models below 40, reasoning from 50, the editor from 70, the rest from 100.
    pub rank: u8,
    pub label: &'static str,
    /// Other words that find it.
    pub aliases: &'static str,
}

/// `keys` may be empty, for an action that only the palette or the user's own key reaches.
const fn row(scope: Scope, keys: &'static [&'static str], action: Action) -> Row {
    Row { scope, keys, action, name: "", help: "", palette: None }
}

impl Row {
    /// Lets the user rebind it, and lists it in the full help. The keys of dialogs have no names.
    const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Puts its first key in the help line. Neighbours with the same text share an entry.
    const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn palette(self, rank: u8, label: &'static str, aliases: &'static str) -> Self {
        Self { palette: Some(Listing { rank, label, aliases }), ..self }
    }
}

pub(crate) fn rows() -> impl Iterator<Item = &'static Row> {
    [frame::ROWS, managing::ROWS, composing::ROWS, reading::ROWS].into_iter().flatten()
}

/// What `key` does in the first of `scopes` that binds it, for scopes that cannot be rebound.
pub(crate) fn action(scopes: &[Scope], key: KeyEvent) -> Option<Action> {
    Keymap::default().action(scopes, key)
}

/// The key to show for an `action` that cannot be rebound.
pub(crate) fn key_for(action: Action) -> &'static str {
    rows().find(|row| row.action == action).and_then(|row| row.keys.first().copied()).unwrap_or("")
}
