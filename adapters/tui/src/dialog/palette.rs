//! The command palette: the interface's own actions, and the user's commands and skills.

use crush_domain::extension::command::{self, Invocation, Listed};
use crush_ports::protocol::Answer;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Keymap, Scope};

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    System,
    User,
    Mcp,
}

const TABS: [(Tab, &str); 3] = [(Tab::System, "System"), (Tab::User, "User"), (Tab::Mcp, "MCP")];

enum Choice {
    AppCommand(AppCommand),
    /// By its id.
    Command(String),
}

pub(crate) struct Palette {
    picker: Picker<Choice>,
    tab: Tab,
    /// What applies now, each with its label and other words that find it.
    offers: Vec<(AppCommand, String, &'static str)>,
    keys: Keymap,
    commands: Vec<Listed>,
}

impl Palette {
    pub(crate) fn new(offers: Vec<(AppCommand, String, &'static str)>, keys: Keymap) -> Self {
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
                .map(|&(app_command, ref label, aliases)| {
                    entry(Choice::AppCommand(app_command), label, self.keys.key_for(app_command), aliases)
                })
                .collect(),
            Tab::User | Tab::Mcp => {
                (self.commands.iter().filter(|it| command::is_of_a_server(&it.id) == (tab == Tab::Mcp)))
                    .map(|listed| entry(Choice::Command(listed.id.clone()), &listed.id, &listed.description, ""))
                    .collect()
            }
        }
    }

    fn tabs(&self) -> &'static [(Tab, &'static str)] {
        if self.commands.iter().any(|it| command::is_of_a_server(&it.id)) { &TABS } else { &TABS[..2] }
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
        let starts_so = |entry: &Entry<Choice>| entry.label.to_lowercase().starts_with(&typed[1..].to_lowercase());
        self.picker.select(|entry| entry.label == typed[1..]);
        if self.picker.selected().is_some_and(|entry| !starts_so(entry)) {
            self.picker.select(starts_so);
        }
    }

    /// The filter, as it would read in the editor.
    fn typed(&self) -> String {
        format!("/{}", self.picker.filter_text().trim_start_matches('/'))
    }

    /// Whether the selected entry holds each word of the filter whole.
    fn is_spelt_out(&self) -> bool {
        let keywords = self.picker.selected().map(|entry| entry.keywords.to_lowercase()).unwrap_or_default();
        self.picker.filter_text().to_lowercase().split_whitespace().all(|word| keywords.contains(word))
    }

    fn accept(&self) -> Reaction {
        let typed = self.typed();
        if let Some((word, focus)) = typed.split_once(' ')
            && ["/compact", "/summarize"].contains(&&*word.to_lowercase())
            && !self.is_spelt_out()
        {
            let focus = focus.to_owned();
            return Reaction::Do(Box::new(|app| app.compact(focus)));
        }
        let spelt_out = Invocation::parse(std::slice::from_ref(&typed));
        match (spelt_out, self.picker.selected().map(|entry| &entry.value)) {
            (Some(invocation), selected) if selected.is_none() || !invocation.text().is_empty() => {
                Reaction::Invoke(invocation)
            }
            (_, Some(Choice::Command(id))) => Reaction::Invoke(Invocation::of(id)),
            // `/tmp` and `/api` find it too, and nothing so loose may change what is permitted.
            (_, Some(Choice::AppCommand(AppCommand::NextMode))) if !self.is_spelt_out() => Reaction::Draft(typed),
            (_, Some(Choice::AppCommand(app_command))) => Reaction::Perform(*app_command),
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
        let own = self.action(input);
        // The list's keys come first, but for the one that starts a session.
        if let Some(Action::Run(app_command)) = input.key().and_then(|key| self.keys.action(&[Scope::Global], key))
            && self.offers.iter().any(|offer| offer.0 == app_command)
            && (own.is_none() || app_command == AppCommand::NewSession)
        {
            return Reaction::Perform(app_command);
        }
        match own {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Accept) => return self.accept(),
            Some(step @ (Action::NextTab | Action::PreviousTab)) => {
                let (tabs, at) = (self.tabs(), TABS.iter().position(|tab| tab.0 == self.tab).unwrap_or(0));
                self.tab = tabs[(at + if step == Action::NextTab { 1 } else { tabs.len() - 1 }) % tabs.len()].0;
                self.fill();
            }
            action => {
                let before = self.picker.filter_text();
                self.picker.input(input, action);
                if self.picker.filter_text() != before {
                    self.fill();
                }
                // A prompt that starts with a path goes on in the editor, so that one Enter sends it.
                if self.typed()[1..].contains('/') && self.picker.selected().is_none() {
                    return Reaction::Draft(self.typed());
                }
            }
        }
        Reaction::Handled
    }

    fn answered(&mut self, answer: &Answer) {
        if let Answer::Commands(commands) = answer {
            self.commands = commands.clone();
            self.picker.reserve_rows(self.offers.len() + commands.len() + self.tabs().len());
            if self.tab != Tab::System || self.picker.is_filtered() {
                self.fill();
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let is_shown = |tab| tab == self.tab || self.picker.is_filtered();
        let tabs: Vec<_> = self
            .tabs()
            .iter()
            .map(|&(tab, name)| format!("{} {name}", if is_shown(tab) { "●" } else { "○" }))
            .collect();
        let when_empty = "No commands yet. Add a Markdown file to ~/.config/crush/commands or .crush/commands.";
        self.picker.draw(frame, screen, (&format!("Commands  {}", tabs.join("  ")), when_empty), None);
    }
}
