//! The `glob` tool, which finds files by name.

use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use crush_walk::{Entry, Next};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::patterns;
use super::walk::Search;
use crate::call::{self, PathCall};
use crate::paths;

const MAX_PATHS: usize = 100;
/// The characters that have a meaning in a glob.
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Glob {
    /// Such as src/**/*.{ts,tsx}. Only ** crosses folders
    pattern: String,
    /// Folder to search
    #[serde(default)]
    path: PathBuf,
}

/// The files that match, with the shallowest first.
#[derive(Default)]
struct Matches {
    names: Vec<String>,
    /// How many more files match than can be shown.
    left_out: usize,
}

impl PathCall for Glob {
    fn spec() -> ToolSpec {
        let description = format!("Find files by name. Gives up to {MAX_PATHS}, shallowest first.");
        call::spec::<Self>("glob", "read", &description)
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        let (folders, rest) = self.split_pattern();
        if rest.is_empty() || rest.ends_with('/') {
            return Err("The pattern must match files, such as **/*.py. To see folders, use ls.".into());
        }
        if rest.split(['/', '{', ',', '}']).any(|part| part == "..") {
            return Err("In a pattern, .. may only come before the first wildcard. Put that folder in path.".into());
        }
        if folders.starts_with("~/") {
            return Ok(folders.into());
        }
        Ok(self.path.join(folders))
    }

    fn run(&self, target: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let search = Search::new("glob", target, context, Some(context.settings.search.glob_timeout));
        let is_folder = target.real.is_dir();
        let Matches { names, left_out } = if is_folder { self.find(&search)? } else { Matches::default() };

        let is_cut = left_out > 0;
        let mut notes = Vec::new();
        if !is_folder {
            notes.push(format!("There is no folder {}.", search.display(&target.real)));
        } else if is_cut {
            notes.push(format!("Cut at {} paths, with {left_out} left out. Narrow the pattern or path.", names.len()));
        } else if names.is_empty() && !self.pattern.contains('/') && !self.pattern.contains("**") {
            notes.push(format!("To look in subfolders too, use **/{}", self.pattern));
        }
        let results = if names.is_empty() { "No files found".to_owned() } else { names.join("\n") };
        let metadata = json!({"number_of_files": names.len(), "truncated": is_cut || search.is_interrupted()});
        Ok(ToolOutput::new(search.report(&results, notes), metadata))
    }
}

impl Glob {
    /// Splits the pattern into its leading folders without wildcards, where the walk starts, and the rest.
    fn split_pattern(&self) -> (&str, &str) {
        let literal = self.pattern.split(SPECIAL).next().unwrap_or_default();
        let folders_length = literal.rfind('/').map_or(0, |slash| slash + 1);
        self.pattern.split_at(folders_length)
    }

    fn find(&self, search: &Search<'_>) -> Result<Matches, ToolError> {
        let (_, pattern) = self.split_pattern();
        if !pattern.contains(SPECIAL) {
            return Ok(find_by_exact_name(pattern, search));
        }
        let glob = patterns::compile([pattern])?;
        let max_depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
        let mut matches = Matches::default();
        let mut bytes = 0;
        let may_match =
            |entry: &Entry| if entry.kind.is_dir() { entry.depth < max_depth } else { glob.is_match(&entry.relative) };
        search.walk(may_match, |entry| {
            if !entry.kind.is_dir() && glob.is_match(&entry.relative) {
                let name = search.display(&entry.path);
                bytes += name.len() + 1;
                if matches.names.len() == MAX_PATHS || bytes > search.max_result_bytes() {
                    matches.left_out += 1;
                } else {
                    matches.names.push(name);
                }
            }
            if entry.depth < max_depth { Next::Continue } else { Next::Prune }
        })?;
        Ok(matches)
    }
}

/// Looks for a file that the pattern names without wildcards. Such a file is found even if it is ignored.
fn find_by_exact_name(name: &str, search: &Search<'_>) -> Matches {
    let typed = search.root().join(name);
    let path = paths::correct_look_alikes(&typed).unwrap_or(typed);
    let is_file = path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
    if !is_file || search.is_denied(Path::new(path.file_name().unwrap_or_default())) {
        return Matches::default();
    }
    Matches { names: vec![search.display(&path)], left_out: 0 }
}
