//! The steps shared by the tools that give one file new content. Each only has to compute that content.

use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Effect, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::file::{self, ChangeRecord, Draft, IfMissing};
use super::knowledge::{self, Knowledge};
use crate::call::PathCall;
use crate::{notebook, paths};

/// The arguments of a tool that gives one file new content. Every such type is a [`PathCall`].
pub(crate) trait Writer: DeserializeOwned + Serialize + Send + Sync + 'static {
    const RECORD: ChangeRecord;

    /// Whether a call replaces the whole file, including lines that the model may not have seen.
    const REPLACES_WHOLE_FILE: bool = false;

    fn spec() -> ToolSpec;

    fn file_path(&self) -> &Path;

    fn if_missing(&self) -> IfMissing;

    /// Computes the new content of the file at `path` without writing it. `before` is `None` if there is no file.
    fn draft(&self, path: &Path, before: Option<&[u8]>, context: &ToolContext) -> Result<Draft, ToolError>;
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
        let Change { before, draft, .. } = prepare(self, target, context)?;
        Ok(Preview::Change {
            path: target.real.clone(),
            before: before.as_deref().map(file::preview_text),
            after: file::preview_text(&draft.content),
        })
    }

    fn run(&self, target: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Change { before, draft, knowledge } = prepare(self, target, context)?;
        file::check_not_canceled(context)?;
        let mut output = file::save(&target.real, before, draft, W::RECORD, context)?;
        output.effects = effects_given(knowledge, output.effects);
        Ok(output)
    }
}

/// Corrects the record of what the model has seen, because a change teaches it nothing about the rest of the file.
fn effects_given(knowledge: Knowledge, effects: Vec<Effect>) -> Vec<Effect> {
    let mut corrected = Vec::new();
    for effect in effects {
        match (effect, knowledge) {
            (Effect::Seen(..), Knowledge::Outdated | Knowledge::Unseen) => {}
            (Effect::Seen(path, digest), Knowledge::Partial) => {
                corrected.push(Effect::Seen(path, digest.seen_in_part()))
            }
            (effect, _) => corrected.push(effect),
        }
    }
    corrected
}

/// A change that has been computed and may be written.
struct Change {
    /// The file's content, or `None` for a new file.
    before: Option<Vec<u8>>,
    draft: Draft,
    knowledge: Knowledge,
}

/// Reads the file and computes its new content. Fails if the model knows too little of the file for such a change.
fn prepare<W: Writer>(writer: &W, target: &ResolvedPath, context: &ToolContext) -> Result<Change, ToolError> {
    let path = &target.real;
    let Some(content) = file::read_editable(path, writer.if_missing(), context)? else {
        let draft = unmasked_draft(writer, path, None, context)?;
        return Ok(Change { before: None, draft, knowledge: Knowledge::Current });
    };
    let knowledge = Knowledge::of(path, &content, context);
    let draft = match knowledge {
        Knowledge::Current => unmasked_draft(writer, path, Some(&content), context)?,
        _ if W::REPLACES_WHOLE_FILE => return Err(knowledge.refusal(&paths::display(path, &context.settings))),
        Knowledge::Partial => unmasked_draft(writer, path, Some(&content), context)?,
        Knowledge::Outdated | Knowledge::Unseen => draft_without_view(writer, target, &content, knowledge, context)?,
    };
    notebook::check_stays_valid(path, &content, &draft.content)?;
    Ok(Change { before: Some(content), draft, knowledge })
}

/// Computes an edit of content that the model has not seen. Only an exact, unique match is accepted, because that shows
/// that the model knows the text that it replaces.
fn draft_without_view<W: Writer>(
    writer: &W,
    target: &ResolvedPath,
    content: &[u8],
    knowledge: Knowledge,
    context: &ToolContext,
) -> Result<Draft, ToolError> {
    let refusal = knowledge.refusal(&paths::display(&target.real, &context.settings));
    // Even whether a text matches would tell the model something about a file that is kept from it.
    if knowledge::is_restricted(target, &context.settings) {
        return Err(refusal);
    }
    let may_quote = knowledge::is_freely_readable(target, &context.settings);
    match unmasked_draft(writer, &target.real, Some(content), context) {
        Ok(draft) if draft.is_exact => Ok(Draft { shows_lines: may_quote, ..draft }),
        Err(error) if may_quote => Err(error),
        _ => {
            Err(format!("{} Until then, old_string must match exactly and once, without replace_all.", refusal.0)
                .into())
        }
    }
}

/// Computes the draft with the file's real credentials in place of the masks that the model was shown.
fn unmasked_draft<W: Writer>(
    writer: &W,
    path: &Path,
    before: Option<&[u8]>,
    context: &ToolContext,
) -> Result<Draft, ToolError> {
    let mut input = json!(writer);
    context.masker.unmask_json(&mut input, before.unwrap_or_default())?;
    let unmasked: W = arguments(input)?;
    unmasked.draft(path, before, context)
}
