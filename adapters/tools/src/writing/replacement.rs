//! Applies one replacement of text, for `edit` and `multiedit`.

use std::path::Path;

use crush_domain::tool::edit::{self, Edit, EditError, Match};

use super::file::Draft;
use crate::notebook::Notebook;

/// Returns the content after the replacement, with remarks on anything that the model might not expect.
/// `before` is `None` if there is no file.
pub(super) fn replace(path: &Path, before: Option<&[u8]>, edit: Edit<'_>) -> Result<Draft, EditError> {
    // Replacing nothing with nothing is how a model creates an empty file.
    if before.is_none() && edit.old.is_empty() && edit.new.is_empty() {
        return Ok(Draft::new(Vec::new()));
    }
    let before = before.unwrap_or_default();
    let applied = match Notebook::parse(path, before) {
        Some(notebook) if !edit.old.is_empty() => notebook.apply(edit)?,
        _ => edit::apply(before, edit)?,
    };
    let mut draft = Draft::new(applied.content);
    draft.is_exact = applied.matched == Match::Exact && !edit.replace_all;
    if applied.replacements > 1 {
        draft.remarks.push(format!("Replaced in {} places.", applied.replacements));
    }
    let remark = match applied.matched {
        Match::Exact => return Ok(draft),
        Match::LookAlike => "old_string matched except for look-alike characters; the file keeps its own.",
        Match::Loose => "old_string matched only with whitespace ignored; new_string was re-indented to fit.",
    };
    draft.remarks.push(remark.into());
    Ok(draft)
}
