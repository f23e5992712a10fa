//! The steps shared by the tools that give one file new content. Each only has to compute that content.

use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_domain::session::Digest;
use crush_ports::protocol::Preview;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::file::{self, ChangeRecord, Draft, IfMissing};
use crate::call::PathCall;
use crate::paths;

/// The arguments of a tool that gives one file new content. Every such type is a [`PathCall`].
pub(crate) trait Writer: DeserializeOwned + Serialize + Send + Sync + 'static {
    const RECORD: ChangeRecord;

    /// Whether a call replaces the whole file, including lines that the model may not have seen.
    const REPLACES_WHOLE_FILE: bool = false;

    fn spec() -> ToolSpec;

    fn file_path(&self) -> &Path;

    fn if_missing(&self) -> IfMissing;

    /// Computes the new content without writing it. `before` is `None` if there is no file.
    fn draft(&self, before: Option<&[u8]>, context: &ToolContext) -> Result<Draft, ToolError>;
}

impl<W: Writer> PathCall for W {
    fn spec() -> ToolSpec {
        <W as Writer>::spec()
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        let bytes = self.file_path().as_os_str().as_encoded_bytes();
        if bytes.is_empty() || bytes.ends_with(b"/") {
            return Err("file_path must name a file. Its folders are made as needed.".into());
        }
        Ok(self.file_path().to_owned())
    }

    fn preview(&self, target: &ResolvedPath, context: &ToolContext) -> Result<Preview, ToolError> {
        let before = read_known_content(self, &target.real, context)?;
        let draft = unmasked_draft(self, before.as_deref(), context)?;
        Ok(Preview::Change {
            path: target.real.clone(),
            before: before.as_deref().map(file::preview_text),
            after: file::preview_text(&draft.content),
        })
    }

    fn run(&self, target: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let before = read_known_content(self, &target.real, context)?;
        let draft = unmasked_draft(self, before.as_deref(), context)?;
        file::check_not_canceled(context)?;
        file::save(&target.real, before, draft, W::RECORD, context)
    }
}

/// Computes the draft with the file's real credentials in place of the masks that the model was shown.
fn unmasked_draft<W: Writer>(writer: &W, before: Option<&[u8]>, context: &ToolContext) -> Result<Draft, ToolError> {
    let mut input = json!(writer);
    context.masker.unmask_json(&mut input, before.unwrap_or_default())?;
    let unmasked: W = arguments(input)?;
    unmasked.draft(before, context)
}

/// Reads the file, and fails unless the model has seen its present content. Returns `None` for a new file.
fn read_known_content<W: Writer>(writer: &W, path: &Path, context: &ToolContext) -> Result<Option<Vec<u8>>, ToolError> {
    let Some(content) = file::read_editable(path, writer.if_missing(), context)? else { return Ok(None) };
    let name = paths::display(path, &context.settings);
    let Some(&seen) = context.seen.get(path) else {
        return Err(format!("{name} exists and has not been read. View it first.").into());
    };
    let digest = Digest::of(&content);
    let is_seen_in_part = seen == digest.seen_in_part();
    if is_seen_in_part && W::REPLACES_WHOLE_FILE {
        let message = format!(
            "{name} has changed since it was read, and you have seen only a part of it since. \
             Use edit, or first view all of it in one call."
        );
        return Err(message.into());
    }
    if seen != digest && !is_seen_in_part {
        return Err(format!("{name} has changed since it was read. View it again first.").into());
    }
    Ok(Some(content))
}
