//! `multiedit`: replacements in sequence, written at once.

use std::path::{Path, PathBuf};

use crush_ports::tool::{ToolContext, ToolError, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::edit::Replacement;
use super::{Draft, Writer, check_cancel};
use crate::call;

/// Each edit is a pass over the file.
const MAX_EDITS: usize = 1000;

#[derive(Deserialize, Serialize)]
pub(crate) struct MultiEdit {
    file_path: PathBuf,
    edits: Vec<Replacement>,
}

impl Writer for MultiEdit {
    const RECORDS_CONTENT: bool = true;

    fn spec() -> ToolSpec {
        let properties =
            json!({"file_path": {"type": "string"}, "edits": {"type": "array", "items": Replacement::schema()}});
        let description = "Make several edits to one file, as with edit. Each works on the result of the one before. \
            One that fails is skipped and reported; the others still apply.";
        call::spec("multiedit", "write", description, call::object(properties, &["file_path", "edits"]))
    }

    fn file_path(&self) -> &Path {
        &self.file_path
    }

    fn creates(&self) -> bool {
        self.edits.first().is_some_and(|first| first.old_string.is_empty())
    }

    fn draft(&self, before: Option<&[u8]>, context: &ToolContext) -> Result<Draft, ToolError> {
        if !(1..=MAX_EDITS).contains(&self.edits.len()) {
            return Err(format!("Give between 1 and {MAX_EDITS} edits.").into());
        }
        let (mut content, mut remarks, mut failed) = (None::<Vec<u8>>, Vec::new(), Vec::new());
        for (index, edit) in (1..).zip(&self.edits) {
            check_cancel(context)?;
            match edit.apply(content.as_deref().or(before)) {
                Ok(draft) => {
                    content = Some(draft.content);
                    remarks.extend(draft.remarks.iter().map(|remark| format!("Edit {index}: {remark}")));
                }
                Err(error) => {
                    remarks.push(format!("Edit {index} failed: {error}"));
                    failed.push(json!({"index": index, "error": error.to_string(), "edit": edit}));
                }
            }
        }
        let applied = self.edits.len() - failed.len();
        let Some(content) = content.filter(|content| Some(&content[..]) != before) else {
            let reason = if applied > 0 { "the edits undo each other" } else { "no edit applied" };
            remarks.insert(0, format!("The file is unchanged: {reason}."));
            return Err(remarks.join("\n").into());
        };
        remarks.insert(0, format!("Applied {applied} of {} edits.", self.edits.len()));
        Ok(Draft { content, remarks, metadata: json!({"edits_applied": applied, "edits_failed": failed}) })
    }
}
