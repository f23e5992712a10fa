//! Describes what a tool call will do, as plain values for the policy to judge.

use std::path::{Path, PathBuf};

use super::dry_run::GitCommand;
use super::word::Word;
use super::wrappers::is_transparent;

/// A tool call as the policy sees it.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    /// The kind of operation, which a rule such as `edit:write` can name.
    pub action: &'a str,
    pub access: &'a Access,
}

/// The effect of a call that needs a verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// The call touches nothing outside the conversation.
    None,
    /// The call reads a file, or the files in a folder.
    Read(ResolvedPath),
    Write(ResolvedPath),
    Run(ShellLine),
    Fetch(Host),
    /// The call may fetch from any public host.
    Browse,
    /// The call goes to an MCP server. It holds the name that rules know the tool by, since the model may know only an
    /// alias.
    Mcp(String),
    /// The call runs a custom tool's command. `action` is empty if the tool has none, and a tool that is preapproved
    /// needs no allow rule.
    Custom {
        action: String,
        is_preapproved: bool,
    },
    /// The call reads other projects' sessions.
    Recall,
    /// The call has all of these effects.
    All(Vec<Access>),
}

impl Access {
    /// Returns the files that the call writes directly, which leaves out those that a command writes.
    pub fn written(&self) -> impl Iterator<Item = &ResolvedPath> {
        self.parts().iter().filter_map(|part| match part {
            Self::Write(place) => Some(place),
            _ => None,
        })
    }

    /// Returns the effects inside [`Self::All`], or else this one effect.
    pub fn parts(&self) -> &[Self] {
        if let Self::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }
}

/// A host that a call connects to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// The host's name or address, in lower case.
    pub name: String,
    pub port: u16,
    /// Whether it is this machine, or an address that only its own network can reach.
    pub is_private: bool,
}

/// Writes the host as a rule names it. A private host includes its port, because its other ports are other services.
impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_private { write!(f, "{}:{}", self.name, self.port) } else { f.write_str(&self.name) }
    }
}

/// A path that a call names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResolvedPath {
    /// The absolute path as the call named it. It can restrict a call but never allow one: a link called `.env` still
    /// counts as a `.env`.
    pub named: PathBuf,
    /// The path with links and `..` resolved.
    pub real: PathBuf,
}

impl ResolvedPath {
    /// Wraps a path that is known to contain no links.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        let real = path.into();
        Self { named: real.clone(), real }
    }

    /// Returns both forms of the path, since a restriction on either of them applies.
    pub fn spellings(&self) -> [&Path; 2] {
        [&self.real, &self.named]
    }
}

/// A parsed shell line: the commands that it runs and the files that it touches.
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
    /// Whether the line uses arithmetic, functions or the like, which can make a plain command do more than it says.
    pub scripted: bool,
    pub confinement: Confinement,
}

/// A path that a command touches, and what it does there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    pub place: ResolvedPath,
    pub role: Role,
}

/// What a command does with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The command looks at names, sizes and times, but not at content.
    Lists,
    Reads,
    /// The command reads some files of a folder or a repository, and this may be one of them.
    MayRead,
    Writes,
    /// The command changes some of the files that another command lists, and this may be one of them.
    MayWrite,
    /// The program is not one that we know.
    Unknown,
}

impl Role {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Writes | Self::MayWrite)
    }
}

/// Where a shell line runs in relation to the sandbox.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Confinement {
    /// There is no sandbox.
    #[default]
    None,
    Inside,
    /// There is a sandbox, and the model asks to leave it.
    Outside,
}

impl ShellLine {
    /// Whether the line is known to change nothing.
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

    /// Returns the files whose content the line may show.
    pub fn files_read(&self) -> impl Iterator<Item = &ResolvedPath> {
        let read = self.mentions.iter().filter(|mention| mention.role != Role::Lists && !mention.role.writes());
        self.reads.iter().chain(read.map(|mention| &mention.place))
    }
}

/// One simple command of a shell line.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShellCommand {
    /// The `NAME=value` words that apply to the command, including those of its wrappers.
    pub assignments: Vec<Word>,
    /// The program and its arguments.
    pub words: Vec<Word>,
    /// Every folder that the command may run in.
    pub dirs: Vec<PathBuf>,
    /// The command's words as they expand in each of `dirs`.
    pub expansions: Vec<Expansion>,
    /// Whether the command is known to do nothing but read.
    pub only_reads: bool,
    /// The command's arguments resolved as paths, if the program is known to only read.
    pub operands: Vec<ResolvedPath>,
    /// The repository's setting or hook that would make this git command run another program.
    pub repository_program: Option<String>,
}

/// A command's words in one folder, with each glob replaced by what it matches there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expansion {
    pub dir: PathBuf,
    pub words: Vec<Word>,
}
