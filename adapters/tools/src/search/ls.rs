//! The `ls` tool, which shows a folder as a tree.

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

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Ls {
    /// Default: the working directory
    path: PathBuf,
    /// Globs to leave out
    ignore: Vec<String>,
    /// Levels to show
    depth: usize,
}

/// The entries that a walk has found.
#[derive(Default)]
struct Listing {
    /// Each entry's line, after the relative path by which it is sorted.
    lines: Vec<(PathBuf, String)>,
    /// Whether the walk stopped at the limit on entries or on bytes.
    is_cut: bool,
    /// Whether the limit on depth kept the walk out of a folder.
    has_unopened_folders: bool,
}

impl PathCall for Ls {
    fn spec() -> ToolSpec {
        let description = "List a folder as a tree. Like glob and grep, it skips ignored files, dependencies and \
            build output, unless path names them.";
        call::spec::<Self>("ls", "list", description)
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        Ok(self.path.clone())
    }

    fn run(&self, target: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let search = Search::new("ls", target, context, None);
        let name = search.display(&target.real);
        let metadata = target.real.metadata().map_err(|error| search.read_error(&error))?;
        if !metadata.is_dir() {
            return Ok(ToolOutput::new(format!("- {name}"), json!({"number_of_files": 1, "truncated": false})));
        }
        let limits = &context.settings.search;
        let max_depth = if self.depth > 0 { Some(self.depth) } else { limits.ls_max_depth };
        let Listing { lines, is_cut, has_unopened_folders } =
            self.list(&search, &name, max_depth, limits.ls_max_items)?;

        let mut tree = format!("- {}/\n", name.trim_end_matches('/'));
        for (_, line) in &lines {
            tree.push_str(line);
        }
        let mut notes = Vec::new();
        if is_cut {
            notes.push(format!("Cut at {} entries, deepest first. List a subfolder for more.", lines.len()));
        } else if has_unopened_folders
            && self.depth == 0
            && let Some(max) = max_depth
        {
            notes.push(format!("Shown to depth {max}. Set depth or list a subfolder for more."));
        } else if lines.is_empty() && !search.is_interrupted() {
            notes.push("The folder is empty, or holds only ignored files.".into());
        }
        let metadata = json!({"number_of_files": lines.len(), "truncated": is_cut || search.is_interrupted()});
        Ok(ToolOutput::new(search.report(&tree, notes), metadata))
    }
}

impl Ls {
    /// Walks the folder. The walk goes level by level, so a listing that is cut still has all of its upper levels.
    fn list(
        &self,
        search: &Search<'_>,
        folder_name: &str,
        max_depth: Option<usize>,
        max_entries: usize,
    ) -> Result<Listing, ToolError> {
        let ignored = patterns::compile(self.ignore.iter().map(|filter| patterns::filter_to_glob(filter)))?;
        let mut listing = Listing::default();
        let mut bytes = folder_name.len();
        search.walk(|entry| {
            if ignored.is_match(&entry.relative) {
                return Next::Prune;
            }
            let line = tree_line(entry);
            bytes += line.len();
            if listing.lines.len() >= max_entries || bytes > search.max_result_bytes() {
                listing.is_cut = true;
                return Next::Stop;
            }
            listing.lines.push((entry.relative.clone(), line));
            if max_depth.is_none_or(|max| entry.depth < max) {
                return Next::Continue;
            }
            if entry.kind.is_dir() {
                listing.has_unopened_folders = true;
            }
            Next::Prune
        })?;
        listing.lines.sort();
        Ok(listing)
    }
}

fn tree_line(entry: &Entry) -> String {
    let indent = "  ".repeat(entry.depth);
    let name = paths::escaped(Path::new(entry.relative.file_name().unwrap_or_default()));
    let slash = if entry.kind.is_dir() { "/" } else { "" };
    format!("{indent}- {name}{slash}\n")
}
