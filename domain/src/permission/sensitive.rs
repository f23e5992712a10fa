//! Files that need more care than the rest of a workspace.

use std::path::Path;

use super::access::Place;
use crate::settings::Settings;

const CONFIG_FILES: [&str; 4] = ["crush.json", ".crush.json", "crushrc", ".crushrc"];
const CONFIG_FOLDERS: [&str; 2] = [".crush", ".git"];
const TEMPLATE_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// Whether `name` is `.env` or one like `.env.local`, which hold secrets, and not a template of one.
fn is_env_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    (name == ".env" || name.starts_with(".env.")) && !TEMPLATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub fn is_env_file(place: &Place) -> bool {
    place.spellings().iter().filter_map(|path| path.file_name()?.to_str()).any(is_env_name)
}

/// Whether a change to `place` could make us, or git, run something.
pub(super) fn is_own_config(place: &Place, settings: &Settings) -> bool {
    // Case is ignored because many disks ignore it.
    let is_among = |name: &std::ffi::OsStr, names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known));
    let is_config = |path: &Path| {
        path.file_name().is_some_and(|name| is_among(name, &CONFIG_FILES))
            || path.strip_prefix(&settings.cwd).unwrap_or(path).iter().any(|name| is_among(name, &CONFIG_FOLDERS))
            || settings.own_paths.iter().any(|own| path.starts_with(own))
    };
    is_env_file(place) || place.spellings().into_iter().any(is_config)
}
