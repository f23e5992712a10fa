//! Reads the arguments of a builtin's call from left to right.

use crush_domain::text;

use super::table::Flag;

/// The arguments that have not been read yet.
#[derive(Clone)]
pub(super) struct Words<'a> {
    rest: &'a [String],
}

impl<'a> Words<'a> {
    pub(super) fn new(words: &'a [String]) -> Self {
        Self { rest: words }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The next word, which stays unread.
    pub(super) fn peek(&self) -> Option<&'a str> {
        self.rest.first().map(String::as_str)
    }

    pub(super) fn take(&mut self) -> Option<&'a str> {
        let (word, rest) = self.rest.split_first()?;
        self.rest = rest;
        Some(word)
    }

    /// Takes the next word, unless it is a flag such as `--name`.
    pub(super) fn take_unless_flag(&mut self) -> Option<&'a str> {
        if self.peek()?.starts_with("--") { None } else { self.take() }
    }

    /// Skips the next word, and the words after it up to the next flag.
    pub(super) fn skip_flag(&mut self) {
        self.take();
        while self.take_unless_flag().is_some() {}
    }

    /// The words that `later`, which is a copy of this value, has read since.
    pub(super) fn before(&self, later: &Self) -> &'a [String] {
        &self.rest[..self.rest.len() - later.rest.len()]
    }

    /// Takes the positional argument of the subcommand `verb`. An error says that `verb` needs `what`.
    pub(super) fn take_positional(&mut self, verb: &str, what: &str) -> Result<&'a str, String> {
        match self.take_unless_flag() {
            Some(word) if !word.is_empty() => Ok(word),
            _ => Err(format!("{verb} needs {what}")),
        }
    }

    /// Takes a word that must be one of `names`. An error calls the word a `what`.
    pub(super) fn take_one_of(&mut self, what: &str, names: &[&str]) -> Result<&'a str, String> {
        let word = self.take().ok_or_else(|| missing(what, names))?;
        if names.contains(&word) { Ok(word) } else { Err(unknown(what, word, names)) }
    }

    /// Takes a word that must be the name of one of `flags`. An error calls the word a `what`.
    pub(super) fn take_flag(&mut self, what: &str, flags: &[Flag]) -> Result<Flag, String> {
        let word = self.take().ok_or_else(|| missing(what, &names_of(flags)))?;
        find_flag(what, word, flags)
    }
}

/// The one of `flags` that is called `name`. An error calls the name a `what`.
pub(super) fn find_flag(what: &str, name: &str, flags: &[Flag]) -> Result<Flag, String> {
    match flags.iter().find(|flag| flag.name == name) {
        Some(flag) => Ok(*flag),
        None => Err(unknown(what, name, &names_of(flags))),
    }
}

/// The one of `flags` that a word was probably meant to be. The word may have a value after `=`.
pub(super) fn nearest_flag(word: &str, flags: &[Flag]) -> Option<Flag> {
    let name = text::nearest(word.split('=').next()?, names_of(flags))?;
    flags.iter().find(|flag| flag.name == name).copied()
}

pub(super) fn names_of(flags: &[Flag]) -> Vec<&'static str> {
    flags.iter().map(|flag| flag.name).collect()
}

fn missing(what: &str, names: &[&str]) -> String {
    format!("expected a {what}: {}", names.join(", "))
}

fn unknown(what: &str, word: &str, names: &[&str]) -> String {
    let advice = match text::nearest(word, names.iter().copied()) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("expected one of {}", names.join(", ")),
    };
    format!("unknown {what} {}; {advice}", text::one_line(word, 60))
}
