//! Applies an edit to the text of a notebook's cells, as `view` shows it, and keeps the rest of the JSON as it is.

use crush_domain::tool::edit::{self, Applied, Edit, EditError};
use serde_json::json;

use super::Notebook;

// These stand for the lines of a view that are not the text of a cell. No edit matches them by chance, and the line
// numbers in an error are those of the view.
const HEADING_LINE: &str = "␞ (a cell starts)\n";
const OUTPUT_LINE: &str = "␞ (output)\n";

impl Notebook<'_> {
    /// Edits the text of the cells or, if the old text is not there, the JSON itself.
    pub(crate) fn apply(&self, edit: Edit<'_>) -> Result<Applied, EditError> {
        match self.apply_to_cells(edit) {
            Err(not_found @ EditError::NotFound { .. }) => edit::apply(self.json.as_bytes(), edit).or(Err(not_found)),
            result => result,
        }
    }

    fn apply_to_cells(&self, edit: Edit<'_>) -> Result<Applied, EditError> {
        let mut view = String::new();
        for cell in &self.cells {
            view.extend([HEADING_LINE, &cell.text(), "\n"]);
            view += &OUTPUT_LINE.repeat(cell.render_outputs().lines().count());
        }
        let applied = edit::apply(view.as_bytes(), edit)?;
        let edited = String::from_utf8_lossy(&applied.content).replace(OUTPUT_LINE, "");
        let texts: Vec<_> = edited.split(HEADING_LINE).skip(1).collect();
        if texts.len() != self.cells.len() || !edited.starts_with(HEADING_LINE) {
            return Err(EditError::NotFound { closest: None });
        }

        let mut json = String::new();
        let mut copied = 0;
        for (cell, text) in self.cells.iter().zip(texts) {
            let text = text.strip_suffix('\n').unwrap_or(text);
            if text == cell.text() {
                continue;
            }
            let source = cell.source.get();
            let start = source.as_ptr().addr() - self.json.as_ptr().addr();
            json += &self.json[copied..start];
            json += &encode_like(source, text);
            copied = start + source.len();
        }
        json += &self.json[copied..];
        if json == self.json {
            return Err(EditError::NoChange);
        }
        Ok(Applied { content: json.into_bytes(), ..applied })
    }
}

/// Encodes a cell's text in the layout of its old JSON: one string, or a list of lines with the same indentation.
fn encode_like(old_json: &str, text: &str) -> String {
    let Some(items) = old_json.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
        return json!(text).to_string();
    };
    if text.is_empty() {
        return "[]".to_owned();
    }
    let before_item = &items[..items.len() - items.trim_start().len()];
    let before_end = &items[items.trim_end().len()..];
    let lines: Vec<_> = text.split_inclusive('\n').map(|line| format!("{before_item}{}", json!(line))).collect();
    format!("[{}{before_end}]", lines.join(","))
}
