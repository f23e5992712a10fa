//! `ls`: a folder as a tree.

use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use crush_walk::Next;
use serde::Deserialize;
use serde_json::json;

use super::Search;
use crate::call::{self, PathCall};
use crate::paths;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Ls {
    path: PathBuf,
    ignore: Vec<String>,
    depth: usize,
}

impl PathCall for Ls {
    fn spec() -> ToolSpec {
        let properties = json!({
            "path": {"type": "string", "description": "Default: the working directory"},
            "ignore": {"type": "array", "items": {"type": "string"}, "description": "Globs to leave out"},
            "depth": {"type": "integer", "description": "Levels to show"},
        });
        let description = "List a folder as a tree. Like glob and grep, it skips ignored files, dependencies and \
            build output, unless path names them.";
        call::spec("ls", "list", description, call::object(properties, &[]))
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        Ok(self.path.clone())
    }

    fn run(&self, place: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let search = Search::new("ls", place, context, None);
        let name = search.display(&place.real);
        if !place.real.metadata().map_err(|error| search.unreadable(&error))?.is_dir() {
            return Ok(ToolOutput::new(format!("- {name}"), json!({"number_of_files": 1, "truncated": false})));
        }
        let limits = &context.settings.search;
        let ignored = super::compile(self.ignore.iter().map(|pattern| super::filter(pattern)))?;
        let max_depth = Some(self.depth).filter(|&depth| depth > 0).or(limits.ls_max_depth);

        // The walk goes level by level, so a cut listing still has the whole of the upper levels.
        let (mut lines, mut bytes, mut is_cut, mut has_closed_folders) = (Vec::new(), name.len(), false, false);
        search.walk(|entry, relative| {
            if ignored.is_match(relative) {
                return Next::Prune;
            }
            let name = paths::escaped(Path::new(relative.file_name().unwrap_or_default()));
            let slash = if entry.kind.is_dir() { "/" } else { "" };
            let line = format!("{}- {name}{slash}\n", "  ".repeat(entry.depth));
            bytes += line.len();
            is_cut = lines.len() >= limits.ls_max_items || bytes > search.room();
            if is_cut {
                return Next::Stop;
            }
            lines.push((relative.to_owned(), line));
            let is_deepest = max_depth.is_some_and(|max| entry.depth >= max);
            has_closed_folders |= is_deepest && entry.kind.is_dir();
            if is_deepest { Next::Prune } else { Next::Continue }
        })?;
        lines.sort();

        let mut tree = format!("- {}/\n", name.trim_end_matches('/'));
        tree.extend(lines.iter().map(|(_, line)| line.as_str()));
        let mut notes = Vec::new();
        if is_cut {
            notes.push(format!("Cut at {} entries, deepest first. List a subfolder for more.", lines.len()));
        } else if let Some(max) = max_depth.filter(|_| has_closed_folders && self.depth == 0) {
            notes.push(format!("Shown to depth {max}. Set depth or list a subfolder for more."));
        } else if lines.is_empty() && !search.is_interrupted() {
            notes.push("The folder is empty, or holds only ignored files.".into());
        }
        let metadata = json!({"number_of_files": lines.len(), "truncated": is_cut || search.is_interrupted()});
        Ok(ToolOutput::new(search.report(&tree, notes), metadata))
    }
}
