//! `edit`: one replacement in a file.

use std::path::{Path, PathBuf};

use crush_domain::tool::edit::{self, EditError};
use crush_ports::tool::{ToolContext, ToolError, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Draft, Writer, refusal};
use crate::call;

#[derive(Deserialize, Serialize)]
pub(crate) struct Edit {
    file_path: PathBuf,
    // Spelt out, since an error in a flattened field would not name it.
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Writer for Edit {
    const RECORDS_CONTENT: bool = true;

    fn spec() -> ToolSpec {
        let properties = json!({
            "file_path": {"type": "string"},
            "old_string": {"type": "string"},
            "new_string": {"type": "string"},
            "replace_all": {"type": "boolean"},
        });
        let description = "Replace text in a file that you have viewed or written. Copy old_string exactly, \
            indentation included, with just enough context to be unique, or set replace_all. An empty old_string \
            creates the file. Line endings are kept.";
        call::spec("edit", "write", description, call::object(properties, &["file_path", "old_string", "new_string"]))
    }

    fn file_path(&self) -> &Path {
        &self.file_path
    }

    fn creates(&self) -> bool {
        self.old_string.is_empty()
    }

    fn draft(&self, before: Option<&[u8]>, _context: &ToolContext) -> Result<Draft, ToolError> {
        replace(before, edit::Edit { old: &self.old_string, new: &self.new_string, replace_all: self.replace_all })
            .map_err(refusal)
    }
}

/// One of several edits.
#[derive(Deserialize, Serialize)]
pub(super) struct Replacement {
    pub(super) old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Replacement {
    pub(super) fn schema() -> Value {
        let properties = json!({"old_string": {"type": "string"}, "new_string": {"type": "string"}, "replace_all": {"type": "boolean"}});
        call::object(properties, &["old_string", "new_string"])
    }

    pub(super) fn apply(&self, before: Option<&[u8]>) -> Result<Draft, EditError> {
        replace(before, edit::Edit { old: &self.old_string, new: &self.new_string, replace_all: self.replace_all })
    }
}

fn replace(before: Option<&[u8]>, edit: edit::Edit<'_>) -> Result<Draft, EditError> {
    if before.is_none() && edit.old.is_empty() && edit.new.is_empty() {
        return Ok(Draft::of(Vec::new()));
    }
    let applied = edit::apply(before.unwrap_or_default(), edit)?;
    let mut draft = Draft::of(applied.content);
    if applied.replacements > 1 {
        draft.remarks.push(format!("Replaced in {} places.", applied.replacements));
    }
    if applied.loosely {
        draft
            .remarks
            .push("old_string matched only with whitespace ignored; new_string was re-indented to fit.".into());
    }
    Ok(draft)
}
