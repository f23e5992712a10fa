//! Every key that can be rebound, as it is bound now.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Keymap, Scope, bindings};
use crate::theme::styles;
use crate::widgets::listing::{Entry, Listing};
use crate::widgets::text::Wrap;

const GROUPS: [(&str, &[Scope]); 5] = [
    ("Anywhere", &[Scope::Global, Scope::Prompt, Scope::Always]),
    ("While the agent works", &[Scope::Busy, Scope::Queued]),
    ("In the editor", &[Scope::Editor, Scope::Chips]),
    ("In the chat", &[Scope::Transcript]),
    ("In the sidebar", &[Scope::Sidebar]),
];
const SIGNS: [(&str, &str); 3] = [("/", "commands"), ("@", "mention a file"), ("!", "run a command")];
const KEYS_WIDTH: usize = 18;
const COLUMN_WIDTH: u16 = 38;

pub(crate) struct Help {
    keys: Keymap,
    entries: Vec<Entry>,
    pager: Pager,
    is_wide: Option<bool>,
}

impl Help {
    pub(crate) fn new(keys: Keymap) -> Self {
        let line = |text, style| Entry::new(Span::default(), text, style, Wrap::Words);
        let entry = |keys: &str, what: &str| {
            Entry::new(Span::styled(format!("{keys:<KEYS_WIDTH$} "), styles::STRONG), what, styles::MUTED, Wrap::Words)
        };
        let mut entries = Vec::new();
        for (title, scopes) in GROUPS {
            entries.extend(
                [line("", styles::TEXT), line(title, styles::ACCENT)].into_iter().skip(entries.is_empty().into()),
            );
            for binding in bindings().filter(|binding| scopes.contains(&binding.scope) && !binding.name.is_empty()) {
                let bound = keys.keys(binding);
                let shown =
                    (1..=bound.len()).rev().map(|count| bound[..count].join(" ")).find(|all| all.len() <= KEYS_WIDTH);
                let shown = shown.or_else(|| bound.first().map(|&key| key.to_owned()));
                entries.extend(shown.map(|keys| entry(&keys, &binding.name.replace('_', " "))));
            }
            entries.extend(SIGNS.iter().filter(|_| scopes[0] == Scope::Editor).map(|(sign, what)| entry(sign, what)));
        }
        Self { keys, entries, pager: Pager::new("Keys".into(), Listing::default(), 0), is_wide: None }
    }
}

impl Dialog for Help {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Pager, Scope::Reading]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let global = input.key().and_then(|key| self.keys.action(&[Scope::Global], key));
        match self.action(input).or(global) {
            Some(Action::Back | Action::Run(AppCommand::Help)) => return Reaction::Close,
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let is_wide = screen.width >= 2 * COLUMN_WIDTH + 4;
        if self.is_wide.replace(is_wide) != Some(is_wide) {
            let mut listing = Listing::default();
            let (left, right) = self.entries.split_at(self.entries.len().div_ceil(1 + usize::from(is_wide)));
            for (index, entry) in left.iter().cloned().enumerate() {
                match right.get(index) {
                    Some(beside) => listing.push_pair(entry, beside.clone()),
                    None => listing.push_entry(entry),
                }
            }
            self.pager.show(listing);
            self.pager.max_width = (1 + u16::from(is_wide)) * (COLUMN_WIDTH + 4);
        }
        self.pager.draw(frame, screen, |_, _| Vec::new());
    }
}
