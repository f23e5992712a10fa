//! The key table as the user has rebound it in their config.

use std::collections::BTreeMap;

use crossterm::event::KeyEvent;
use crush_domain::text::nearest;
use ratatui::text::{Line, Span};

use super::action::{Action, AppCommand};
use super::binding::Binding;
use super::names;
use super::scope::Scope;
use super::table::bindings;
use crate::theme::styles;
use crate::widgets::text::display_width;

/// The keys in use. The default value has the table's own.
#[derive(Debug, Clone, Default)]
pub(crate) struct Keymap {
    /// The keys of each named binding. It is empty unless the user has rebound something.
    rebound: BTreeMap<&'static str, Vec<String>>,
}

/// A valid entry of the user's config.
struct Rebinding {
    binding: &'static Binding,
    keys: Vec<String>,
}

/// One item of the help line, such as `↑/↓ move`.
struct HelpItem {
    keys: String,
    meaning: &'static str,
}

impl Keymap {
    /// Applies the user's config. An entry with a mistake adds a warning, and its action keeps its default keys. A key
    /// that is given to one action is taken from any other that it would clash with.
    pub(crate) fn new(config: &BTreeMap<String, Vec<String>>, warnings: &mut Vec<String>) -> Self {
        let mut rebindings = Vec::new();
        for (name, keys) in config {
            match parse_rebinding(name, keys, &rebindings) {
                Ok(rebinding) => rebindings.push(rebinding),
                Err(problem) => warnings.push(format!("options.tui.keys.{name}: {problem}")),
            }
        }
        if rebindings.is_empty() {
            return Self::default();
        }
        Self { rebound: named_bindings().map(|binding| (binding.name, keys_after(binding, &rebindings))).collect() }
    }

    pub(crate) fn keys(&self, binding: &Binding) -> Vec<&str> {
        match self.rebound.get(binding.name) {
            Some(keys) => keys.iter().map(String::as_str).collect(),
            None => binding.keys.to_vec(),
        }
    }

    /// Returns what `key` does in the first of `scopes` that binds it.
    pub(crate) fn action(&self, scopes: &[Scope], key: KeyEvent) -> Option<Action> {
        let name = names::of(key)?;
        bindings_in(scopes).find(|binding| self.keys(binding).contains(&name.as_str())).map(|binding| binding.action)
    }

    /// Returns the key to show for `command`, or an empty string if it has none.
    pub(crate) fn key_for(&self, command: AppCommand) -> &str {
        let mut candidates = bindings().filter(|binding| binding.action == Action::Run(command));
        candidates.find_map(|binding| self.keys(binding).first().copied()).unwrap_or("")
    }

    /// Returns a line that names as many keys of `scopes` as fit.
    pub(crate) fn help_line(&self, scopes: &[Scope], width: usize) -> Line<'static> {
        let mut line = Line::default();
        let mut used_width = 0;
        for item in self.help_items(scopes) {
            used_width += display_width(&item.keys) + 1 + item.meaning.len();
            if used_width > width {
                break;
            }
            line.push_span(Span::styled(item.keys, styles::MUTED.bold()));
            line.push_span(Span::styled(format!(" {}  ", item.meaning), styles::MUTED));
            used_width += 2;
        }
        line
    }

    /// Neighbours with the same meaning share an item. A key that an earlier scope has taken is left out.
    fn help_items(&self, scopes: &[Scope]) -> Vec<HelpItem> {
        let mut items: Vec<HelpItem> = Vec::new();
        for binding in bindings_in(scopes).filter(|binding| !binding.help.is_empty()) {
            let Some(key) = self.keys(binding).first().copied().map(with_arrow) else { continue };
            if let Some(last) = items.last_mut()
                && last.meaning == binding.help
            {
                last.keys.push('/');
                last.keys.push_str(key);
            } else if !items.iter().any(|item| item.keys == key) {
                items.push(HelpItem { keys: key.to_owned(), meaning: binding.help });
            }
        }
        items
    }
}

fn bindings_in(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    scopes.iter().flat_map(|scope| bindings().filter(move |binding| binding.scope == *scope))
}

fn named_bindings() -> impl Iterator<Item = &'static Binding> {
    bindings().filter(|binding| !binding.name.is_empty())
}

fn with_arrow(key: &str) -> &str {
    match key {
        "up" => "↑",
        "down" => "↓",
        "left" => "←",
        "right" => "→",
        other => other,
    }
}

/// Returns the pane that must have the focus for a scope to apply, if there is one.
fn pane_of(scope: Scope) -> Option<Scope> {
    match scope {
        Scope::Editor | Scope::Chips => Some(Scope::Editor),
        Scope::Transcript | Scope::Sidebar => Some(scope),
        _ => None,
    }
}

/// Whether the user has given `key` to an action that can apply at the same time as `binding`.
fn is_taken(binding: &Binding, key: &str, rebindings: &[Rebinding]) -> bool {
    rebindings.iter().any(|other| can_clash(binding, other.binding) && other.keys.iter().any(|taken| taken == key))
}

/// Bindings of different panes never apply at the same time, so they can share a key.
fn can_clash(one: &Binding, other: &Binding) -> bool {
    match (pane_of(one.scope), pane_of(other.scope)) {
        (Some(pane), Some(other_pane)) => pane == other_pane,
        _ => true,
    }
}

/// Returns the keys that a binding has once the user's config is applied.
fn keys_after(binding: &Binding, rebindings: &[Rebinding]) -> Vec<String> {
    if let Some(rebinding) = rebindings.iter().find(|rebinding| rebinding.binding.name == binding.name) {
        return rebinding.keys.clone();
    }
    let free_keys = binding.keys.iter().filter(|key| !is_taken(binding, key, rebindings));
    free_keys.map(|&key| key.to_owned()).collect()
}

/// Reads one entry of the config. The error is a sentence for the user.
fn parse_rebinding(name: &str, typed_keys: &[String], earlier: &[Rebinding]) -> Result<Rebinding, String> {
    let binding = find_binding(name)?;
    let mut keys = Vec::new();
    for typed in typed_keys {
        let typed = without_list_comma(typed);
        if !typed.eq_ignore_ascii_case("none") {
            keys.push(parse_key(typed, binding)?);
        }
    }
    for other in earlier {
        if can_clash(binding, other.binding) && other.keys.iter().any(|key| keys.contains(key)) {
            return Err(format!("its key is also given to {}", other.binding.name));
        }
    }
    Ok(Rebinding { binding, keys })
}

fn find_binding(typed_name: &str) -> Result<&'static Binding, String> {
    let name = typed_name.trim().to_lowercase().replace(['-', ' '], "_");
    if let Some(binding) = named_bindings().find(|binding| binding.name == name) {
        return Ok(binding);
    }
    match nearest(&name, named_bindings().map(|binding| binding.name)) {
        Some(meant) => Err(format!("there is no such action; did you mean {meant}?")),
        None => Err("there is no such action; the help lists them".to_owned()),
    }
}

/// Drops the comma of someone who wrote `f2, f3`, but not the comma key itself, as in `ctrl+,`.
fn without_list_comma(typed: &str) -> &str {
    match typed.strip_suffix(',') {
        Some(key) if key.len() > 1 && !key.ends_with('+') => key,
        _ => typed,
    }
}

fn parse_key(typed: &str, binding: &Binding) -> Result<String, String> {
    let Some(key) = names::parse(typed) else {
        return Err(format!("\"{typed}\" is not a key; write one such as ctrl+k, alt+up or f2"));
    };
    let applies_in_editor = pane_of(binding.scope).is_none_or(|pane| pane == Scope::Editor);
    let types_a_character = key.chars().count() == 1 || key == "space";
    if applies_in_editor && types_a_character {
        return Err(format!("\"{typed}\" is needed for typing; add ctrl+ or alt+"));
    }
    Ok(key)
}
