//! The command palette: the interface's own actions, and the user's commands and skills.

use crush_domain::command::{Invocation, Listed};
use crush_ports::protocol::Answer;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Keymap, Row, Scope};
use crate::theme::Theme;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    System,
    User,
}

const TABS: [(Tab, &str); 2] = [(Tab::System, "System"), (Tab::User, "User")];

enum Choice {
    Action(Action),
    /// By its id.
    Command(String),
}

pub(crate) struct Palette {
    picker: Picker<Choice>,
    tab: Tab,
    /// The actions that apply now, each with its label.
    offers: Vec<(&'static Row, String)>,
    keys: Keymap,
    commands: Vec<Listed>,
}

impl Palette {
    pub(crate) fn new(mut offers: Vec<(&'static Row, String)>, keys: Keymap) -> Self {
        offers.sort_by_key(|(row, _)| row.palette.map(|listing| listing.rank));
        let mut palette = Self { picker: Picker::new(), tab: Tab::System, offers, keys, commands: Vec::new() };
        palette.fill();
        palette
    }

    fn entries(&self, tab: Tab, group: &str) -> Vec<Entry<Choice>> {
        let entry = |value, label: &str, detail: &str, aliases: &str| Entry {
            value,
            label: label.to_owned(),
            detail: detail.to_owned(),
            group: group.to_owned(),
            keywords: format!("/{label} {aliases}"),
            current: false,
        };
        match tab {
            Tab::System => (self.offers.iter())
                .map(|(row, label)| {
                    entry(
                        Choice::Action(row.action),
                        label,
                        self.keys.key_for(row.action),
                        row.palette.map_or("", |listing| listing.aliases),
                    )
                })
                .collect(),
            Tab::User => (self.commands.iter())
                .map(|listed| entry(Choice::Command(listed.id.clone()), &listed.id, &listed.description, ""))
                .collect(),
        }
    }

    /// A filter searches every tab.
    fn fill(&mut self) {
        let entries = if self.picker.is_filtered() {
            TABS.iter().flat_map(|&(tab, name)| self.entries(tab, name)).collect()
        } else {
            self.entries(self.tab, "")
        };
        self.picker.set_entries(entries);
        let typed = self.typed();
        self.picker.select(|entry| entry.label == typed[1..]);
    }

    /// The filter, as it would read in the editor.
    fn typed(&self) -> String {
        format!("/{}", self.picker.filter_text().trim_start_matches('/'))
    }

    fn accept(&self) -> Reaction {
        let typed = self.typed();
        let spelt_out = Invocation::parse(std::slice::from_ref(&typed));
        match (spelt_out, self.picker.selected().map(|entry| &entry.value)) {
            (Some(invocation), selected) if selected.is_none() || !invocation.text().is_empty() => {
                Reaction::Invoke(invocation)
            }
            (_, Some(Choice::Command(id))) => Reaction::Invoke(Invocation::of(id)),
            (_, Some(Choice::Action(action))) => Reaction::Perform(*action),
            // It was a prompt that starts with a path.
            (_, None) if self.picker.is_filtered() => Reaction::Draft(typed),
            (_, None) => Reaction::Handled,
        }
    }
}

impl Dialog for Palette {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::List, Scope::Tabs]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let shortcut = input.key().and_then(|key| self.keys.action(&[Scope::Global], key));
        if let Some(action) = shortcut.filter(|action| self.offers.iter().any(|offer| offer.0.action == *action)) {
            return Reaction::Perform(action);
        }
        match self.action(input) {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Accept) => return self.accept(),
            Some(Action::NextTab) => {
                let at = TABS.iter().position(|tab| tab.0 == self.tab).unwrap_or(0);
                self.tab = TABS[(at + 1) % TABS.len()].0;
                self.fill();
            }
            action => {
                let before = self.picker.filter_text();
                self.picker.input(input, action);
                if self.picker.filter_text() != before {
                    self.fill();
                }
            }
        }
        Reaction::Handled
    }

    fn answered(&mut self, answer: &Answer) {
        if let Answer::Commands { commands } = answer {
            self.commands = commands.clone();
            self.picker.reserve_rows(self.offers.len() + commands.len() + TABS.len());
            if self.tab == Tab::User || self.picker.is_filtered() {
                self.fill();
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect, theme: &Theme) {
        let is_shown = |tab| tab == self.tab || self.picker.is_filtered();
        let tabs = TABS.map(|(tab, name)| format!("{} {name}", if is_shown(tab) { "●" } else { "○" }));
        let when_empty = "No commands yet. Add a Markdown file to ~/.config/crush/commands or .crush/commands.";
        self.picker.draw(frame, screen, (&format!("Commands  {}", tabs.join("  ")), when_empty), None, theme);
    }
}
