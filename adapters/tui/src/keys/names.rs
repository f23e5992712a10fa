//! The one spelling of each key, from a press or from a user's config.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const MODIFIERS: [(KeyModifiers, &[&str]); 4] = [
    (KeyModifiers::SUPER, &["super", "cmd"]),
    (KeyModifiers::CONTROL, &["ctrl", "control"]),
    (KeyModifiers::ALT, &["alt", "option", "meta"]),
    (KeyModifiers::SHIFT, &["shift"]),
];

const KEYS: [(KeyCode, &[&str]); 15] = [
    (KeyCode::Char(' '), &["space"]),
    (KeyCode::Esc, &["esc", "escape"]),
    (KeyCode::Enter, &["enter", "return"]),
    (KeyCode::Tab, &["tab"]),
    (KeyCode::Up, &["up"]),
    (KeyCode::Down, &["down"]),
    (KeyCode::Left, &["left"]),
    (KeyCode::Right, &["right"]),
    (KeyCode::Backspace, &["backspace"]),
    (KeyCode::Delete, &["delete", "del"]),
    (KeyCode::Insert, &["insert"]),
    (KeyCode::Home, &["home"]),
    (KeyCode::End, &["end"]),
    (KeyCode::PageUp, &["pgup", "pageup"]),
    (KeyCode::PageDown, &["pgdown", "pagedown"]),
];

pub(super) fn of(key: KeyEvent) -> Option<String> {
    let mut held = key.modifiers;
    let base = match (key.code, KEYS.iter().find(|known| known.0 == key.code)) {
        (KeyCode::Esc, _) => return Some("esc".into()),
        (KeyCode::BackTab, _) => return Some("shift+tab".into()),
        (_, Some((_, names))) => names[0].to_owned(),
        (KeyCode::F(number), _) => format!("f{number}"),
        (KeyCode::Char(c), _) => {
            // A character already shows its shift.
            held -= KeyModifiers::SHIFT;
            if key.modifiers.contains(KeyModifiers::SHIFT) { c.to_uppercase().collect() } else { c.into() }
        }
        _ => return None,
    };
    let modifiers = MODIFIERS.iter().filter(|modifier| held.contains(modifier.0)).flat_map(|held| [held.1[0], "+"]);
    Some(modifiers.chain([&*base]).collect())
}

/// A capital means shift only on its own, since people write `Ctrl+S` for the key without it.
pub(super) fn parse(typed: &str) -> Option<String> {
    let (mut rest, mut held) = (typed, KeyModifiers::NONE);
    while let Some((first, after)) = rest.split_once(['+', '-']).filter(|(_, after)| !after.is_empty()) {
        held |= MODIFIERS.iter().find(|modifier| modifier.1.contains(&&*first.to_lowercase()))?.0;
        rest = after;
    }
    let lower = rest.to_lowercase();
    let code = match (if held.is_empty() { rest } else { &lower }).parse() {
        Ok(c) => KeyCode::Char(c),
        Err(_) => match KEYS.iter().find(|known| known.1.contains(&&*lower)) {
            Some(known) => known.0,
            None => KeyCode::F(lower.strip_prefix('f')?.parse().ok().filter(|number| (1..=24).contains(number))?),
        },
    };
    of(KeyEvent::new(code, held))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_as_people_write_them() {
        let typed = ["Ctrl+S", "alt-Control-x", "shift+a", "G", "Shift+Tab", "ctrl++", "-", "PageUp", "F12", "cmd+v"];
        let meant = ["ctrl+s", "ctrl+alt+x", "A", "G", "shift+tab", "ctrl++", "-", "pgup", "f12", "super+v"];
        assert_eq!(typed.map(|key| parse(key).unwrap()), meant);
        assert_eq!(["", "hyper+x", "ctrl+", "f99", "ab"].map(parse), [const { None }; 5]);
        for key in crate::keys::bindings().flat_map(|binding| binding.keys) {
            assert_eq!(parse(key).as_deref(), Some(*key));
        }
    }
}
