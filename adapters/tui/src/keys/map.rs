//! The table of keys as the user has rebound it.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::{Line, Span};

use super::{Action, Row, Scope, rows};
use crate::text::cells;
use crate::theme::Theme;

#[derive(Debug, Clone, Default)]
pub(crate) struct Keymap {
    rebound: BTreeMap<&'static str, Vec<String>>,
}

fn rows_in(scopes: &[Scope]) -> impl Iterator<Item = &'static Row> {
    scopes.iter().flat_map(|scope| rows().filter(move |row| row.scope == *scope))
}

impl Keymap {
    pub(crate) fn keys(&self, row: &Row) -> Vec<&str> {
        self.rebound.get(row.name).map_or_else(|| row.keys.to_vec(), |keys| keys.iter().map(String::as_str).collect())
    }

    /// What `key` does in the first of `scopes` that binds it.
    pub(crate) fn action(&self, scopes: &[Scope], key: KeyEvent) -> Option<Action> {
        let name = name(key)?;
        rows_in(scopes).find(|row| self.keys(row).contains(&name.as_str())).map(|row| row.action)
    }

    /// The key to show for `action`.
    pub(crate) fn key_for(&self, action: Action) -> &str {
        rows().filter(|row| row.action == action).find_map(|row| self.keys(row).first().copied()).unwrap_or("")
    }

    /// Names as many keys of `scopes` as fit.
    pub(crate) fn help(&self, scopes: &[Scope], width: usize, theme: &Theme) -> Line<'static> {
        let mut entries: Vec<(String, &str)> = Vec::new();
        for row in rows_in(scopes).filter(|row| !row.help.is_empty()) {
            let (Some(&first), what) = (self.keys(row).first(), row.help) else { continue };
            let arrows = [("up", "↑"), ("down", "↓"), ("left", "←"), ("right", "→")];
            let key = arrows.iter().find(|arrow| arrow.0 == first).map_or(first, |arrow| arrow.1);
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
        KeyCode::Backspace => "backspace",
        KeyCode::Delete => "delete",
        KeyCode::Insert => "insert",
        KeyCode::F(number) => &format!("f{number}"),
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
