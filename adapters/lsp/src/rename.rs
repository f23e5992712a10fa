//! Asks a server how to rename a symbol, and checks its edits. No file is written here.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::tool::code::Location;
use crush_ports::code::QueryError;
use crush_ports::store::FileChange;
use tower_lsp::lsp_types::request::Rename;
use tower_lsp::lsp_types::{RenameParams, TextEdit};

use crate::connection::Connection;
use crate::messages::{self, ReportedEdit, WorkspaceEdit};
use crate::navigation;
use crate::positions::SourceText;

const UNUSABLE_EDITS: &str = "it sent edits that overlap";

/// Returns the changes that rename the symbol at `location`. One bad edit fails them all, since half a rename would
/// break the code.
pub(crate) async fn plan(
    connection: &Connection,
    location: &Location,
    new_name: &str,
) -> Result<Vec<FileChange>, QueryError> {
    let params = RenameParams {
        text_document_position: navigation::position_params(location)?,
        new_name: new_name.into(),
        work_done_progress_params: Default::default(),
    };
    let result = connection.request::<Rename>(params).await?;
    let edits_by_file = group_by_file(&messages::parse(&result))?;

    let old_name = SourceText::read(&location.path).map(|text| text.word_at(location)).unwrap_or_default();
    let mut changes = Vec::new();
    for (path, edits) in edits_by_file {
        changes.push(file_change(path, edits, &old_name, new_name)?);
    }
    Ok(changes)
}

/// Groups the edits by their resolved paths, because a server may reach one file through several links.
fn group_by_file(workspace_edit: &WorkspaceEdit) -> Result<BTreeMap<PathBuf, Vec<ReportedEdit>>, String> {
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for document in workspace_edit.document_edits() {
        let Some(path) = document.text_document.path else {
            return Err("the rename would move or create a file, which this tool does not do".into());
        };
        let resolved = crush_files::resolve(&path).unwrap_or(path);
        by_file.entry(resolved).or_default().extend(document.edits);
    }
    Ok(by_file)
}

fn file_change(
    path: PathBuf,
    reported: Vec<ReportedEdit>,
    old_name: &str,
    new_name: &str,
) -> Result<FileChange, String> {
    let Some(text) = SourceText::read(&path).filter(|text| text.is_valid_utf8) else {
        return Err(format!("{} cannot be read as UTF-8 text", path.display()));
    };
    // An edit that replaces text unlike either name shows that the server has an older version of the file.
    for edit in &reported {
        let replaced = text.slice(edit.range.into());
        let is_plausible = old_name.contains(replaced) || replaced.contains(old_name) || replaced.contains(new_name);
        if !is_plausible {
            return Err(format!("its view of {} is out of date; call lsp_restart", path.display()));
        }
    }
    let mut edits = Vec::with_capacity(reported.len());
    for edit in reported {
        edits.push(TextEdit::new(edit.range.into(), edit.new_text.ok_or(UNUSABLE_EDITS)?));
    }
    let after = text.apply_edits(&edits).ok_or(UNUSABLE_EDITS)?;
    Ok(FileChange { path, before: text.into_whole(), after })
}
