//! The one table of keys. It feeds the handlers, the help line and the palette.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::{Line, Span};

use crate::text::cells;
use crate::theme::Theme;

/// Where a key applies.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// Above every dialog.
    Always,
    Global,
    Busy,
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

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Quit,
    Palette,
    Initialize,
    NewSession,
    Sessions,
    Models,
    SwitchFocus,
    Cancel,
    Accept,
    Back,
    Newline,
    Previous,
    Next,
    Scroll(Scroll),
    Expand,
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

/// Scope, keys, action and, for one that the help line names by its first key, what it does.
type Binding = (Scope, &'static [&'static str], Action, &'static str);

const BINDINGS: &[Binding] = {
    use self::Scroll::{Bottom, HalfPages, Lines, Top};
    use Action as A;
    use Scope as S;
    &[
        (S::Always, &["ctrl+c"], A::Quit, "quit"),
        (S::Global, &["ctrl+p"], A::Palette, "commands"),
        (S::Global, &["ctrl+s"], A::Sessions, "sessions"),
        (S::Global, &["ctrl+l", "ctrl+m"], A::Models, "models"),
        (S::Global, &["ctrl+n"], A::NewSession, "new"),
        (S::Global, &["tab"], A::SwitchFocus, "focus"),
        (S::Global, &["pgup"], A::Scroll(HalfPages(-2)), ""),
        (S::Global, &["pgdown"], A::Scroll(HalfPages(2)), ""),
        (S::Global, &["ctrl+end"], A::Scroll(Bottom), ""),
        (S::Busy, &["esc"], A::Cancel, "cancel"),
        (S::Editor, &["enter"], A::Accept, ""),
        (S::Editor, &["ctrl+j", "shift+enter", "alt+enter"], A::Newline, "newline"),
        (S::Editor, &["up"], A::Previous, ""),
        (S::Editor, &["down"], A::Next, ""),
        (S::Editor, &["esc"], A::Back, ""),
        (S::Chips, &["ctrl+r"], A::Delete, "detach"),
        (S::Removing, &["r"], A::DeleteAll, "remove all, or a digit for one"),
        (S::Removing, &["esc"], A::Back, "keep"),
        (S::Transcript, &["up", "k", "ctrl+k"], A::Scroll(Lines(-1)), "scroll"),
        (S::Transcript, &["down", "j", "ctrl+j"], A::Scroll(Lines(1)), "scroll"),
        (S::Transcript, &["K", "shift+up"], A::Previous, "select"),
        (S::Transcript, &["J", "shift+down"], A::Next, "select"),
        (S::Transcript, &["space"], A::Expand, "expand"),
        (S::Transcript, &["tab", "esc"], A::SwitchFocus, "editor"),
        (S::Transcript, &["u"], A::Scroll(HalfPages(-1)), ""),
        (S::Transcript, &["d"], A::Scroll(HalfPages(1)), ""),
        (S::Transcript, &["b"], A::Scroll(HalfPages(-2)), ""),
        (S::Transcript, &["f"], A::Scroll(HalfPages(2)), ""),
        (S::Transcript, &["g", "home"], A::Scroll(Top), ""),
        (S::Transcript, &["G", "end"], A::Scroll(Bottom), ""),
        (S::Buttons, &["left", "h", "shift+tab"], A::Previous, "choose"),
        (S::Buttons, &["right", "l", "tab"], A::Next, "choose"),
        (S::Buttons, &["enter", "ctrl+y"], A::Accept, "confirm"),
        (S::Pager, &["up", "shift+up", "K", "k"], A::Scroll(Lines(-1)), "scroll"),
        (S::Pager, &["down", "shift+down", "J", "j"], A::Scroll(Lines(1)), "scroll"),
        (S::Pager, &["pgup"], A::Scroll(HalfPages(-2)), "page"),
        (S::Pager, &["pgdown"], A::Scroll(HalfPages(2)), "page"),
        (S::Pager, &["home"], A::Scroll(Top), ""),
        (S::Pager, &["end"], A::Scroll(Bottom), ""),
        (S::List, &["up", "ctrl+p"], A::Previous, "move"),
        (S::List, &["down", "ctrl+n"], A::Next, "move"),
        (S::List, &["enter", "ctrl+y"], A::Accept, "choose"),
        (S::List, &["esc"], A::Back, "close"),
        (S::List, &["pgup"], A::Scroll(HalfPages(-2)), ""),
        (S::List, &["pgdown"], A::Scroll(HalfPages(2)), ""),
        (S::Entry, &["enter"], A::Accept, "confirm"),
        (S::Entry, &["esc"], A::Back, "back"),
        (S::Fields, &["up", "shift+tab"], A::Previous, "move"),
        (S::Fields, &["down", "tab"], A::Next, "move"),
        (S::Tabs, &["tab", "shift+tab"], A::NextTab, "switch"),
        (S::Offer, &["left", "shift+tab"], A::Previous, "choose"),
        (S::Offer, &["right", "tab"], A::Next, "choose"),
        (S::Offer, &["enter"], A::Accept, "confirm"),
        (S::YesNo, &["y", "Y"], A::Yes, "yes"),
        (S::YesNo, &["n", "N", "esc"], A::No, "no"),
        (S::Permission, &["a", "A", "ctrl+a"], A::AllowOnce, ""),
        (S::Permission, &["d", "D", "esc"], A::Deny, ""),
        (S::Permission, &["m", "M"], A::DenyWithMessage, ""),
        (S::LastingPermission, &["s", "S", "ctrl+s"], A::AllowForSession, ""),
        // Not `A`, which Go Crush's users press to allow once.
        (S::LastingPermission, &["p", "P"], A::AllowAlways, ""),
        (S::Sessions, &["tab"], A::Accept, ""),
        (S::Sessions, &["ctrl+r"], A::Rename, "rename"),
        (S::Sessions, &["ctrl+x"], A::Delete, "delete"),
        (S::Models, &["tab", "shift+tab"], A::SwitchSlot, "large/small"),
    ]
};

/// The palette's System tab: an action, its name, and other words that find it.
pub(crate) const PALETTE: &[(Action, &str, &str)] = &[
    (Action::NewSession, "New Session", "clear"),
    (Action::Sessions, "Sessions", "resume"),
    (Action::Models, "Switch Model", "models"),
    (Action::Initialize, "Initialize Project", ""),
    (Action::Quit, "Quit", "exit"),
];

fn bindings(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    scopes.iter().flat_map(|scope| BINDINGS.iter().filter(move |binding| binding.0 == *scope))
}

/// What `key` does in the first of `scopes` that binds it.
pub(crate) fn action(scopes: &[Scope], key: KeyEvent) -> Option<Action> {
    let name = name(key)?;
    bindings(scopes).find(|binding| binding.1.contains(&name.as_str())).map(|binding| binding.2)
}

/// The key to show for `action`.
pub(crate) fn key_for(action: Action) -> &'static str {
    BINDINGS.iter().find(|binding| binding.2 == action).map_or("", |binding| binding.1[0])
}

fn name(key: KeyEvent) -> Option<String> {
    let base = match key.code {
        KeyCode::Char(' ') => "space",
        KeyCode::Char(c) => &c.to_string(),
        KeyCode::Esc => return Some("esc".to_owned()),
        KeyCode::BackTab => return Some("shift+tab".to_owned()),
        KeyCode::Enter => "enter",
        KeyCode::Tab => "tab",
        KeyCode::Up => "up",
        KeyCode::Down => "down",
        KeyCode::Left => "left",
        KeyCode::Right => "right",
        KeyCode::Home => "home",
        KeyCode::End => "end",
        KeyCode::PageUp => "pgup",
        KeyCode::PageDown => "pgdown",
        _ => return None,
    };
    let held = |modifier, name| if key.modifiers.contains(modifier) { name } else { "" };
    // A character already shows its shift.
    let shift = if matches!(key.code, KeyCode::Char(_)) { "" } else { held(KeyModifiers::SHIFT, "shift+") };
    let (system, ctrl) = (held(KeyModifiers::SUPER, "super+"), held(KeyModifiers::CONTROL, "ctrl+"));
    Some([system, ctrl, held(KeyModifiers::ALT, "alt+"), shift, base].concat())
}

/// Names as many keys of `scopes` as fit.
pub(crate) fn help(scopes: &[Scope], width: usize, theme: &Theme) -> Line<'static> {
    let mut entries: Vec<(String, &str)> = Vec::new();
    for &(_, keys, _, what) in bindings(scopes).filter(|binding| !binding.3.is_empty()) {
        let arrows = [("up", "↑"), ("down", "↓"), ("left", "←"), ("right", "→")];
        let key = arrows.iter().find(|arrow| arrow.0 == keys[0]).map_or(keys[0], |arrow| arrow.1);
        let shadowed = entries.iter().any(|entry| entry.0 == key);
        match entries.last_mut() {
            Some(last) if last.1 == what => last.0.extend(["/", key]),
            _ if shadowed => {}
            _ => entries.push((key.to_owned(), what)),
        }
    }
    let (mut line, mut used) = (Line::default(), 0);
    for (key, what) in entries {
        used += cells(&key) + 1 + what.len();
        if used > width {
            break;
        }
        line.extend([Span::styled(key, theme.muted.bold()), Span::styled(format!(" {what}  "), theme.muted)]);
        used += 2;
    }
    line
}
