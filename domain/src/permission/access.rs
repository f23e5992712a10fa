//! What a tool call will do, as plain values for the policy to judge.

use std::path::{Path, PathBuf};

use super::dry_run::GitCommand;
use super::word::Word;
use super::wrappers::is_transparent;

#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub action: &'a str,
    pub access: &'a Access,
}

/// The effect of a call that needs a verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// Touches nothing outside the conversation.
    None,
    /// Reads a file, or the files in a folder.
    Read(ResolvedPath),
    Write(ResolvedPath),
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
    pub fn written(&self) -> impl Iterator<Item = &ResolvedPath> {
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
pub struct ResolvedPath {
    /// Absolute, as it was named. It only ever restricts: a link called `.env` is still a `.env`.
    pub named: PathBuf,
    /// With links and `..` resolved.
    pub real: PathBuf,
}

impl ResolvedPath {
    /// A path that holds no links.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        let real = path.into();
        Self { named: real.clone(), real }
    }

    pub fn spellings(&self) -> [&Path; 2] {
        [&self.real, &self.named]
    }
}

/// A shell line, taken apart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShellLine {
    /// Every command in lists, pipelines and substitutions, and each one that a wrapper starts.
    pub commands: Vec<ShellCommand>,
    /// Files that redirects read.
    pub reads: Vec<ResolvedPath>,
    /// Files that redirects write.
    pub writes: Vec<ResolvedPath>,
    /// Files and folders that the commands' arguments name, or that a search or a diff would show.
    pub mentions: Vec<Mention>,
    /// Whether `mentions` is incomplete, because the line could not be parsed or a glob matches too much.
    pub has_unknown_paths: bool,
    /// Whether something in the line could not be parsed or resolved, so the lists may be incomplete.
    pub opaque: bool,
    /// Whether it uses arithmetic, functions or the like, which can make a plain command do more than it says.
    pub scripted: bool,
    pub confinement: Confinement,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    pub place: ResolvedPath,
    pub role: Role,
}

/// What a command does with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It looks at names, sizes and times, but not at content.
    Lists,
    Reads,
    /// It reads some files of a folder or a repository, and this may be one of them.
    MayRead,
    Writes,
    /// It changes some of the files that another command lists, and this may be one of them.
    MayWrite,
    /// The program is not one that we know.
    Unknown,
}

impl Role {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Writes | Self::MayWrite)
    }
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
        let only_reads = |command: &ShellCommand| {
            command.only_reads || (command.assignments.is_empty() && is_transparent(&command.words))
        };
        !self.opaque && !self.scripted && self.writes.is_empty() && self.commands.iter().all(only_reads)
    }

    /// Leaves out the files that the sandbox will not let the line read. Git can still show them from its history.
    pub fn forget_unreadable(&mut self, is_hidden: impl Fn(&Path) -> bool) {
        if self.commands.iter().any(|command| GitCommand::parse(&command.words).is_some()) {
            return;
        }
        self.reads.retain(|place| !is_hidden(&place.real));
        self.mentions.retain(|mention| mention.role.writes() || !is_hidden(&mention.place.real));
    }

    /// The files whose content it may show.
    pub(super) fn files_read(&self) -> impl Iterator<Item = &ResolvedPath> {
        let read = self.mentions.iter().filter(|mention| mention.role != Role::Lists && !mention.role.writes());
        self.reads.iter().chain(read.map(|mention| &mention.place))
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
    /// Its words in each of those folders.
    pub expansions: Vec<Expansion>,
    /// Whether it is known to do nothing but read.
    pub only_reads: bool,
    /// For a program that is known to only read, where its arguments lead when taken as paths.
    pub operands: Vec<ResolvedPath>,
    /// For git, the setting or hook of the repository that names a program to run.
    pub repository_program: Option<String>,
}

/// A command's words in one folder, with each glob replaced by what it matches there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expansion {
    pub dir: PathBuf,
    pub words: Vec<Word>,
}
