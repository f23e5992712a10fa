//! The `edit` tool, which makes one replacement in a file.

use std::path::{Path, PathBuf};

use crush_domain::tool::edit;
use crush_ports::tool::{ToolContext, ToolError, ToolSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::file::{ChangeRecord, Draft, IfMissing, edit_error};
use super::replacement::replace;
use super::writer::Writer;
use crate::call;

#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Edit {
    file_path: PathBuf,
    // `multiedit` has the same three fields. They are repeated because an error in a flattened field does not name it.
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Writer for Edit {
    const RECORD: ChangeRecord = ChangeRecord::DiffAndLines;

    fn spec() -> ToolSpec {
        let description = "Replace text in a file. Copy old_string exactly, \
            indentation included, with just enough context to be unique, or set replace_all. An empty old_string \
            creates the file. Line endings are kept.";
        call::spec::<Self>("edit", "write", description)
    }

    fn file_path(&self) -> &Path {
        &self.file_path
    }

    fn if_missing(&self) -> IfMissing {
        if self.old_string.is_empty() { IfMissing::Create } else { IfMissing::Fail }
    }

    fn draft(&self, path: &Path, before: Option<&[u8]>, _context: &ToolContext) -> Result<Draft, ToolError> {
        let edit = edit::Edit { old: &self.old_string, new: &self.new_string, replace_all: self.replace_all };
        replace(path, before, edit).map_err(edit_error)
    }
}
