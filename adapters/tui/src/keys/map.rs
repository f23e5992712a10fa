//! The table of keys as the user has rebound it.

use std::collections::BTreeMap;

use crossterm::event::KeyEvent;
use crush_domain::text::nearest;
use ratatui::text::{Line, Span};

use super::{Action, AppCommand, Binding, Scope, bindings, names};
use crate::theme::styles;
use crate::widgets::text::display_width;

#[derive(Debug, Clone, Default)]
pub(crate) struct Keymap {
    rebound: BTreeMap<&'static str, Vec<String>>,
}

fn bindings_in(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    scopes.iter().flat_map(|scope| bindings().filter(move |binding| binding.scope == *scope))
}

fn named() -> impl Iterator<Item = &'static Binding> {
    bindings().filter(|binding| !binding.name.is_empty())
}

/// The pane whose focus a scope needs, if it needs any.
fn pane(scope: Scope) -> Option<Scope> {
    match scope {
        Scope::Editor | Scope::Chips => Some(Scope::Editor),
        Scope::Transcript | Scope::Sidebar => Some(scope),
        _ => None,
    }
}

impl Keymap {
    /// An action whose keys are at fault keeps its usual ones. A key given to one action is taken from any in its way.
    pub(crate) fn new(wishes: &BTreeMap<String, Vec<String>>, faults: &mut Vec<String>) -> Self {
        let mut granted: Vec<(&Binding, Vec<String>)> = Vec::new();
        let overlap =
            |one: &Binding, other: &Binding| pane(one.scope).zip(pane(other.scope)).is_none_or(|(a, b)| a == b);
        for (name, keys) in wishes {
            let request = Self::read(name, keys).and_then(|(binding, keys)| {
                let mut rivals = granted.iter().filter(|(other, _)| overlap(binding, other));
                match rivals.find(|(_, taken)| taken.iter().any(|key| keys.contains(key))) {
                    Some((other, _)) => Err(format!("its key is also given to {}", other.name)),
                    None => Ok((binding, keys)),
                }
            });
            match request {
                Ok(request) => granted.push(request),
                Err(fault) => faults.push(format!("options.tui.keys.{name}: {fault}")),
            }
        }
        let keys = |binding: &'static Binding| match granted.iter().find(|(wished, _)| wished.name == binding.name) {
            Some((_, keys)) => keys.clone(),
            None => {
                let rivals = granted.iter().filter(|(other, _)| overlap(binding, other));
                let taken: Vec<_> = rivals.flat_map(|(_, keys)| keys.iter().map(String::as_str)).collect();
                binding.keys.iter().filter(|key| !taken.contains(key)).map(|&key| key.to_owned()).collect()
            }
        };
        Self { rebound: named().filter(|_| !granted.is_empty()).map(|binding| (binding.name, keys(binding))).collect() }
    }

    fn read(name: &str, keys: &[String]) -> Result<(&'static Binding, Vec<String>), String> {
        let name = name.trim().to_lowercase().replace(['-', ' '], "_");
        let binding = named().find(|binding| binding.name == name).ok_or_else(|| {
            match nearest(&name, named().map(|binding| binding.name)) {
                Some(meant) => format!("there is no such action; did you mean {meant}?"),
                None => "there is no such action; the help lists them".to_owned(),
            }
        })?;
        let is_while_typing = pane(binding.scope).is_none_or(|pane| pane == Scope::Editor);
        let read = |typed: &str| match names::parse(typed) {
            Some(key) if is_while_typing && (key.chars().count() == 1 || key == "space") => {
                Err(format!("\"{typed}\" is needed for typing; add ctrl+ or alt+"))
            }
            Some(key) => Ok(key),
            None => Err(format!("\"{typed}\" is not a key; write one such as ctrl+k, alt+up or f2")),
        };
        let typed = keys
            .iter()
            .map(|key| key.strip_suffix(',').filter(|key| key.len() > 1 && !key.ends_with('+')).unwrap_or(key));
        Ok((binding, typed.filter(|key| !key.eq_ignore_ascii_case("none")).map(read).collect::<Result<_, _>>()?))
    }

    pub(crate) fn keys(&self, binding: &Binding) -> Vec<&str> {
        let own = self.rebound.get(binding.name);
        own.map_or_else(|| binding.keys.to_vec(), |keys| keys.iter().map(String::as_str).collect())
    }

    /// What `key` does in the first of `scopes` that binds it.
    pub(crate) fn action(&self, scopes: &[Scope], key: KeyEvent) -> Option<Action> {
        let name = names::of(key)?;
        bindings_in(scopes).find(|binding| self.keys(binding).contains(&name.as_str())).map(|binding| binding.action)
    }

    /// The key to show for `app_command`.
    pub(crate) fn key_for(&self, app_command: AppCommand) -> &str {
        let mut own = bindings().filter(|binding| binding.action == Action::Run(app_command));
        own.find_map(|binding| self.keys(binding).first().copied()).unwrap_or("")
    }

    /// Names as many keys of `scopes` as fit.
    pub(crate) fn help_line(&self, scopes: &[Scope], width: usize) -> Line<'static> {
        let mut entries: Vec<(String, &str)> = Vec::new();
        for binding in bindings_in(scopes).filter(|binding| !binding.help.is_empty()) {
            let (Some(&first), what) = (self.keys(binding).first(), binding.help) else { continue };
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
            used += display_width(&key) + 1 + what.len();
            if used > width {
                break;
            }
            line.extend([Span::styled(key, styles::MUTED.bold()), Span::styled(format!(" {what}  "), styles::MUTED)]);
            used += 2;
        }
        line
    }
}
