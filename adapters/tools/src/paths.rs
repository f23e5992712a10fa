//! Paths as a model names them, and as results show them.

use std::io;
use std::path::Path;

use crush_domain::permission::ResolvedPath;
use crush_domain::settings::Settings;
use crush_ports::tool::ToolError;

/// Linux's own limit.
const MAX_PATH_BYTES: usize = 4096;
const MAX_SUGGESTIONS: usize = 3;
/// How many of a folder's entries are compared with a missing name.
const MAX_CANDIDATES: usize = 10_000;

pub(crate) fn resolve(path: &Path, settings: &Settings) -> Result<ResolvedPath, ToolError> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(format!("The path is longer than {MAX_PATH_BYTES} bytes. Check the arguments.").into());
    }
    let named = settings.locate(path).ok_or("HOME is not set, so ~ means nothing. Give a full path.")?;
    let real = crush_files::resolve(&named).map_err(|error| format!("Cannot follow {}: {error}.", escaped(path)))?;
    Ok(ResolvedPath { named, real })
}

/// Relative to the workspace where it lies inside it.
pub(crate) fn display(path: &Path, settings: &Settings) -> String {
    match path.strip_prefix(&settings.cwd) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
        Ok(inside) if inside.starts_with("~") => format!("./{}", escaped(inside)),
        inside => escaped(inside.unwrap_or(path)),
    }
}

/// On one line, so that a name cannot pass for more of a listing.
pub(crate) fn escaped(path: &Path) -> String {
    let mut text = String::new();
    for c in path.to_string_lossy().chars() {
        if c.is_control() { text.extend(c.escape_default()) } else { text.push(c) }
    }
    text
}

/// Why `tool` could not read `path`.
pub(crate) fn unreadable(tool: &str, path: &Path, error: &io::Error, settings: &Settings) -> ToolError {
    let name = display(path, settings);
    if error.kind() != io::ErrorKind::NotFound {
        return format!("Cannot read {name}: {error}.").into();
    }
    match similar(tool, path, settings).unwrap_or_default().join(", ") {
        none if none.is_empty() => format!("{name} does not exist. Look for it with glob.").into(),
        names => format!("{name} does not exist. Similar names: {names}").into(),
    }
}

/// The neighbours most like the first part of `path` that is missing.
fn similar(tool: &str, path: &Path, settings: &Settings) -> Option<Vec<String>> {
    let missing = path.ancestors().take_while(|above| !above.exists()).last()?;
    let lowercase = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let wanted = lowercase(missing);
    let mut ranked: Vec<_> = (missing.parent()?.read_dir().ok()?.map_while(Result::ok).take(MAX_CANDIDATES))
        .map(|entry| entry.path())
        .map(|other| (strsim::jaro_winkler(&wanted, &lowercase(&other)), other))
        .filter(|(likeness, other)| *likeness >= 0.8 && !settings.rules.hides(tool, other, &settings.cwd))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    Some(ranked.iter().take(MAX_SUGGESTIONS).map(|(_, other)| display(other, settings)).collect())
}
