//! Remembers the context windows that providers have shown to be smaller than the config claims.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use crush_domain::failure::Failure;
use crush_domain::model::ModelRef;
use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::file;

/// A learned window expires, because a local server may be restarted with a larger one.
const LIFETIME_SECONDS: u64 = 7 * 86_400;

#[derive(Serialize, Deserialize)]
struct Learned {
    /// The size that the config gave. Once the config gives another, the entry no longer applies.
    claimed: u64,
    real: u64,
    /// When the size was learned, in seconds since the Unix epoch.
    at: u64,
}

/// The content of the file, by the name of the model.
type Entries = BTreeMap<String, Learned>;

/// The file `windows.json` in the user's data folder.
pub(crate) struct LearnedWindows {
    path: PathBuf,
}

impl LearnedWindows {
    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { path: dirs.data.join("windows.json") }
    }

    /// The real size of a model's window, if it was learned lately while the config gave the same `claimed` size.
    pub(crate) fn get(&self, model: &ModelRef, claimed: u64) -> Option<u64> {
        let entries: Entries = file::read_json(&self.path).ok()?;
        let learned = entries.get(&model.to_string())?;
        let applies = learned.claimed == claimed && now().abs_diff(learned.at) < LIFETIME_SECONDS;
        applies.then_some(learned.real)
    }

    pub(crate) fn save(&self, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure> {
        file::update_json(&self.path, |entries: &mut Entries| {
            entries.insert(model.to_string(), Learned { claimed, real, at: now() });
        })?;
        Ok(())
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
