//! Tracks the likely values of shell variables, so that `cat $HOME/.ssh/key` can be judged by the file that it names.

use std::collections::HashMap;

use crush_domain::environment::Environment;
use crush_domain::permission::Word;

use super::glob;

/// The variables with which a command is likely to name our config or a secret.
const FOLDER_VARIABLES: [&str; 7] = [
    "CLAUDE_CONFIG_DIR",
    "CRUSH_GLOBAL_CONFIG",
    "CRUSH_GLOBAL_DATA",
    "HOME",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];

/// The variables of which something is known at the current point of a line.
pub(super) struct Variables {
    /// The likely value of each variable, as a glob.
    patterns: HashMap<String, String>,
    /// The home folder from the environment, which `~` stands for.
    home: Option<String>,
}

impl Variables {
    pub(super) fn new(env: &Environment) -> Self {
        let mut patterns = HashMap::from([("PWD".to_owned(), ".".to_owned())]);
        for name in FOLDER_VARIABLES {
            if let Some(value) = env.get(name) {
                patterns.insert(name.to_owned(), glob::escape(value));
            }
        }
        Self { patterns, home: env.get("HOME").map(str::to_owned) }
    }

    pub(super) fn home(&self) -> Option<&str> {
        self.home.as_deref()
    }

    /// Returns a glob for the variable's likely value, if anything is known of it.
    pub(super) fn pattern(&self, name: &str) -> Option<&str> {
        self.patterns.get(name).map(String::as_str)
    }

    /// Records that the variable holds any one of `values`. It becomes unknown if one of them is.
    pub(super) fn assign(&mut self, name: &str, values: &[Word]) {
        match pattern_for_any_of(values) {
            Some(pattern) if pattern.len() <= glob::MAX_PATTERN_BYTES => {
                self.patterns.insert(name.to_owned(), pattern);
            }
            _ => {
                self.patterns.remove(name);
            }
        }
    }
}

fn pattern_for_any_of(values: &[Word]) -> Option<String> {
    let mut patterns = Vec::new();
    for value in values {
        match value {
            Word::Literal(text) => patterns.push(glob::escape(text)),
            Word::Glob(pattern) | Word::Guess(pattern) => patterns.push(pattern.clone()),
            Word::Dynamic => return None,
        }
    }
    if patterns.len() > 1 { Some(format!("{{{}}}", patterns.join(","))) } else { patterns.pop() }
}
