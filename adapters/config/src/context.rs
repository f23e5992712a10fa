//! Finds and reads context files: the instructions that users and projects write for agents, such as `AGENTS.md`.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::context::system_prompt::ContextFile;

use crate::dirs::{Dirs, real_path};
use crate::file;
use crate::trust::TrustFilter;
use crate::warnings::warn_once;

/// The well-known names, in any case. The prompt has the files in this order, and a later one takes precedence.
const NAMES: [&str; 7] =
    [".cursorrules", "GEMINI.md", "CLAUDE.md", "AGENTS.md", "CRUSH.md", "CLAUDE.local.md", "CRUSH.local.md"];
/// The well-known paths in subfolders. They come before the files in [`NAMES`].
const NESTED_PATHS: [&str; 2] = [".github/copilot-instructions.md", ".cursor/rules"];
const MAX_FILE_BYTES: u64 = 100_000;
const MAX_FILES: usize = 200;

/// The context files and folders that the config names.
#[derive(Debug, Clone, Default)]
pub(crate) struct ContextPaths {
    /// If there are any, these replace the user's two default files.
    pub global: Vec<PathBuf>,
    /// These are read in addition to the project's well-known files.
    pub project: Vec<PathBuf>,
}

/// Whose context file it is. Only a project's links need trust.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    User,
    Project,
}

/// Collects the paths of context files. A file is listed once, however many paths lead to it.
pub(crate) struct ContextFinder<'a> {
    dirs: &'a Dirs,
    trust: &'a mut TrustFilter,
    warnings: &'a mut Vec<String>,
    /// The real paths of the files and folders that have been seen.
    visited: HashSet<PathBuf>,
    found: Vec<PathBuf>,
}

impl<'a> ContextFinder<'a> {
    pub(crate) fn new(dirs: &'a Dirs, trust: &'a mut TrustFilter, warnings: &'a mut Vec<String>) -> Self {
        Self { dirs, trust, warnings, visited: HashSet::new(), found: Vec::new() }
    }

    /// Finds the user's files, then the project's from its root down, then the configured ones.
    pub(crate) fn for_every_session(mut self, configured: &ContextPaths) -> Vec<PathBuf> {
        let config_dir = &self.dirs.config;
        let defaults = [config_dir.with_file_name("AGENTS.md"), config_dir.join("CRUSH.md")];
        let global = if configured.global.is_empty() { &defaults[..] } else { &configured.global };
        for path in global {
            self.add(path, Scope::User);
        }
        for dir in self.dirs.project_dirs() {
            self.add_well_known(dir);
        }
        for path in &configured.project {
            self.add(path, Scope::Project);
        }
        self.found
    }

    /// Finds the well-known files in one folder of the project.
    pub(crate) fn in_folder(mut self, dir: &Path) -> Vec<PathBuf> {
        self.add_well_known(dir);
        self.found
    }

    fn add_well_known(&mut self, dir: &Path) {
        let Ok(entries) = dir.read_dir() else { return };
        let mut ranked = Vec::new();
        for entry in entries.flatten() {
            let name = entry.file_name();
            if let Some(rank) = NAMES.iter().position(|known| name.eq_ignore_ascii_case(known)) {
                ranked.push((rank, entry.path()));
            }
        }
        ranked.sort();

        for path in NESTED_PATHS {
            self.add(&dir.join(path), Scope::Project);
        }
        for (_, path) in ranked {
            self.add(&path, Scope::Project);
        }
    }

    /// Adds a file, or the files at any depth in a folder.
    fn add(&mut self, path: &Path, scope: Scope) {
        let Ok(metadata) = path.metadata() else { return };
        let target = real_path(path);
        let is_new = self.visited.insert(target.clone());
        if !is_new {
            return;
        }
        if scope == Scope::Project && self.needs_trust(path, &target) {
            let is_trusted = self.trust.admit_link(path, &target, "is a context file that leads elsewhere");
            if !is_trusted {
                return;
            }
        }
        if metadata.is_dir() {
            self.add_folder(path, scope);
        } else {
            self.add_file(path, metadata.len());
        }
    }

    fn add_folder(&mut self, folder: &Path, scope: Scope) {
        let mut entries = file::list(folder);
        entries.retain(|path| match scope {
            Scope::User => file::is_markdown(path) || path.is_dir(),
            Scope::Project => !path.ends_with(".DS_Store") || path.is_dir(),
        });
        entries.sort();
        for entry in entries {
            self.add(&entry, scope);
        }
    }

    fn add_file(&mut self, path: &Path, size: u64) {
        if self.found.len() == MAX_FILES {
            warn_once(self.warnings, format!("only the first {MAX_FILES} context files are used"));
            return;
        }
        if size > MAX_FILE_BYTES {
            warn_once(self.warnings, format!("only the first {MAX_FILE_BYTES} bytes of {} are used", path.display()));
        }
        self.found.push(path.to_owned());
    }

    /// Whether `path` leads out of the project or to a `.env`. Such a link in a cloned project could send any of the
    /// user's files to the provider.
    fn needs_trust(&self, path: &Path, target: &Path) -> bool {
        let root = self.dirs.root();
        path.starts_with(root) && (!target.starts_with(root) || file::is_dotenv(target))
    }
}

/// Reads context files. Blank files and copies of an earlier one are left out. So is a file that cannot be read as
/// text, with a warning.
pub(crate) fn read(paths: &[PathBuf], warnings: &mut Vec<String>) -> Vec<ContextFile> {
    let mut files: Vec<ContextFile> = Vec::new();
    for path in paths {
        let content = match read_content(path) {
            Ok(content) => content,
            Err(error) => {
                warn_once(warnings, format!("the context file {} is left out: {error}", path.display()));
                continue;
            }
        };
        if !content.is_empty() && files.iter().all(|earlier| earlier.content != content) {
            files.push(ContextFile { path: path.clone(), content });
        }
    }
    files
}

fn read_content(path: &Path) -> io::Result<String> {
    let text = file::read_start(path, MAX_FILE_BYTES)?.unwrap_or_default();
    if text.contains('\0') {
        return Err(file::not_utf8());
    }
    let mut content = text.trim().to_owned();
    if file::is_larger_than(path, MAX_FILE_BYTES) {
        content.push_str("\n[The rest of this file was left out.]");
    }
    Ok(content)
}
