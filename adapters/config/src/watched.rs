//! Noticing that the config files have changed since they were loaded, and deciding what then takes effect.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::load::LoadedConfig;

/// The modification time and length of a file, or `None` if there is no file.
type Stamp = Option<(SystemTime, u64)>;

/// Each place where a config file was looked for, with what was there.
#[derive(Default)]
pub(crate) struct WatchedFiles(Vec<(PathBuf, Stamp)>);

impl WatchedFiles {
    /// Call this before the file is read, so that a change in between is noticed later.
    pub(crate) fn add(&mut self, path: &Path) {
        self.0.push((path.to_owned(), stamp(path)));
    }

    pub(crate) fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, seen)| stamp(path) != *seen)
    }
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Replaces `current` with `new`, unless a file that was in force has lost its trust. Leaving that file out would
/// drop its hooks and sandbox, so the old settings then stay and only gain the new restrictions.
pub(crate) fn adopt(current: &mut LoadedConfig, new: LoadedConfig) {
    let is_left_out = |file: &&PathBuf| file.exists() && !new.settings.paths.config_files.contains(file);
    let left_out = current.settings.paths.config_files.iter().find(is_left_out);
    let (Some(file), true) = (left_out, new.trust.has_untrusted_config()) else {
        *current = new;
        return;
    };
    let warning = format!(
        "{} has changed and is not trusted, so the earlier settings stay in force, with any new deny and ask rules",
        file.display()
    );
    if !current.warnings.contains(&warning) {
        current.warnings.push(warning);
    }
    let rules = &mut Arc::make_mut(&mut current.settings).rules;
    rules.deny.extend_from_slice(&new.settings.rules.deny);
    rules.ask.extend_from_slice(&new.settings.rules.ask);
    current.endpoints.clear();
    current.trust = new.trust;
    current.watched = new.watched;
}
