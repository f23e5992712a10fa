//! The built-in list of names that are noise in nearly every project. A walk hides them only where no repository says
//! what belongs to the project. Names are compared directly, because compiling them as patterns would slow every walk.

use std::ffi::OsStr;

/// Whether `name` is hidden unless an ignore file asks for it.
pub(crate) fn is_clutter(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        ".DS_Store",
        "Thumbs.db",
        ".venv",
        "target",
        "build",
        "dist",
        "out",
        "bin",
        "obj",
        "vendor",
        "Cargo.lock",
        "package-lock.json",
        "yarn.lock",
        "pnpm-lock.yaml",
    ];
    const ENDINGS: &[&str] =
        &[".swp", ".swo", "~", ".o", ".so", ".dylib", ".dll", ".exe", ".log", ".tmp", ".temp", ".pyc", ".pyo"];
    NAMES.iter().any(|known| name == *known)
        || ENDINGS.iter().any(|ending| name.as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// Whether a folder of this name is hidden whatever the ignore files say.
pub(crate) fn is_skipped_folder(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        ".svn",
        ".hg",
        ".bzr",
        ".vscode",
        ".idea",
        "node_modules",
        "__pycache__",
        ".pytest_cache",
        ".cache",
        ".tmp",
        ".Trash",
        ".Spotlight-V100",
        ".fseventsd",
        ".crush",
        "OrbStack",
        ".local",
        ".share",
    ];
    NAMES.iter().any(|known| name == *known)
}
