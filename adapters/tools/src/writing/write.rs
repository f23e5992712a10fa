//! The `write` tool, which creates a file or replaces all of its content.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::text;
use crush_domain::tool::edit;
use crush_ports::tool::{ToolContext, ToolError, ToolSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::file::{ChangeRecord, Draft, IfMissing, edit_error};
use super::writer::Writer;
use crate::call;
use crate::page::MAX_LINE_BYTES;

#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Write {
    file_path: PathBuf,
    content: String,
}

impl Writer for Write {
    const RECORD: ChangeRecord = ChangeRecord::Diff;
    const REPLACES_WHOLE_FILE: bool = true;

    fn spec() -> ToolSpec {
        let description = "Create a file, with any missing folders, or replace all of one that you have viewed. \
            To change a part, use edit.";
        call::spec::<Self>("write", "write", description)
    }

    fn file_path(&self) -> &Path {
        &self.file_path
    }

    fn if_missing(&self) -> IfMissing {
        IfMissing::Create
    }

    fn draft(&self, _path: &Path, before: Option<&[u8]>, _context: &ToolContext) -> Result<Draft, ToolError> {
        if before.is_none() && self.content.is_empty() {
            return Ok(Draft::new(Vec::new()));
        }
        let before = before.unwrap_or_default();
        if let Some(number) = first_cut_line(before, &self.content) {
            let message = format!(
                "Nothing was written: line {number} ends where view cut it, so the rest of it would be lost. Use edit."
            );
            return Err(message.into());
        }
        let content = edit::rewrite(before, &self.content).map_err(edit_error)?;
        Ok(Draft::new(content))
    }
}

/// Returns the number of the first line of `content` that the model has copied from where `view` cut a long line
/// of `before`.
fn first_cut_line(before: &[u8], content: &str) -> Option<usize> {
    let before = String::from_utf8_lossy(before);
    let long_lines = before.lines().filter(|line| line.len() > MAX_LINE_BYTES);
    let cut_lines: HashSet<_> = long_lines.map(|line| text::head(line, MAX_LINE_BYTES)).collect();
    let index = content.lines().position(|line| cut_lines.contains(line.strip_suffix('…').unwrap_or(line)))?;
    Some(index + 1)
}
