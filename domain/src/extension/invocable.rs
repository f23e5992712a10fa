//! The commands and skills that a user can start with `/`, and which of them a name stands for.

use std::collections::HashMap;
use std::path::PathBuf;

use super::command::Listed;
use super::origin::Origin;
use super::skill::Source;

/// The interface's own commands. A file of such a name is reached by its longer id, such as `project:cost`.
const BUILT_IN: [&str; 19] = [
    "clear",
    "compact",
    "context",
    "cost",
    "exit",
    "fork",
    "help",
    "history",
    "mcp",
    "model",
    "models",
    "new",
    "quit",
    "redo",
    "resume",
    "rewind",
    "sessions",
    "summarize",
    "undo",
];

/// A command or a skill.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocable {
    /// The name, which for a plugin's file starts with the plugin's.
    pub name: String,
    /// Further names, which count only if nothing else has them.
    pub aliases: Vec<String>,
    pub description: String,
    pub origin: Origin,
    pub is_skill: bool,
    /// The path at which the file was found.
    pub path: PathBuf,
    /// The same path with its links resolved.
    pub file: PathBuf,
}

impl Invocable {
    /// The id that says where it comes from: `user:NAME`, `project:NAME` or `PLUGIN:NAME`.
    pub fn id(&self) -> String {
        match self.origin.plugin {
            Some(_) => self.name.clone(),
            None => format!("{}:{}", self.origin.source.prefix(), self.name),
        }
    }

    /// Of two with one name, the higher rank wins. Crush's own files outrank Claude Code's, and each follow their own
    /// order.
    fn rank(&self) -> (bool, bool, bool) {
        let is_users = self.origin.source == Source::User;
        if self.origin.follows_claude_code() {
            (false, self.is_skill, is_users)
        } else {
            (true, !is_users, !self.is_skill)
        }
    }
}

/// All that can be invoked, by every name that leads to it.
pub struct Invocables {
    all: Vec<Invocable>,
    /// The positions in `all`, by names in lower case.
    by_name: HashMap<String, usize>,
}

impl Invocables {
    /// Of two with the same name and rank, the later one wins.
    pub fn new(all: Vec<Invocable>) -> Self {
        let mut by_alias: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, invocable) in all.iter().enumerate() {
            for alias in &invocable.aliases {
                by_alias.entry(alias.to_lowercase()).or_default().push(index);
            }
        }
        let mut by_name = HashMap::new();
        for (alias, owners) in by_alias {
            if let [only] = owners[..] {
                by_name.insert(alias, only);
            }
        }
        let mut ranked: Vec<_> = (0..all.len()).collect();
        ranked.sort_by_key(|&index| all[index].rank());
        by_name.extend(ranked.iter().map(|&index| (all[index].name.to_lowercase(), index)));
        by_name.extend(ranked.iter().map(|&index| (all[index].id().to_lowercase(), index)));
        by_name.retain(|name, _| !BUILT_IN.contains(&name.as_str()));
        Self { all, by_name }
    }

    pub fn find(&self, name: &str) -> Option<&Invocable> {
        self.all.get(*self.by_name.get(&name.to_lowercase())?)
    }

    /// Lists those that some name leads to. A file of Claude Code's is listed by its plain name, if it has won that.
    pub fn listed(&self) -> Vec<Listed> {
        let mut listed = Vec::new();
        for (index, invocable) in self.all.iter().enumerate() {
            let leads_here = |name: &String| self.by_name.get(&name.to_lowercase()) == Some(&index);
            let id = invocable.id();
            if !leads_here(&id) {
                continue;
            }
            let mut names = std::iter::once(&invocable.name).chain(&invocable.aliases);
            let short = names.find(|name| **name != id && leads_here(name)).cloned();
            let description = invocable.description.clone();
            listed.push(match short {
                Some(name) if invocable.origin.follows_claude_code() && invocable.origin.plugin.is_none() => {
                    Listed { id: name, alias: None, description }
                }
                alias => Listed { id, alias, description },
            });
        }
        listed
    }

    /// Returns each that no name leads to, with the one that has taken its place.
    pub fn overridden(&self) -> Vec<(&Invocable, &Invocable)> {
        let mut pairs = Vec::new();
        for invocable in &self.all {
            if let Some(winner) = self.find(&invocable.id())
                && winner.path != invocable.path
            {
                pairs.push((invocable, winner));
            }
        }
        pairs
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::extension::origin::Convention::{self, ClaudeCode, Crush};

    fn command(name: &str, source: Source, convention: Convention) -> Invocable {
        Invocable {
            name: name.into(),
            aliases: Vec::new(),
            description: String::new(),
            origin: Origin { convention, ..Origin::crush(source) },
            is_skill: false,
            path: PathBuf::new(),
            file: PathBuf::new(),
        }
    }

    fn of_plugin(plugin: &str, name: &str) -> Invocable {
        let mut command = command(&format!("{plugin}:{name}"), Source::User, ClaudeCode);
        command.origin.plugin = Some(plugin.into());
        Invocable { aliases: vec![name.into()], ..command }
    }

    #[test]
    fn each_name_leads_to_one_file() {
        let all = Invocables::new(vec![
            command("a", Source::User, ClaudeCode),
            command("a", Source::Project, ClaudeCode),
            command("b", Source::Project, Crush),
            command("b", Source::User, Crush),
            command("cost", Source::Project, ClaudeCode),
            of_plugin("p", "a"),
            of_plugin("p", "c"),
            of_plugin("p", "d"),
            of_plugin("q", "d"),
        ]);
        let found = ["A", "project:a", "b", "c", "d", "q:d", "cost"].map(|name| all.find(name).map(Invocable::id));
        assert_eq!(found.map(Option::unwrap_or_default), ["user:a", "project:a", "project:b", "p:c", "", "q:d", ""]);
        let ids: Vec<_> = all.listed().into_iter().map(|listed| listed.id).collect();
        assert_eq!(ids, ["a", "project:a", "project:b", "user:b", "project:cost", "p:a", "p:c", "p:d", "q:d"]);
    }
}
