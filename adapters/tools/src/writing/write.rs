//! `write`: the whole of a file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::text;
use crush_domain::tool::edit;
use crush_ports::tool::{ToolContext, ToolError, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Draft, Writer, refusal};
use crate::call;
use crate::view::MAX_LINE_BYTES;

#[derive(Deserialize, Serialize)]
pub(crate) struct Write {
    file_path: PathBuf,
    content: String,
}

impl Writer for Write {
    const RECORDS_CONTENT: bool = false;
    const REPLACES_ALL: bool = true;

    fn spec() -> ToolSpec {
        let properties = json!({"file_path": {"type": "string"}, "content": {"type": "string"}});
        let description = "Create a file, with any missing folders, or replace all of one that you have viewed. \
            To change a part, use edit.";
        call::spec("write", "write", description, call::object(properties, &["file_path", "content"]))
    }

    fn file_path(&self) -> &Path {
        &self.file_path
    }

    fn creates(&self) -> bool {
        true
    }

    fn draft(&self, before: Option<&[u8]>, _context: &ToolContext) -> Result<Draft, ToolError> {
        if before.is_none() && self.content.is_empty() {
            return Ok(Draft::of(Vec::new()));
        }
        if let Some(number) = first_cut_line(before.unwrap_or_default(), &self.content) {
            return Err(format!(
                "Nothing was written: line {number} ends where view cut it, so the rest of it would be lost. Use edit."
            )
            .into());
        }
        edit::rewrite(before.unwrap_or_default(), &self.content).map(Draft::of).map_err(refusal)
    }
}

/// The number of the first line of `content` that is a long line of `before`, as `view` shows it.
fn first_cut_line(before: &[u8], content: &str) -> Option<usize> {
    let before = String::from_utf8_lossy(before);
    let long_lines = before.lines().filter(|line| line.len() > MAX_LINE_BYTES);
    let shown: HashSet<_> = long_lines.map(|line| text::head(line, MAX_LINE_BYTES)).collect();
    let index = content.lines().position(|line| shown.contains(line.strip_suffix('…').unwrap_or(line)))?;
    Some(index + 1)
}
