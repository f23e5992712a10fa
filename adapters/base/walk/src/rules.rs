//! Ignore rules for a caller that walks by itself, and keeps them between walks.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use crate::Walker;
use crate::scope::{MARKERS, Scope};

/// The rules for one folder's entries. Of the built-in list only the folders of tools and caches apply: a lock
/// file or a script in `bin` is noise in a search, but is somebody's work.
#[derive(Clone)]
pub struct Rules(Arc<Scope>);

impl Rules {
    pub fn at(folder: &Path, walker: &Walker<'_>) -> Self {
        Self(Scope::at(folder, walker).with_clutter().into())
    }

    /// Whether an entry of this name changes the rules for the folder that holds it.
    pub fn depend_on(name: &OsStr) -> bool {
        MARKERS.iter().any(|marker| name == *marker)
    }

    /// For a subfolder that has such an entry.
    #[must_use]
    pub fn within(&self, folder: &Path) -> Self {
        let mut scope = Scope::clone(&self.0);
        scope.enter(folder);
        Self(scope.into())
    }

    pub fn hide(&self, path: &Path, is_folder: bool, walker: &Walker<'_>) -> bool {
        self.0.hides(path, is_folder, walker)
    }
}
