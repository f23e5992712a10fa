//! `write`: the whole of a file.

use std::path::{Path, PathBuf};

use crush_domain::edit;
use crush_ports::tool::{ToolContext, ToolError, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Draft, Writer, refusal};
use crate::call;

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
        edit::rewrite(before.unwrap_or_default(), &self.content).map(Draft::of).map_err(refusal)
    }
}
