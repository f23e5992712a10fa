//! Collects the ignore rules that apply in one folder, and judges paths by them.

use std::path::Path;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::git::{self, Repository};
use crate::{Walker, builtin, text_file};

/// The names of the entries that change the rules for the folder that holds them.
pub(crate) const MARKERS: [&str; 3] = [".git", ".gitignore", ".crushignore"];
/// A name that no real file has, so that only a pattern that matches every name matches it.
const ANY_NAME: &str = "\u{1}";

/// The ignore rules that apply in one folder.
#[derive(Clone)]
pub(crate) struct Scope {
    /// The ignore files, from the weakest to the strongest.
    layers: Vec<Arc<Layer>>,
    /// The innermost repository that holds the folder.
    repository: Option<Arc<Repository>>,
    /// Whether the built-in list of clutter, such as `target` and lock files, is hidden.
    has_builtins: bool,
    /// Whether git's rules say what belongs to the project here, so that no built-in name is hidden.
    follows_git: bool,
    /// Whether the folder is ignored, and has been entered only for the tracked files in it.
    keeps_only_tracked: bool,
}

/// The patterns of one ignore file.
struct Layer {
    source: Source,
    patterns: Gitignore,
}

/// The kinds of ignore file, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    GitGlobal,
    GitExclude,
    User,
    GitIgnore,
    CrushIgnore,
}

impl Source {
    fn is_gits(self) -> bool {
        !matches!(self, Self::User | Self::CrushIgnore)
    }
}

impl Scope {
    /// Loads the rules for the entries of `start`, with those of the folders above it.
    pub(crate) fn at(start: &Path, walker: &Walker<'_>) -> Self {
        let mut top = repository_root_or_self(walker.workspace);
        if !start.starts_with(top) {
            top = repository_root_or_self(start);
        }

        let mut scope = Self {
            layers: Vec::new(),
            repository: None,
            has_builtins: true,
            follows_git: false,
            keeps_only_tracked: false,
        };
        if let Some(file) = git::global_excludes(top, walker) {
            scope.add(Source::GitGlobal, top, &file);
        }
        if let Some(file) = walker.ignore_file {
            scope.add(Source::User, top, file);
        }
        let descent: Vec<_> = start.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        for folder in descent.into_iter().rev() {
            if folder != top && (scope.ignores(folder, true) || scope.hides(folder, true, walker)) {
                scope.unignore(folder, true);
                // Clutter is shown in an ignored folder that was asked for. It stays hidden if that folder only holds the
                // workspace, as when a home folder is a repository that ignores everything.
                scope.has_builtins &= walker.workspace.starts_with(folder);
            }
            scope.enter(folder);
        }
        // A pattern such as `cache/*`, or `*` in a folder's own file, ignores all that the folder holds. That counts
        // as ignoring the folder.
        let anything = start.join(ANY_NAME);
        if start != top && start != walker.workspace && scope.ignores(&anything, false) {
            scope.unignore(&anything, false);
            scope.has_builtins = false;
        }
        scope
    }

    /// Returns the same rules, except that the built-in list of clutter is shown.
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
            // The new layer moves below the stronger ones. The sort is stable, so folders' own files keep their order.
            self.layers.sort_by_key(|layer| layer.source.min(Source::GitIgnore));
            self.repository = Some(Arc::new(repository));
            self.follows_git = true;
            self.keeps_only_tracked = false;
        }
        self.add(Source::GitIgnore, folder, &folder.join(".gitignore"));
        self.add(Source::CrushIgnore, folder, &folder.join(".crushignore"));
    }

    /// Marks the folder as one that is ignored, apart from the tracked files in it.
    pub(crate) fn keep_only_tracked(&mut self) {
        self.keeps_only_tracked = true;
    }

    /// Whether a walk leaves `path` out. Neither git's patterns nor the built-in names hide what git tracks.
    pub(crate) fn hides(&self, path: &Path, is_folder: bool, walker: &Walker<'_>) -> bool {
        let name = path.file_name().unwrap_or_default();
        if name == ".git" {
            return true;
        }
        let verdict = strongest_verdict(self.layers.iter(), path, is_folder);
        if verdict.is_ignore() || self.keeps_only_tracked {
            let own_layers = self.layers.iter().filter(|layer| !layer.source.is_gits());
            return strongest_verdict(own_layers, path, is_folder).is_ignore() || !self.is_tracked(path, walker);
        }
        if self.follows_git {
            return false;
        }
        let is_builtin = (is_folder && builtin::is_skipped_folder(name))
            || (self.has_builtins && verdict.is_none() && builtin::is_clutter(name));
        is_builtin && !self.is_tracked(path, walker)
    }

    /// Whether the patterns ignore `path`, tracked or not.
    pub(crate) fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        strongest_verdict(self.layers.iter(), path, is_folder).is_ignore()
    }

    /// Whether a pattern or a built-in folder name matches `path`, tracked or not.
    pub(crate) fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let is_builtin = is_folder && builtin::is_skipped_folder(path.file_name().unwrap_or_default());
        is_builtin || self.ignores(path, is_folder)
    }

    pub(crate) fn is_tracked(&self, path: &Path, walker: &Walker<'_>) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.tracks(path, walker))
    }

    /// Drops the rules that would keep an ignored `path` from being read, now that it has been asked for. All of git's
    /// rules are dropped, or a project's `dist` pattern would hide the code of a package in `node_modules`.
    fn unignore(&mut self, path: &Path, is_folder: bool) {
        self.follows_git = false;
        self.layers.retain(|layer| !layer.source.is_gits() && !layer.patterns.matched(path, is_folder).is_ignore());
    }

    /// Adds an ignore file, if it exists, as the strongest layer. Its patterns are relative to `folder`.
    fn add(&mut self, source: Source, folder: &Path, file: &Path) {
        let Some(text) = text_file::read(file) else { return };
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // An invalid pattern is skipped, as it is by git.
            let _ = builder.add_line(None, line);
        }
        if let Ok(patterns) = builder.build() {
            self.layers.push(Arc::new(Layer { source, patterns }));
        }
    }
}

/// The verdict of the last of `layers` that has a pattern for `path`.
fn strongest_verdict<'a>(
    layers: impl DoubleEndedIterator<Item = &'a Arc<Layer>>,
    path: &Path,
    is_folder: bool,
) -> Match<()> {
    for layer in layers.rev() {
        match layer.patterns.matched(path, is_folder) {
            Match::None => {}
            Match::Ignore(_) => return Match::Ignore(()),
            Match::Whitelist(_) => return Match::Whitelist(()),
        }
    }
    Match::None
}

/// The root of the repository that holds `folder`, or `folder` itself if it is in no repository.
fn repository_root_or_self(folder: &Path) -> &Path {
    folder.ancestors().find(|above| git::is_root(above)).unwrap_or(folder)
}
