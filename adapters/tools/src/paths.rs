//! Resolves the paths that a model names, and formats paths for the results that it reads.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_domain::settings::Settings;
use crush_domain::tool::edit::look_alike;
use crush_ports::tool::ToolError;

/// The longest path that Linux accepts.
const MAX_PATH_BYTES: usize = 4096;
const MAX_SUGGESTIONS: usize = 3;
/// How many of a folder's entries are compared with a missing name.
const MAX_CANDIDATES: usize = 10_000;
/// The Jaro-Winkler score, from 0 to 1, that a name needs in order to be suggested.
const MIN_SIMILARITY: f64 = 0.8;

/// Makes `path` absolute and follows its links. The path need not exist.
pub(crate) fn resolve(path: &Path, settings: &Settings) -> Result<ResolvedPath, ToolError> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(format!("The path is longer than {MAX_PATH_BYTES} bytes. Check the arguments.").into());
    }
    let named = settings.locate(path).ok_or("HOME is not set, so ~ means nothing. Give a full path.")?;
    let real = crush_files::resolve(&named).map_err(|error| format!("Cannot follow {}: {error}.", escaped(path)))?;
    Ok(ResolvedPath { named, real })
}

/// Resolves a path that a model has typed. If it does not exist, and just one name differs from it only in characters
/// that look alike, that name takes its place, so the permission rules judge the file that is really used. A note for
/// the model is then returned too.
pub(crate) fn resolve_typed(path: &Path, settings: &Settings) -> Result<(ResolvedPath, Option<String>), ToolError> {
    let typed = resolve(path, settings)?;
    let Some(corrected) = correct_look_alikes(&typed.named) else { return Ok((typed, None)) };
    let name = spelled_out(&display(&corrected, settings));
    let note = format!("The path was taken as {name}, which differs only in characters that look alike.");
    Ok((resolve(&corrected, settings)?, Some(note)))
}

/// Replaces each missing part of `path` with the one name in its folder that looks the same. Returns `None` if no part
/// is replaced.
pub(crate) fn correct_look_alikes(path: &Path) -> Option<PathBuf> {
    if path.symlink_metadata().is_ok() {
        return None;
    }
    let mut corrected = PathBuf::new();
    for component in path.components() {
        corrected.push(component);
        if corrected.symlink_metadata().is_err()
            && let Some(name) = only_look_alike(&corrected)
        {
            corrected.set_file_name(name);
        }
    }
    if corrected == path { None } else { Some(corrected) }
}

fn only_look_alike(missing: &Path) -> Option<OsString> {
    let wanted = look_alike::fold(missing.file_name()?.to_str()?);
    let mut found = Vec::new();
    for entry in missing.parent()?.read_dir().ok()?.map_while(Result::ok) {
        if entry.file_name().to_str().is_some_and(|name| look_alike::fold(name) == wanted) {
            found.push(entry.file_name());
        }
    }
    if found.len() == 1 { found.pop() } else { None }
}

/// Writes the spaces, dashes, quotes and separate accents that are not ASCII as JSON escapes, which a model can type.
fn spelled_out(name: &str) -> String {
    let mut text = String::new();
    for character in name.chars() {
        if look_alike::is_hard_to_tell(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                text += &format!("\\u{unit:04x}");
            }
        } else {
            text.push(character);
        }
    }
    text
}

/// Fails if a link has changed since `target` was resolved, because the permission was for where it led then.
pub(crate) fn check_unmoved(target: &ResolvedPath, settings: &Settings) -> Result<(), ToolError> {
    if resolve(&target.named, settings)? == *target {
        return Ok(());
    }
    let name = display(&target.named, settings);
    Err(format!("{name} now leads elsewhere than when the call was checked. Call again.").into())
}

/// Formats a path for the model. A path inside the workspace is made relative to it.
pub(crate) fn display(path: &Path, settings: &Settings) -> String {
    let Ok(relative) = path.strip_prefix(&settings.cwd) else { return escaped(path) };
    if relative.as_os_str().is_empty() {
        ".".to_owned()
    } else if relative.starts_with("~") {
        // Without the dot, a folder named `~` would be taken for the home folder.
        format!("./{}", escaped(relative))
    } else {
        escaped(relative)
    }
}

/// Escapes control characters, so that a name with a line break cannot pass for several lines of a listing.
pub(crate) fn escaped(path: &Path) -> String {
    let mut text = String::new();
    for character in path.to_string_lossy().chars() {
        if character.is_control() {
            text.extend(character.escape_default());
        } else {
            text.push(character);
        }
    }
    text
}

/// Explains why `tool` could not read `path`, and suggests similar names if it does not exist.
pub(crate) fn read_error(tool: &str, path: &Path, error: &io::Error, settings: &Settings) -> ToolError {
    let name = display(path, settings);
    if error.kind() != io::ErrorKind::NotFound {
        return format!("Cannot read {name}: {error}.").into();
    }
    let similar = similar_names(tool, path, settings).unwrap_or_default();
    if similar.is_empty() {
        return format!("{name} does not exist. Look for it with glob.").into();
    }
    format!("{name} does not exist. Similar names: {}", similar.join(", ")).into()
}

/// Finds the first component of `path` that is missing, and returns the entries of its folder that are most like it.
fn similar_names(tool: &str, path: &Path, settings: &Settings) -> Option<Vec<String>> {
    let missing = path.ancestors().take_while(|ancestor| !ancestor.exists()).last()?;
    let wanted = lowercase_name(missing);
    let entries = missing.parent()?.read_dir().ok()?;
    let mut ranked = Vec::new();
    for entry in entries.map_while(Result::ok).take(MAX_CANDIDATES) {
        let candidate = entry.path();
        let similarity = strsim::jaro_winkler(&wanted, &lowercase_name(&candidate));
        if similarity >= MIN_SIMILARITY && !settings.rules.hides(tool, &candidate, &settings.cwd) {
            ranked.push((similarity, candidate));
        }
    }
    // The most similar name comes first, and ties are in alphabetical order.
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    Some(ranked.iter().take(MAX_SUGGESTIONS).map(|(_, candidate)| spelled_out(&display(candidate, settings))).collect())
}

fn lowercase_name(path: &Path) -> String {
    look_alike::fold(&path.file_name().unwrap_or_default().to_string_lossy()).to_lowercase()
}
