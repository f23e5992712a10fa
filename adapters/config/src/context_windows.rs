//! Context windows that providers have shown to be smaller than the config says.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use crush_domain::failure::Failure;
use crush_domain::model::ModelRef;
use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::file;

/// A local server may be restarted with a larger one.
const LIFETIME_SECONDS: u64 = 7 * 86_400;

#[derive(Serialize, Deserialize)]
struct Learned {
    claimed: u64,
    real: u64,
    at: u64,
}

type Windows = BTreeMap<String, Learned>;

fn location(dirs: &Dirs) -> PathBuf {
    dirs.data.join("windows.json")
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub(crate) fn real(dirs: &Dirs, model: &ModelRef, claimed: u64) -> Option<u64> {
    let learned = file::read_json::<Windows>(&location(dirs)).ok()?.remove(&model.to_string())?;
    (learned.claimed == claimed && now().abs_diff(learned.at) < LIFETIME_SECONDS).then_some(learned.real)
}

pub(crate) fn remember(dirs: &Dirs, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure> {
    let add = |windows: &mut Windows| _ = windows.insert(model.to_string(), Learned { claimed, real, at: now() });
    file::update_json(&location(dirs), add).map(drop)
}
