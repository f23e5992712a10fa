//! Context files: the instructions that users and projects keep for agents.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::context::system_prompt::ContextFile;
use crush_ports::protocol::UntrustedFile;

use crate::dirs::{Dirs, real_path};
use crate::trust::{FileKind, TrustFilter};
use crate::{file, record};

/// In the order of the prompt, where later files take precedence. Their case does not matter.
const NAMES: [&str; 7] =
    [".cursorrules", "GEMINI.md", "CLAUDE.md", "AGENTS.md", "CRUSH.md", "CLAUDE.local.md", "CRUSH.local.md"];
const NESTED: [&str; 2] = [".github/copilot-instructions.md", ".cursor/rules"];
const MAX_FILE_BYTES: u64 = 100_000;
const MAX_FILES: usize = 200;

/// The paths that the config adds.
#[derive(Debug, Clone, Default)]
pub(crate) struct ContextPaths {
    /// Replaces the user's usual two.
    pub global: Vec<PathBuf>,
    pub project: Vec<PathBuf>,
}

/// Collects the paths of context files, each file once.
pub(crate) struct ContextFinder<'a> {
    dirs: &'a Dirs,
    trust: &'a mut TrustFilter,
    warnings: &'a mut Vec<String>,
    visited: HashSet<PathBuf>,
    found: Vec<PathBuf>,
}

impl<'a> ContextFinder<'a> {
    pub(crate) fn new(dirs: &'a Dirs, trust: &'a mut TrustFilter, warnings: &'a mut Vec<String>) -> Self {
        Self { dirs, trust, warnings, visited: HashSet::new(), found: Vec::new() }
    }

    /// The user's files, then the project's from its root down, then the configured ones.
    pub(crate) fn for_every_session(mut self, ContextPaths { global, project }: &ContextPaths) -> Vec<PathBuf> {
        let config = &self.dirs.config;
        let usual = [config.with_file_name("AGENTS.md"), config.join("CRUSH.md")];
        for path in if global.is_empty() { &usual[..] } else { global } {
            self.add(path, Scope::User);
        }
        self.dirs.project_dirs().into_iter().for_each(|dir| self.add_usual(dir));
        project.iter().for_each(|path| self.add(path, Scope::Project));
        self.found
    }

    pub(crate) fn in_folder(mut self, dir: &Path) -> Vec<PathBuf> {
        self.add_usual(dir);
        self.found
    }

    fn add_usual(&mut self, dir: &Path) {
        let Ok(entries) = dir.read_dir() else { return };
        let rank = |entry: std::fs::DirEntry| {
            let name = entry.file_name();
            NAMES.iter().position(|usual| name.eq_ignore_ascii_case(usual)).map(|rank| (rank, entry.path()))
        };
        let mut named: Vec<_> = entries.flatten().filter_map(rank).collect();
        named.sort();
        for path in NESTED.iter().map(|path| dir.join(path)).chain(named.into_iter().map(|(_, path)| path)) {
            self.add(&path, Scope::Project);
        }
    }

    fn add(&mut self, path: &Path, scope: Scope) {
        let Ok(metadata) = path.metadata() else { return };
        let target = real_path(path);
        if !self.visited.insert(target.clone()) || (scope == Scope::Project && !self.may_follow(path, &target)) {
            return;
        }
        if metadata.is_dir() {
            let is_wanted = |path: &PathBuf| {
                let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
                (scope == Scope::Project && !path.ends_with(".DS_Store")) || is_markdown || path.is_dir()
            };
            let mut entries: Vec<_> =
                path.read_dir().into_iter().flatten().flatten().map(|e| e.path()).filter(is_wanted).collect();
            entries.sort();
            entries.iter().for_each(|entry| self.add(entry, scope));
        } else if self.found.len() == MAX_FILES {
            warn_once(self.warnings, format!("only the first {MAX_FILES} context files are used"));
        } else {
            if metadata.len() > MAX_FILE_BYTES {
                warn_once(
                    self.warnings,
                    format!("only the first {MAX_FILE_BYTES} bytes of {} are used", path.display()),
                );
            }
            self.found.push(path.to_owned());
        }
    }

    /// A link in a cloned project could send any of the user's files to the provider.
    fn may_follow(&mut self, path: &Path, target: &Path) -> bool {
        let root = self.dirs.root();
        let is_secret = target.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
        if !path.starts_with(root) || (target.starts_with(root) && !is_secret) {
            return true;
        }
        let (reason, content) = ("is a context file that leads elsewhere".into(), format!("→ {}", target.display()));
        self.trust.admit(
            UntrustedFile { path: path.to_owned(), reason, content },
            FileKind::Link,
            record::hash(target.as_os_str().as_encoded_bytes()),
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    User,
    Project,
}

/// Blank files and copies of an earlier one are left out. So is a file that cannot be read as text, with a warning.
pub(crate) fn read(paths: &[PathBuf], warnings: &mut Vec<String>) -> Vec<ContextFile> {
    let mut files: Vec<ContextFile> = Vec::new();
    for path in paths {
        let text = match read_text(path) {
            Ok(text) => text,
            Err(error) => {
                warn_once(warnings, format!("the context file {} is left out: {error}", path.display()));
                continue;
            }
        };
        let is_cut = path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES);
        let content = text.trim().to_owned() + if is_cut { "\n[The rest of this file was left out.]" } else { "" };
        if !content.is_empty() && files.iter().all(|earlier| earlier.content != content) {
            files.push(ContextFile { path: path.clone(), content });
        }
    }
    files
}

fn read_text(path: &Path) -> io::Result<String> {
    let text = file::read_start(path, MAX_FILE_BYTES)?.unwrap_or_default();
    if text.contains('\0') { Err(file::not_utf8()) } else { Ok(text) }
}

fn warn_once(warnings: &mut Vec<String>, warning: String) {
    if !warnings.contains(&warning) {
        warnings.push(warning);
    }
}
