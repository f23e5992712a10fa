//! Resolves the paths that a model names, and formats paths for the results that it reads.

use std::io;
use std::path::Path;

use crush_domain::permission::ResolvedPath;
use crush_domain::settings::Settings;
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
    Some(ranked.iter().take(MAX_SUGGESTIONS).map(|(_, candidate)| display(candidate, settings)).collect())
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
