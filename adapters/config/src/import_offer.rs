//! Decides whether to offer the user to import another agent's set-up. The offer is made once on a machine.

use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::settings::import::Import;

use crate::dirs::Dirs;
use crate::file;
use crate::sources::{claude_settings, codex};

/// Any of these in an agent's folder shows that the user has set it up, and not merely started it.
const CLAUDE_FILES: [&str; 5] = ["CLAUDE.md", "settings.json", "commands", "rules", "plugins/installed_plugins.json"];
const CODEX_FILES: [&str; 3] = ["AGENTS.md", "AGENTS.override.md", "config.toml"];

fn record_path(dirs: &Dirs) -> PathBuf {
    dirs.data.join("crush-rs/offered-imports.json")
}

/// The agents that the user has a set-up for, has not imported, and has not been asked about.
pub(crate) fn pending(imported: &[Import], env: &Environment, dirs: &Dirs) -> Vec<Import> {
    let mut found = Import::ALL.to_vec();
    found.retain(|import| !imported.contains(import) && has_set_up(*import, env, dirs));
    if !found.is_empty() {
        let offered: Vec<Import> = file::read_json(&record_path(dirs)).unwrap_or_else(|_| Import::ALL.to_vec());
        found.retain(|import| !offered.contains(import));
    }
    found
}

pub(crate) fn record_offer(imports: &[Import], dirs: &Dirs) -> Result<(), Failure> {
    file::update_json(&record_path(dirs), |offered: &mut Vec<Import>| {
        offered.retain(|import| !imports.contains(import));
        offered.extend_from_slice(imports);
    })?;
    Ok(())
}

fn has_set_up(import: Import, env: &Environment, dirs: &Dirs) -> bool {
    let (folder, files) = match import {
        Import::ClaudeCode => (claude_settings::user_folder(env, dirs), &CLAUDE_FILES[..]),
        Import::Codex => (codex::user_folder(env, dirs), &CODEX_FILES[..]),
    };
    folder.is_some_and(|folder| folder.is_dir() && files.iter().any(|name| folder.join(name).exists()))
}
