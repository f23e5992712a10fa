//! Applies one replacement of text, for `edit` and `multiedit`.

use crush_domain::tool::edit::{self, Edit, EditError};

use super::file::Draft;

/// Returns the content after the replacement, with remarks on anything that the model might not expect.
/// `before` is `None` if there is no file.
pub(super) fn replace(before: Option<&[u8]>, edit: Edit<'_>) -> Result<Draft, EditError> {
    // Replacing nothing with nothing is how a model creates an empty file.
    if before.is_none() && edit.old.is_empty() && edit.new.is_empty() {
        return Ok(Draft::new(Vec::new()));
    }
    let applied = edit::apply(before.unwrap_or_default(), edit)?;
    let mut draft = Draft::new(applied.content);
    if applied.replacements > 1 {
        draft.remarks.push(format!("Replaced in {} places.", applied.replacements));
    }
    if applied.loosely {
        let remark = "old_string matched only with whitespace ignored; new_string was re-indented to fit.";
        draft.remarks.push(remark.into());
    }
    Ok(draft)
}
