//! Ignore rules for a caller that walks by itself and keeps the rules between walks, as the checkpoint scanner does.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use crate::Walker;
use crate::scope::{MARKERS, Scope};

/// The rules for one folder's entries.
///
/// Of the built-in list, only the folders of tools and caches apply, because a lock file or a script in `bin` is noise
/// in a search but is somebody's work. Nothing that git tracks is ignored.
#[derive(Clone)]
pub struct Rules {
    scope: Arc<Scope>,
    /// Whether the folder is ignored, and is entered only for the tracked files in it.
    is_ignored: bool,
}

/// Whether an entry is ignored, and in what way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// The entry is not ignored, or git tracks it.
    Visible,
    /// A pattern matches this file, in a folder that is not ignored.
    IgnoredFile,
    /// The entry is an ignored folder, or lies in one.
    Hidden,
}

impl Rules {
    /// Loads the rules for the entries of `folder`, with those of the folders above it.
    pub fn at(folder: &Path, walker: &Walker<'_>) -> Self {
        Self { scope: Scope::at(folder, walker).with_clutter().into(), is_ignored: false }
    }

    /// Whether an entry of this name changes the rules for the folder that holds it.
    pub fn depend_on(name: &OsStr) -> bool {
        MARKERS.iter().any(|marker| name == *marker)
    }

    /// The rules for a subfolder. `has_own` says whether it holds an entry on which they depend.
    #[must_use]
    pub fn within(&self, folder: &Path, has_own: bool) -> Self {
        // A submodule is tracked as a whole, and has rules of its own.
        let is_repository = has_own && crate::git::is_root(folder);
        let is_ignored = !is_repository && self.ignores_folder(folder);
        let mut scope = self.scope.clone();
        if has_own {
            Arc::make_mut(&mut scope).enter(folder);
        }
        Self { scope, is_ignored }
    }

    /// Judges one entry of the folder that these rules are for.
    pub fn visibility(&self, path: &Path, is_folder: bool, walker: &Walker<'_>) -> Visibility {
        let is_matched = if is_folder { self.ignores_folder(path) } else { self.scope.matches(path, false) };
        let is_ignored = is_matched || self.is_ignored;
        if !is_ignored || self.scope.is_tracked(path, walker) {
            Visibility::Visible
        } else if is_folder || self.is_ignored {
            Visibility::Hidden
        } else {
            Visibility::IgnoredFile
        }
    }

    fn ignores_folder(&self, folder: &Path) -> bool {
        // This file is the usual mark of a folder of build output, such as Cargo's.
        self.is_ignored || self.scope.matches(folder, true) || folder.join("CACHEDIR.TAG").exists()
    }
}
