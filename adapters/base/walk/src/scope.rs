//! The ignore rules in force in one folder.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::git::{self, Repository};
use crate::{Walker, builtin};

/// Entries that change the rules for the folder that holds them.
pub(crate) const MARKERS: [&str; 3] = [".git", ".gitignore", ".crushignore"];
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Matches only a pattern that matches every name.
const ANY_NAME: &str = "\u{1}";

#[derive(Clone)]
pub(crate) struct Scope {
    /// Weakest first.
    layers: Vec<Arc<Layer>>,
    repository: Option<Arc<Repository>>,
    has_builtins: bool,
}

struct Layer {
    source: Source,
    patterns: Gitignore,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    GitGlobal,
    GitExclude,
    User,
    GitIgnore,
    CrushIgnore,
}

impl Scope {
    /// The rules for the entries of `start`, with those of the folders above it.
    pub(crate) fn at(start: &Path, walker: &Walker<'_>) -> Self {
        let root_of = |folder| Path::ancestors(folder).find(|above| git::is_root(above)).unwrap_or(folder);
        let top =
            Some(root_of(walker.workspace)).filter(|top| start.starts_with(top)).unwrap_or_else(|| root_of(start));

        let mut scope = Self { layers: Vec::new(), repository: None, has_builtins: true };
        if let Some(file) = git::global_excludes(top, walker) {
            scope.add(Source::GitGlobal, top, &file);
        }
        if let Some(file) = walker.ignore_file {
            scope.add(Source::User, top, file);
        }
        let descent: Vec<_> = start.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        for folder in descent.into_iter().rev() {
            if folder != top && scope.hides(folder, true, walker) {
                scope.unignore(folder, true);
                // A workspace may lie in an ignored folder of a larger repository, such as a home.
                scope.has_builtins &= walker.workspace.starts_with(folder);
            }
            scope.enter(folder);
        }
        // `cache/*`, or `*` in a folder's own file, ignores the folder in all but name.
        let anything = start.join(ANY_NAME);
        if start != top && start != walker.workspace && scope.verdict(&anything, false).is_ignore() {
            scope.unignore(&anything, false);
            scope.has_builtins = false;
        }
        scope
    }

    pub(crate) fn with_clutter(self) -> Self {
        Self { has_builtins: false, ..self }
    }

    /// Adds the rules that `folder` itself sets.
    pub(crate) fn enter(&mut self, folder: &Path) {
        if let Some(repository) = Repository::at(folder) {
            // As in git, one repository's rules do not reach into another.
            if self.repository.is_some() {
                self.layers.retain(|layer| !matches!(layer.source, Source::GitExclude | Source::GitIgnore));
            }
            self.add(Source::GitExclude, folder, &repository.exclude_file());
            self.layers.sort_by_key(|layer| layer.source.min(Source::GitIgnore));
            self.repository = Some(Arc::new(repository));
        }
        self.add(Source::GitIgnore, folder, &folder.join(".gitignore"));
        self.add(Source::CrushIgnore, folder, &folder.join(".crushignore"));
    }

    pub(crate) fn hides(&self, path: &Path, is_folder: bool, walker: &Walker<'_>) -> bool {
        let name = path.file_name().unwrap_or_default();
        let verdict = self.verdict(path, is_folder);
        if name == ".git" || verdict.is_ignore() {
            return true;
        }
        let is_builtin = (is_folder && builtin::is_skipped_folder(name))
            || (self.has_builtins && verdict.is_none() && builtin::is_clutter(name));
        is_builtin && !self.is_tracked(path, walker)
    }

    /// Whether a pattern or a built-in folder name matches `path`, tracked or not.
    pub(crate) fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let is_builtin = is_folder && builtin::is_skipped_folder(path.file_name().unwrap_or_default());
        is_builtin || self.verdict(path, is_folder).is_ignore()
    }

    pub(crate) fn is_tracked(&self, path: &Path, walker: &Walker<'_>) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.tracks(path, walker))
    }

    fn verdict(&self, path: &Path, is_folder: bool) -> Match<()> {
        let mut verdicts = self.layers.iter().rev().map(|layer| layer.patterns.matched(path, is_folder).map(|_| ()));
        verdicts.find(|verdict| !verdict.is_none()).unwrap_or(Match::None)
    }

    /// Drops the rules that would keep an ignored `path` from being read now that it is asked for.
    /// All of git's go, or a project's `dist` would hide the code of a package in `node_modules`.
    fn unignore(&mut self, path: &Path, is_folder: bool) {
        self.layers.retain(|layer| {
            matches!(layer.source, Source::User | Source::CrushIgnore)
                && !layer.patterns.matched(path, is_folder).is_ignore()
        });
    }

    fn add(&mut self, source: Source, folder: &Path, file: &Path) {
        let Some(text) = read(file) else { return };
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git too passes over a pattern that it cannot read.
            let _ = builder.add_line(None, line);
        }
        if let Ok(patterns) = builder.build() {
            self.layers.push(Arc::new(Layer { source, patterns }));
        }
    }
}

/// The text of a regular file. Opening a pipe would wait for a writer.
pub(crate) fn read(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    file.is_file().then(|| File::open(file).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
