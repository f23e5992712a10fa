//! The `ls` tool, which shows a folder as a tree.

use std::collections::{BTreeMap, HashMap};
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

/// The room that is kept on a folder's line for the count of its entries.
const COUNT_BYTES: usize = 20;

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
    /// Each entry's line, without its count and its ending, by its relative path.
    lines: BTreeMap<PathBuf, String>,
    /// How many entries each listed folder has that are not listed, by its relative path.
    unlisted: HashMap<PathBuf, usize>,
    /// Whether the limit on entries or on bytes left something out.
    is_cut: bool,
}

impl PathCall for Ls {
    fn spec() -> ToolSpec {
        let description = "List a folder as a tree. Like glob and grep, it skips ignored files unless path names them.";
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
        let Listing { lines, unlisted, is_cut } = self.list(&search, &name, max_depth, limits.ls_max_items)?;

        let count_in = |folder: &Path| match unlisted.get(folder) {
            Some(count) => format!(" ({count} more)"),
            None => String::new(),
        };
        let mut tree = format!("- {}/{}\n", name.trim_end_matches('/'), count_in(Path::new("")));
        for (path, line) in &lines {
            tree.extend([line, &count_in(path), "\n"]);
        }
        let mut notes = Vec::new();
        if is_cut {
            notes.push(format!("Cut at {} entries. List a subfolder, or use glob, for more.", lines.len()));
        } else if !unlisted.is_empty()
            && self.depth == 0
            && let Some(max) = max_depth
        {
            notes.push(format!("Shown to depth {max}. Set depth or list a subfolder for more."));
        } else if lines.is_empty() && !search.is_interrupted() {
            notes.push("The folder has nothing to list.".into());
        }
        let metadata = json!({"number_of_files": lines.len(), "truncated": is_cut || search.is_interrupted()});
        Ok(ToolOutput::new(search.report(&tree, notes), metadata))
    }
}

impl Ls {
    /// Walks the folder level by level, so a listing that is cut still has its upper levels. A subfolder whose entries
    /// do not all fit stays closed, so that one large folder does not crowd out the others.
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
        // The walk gives a folder's entries one after another, so only the latest folder can be open.
        let mut open_folder = PathBuf::new();
        let is_within_depth = |entry: &Entry| max_depth.is_none_or(|max| entry.depth <= max);
        let may_match = |entry: &Entry| is_within_depth(entry) && !ignored.is_match(&entry.relative);
        search.walk(may_match, |entry| {
            if ignored.is_match(&entry.relative) {
                return Next::Prune;
            }
            let folder = entry.relative.parent().unwrap_or(Path::new(""));
            if is_within_depth(entry) {
                if listing.lines.len() + entry.entries_in_folder <= max_entries {
                    folder.clone_into(&mut open_folder);
                }
                let line = tree_line(entry);
                let length = line.len() + if entry.kind.is_dir() { COUNT_BYTES } else { 1 };
                let fits = listing.lines.len() < max_entries && bytes + length <= search.max_result_bytes();
                if fits && folder == open_folder {
                    bytes += length;
                    listing.lines.insert(entry.relative.clone(), line);
                    return Next::Continue;
                }
                listing.is_cut = true;
            }
            *listing.unlisted.entry(folder.to_owned()).or_default() += 1;
            Next::Prune
        })?;
        listing.drop_if_empty(Path::new(".crush"));
        Ok(listing)
    }
}

impl Listing {
    /// Takes a folder off the list if all that it holds is ignored, as is usual for Crush's own data folder.
    fn drop_if_empty(&mut self, folder: &Path) {
        let has_listed_entries = self.lines.keys().any(|path| path.parent() == Some(folder));
        if !has_listed_entries && !self.unlisted.contains_key(folder) {
            self.lines.remove(folder);
        }
    }
}

fn tree_line(entry: &Entry) -> String {
    let indent = "  ".repeat(entry.depth);
    let name = paths::escaped(Path::new(entry.relative.file_name().unwrap_or_default()));
    let slash = if entry.kind.is_dir() { "/" } else { "" };
    format!("{indent}- {name}{slash}")
}
