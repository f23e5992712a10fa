//! Finds a project's config files and folders that are not read because their names have another letter case.

use std::path::Path;

use crate::dirs::Dirs;
use crate::file;

const IN_PROJECT: [&str; 6] = [".claude", ".crush.json", ".crushrc", ".mcp.json", "crush.json", "crushrc"];
const IN_CLAUDE_FOLDER: [&str; 5] = ["agents", "commands", "settings.json", "settings.local.json", "skills"];

pub(super) fn warnings(dirs: &Dirs) -> Vec<String> {
    let mut warnings = Vec::new();
    for dir in dirs.project_dirs() {
        check_folder(dir, &IN_PROJECT, &mut warnings);
        check_folder(&dir.join(".claude"), &IN_CLAUDE_FOLDER, &mut warnings);
    }
    warnings
}

fn check_folder(folder: &Path, names: &[&str], warnings: &mut Vec<String>) {
    for path in file::list(folder) {
        let found = path.file_name().unwrap_or_default();
        let Some(name) = names.iter().find(|name| found != **name && found.eq_ignore_ascii_case(name)) else {
            continue;
        };
        // On a disk that ignores letter case, the file is read all the same.
        if !folder.join(name).exists() {
            warnings.push(format!("{} is not read: it must be called {name}", path.display()));
        }
    }
}
