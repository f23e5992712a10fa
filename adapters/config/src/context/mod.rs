//! Finds and reads context files: the instructions that users and projects write for agents, such as `AGENTS.md`.
//!
//! The `finder` lists the files, and the `reader` turns them into text. It follows their imports, and sets aside the
//! rules that have a `condition`.

mod condition;
mod finder;
mod markdown;
mod reader;

use std::path::{Path, PathBuf};

use crush_domain::extension::path_globs::PathGlobs;

pub(crate) use self::finder::ContextFinder;
pub(crate) use self::reader::{ConditionalRule, ContextReader};

const MAX_FILE_BYTES: u64 = 100_000;
const MAX_FILES: usize = 200;

/// The context files and folders that the config names.
#[derive(Debug, Clone, Default)]
pub(crate) struct ContextPaths {
    /// If there are any, these replace the user's two default files.
    pub global: Vec<PathBuf>,
    /// These are read in addition to the project's well-known files.
    pub project: Vec<PathBuf>,
    /// The administrator's instructions for Claude Code. No exclude applies to them.
    pub managed: Option<PathBuf>,
    pub excludes: PathGlobs,
}

impl ContextPaths {
    /// Whether the file at `path`, which leads to `target`, is to be left out.
    fn excludes(&self, path: &Path, target: &Path) -> bool {
        self.managed.as_deref() != Some(path) && (self.excludes.matches(path) || self.excludes.matches(target))
    }
}

/// The result of a search for context files.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<FoundFile>,
    /// The files that are not used, each with the reason.
    unused: Vec<String>,
}

pub(crate) struct FoundFile {
    path: PathBuf,
    /// The same path with its links resolved.
    target: PathBuf,
    format: Format,
    scope: Scope,
}

#[derive(Clone)]
enum Format {
    /// The text is used as it is.
    Plain,
    /// The text may import other files, and its comments are left out.
    Claude,
    /// As `Claude`, but front matter may name the files that it is for. Their globs start at `base`.
    ClaudeRule {
        base: PathBuf,
    },
    CursorRule {
        base: PathBuf,
    },
}

/// Whose context file it is.
#[derive(Clone)]
enum Scope {
    User,
    /// The file may have come with a clone, so a link or an import that leaves the folder `tree` needs trust.
    Project {
        tree: PathBuf,
    },
}

fn too_many_files() -> String {
    format!("only the first {MAX_FILES} context files are used")
}
