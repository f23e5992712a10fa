//! `glob`: files by name.

use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use crush_walk::Next;
use serde::Deserialize;
use serde_json::json;

use super::Search;
use crate::call::{self, PathCall};

const MAX_PATHS: usize = 100;
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

#[derive(Deserialize)]
pub(crate) struct Glob {
    pattern: String,
    #[serde(default)]
    path: PathBuf,
}

impl Glob {
    /// The folders that the pattern spells out, where the walk starts, and the rest of it.
    fn split(&self) -> (&str, &str) {
        let literal = self.pattern.split(SPECIAL).next().unwrap_or_default();
        self.pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1))
    }

    /// Matches, nearest first, and whether there are more.
    fn find(&self, search: &Search<'_>) -> Result<(Vec<String>, bool), ToolError> {
        let pattern = self.split().1;
        if !pattern.contains(SPECIAL) {
            // Named outright, so found even if it is ignored.
            let path = search.start.real.join(pattern);
            let is_file = path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
            let is_found = is_file && !search.is_denied(Path::new(pattern));
            return Ok((Vec::from_iter(is_found.then(|| search.display(&path))), false));
        }
        let glob = super::compile([pattern])?;
        let max_depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
        let (mut found, mut bytes, mut is_cut) = (Vec::new(), 0, false);
        search.walk(|entry, relative| {
            if !entry.kind.is_dir() && glob.is_match(relative) {
                let name = search.display(&entry.path);
                bytes += name.len() + 1;
                is_cut = found.len() == MAX_PATHS || bytes > search.room();
                if is_cut {
                    return Next::Stop;
                }
                found.push(name);
            }
            if entry.depth < max_depth { Next::Continue } else { Next::Prune }
        })?;
        Ok((found, is_cut))
    }
}

impl PathCall for Glob {
    fn spec() -> ToolSpec {
        let properties = json!({
            "pattern": {"type": "string", "description": "Such as src/**/*.{ts,tsx}. Only ** crosses folders"},
            "path": {"type": "string", "description": "Folder to search"},
        });
        let description = format!("Find files by name. Gives up to {MAX_PATHS} paths, shallowest first.");
        call::spec("glob", "read", &description, call::object(properties, &["pattern"]))
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        match self.split() {
            (_, rest) if rest.is_empty() || rest.ends_with('/') => {
                Err("The pattern must match files, such as **/*.py. To see folders, use ls.".into())
            }
            (_, rest) if rest.split(['/', '{', ',', '}']).any(|part| part == "..") => {
                Err("In a pattern, .. may only come before the first wildcard. Put that folder in path.".into())
            }
            (folders, _) if folders.starts_with("~/") => Ok(folders.into()),
            (folders, _) => Ok(self.path.join(folders)),
        }
    }

    fn run(&self, place: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let search = Search::new("glob", place, context, Some(context.settings.search.glob_timeout));
        let mut notes = Vec::new();
        let (found, is_cut) = if place.real.is_dir() {
            self.find(&search)?
        } else {
            notes.push(format!("There is no folder {}.", search.display(&place.real)));
            (Vec::new(), false)
        };
        if is_cut {
            notes.push(format!("Cut at {} paths. Narrow the pattern or path.", found.len()));
        } else if found.is_empty() && notes.is_empty() && !self.pattern.contains('/') && !self.pattern.contains("**") {
            notes.push(format!("To look in subfolders too, use **/{}", self.pattern));
        }
        let results = if found.is_empty() { "No files found".to_owned() } else { found.join("\n") };
        let metadata = json!({"number_of_files": found.len(), "truncated": is_cut || search.is_interrupted()});
        Ok(ToolOutput::new(search.report(&results, notes), metadata))
    }
}
