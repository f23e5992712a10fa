//! The full help. It lists every key that can be rebound, as it is bound now.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Keymap, Scope, bindings};
use crate::pane::border::BORDER_COLUMNS;
use crate::theme::styles;
use crate::widgets::listing::{Entry, Listing};
use crate::widgets::text::Wrap;

/// The sections of the help, each with the scopes whose keys it lists.
const SECTIONS: [(&str, &[Scope]); 5] = [
    ("Anywhere", &[Scope::Global, Scope::Prompt, Scope::Always]),
    ("While the agent works", &[Scope::Busy, Scope::Queued]),
    ("In the editor", &[Scope::Editor, Scope::Chips]),
    ("In the chat", &[Scope::Transcript]),
    ("In the sidebar", &[Scope::Sidebar]),
];
/// These characters have a meaning in the editor, but are not in the key table.
const EDITOR_PREFIXES: [(&str, &str); 3] = [("/", "commands"), ("@", "mention a file"), ("!", "run a command")];
const KEYS_WIDTH: usize = 18;
const COLUMN_WIDTH: u16 = 38;

/// The list of keys, in two columns if the window is wide enough.
pub(crate) struct Help {
    keys: Keymap,
    entries: Vec<Entry>,
    pager: Pager,
    /// How many columns the pager's text has. It is 0 until the first frame.
    column_count: u16,
}

impl Help {
    pub(crate) fn new(keys: Keymap) -> Self {
        let mut entries = Vec::new();
        for (title, scopes) in SECTIONS {
            if !entries.is_empty() {
                entries.push(text_entry("", styles::TEXT));
            }
            entries.push(text_entry(title, styles::ACCENT));
            for binding in bindings().filter(|binding| scopes.contains(&binding.scope) && !binding.name.is_empty()) {
                if let Some(label) = keys_label(&keys.keys(binding)) {
                    entries.push(key_entry(&label, &binding.name.replace('_', " ")));
                }
            }
            if scopes.contains(&Scope::Editor) {
                entries.extend(EDITOR_PREFIXES.map(|(prefix, meaning)| key_entry(prefix, meaning)));
            }
        }
        Self { keys, entries, pager: Pager::new("Keys", Listing::default(), 0), column_count: 0 }
    }

    fn lay_out(&mut self, column_count: u16) {
        let (left, right) = self.entries.split_at(self.entries.len().div_ceil(column_count.into()));
        let mut listing = Listing::default();
        for (index, entry) in left.iter().enumerate() {
            match right.get(index) {
                Some(beside) => listing.push_pair(entry.clone(), beside.clone()),
                None => listing.push_entry(entry.clone()),
            }
        }
        self.pager.show(listing);
        self.pager.set_max_width(column_count * (COLUMN_WIDTH + BORDER_COLUMNS));
        self.column_count = column_count;
    }
}

impl Dialog for Help {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Pager, Scope::Reading]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let global_action = input.key().and_then(|key| self.keys.action(&[Scope::Global], key));
        match self.action_for(input).or(global_action) {
            Some(Action::Back | Action::Run(AppCommand::Help)) => return Reaction::Close,
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let column_count = if screen.width >= 2 * COLUMN_WIDTH + BORDER_COLUMNS { 2 } else { 1 };
        if column_count != self.column_count {
            self.lay_out(column_count);
        }
        self.pager.draw(frame, screen);
    }
}

/// Joins as many of an action's keys as fit, and always the first. Returns `None` for an action with no key.
fn keys_label(keys: &[&str]) -> Option<String> {
    let (first, others) = keys.split_first()?;
    let mut label = (*first).to_owned();
    for key in others {
        if label.len() + 1 + key.len() > KEYS_WIDTH {
            break;
        }
        label.push(' ');
        label.push_str(key);
    }
    Some(label)
}

fn text_entry(text: &str, style: Style) -> Entry {
    Entry::new(Span::default(), text, style, Wrap::Words)
}

fn key_entry(keys: &str, meaning: &str) -> Entry {
    Entry::new(Span::styled(format!("{keys:<KEYS_WIDTH$} "), styles::STRONG), meaning, styles::MUTED, Wrap::Words)
}
