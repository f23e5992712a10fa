//! The command palette. It lists the interface's own commands, the user's commands and skills, and the prompts of MCP
//! servers. It opens when `/` is typed, so it also has to recognise a prompt that merely starts with a path.

use crush_domain::extension::command::{self, Invocation, Listed};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{ChatChoice, Choice, Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Keymap, Scope};

const EMPTY_TEXT: &str = "No commands yet. Add a Markdown file to ~/.config/crush/commands or .crush/commands.";

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    System,
    User,
    Mcp,
}

impl Tab {
    const ALL: [Self; 3] = [Self::System, Self::User, Self::Mcp];

    fn of(listed: &Listed) -> Self {
        if command::is_mcp_prompt(&listed.id) { Self::Mcp } else { Self::User }
    }

    fn name(self) -> &'static str {
        match self {
            Self::System => "System",
            Self::User => "User",
            Self::Mcp => "MCP",
        }
    }
}

/// One of the interface's own commands that can run now.
pub(crate) struct PaletteItem {
    pub command: AppCommand,
    pub label: String,
    /// Other words that find the command.
    pub aliases: &'static str,
}

/// What an entry of the palette runs.
enum Target {
    BuiltIn(AppCommand),
    /// A custom command or a skill, by its id.
    Custom(String),
}

/// The palette, which shows one tab at a time until the user types a filter.
pub(crate) struct Palette {
    picker: Picker<Target>,
    tab: Tab,
    items: Vec<PaletteItem>,
    custom_commands: Vec<Listed>,
    keys: Keymap,
}

impl Palette {
    pub(crate) fn new(items: Vec<PaletteItem>, keys: Keymap) -> Self {
        let picker = Picker::new(EMPTY_TEXT);
        let mut palette = Self { picker, tab: Tab::System, items, custom_commands: Vec::new(), keys };
        palette.fill_picker();
        palette
    }

    pub(super) fn show_commands(&mut self, commands: Vec<Listed>) {
        self.custom_commands = commands;
        self.picker.reserve_rows(self.items.len() + self.custom_commands.len() + self.tabs().len());
        if self.tab != Tab::System || self.picker.is_filtered() {
            self.fill_picker();
        }
    }

    /// The MCP tab is only there when a server offers a prompt.
    fn tabs(&self) -> &'static [Tab] {
        let has_mcp = self.custom_commands.iter().any(|listed| Tab::of(listed) == Tab::Mcp);
        if has_mcp { &Tab::ALL } else { &[Tab::System, Tab::User] }
    }

    /// Moves this many tabs to the right, going round at the end.
    fn advance_tab(&mut self, steps: usize) {
        let tabs = self.tabs();
        let current = tabs.iter().position(|tab| *tab == self.tab).unwrap_or(0);
        self.tab = tabs[(current + steps) % tabs.len()];
        self.fill_picker();
    }

    fn entries(&self, tab: Tab, group: &str) -> Vec<Entry<Target>> {
        let mut entries = Vec::new();
        if tab == Tab::System {
            for item in &self.items {
                let key = self.keys.key_for(item.command);
                entries.push(entry(Target::BuiltIn(item.command), &item.label, key, item.aliases, group));
            }
        }
        for listed in self.custom_commands.iter().filter(|listed| Tab::of(listed) == tab) {
            entries.push(entry(Target::Custom(listed.id.clone()), &listed.id, &listed.description, "", group));
        }
        entries
    }

    /// Lists the open tab, or every tab while there is a filter. An entry whose label is the filter is selected, or
    /// else one whose label starts with it.
    fn fill_picker(&mut self) {
        let entries = if self.picker.is_filtered() {
            Tab::ALL.into_iter().flat_map(|tab| self.entries(tab, tab.name())).collect()
        } else {
            self.entries(self.tab, "")
        };
        self.picker.set_entries(entries);

        let query = self.query();
        let lowercase_query = query.to_lowercase();
        let starts_with_query = |entry: &Entry<Target>| entry.label.to_lowercase().starts_with(&lowercase_query);
        self.picker.select(|entry| entry.label == query);
        if self.picker.selected().is_some_and(|entry| !starts_with_query(entry)) {
            self.picker.select(starts_with_query);
        }
        // A label such as "Apply: Merge This Worktree" starts with the command's own name.
        let has_name = |entry: &Entry<Target>| entry.label.to_lowercase().starts_with(&format!("{lowercase_query}: "));
        if self.entries(Tab::System, "").iter().any(has_name) {
            self.picker.select(has_name);
        }
        if let Some(id) = self.custom_command_named(&query).map(|listed| listed.id.clone()) {
            self.picker.select(|entry| matches!(&entry.value, Target::Custom(own) if *own == id));
        }
    }

    fn custom_command_named(&self, name: &str) -> Option<&Listed> {
        self.custom_commands.iter().find(|listed| listed.is_named(name))
    }

    /// Returns the filter without any slashes at its start.
    fn query(&self) -> String {
        self.picker.filter_text().trim_start_matches('/').to_owned()
    }

    /// Returns the filter as it would read in the editor.
    fn typed_text(&self) -> String {
        format!("/{}", self.query())
    }

    /// Whether the selected entry contains each word of the filter as it stands, and not merely as a fuzzy match.
    fn is_literal_match(&self) -> bool {
        let keywords = self.picker.selected().map(|entry| entry.keywords.to_lowercase()).unwrap_or_default();
        self.picker.filter_text().to_lowercase().split_whitespace().all(|word| keywords.contains(word))
    }

    fn accept(&self) -> Reaction {
        let typed = self.typed_text();
        if let Some((word, focus)) = typed.split_once(' ')
            && matches!(word.to_lowercase().as_str(), "/compact" | "/summarize")
            && !self.is_literal_match()
        {
            return Reaction::done(ChatChoice::Compact { focus: focus.to_owned() });
        }
        let selected = self.picker.selected().map(|entry| &entry.value);
        if let Some(invocation) = Invocation::parse(std::slice::from_ref(&typed))
            && (invocation.has_source()
                || invocation.id == "race"
                || self.custom_command_named(&invocation.id).is_some())
            && (selected.is_none() || !invocation.text().is_empty())
        {
            return Reaction::done(ChatChoice::Invoke(invocation));
        }
        match selected {
            Some(Target::Custom(id)) => Reaction::done(ChatChoice::Invoke(Invocation::of(id))),
            // `/tmp` and `/api` also find this command, and no match so loose may change what is permitted.
            Some(Target::BuiltIn(AppCommand::NextMode)) if !self.is_literal_match() => {
                Reaction::done(ChatChoice::Draft(typed))
            }
            Some(Target::BuiltIn(command)) => Reaction::Done(Choice::Command(*command)),
            // The text was a prompt that starts with a path.
            None if self.picker.is_filtered() => Reaction::done(ChatChoice::Draft(typed)),
            None => Reaction::Handled,
        }
    }

    /// Returns the listed command whose own key `input` is.
    fn command_of_key(&self, input: &Input) -> Option<AppCommand> {
        let Action::Run(command) = self.keys.action(&[Scope::Global], input.key()?)? else { return None };
        self.items.iter().any(|item| item.command == command).then_some(command)
    }

    fn handle_filter_input(&mut self, input: &Input, action: Option<Action>) -> Reaction {
        let before = self.picker.filter_text();
        self.picker.handle_input(input, action);
        if self.picker.filter_text() != before {
            self.fill_picker();
        }
        // A prompt that starts with a path goes on in the editor, so that one Enter sends it.
        if self.query().contains('/') && self.picker.selected().is_none() {
            return Reaction::done(ChatChoice::Draft(self.typed_text()));
        }
        Reaction::Handled
    }
}

fn entry(target: Target, label: &str, detail: &str, aliases: &str, group: &str) -> Entry<Target> {
    Entry {
        value: target,
        label: label.to_owned(),
        detail: detail.to_owned(),
        group: group.to_owned(),
        keywords: format!("/{label} {aliases}"),
        is_current: false,
    }
}

impl Dialog for Palette {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::List, Scope::Tabs]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        // Where the list and a command share a key, the list gets it, except for the key that starts a session.
        if let Some(command) = self.command_of_key(input)
            && (action.is_none() || command == AppCommand::NewSession)
        {
            return Reaction::Done(Choice::Command(command));
        }
        match action {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Accept) => return self.accept(),
            Some(Action::NextTab) => self.advance_tab(1),
            Some(Action::PreviousTab) => self.advance_tab(self.tabs().len() - 1),
            _ => return self.handle_filter_input(input, action),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let mut title = "Commands".to_owned();
        for &tab in self.tabs() {
            let is_shown = tab == self.tab || self.picker.is_filtered();
            title += &format!("  {} {}", if is_shown { "●" } else { "○" }, tab.name());
        }
        self.picker.draw(frame, screen, &title);
    }
}
