//! Finds out whether a TypeScript compiler is also a language server, which it is from version 7 on.
//!
//! The version is read from the package's manifest. Running the compiler would be slow, and would need the user's trust.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use serde_json::Value;

const FIRST_VERSION_WITH_SERVER: u32 = 7;
const MAX_MANIFEST_BYTES: u64 = 1 << 20;
/// Where the package's manifest may be, seen from the folder of its program once links are followed. The program is in
/// the package itself, or is a launcher in `node_modules/.bin`, or is one of npm's global launchers on Windows.
const MANIFESTS: [&str; 3] = ["../package.json", "../typescript/package.json", "node_modules/typescript/package.json"];

/// The compiler that a project has installed for itself.
pub(crate) struct ProjectCompiler {
    /// The program's path from the workspace. An absolute path could hold a `$`, which would be expanded.
    pub command: String,
    pub has_server: bool,
}

/// Looks for the compiler in the workspace, and in the folders above it that belong to the same repository.
pub(crate) fn in_project(cwd: &Path) -> Option<ProjectCompiler> {
    let levels = cwd.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    for (level, folder) in cwd.ancestors().take(levels + 1).enumerate() {
        if let Some(version) = major_version(&folder.join("node_modules/typescript/package.json")) {
            let command = format!("./{}node_modules/.bin/tsc", "../".repeat(level));
            return Some(ProjectCompiler { command, has_server: version >= FIRST_VERSION_WITH_SERVER });
        }
    }
    None
}

/// Whether the installed compiler at `program` is a language server.
pub(crate) fn has_server(program: &Path) -> bool {
    let Ok(program) = crush_files::canonical(program) else { return false };
    let Some(folder) = program.parent() else { return false };
    let version = MANIFESTS.iter().find_map(|manifest| major_version(&folder.join(manifest)));
    version.is_some_and(|version| version >= FIRST_VERSION_WITH_SERVER)
}

fn major_version(manifest: &Path) -> Option<u32> {
    // Opening a named pipe would never return.
    if !manifest.is_file() {
        return None;
    }
    let reader = BufReader::new(File::open(manifest).ok()?.take(MAX_MANIFEST_BYTES));
    let package: Value = serde_json::from_reader(reader).ok()?;
    package["version"].as_str()?.split('.').next()?.parse().ok()
}
