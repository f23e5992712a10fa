//! Decides how much the model may see of a location that a language server reports.

use std::path::Path;

use crush_domain::settings::Settings;
use crush_domain::tool::code::Location;

use crate::disk;

const MAX_FILE_BYTES: usize = 8 << 20;

/// Whether a deny rule hides the location's file, so that not even its name may be shown.
pub(super) fn is_denied(location: &Location, settings: &Settings) -> bool {
    settings.rules.hides("view", &location.path, &settings.cwd)
}

/// Returns the lines of a file. There are none if it is outside the workspace, since reading there takes permission.
pub(super) fn lines_if_in_workspace(path: &Path, settings: &Settings) -> Vec<String> {
    let Ok(real) = crush_files::resolve(path) else { return Vec::new() };
    if !real.starts_with(&settings.cwd) {
        return Vec::new();
    }
    let bytes = disk::read_up_to(&real, MAX_FILE_BYTES).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.trim_start_matches(disk::BYTE_ORDER_MARK).lines().map(str::to_owned).collect()
}
