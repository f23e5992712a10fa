//! What a tool call will do, as plain values for the policy to judge.

use std::path::{Path, PathBuf};

use super::read_only::paths_read;
use super::wrappers::is_transparent;

/// The effect of a call that needs a verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// Touches nothing outside the conversation.
    None,
    /// Reads a file, or the files in a folder.
    Read(Place),
    Write(Place),
    Run(ShellLine),
    Fetch(Host),
    /// Fetches from any public host.
    Browse,
    /// Has an MCP server act. It holds the name that rules know the tool by, where the model knows an alias.
    Mcp(String),
    /// Reads other projects' sessions.
    Recall,
    All(Vec<Access>),
}

impl Access {
    /// The files that a file tool writes.
    pub fn written(&self) -> impl Iterator<Item = &Place> {
        self.parts().iter().filter_map(|part| if let Self::Write(place) = part { Some(place) } else { None })
    }

    pub fn parts(&self) -> &[Self] {
        if let Self::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// In lower case.
    pub name: String,
    pub port: u16,
    /// Whether it is this machine, or an address that only its own network can reach.
    pub is_private: bool,
}

/// As a rule names it. A private machine's other ports are other services.
impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_private { write!(f, "{}:{}", self.name, self.port) } else { f.write_str(&self.name) }
    }
}

/// A path that a call names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// Absolute, as it was named. It only ever restricts: a link called `.env` is still a `.env`.
    pub named: PathBuf,
    /// With links and `..` resolved.
    pub real: PathBuf,
}

impl Place {
    /// A path that holds no links.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        let real = path.into();
        Self { named: real.clone(), real }
    }

    pub(super) fn spellings(&self) -> [&Path; 2] {
        [&self.real, &self.named]
    }
}

/// A shell line, taken apart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShellLine {
    /// Every command in lists, pipelines and substitutions, and each one that a wrapper starts.
    pub commands: Vec<ShellCommand>,
    /// Files that redirects read.
    pub reads: Vec<Place>,
    /// Files that redirects write.
    pub writes: Vec<Place>,
    /// Whether something in the line could not be parsed or resolved, so the lists may be incomplete.
    pub opaque: bool,
    /// Whether it uses arithmetic, functions or the like, which can make a plain command do more than it says.
    pub scripted: bool,
    pub confinement: Confinement,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Confinement {
    /// There is no sandbox.
    #[default]
    None,
    Inside,
    /// There is one, and the model asks to leave it.
    Outside,
}

impl ShellLine {
    /// Whether it is known to change nothing.
    pub fn only_reads(&self) -> bool {
        let only_reads = |words| is_transparent(words) || paths_read(words).is_some();
        !self.opaque
            && !self.scripted
            && self.writes.is_empty()
            && self.commands.iter().all(|command| command.assignments.is_empty() && only_reads(&command.words))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShellCommand {
    /// The `NAME=value` words in force for it, its wrappers' included.
    pub assignments: Vec<Word>,
    /// The program and its arguments.
    pub words: Vec<Word>,
    /// Every folder that it may run in.
    pub dirs: Vec<PathBuf>,
    /// For a program that is known to only read, where its arguments lead when taken as paths.
    pub operands: Vec<Place>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Word {
    /// With quotes removed.
    Literal(String),
    /// Depends on a variable, a substitution or a glob, and may become any number of words.
    Dynamic,
}

impl Word {
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            Self::Dynamic => None,
        }
    }
}
