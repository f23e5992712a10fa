//! The user's choices about plugins. They are kept outside every project, so that a clone cannot make them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crush_domain::failure::Failure;
use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::file;
use crate::json::Object;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PluginState {
    /// The plugins that are turned off: Crush's by their path, and Claude Code's as `NAME@MARKETPLACE`.
    pub disabled: BTreeSet<String>,
    /// The source of each marketplace, by name.
    pub marketplaces: BTreeMap<String, String>,
    /// Whatever a later version of Crush has added, so that saving does not lose it.
    #[serde(flatten)]
    rest: Object,
}

impl PluginState {
    pub(crate) fn location(dirs: &Dirs) -> PathBuf {
        dirs.data.join("crush-rs/plugins.json")
    }

    pub(crate) fn read(dirs: &Dirs) -> Result<Self, Failure> {
        file::read_json(&Self::location(dirs))
    }

    pub(crate) fn update(dirs: &Dirs, change: impl FnOnce(&mut Self)) -> Result<(), Failure> {
        file::update_json(&Self::location(dirs), change)?;
        Ok(())
    }

    pub(crate) fn set_enabled(dirs: &Dirs, key: String, is_enabled: bool) -> Result<(), Failure> {
        Self::update(dirs, |state| {
            if is_enabled {
                state.disabled.remove(&key);
            } else {
                state.disabled.insert(key);
            }
        })
    }
}
