//! Lists the context files, in the order in which the prompt has them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::settings::Settings;
use crush_domain::settings::import::Import;

use super::{ContextPaths, Format, FoundFile, Listing, MAX_FILES, Scope, too_many_files};
use crate::dirs::{Dirs, real_path};
use crate::file;
use crate::sources::{claude_settings, codex};
use crate::trust::TrustFilter;
use crate::warnings::warn_once;

const CLAUDE: &str = "CLAUDE.md";
const CLAUDE_LOCAL: &str = "CLAUDE.local.md";
const AGENTS: &str = "AGENTS.md";
const AGENTS_OVERRIDE: &str = "AGENTS.override.md";

/// Collects the paths of context files. A file is listed once, however many paths lead to it.
pub(crate) struct ContextFinder<'a> {
    dirs: &'a Dirs,
    configured: &'a ContextPaths,
    trust: &'a mut TrustFilter,
    warnings: &'a mut Vec<String>,
    /// The real paths of the files and folders that have been seen.
    visited: HashSet<PathBuf>,
    listing: Listing,
}

/// The entries of one folder, which are looked up in any letter case.
struct Entries(Vec<PathBuf>);

impl Entries {
    fn of(folder: &Path) -> Self {
        Self(file::list(folder))
    }

    fn named(&self, name: &str) -> Vec<PathBuf> {
        let is_named = |path: &&PathBuf| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
        let mut paths: Vec<_> = self.0.iter().filter(is_named).cloned().collect();
        paths.sort();
        paths
    }

    /// The entries of the subfolder `name`.
    fn below(&self, name: &str) -> Self {
        Self(self.named(name).iter().flat_map(|folder| file::list(folder)).collect())
    }
}

impl<'a> ContextFinder<'a> {
    pub(crate) fn new(
        dirs: &'a Dirs,
        configured: &'a ContextPaths,
        trust: &'a mut TrustFilter,
        warnings: &'a mut Vec<String>,
    ) -> Self {
        Self { dirs, configured, trust, warnings, visited: HashSet::new(), listing: Listing::default() }
    }

    /// Finds the user's files, then the project's from its root down, then the configured ones. A later file takes
    /// precedence.
    pub(crate) fn for_every_session(mut self, settings: &Settings) -> Listing {
        self.add_users_claude_files(settings);
        self.add_users_codex_file(settings);
        let config_dir = &self.dirs.config;
        let defaults = [config_dir.with_file_name(AGENTS), config_dir.join("CRUSH.md")];
        let configured = self.configured;
        let global = if configured.global.is_empty() { &defaults[..] } else { &configured.global };
        self.add_all(global, &Format::Plain, &Scope::User);

        self.add_above_project(settings);
        for dir in self.dirs.project_dirs() {
            self.add_well_known(dir);
        }
        self.add_all(&configured.project, &Format::Plain, &self.project_scope());
        self.listing
    }

    /// Finds the well-known files in one folder of the project.
    pub(crate) fn in_folder(mut self, dir: &Path) -> Listing {
        self.add_well_known(dir);
        self.listing
    }

    fn add_users_claude_files(&mut self, settings: &Settings) {
        let mut places: Vec<_> = self.configured.managed.iter().map(|path| (path.clone(), Format::Claude)).collect();
        if let Some(folder) = claude_settings::user_folder(&settings.env, self.dirs) {
            let entries = Entries::of(&folder);
            places.extend(entries.named(CLAUDE).into_iter().map(|path| (path, Format::Claude)));
            for rules in entries.named("rules") {
                places.push((rules, Format::ClaudeRule { base: self.dirs.cwd.clone() }));
            }
        }
        for (path, format) in places {
            self.add_if_imported(&path, &format, &Scope::User, Import::ClaudeCode, settings);
        }
    }

    fn add_users_codex_file(&mut self, settings: &Settings) {
        let Some(folder) = codex::user_folder(&settings.env, self.dirs) else { return };
        for path in self.agents_files(&Entries::of(&folder)) {
            self.add_if_imported(&path, &Format::Plain, &Scope::User, Import::Codex, settings);
        }
    }

    /// Adds Claude Code's files in the folders above the project. Others may write to such a folder, as to `/tmp`, so
    /// a file counts only if it and its folder have the workspace's owner.
    fn add_above_project(&mut self, settings: &Settings) {
        let folders: Vec<_> = self.dirs.root().ancestors().skip(1).collect();
        for folder in folders.into_iter().rev() {
            // The folder may be another clone, so its links and imports are treated as a project's.
            let scope = Scope::Project { tree: folder.to_owned() };
            for name in [CLAUDE, ".claude/CLAUDE.md", CLAUDE_LOCAL] {
                let path = folder.join(name);
                if !path.is_file() {
                    continue;
                }
                if path.ancestors().take(2).all(|path| self.dirs.has_same_owner(path)) {
                    self.add_if_imported(&path, &Format::Claude, &scope, Import::ClaudeCode, settings);
                } else {
                    self.note_unused(&path, "it or its folder has another owner than the workspace");
                }
            }
        }
    }

    fn add_if_imported(&mut self, path: &Path, format: &Format, scope: &Scope, import: Import, settings: &Settings) {
        if settings.imports.contains(&import) {
            self.add(path, format, scope);
        } else if path.exists() && !self.dirs.project_dirs().iter().any(|dir| path.starts_with(dir.join(".claude"))) {
            self.note_unused(path, &format!("add `option import {}` to your crushrc to use it", import.name()));
        }
    }

    fn add_well_known(&mut self, dir: &Path) {
        let entries = Entries::of(dir);
        let in_claude_folder = entries.below(".claude");
        let claude_files = [entries.named(CLAUDE), in_claude_folder.named(CLAUDE)].concat();
        // Claude Code reads `AGENTS.md`, with its imports, where a project has no file of its own.
        let agents_format = if claude_files.is_empty() { Format::Claude } else { Format::Plain };
        let mut copilot_files = Vec::new();
        for folder in entries.named(".github") {
            copilot_files.push(folder.join("copilot-instructions.md"));
        }
        let groups = [
            (copilot_files, Format::Plain),
            (entries.below(".cursor").named("rules"), Format::CursorRule { base: dir.to_owned() }),
            (entries.named(".cursorrules"), Format::Plain),
            (entries.named("GEMINI.md"), Format::Plain),
            (claude_files, Format::Claude),
            (in_claude_folder.named("rules"), Format::ClaudeRule { base: dir.to_owned() }),
            (self.agents_files(&entries), agents_format),
            (entries.named("CRUSH.md"), Format::Plain),
            (entries.named(CLAUDE_LOCAL), Format::Claude),
            (entries.named("CRUSH.local.md"), Format::Plain),
        ];
        for (paths, format) in groups {
            self.add_all(&paths, &format, &self.project_scope());
        }
    }

    /// A folder's `AGENTS.override.md` if that holds anything, and otherwise its `AGENTS.md`.
    fn agents_files(&mut self, entries: &Entries) -> Vec<PathBuf> {
        let mut overrides = entries.named(AGENTS_OVERRIDE);
        overrides.retain(|path| !file::read_lossy(path, super::MAX_FILE_BYTES).trim().is_empty());
        if overrides.is_empty() {
            return entries.named(AGENTS);
        }
        for replaced in entries.named(AGENTS) {
            self.note_unused(&replaced, &format!("{AGENTS_OVERRIDE} takes its place"));
        }
        overrides
    }

    fn add_all(&mut self, paths: &[PathBuf], format: &Format, scope: &Scope) {
        for path in paths {
            self.add(path, format, scope);
        }
    }

    /// Adds a file, or the files at any depth in a folder.
    fn add(&mut self, path: &Path, format: &Format, scope: &Scope) {
        let Ok(metadata) = path.metadata() else { return };
        let target = real_path(path);
        if self.configured.excludes(path, &target) {
            return self.note_unused(path, "options.context_excludes covers it");
        }
        let is_new = self.visited.insert(target.clone());
        if !is_new {
            return;
        }
        if needs_trust(path, &target, scope) {
            let is_trusted = self.trust.admit_link(path, &target, "is a context file that leads elsewhere");
            if !is_trusted {
                return;
            }
        }
        if metadata.is_dir() {
            self.add_folder(path, format, scope);
        } else if self.listing.files.len() == MAX_FILES {
            warn_once(self.warnings, too_many_files());
        } else {
            let found = FoundFile { path: path.to_owned(), target, format: format.clone(), scope: scope.clone() };
            self.listing.files.push(found);
        }
    }

    fn add_folder(&mut self, folder: &Path, format: &Format, scope: &Scope) {
        let takes_only_markdown = matches!(scope, Scope::User) || matches!(format, Format::ClaudeRule { .. });
        let mut entries = file::list(folder);
        entries.retain(|path| !path.ends_with(".DS_Store"));
        entries.sort();
        for entry in entries {
            if takes_only_markdown && !file::is_markdown(&entry) && !entry.is_dir() {
                self.note_unused(&entry, "only .md files are read there");
            } else {
                self.add(&entry, format, scope);
            }
        }
    }

    fn project_scope(&self) -> Scope {
        Scope::Project { tree: self.dirs.root().to_owned() }
    }

    fn note_unused(&mut self, path: &Path, reason: &str) {
        warn_once(&mut self.listing.unused, format!("{} is not used: {reason}", path.display()));
    }
}

/// Whether `path` leads out of the project or to a `.env`. Such a link in a cloned project could send any of the
/// user's files to the provider.
fn needs_trust(path: &Path, target: &Path, scope: &Scope) -> bool {
    let Scope::Project { tree } = scope else { return false };
    path.starts_with(tree) && (!target.starts_with(tree) || file::is_dotenv(target))
}
