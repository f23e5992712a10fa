//! Shows paths in the short form that a user would type.

use std::path::{Path, PathBuf};

/// The folders that paths are shown relative to, where they are known.
#[derive(Debug, Clone, Default)]
pub(crate) struct BaseDirs {
    pub cwd: Option<PathBuf>,
    pub home: Option<PathBuf>,
}

impl BaseDirs {
    /// Makes a path inside the working folder relative, and starts any other path in the home folder with `~`.
    pub(crate) fn abbreviate(&self, path: &Path) -> String {
        if let Some(cwd) = &self.cwd
            && let Ok(relative) = path.strip_prefix(cwd)
            && !relative.as_os_str().is_empty()
        {
            return relative.display().to_string();
        }
        if let Some(home) = &self.home
            && let Ok(relative) = path.strip_prefix(home)
        {
            return if relative.as_os_str().is_empty() { "~".to_owned() } else { format!("~/{}", relative.display()) };
        }
        path.display().to_string()
    }
}
