//! Gives each key one spelling, such as `ctrl+alt+x`, whether it comes from a key press or from the user's config.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// The modifiers in the order in which they are spelled. The first name of each is the spelling, and the rest are aliases.
const MODIFIERS: [(KeyModifiers, &[&str]); 4] = [
    (KeyModifiers::SUPER, &["super", "cmd"]),
    (KeyModifiers::CONTROL, &["ctrl", "control"]),
    (KeyModifiers::ALT, &["alt", "option", "meta"]),
    (KeyModifiers::SHIFT, &["shift"]),
];

/// The keys that have names. The first name of each is the spelling, and the rest are aliases.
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

/// Returns the spelling of a key press, or `None` for a key that cannot be bound.
pub(super) fn of(key: KeyEvent) -> Option<String> {
    let mut held = key.modifiers;
    let base = match key.code {
        KeyCode::Esc => return Some("esc".into()),
        KeyCode::BackTab => return Some("shift+tab".into()),
        KeyCode::F(number) => format!("f{number}"),
        KeyCode::Char(character) if character != ' ' => {
            // A character shows its shift by being a capital.
            held -= KeyModifiers::SHIFT;
            if key.modifiers.contains(KeyModifiers::SHIFT) {
                character.to_uppercase().collect()
            } else {
                character.into()
            }
        }
        code => {
            let (_, names) = KEYS.iter().find(|(known, _)| *known == code)?;
            names[0].to_owned()
        }
    };
    let mut spelling = String::new();
    for (modifier, names) in MODIFIERS {
        if held.contains(modifier) {
            spelling.push_str(names[0]);
            spelling.push('+');
        }
    }
    Some(spelling + &base)
}

/// Returns the spelling of a key as the user wrote it, or `None` if that is not a key.
pub(super) fn parse(typed: &str) -> Option<String> {
    let mut rest = typed;
    let mut held = KeyModifiers::NONE;
    while let Some((name, after)) = rest.split_once(['+', '-'])
        && !after.is_empty()
    {
        let (modifier, _) = MODIFIERS.iter().find(|(_, names)| names.contains(&name.to_lowercase().as_str()))?;
        held |= *modifier;
        rest = after;
    }
    // A capital means shift only on its own, since people write `Ctrl+S` for the key without it.
    let base = if held.is_empty() { rest } else { &rest.to_lowercase() };
    of(KeyEvent::new(parse_code(base)?, held))
}

fn parse_code(base: &str) -> Option<KeyCode> {
    if let Ok(character) = base.parse() {
        return Some(KeyCode::Char(character));
    }
    let name = base.to_lowercase();
    if let Some((code, _)) = KEYS.iter().find(|(_, names)| names.contains(&name.as_str())) {
        return Some(*code);
    }
    let number = name.strip_prefix('f')?.parse().ok()?;
    (1..=24).contains(&number).then_some(KeyCode::F(number))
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
