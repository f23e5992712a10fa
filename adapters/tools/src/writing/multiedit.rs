//! The `multiedit` tool, which makes several replacements in sequence, and writes the file only if all succeed.

use std::path::{Path, PathBuf};

use crush_domain::tool::edit::Edit;
use crush_ports::tool::{ToolContext, ToolError, ToolSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::file::{ChangeRecord, Draft, IfMissing, check_not_canceled};
use super::replacement::replace;
use super::writer::Writer;
use crate::call;

/// The number of edits is limited because each takes a pass over the whole file.
const MAX_EDITS: usize = 1000;

#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct MultiEdit {
    file_path: PathBuf,
    edits: Vec<Replacement>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Replacement {
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Replacement {
    fn as_edit(&self) -> Edit<'_> {
        Edit { old: &self.old_string, new: &self.new_string, replace_all: self.replace_all }
    }
}

impl Writer for MultiEdit {
    const RECORD: ChangeRecord = ChangeRecord::DiffAndLines;

    fn spec() -> ToolSpec {
        let description = "Make several edits to one file, as with edit. Each works on the result of the one before. \
            All apply, or none.";
        call::spec::<Self>("multiedit", "write", description)
    }

    fn file_path(&self) -> &Path {
        &self.file_path
    }

    fn if_missing(&self) -> IfMissing {
        match self.edits.first() {
            Some(first) if first.old_string.is_empty() => IfMissing::Create,
            _ => IfMissing::Fail,
        }
    }

    fn draft(&self, path: &Path, before: Option<&[u8]>, context: &ToolContext) -> Result<Draft, ToolError> {
        if self.edits.is_empty() || self.edits.len() > MAX_EDITS {
            return Err(format!("Give between 1 and {MAX_EDITS} edits.").into());
        }
        // This holds the content once an edit has applied.
        let mut edited: Option<Vec<u8>> = None;
        let mut remarks = Vec::new();
        let mut failures = Vec::new();
        let mut is_exact = true;
        // The edits after one that fails are still tried, so that the model can correct them all at once.
        for (number, edit) in (1..).zip(&self.edits) {
            check_not_canceled(context)?;
            match replace(path, edited.as_deref().or(before), edit.as_edit()) {
                Ok(draft) => {
                    edited = Some(draft.content);
                    is_exact &= draft.is_exact;
                    for remark in &draft.remarks {
                        remarks.push(format!("Edit {number}: {remark}"));
                    }
                }
                Err(error) => failures.push(format!("Edit {number} failed: {error}")),
            }
        }

        if !failures.is_empty() {
            let failures = failures.join("\n");
            return Err(format!(
                "The file is unchanged. Correct what failed and send all the edits again.\n{failures}"
            )
            .into());
        }
        let Some(content) = edited.filter(|content| Some(content.as_slice()) != before) else {
            return Err("The file is unchanged: the edits undo each other.".into());
        };
        let metadata = json!({"edits_applied": self.edits.len(), "edits_failed": []});
        Ok(Draft { remarks, metadata, is_exact, ..Draft::new(content) })
    }
}
