//! What the writing tools share: the checks before a change, the write, and its record.

mod diff;
mod edit;
mod multiedit;
mod patch;
mod write;

use std::io;
use std::path::{Path, PathBuf};

use crush_domain::permission::ResolvedPath;
use crush_domain::session::Digest;
use crush_domain::tool::edit::{EditError, MAX_BYTES};
use crush_ports::protocol::Preview;
use crush_ports::store::FileChange;
use crush_ports::tool::{Effect, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::diff::Diff;
pub(crate) use self::edit::Edit;
pub(crate) use self::multiedit::MultiEdit;
pub(crate) use self::patch::ApplyPatch;
pub(crate) use self::write::Write;
use crate::call::PathCall;
use crate::{disk, paths};

/// The largest text that a session keeps whole, before and after a change.
const MAX_RECORDED_BYTES: usize = 1 << 20;

/// The arguments of a tool that gives one file new content.
pub(crate) trait Writer: DeserializeOwned + Serialize + Send + Sync + 'static {
    /// Whether the metadata also holds the changed lines as two texts, which is how Go Crush draws this tool.
    const RECORDS_CONTENT: bool;

    /// Whether a call replaces the whole file, including lines that the model may not have seen.
    const REPLACES_ALL: bool = false;

    fn spec() -> ToolSpec;

    fn file_path(&self) -> &Path;

    /// Whether the call makes sense for a file that does not exist.
    fn creates(&self) -> bool;

    /// `before` is `None` if there is no file.
    fn draft(&self, before: Option<&[u8]>, context: &ToolContext) -> Result<Draft, ToolError>;
}

pub(crate) struct Draft {
    content: Vec<u8>,
    /// What the model should know besides that the file changed.
    remarks: Vec<String>,
    /// Keys of the tool's own, or `Null`.
    metadata: Value,
}

impl Draft {
    pub(crate) fn of(content: Vec<u8>) -> Self {
        Self { content, remarks: Vec::new(), metadata: Value::Null }
    }
}

impl<W: Writer> PathCall for W {
    fn spec() -> ToolSpec {
        <W as Writer>::spec()
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        match self.file_path().as_os_str().as_encoded_bytes() {
            [] | [.., b'/'] => Err("file_path must name a file. Its folders are made as needed.".into()),
            _ => Ok(self.file_path().to_owned()),
        }
    }

    fn preview(&self, place: &ResolvedPath, context: &ToolContext) -> Result<Preview, ToolError> {
        let before = known_content(self, &place.real, context)?;
        let after = unmasked(self, before.as_deref(), context)?.draft(before.as_deref(), context)?.content;
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Ok(Preview::Change { path: place.real.clone(), before: before.map(text), after: text(after) })
    }

    fn run(&self, place: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let before = known_content(self, &place.real, context)?;
        let draft = unmasked(self, before.as_deref(), context)?.draft(before.as_deref(), context)?;
        check_cancel(context)?;
        put(&place.real, before, draft, W::RECORDS_CONTENT, context)
    }
}

/// The same call, with the file's credentials in place of the masks that the model was shown.
fn unmasked<W: Writer>(writer: &W, before: Option<&[u8]>, context: &ToolContext) -> Result<W, ToolError> {
    let mut input = json!(writer);
    context.masker.unmask_json(&mut input, before.unwrap_or_default())?;
    arguments(input)
}

/// Writes a file, if it still holds `before`, and records the change.
pub(crate) fn put(
    path: &Path,
    before: Option<Vec<u8>>,
    draft: Draft,
    records_content: bool,
    context: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    let failed = |error| unwritable(&paths::display(path, &context.settings), &error);
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(failed)?;
    }
    crush_files::replace_if_unchanged(path, before.as_deref(), &draft.content).map_err(failed)?;
    Ok(record(path, before, draft, records_content, context))
}

fn record(
    path: &Path,
    before: Option<Vec<u8>>,
    draft: Draft,
    records_content: bool,
    context: &ToolContext,
) -> ToolOutput {
    let (Draft { content: after, remarks, mut metadata }, name) = (draft, paths::display(path, &context.settings));
    let verb = if before.is_some() { "Changed" } else { "Created" };
    let before = before.unwrap_or_default();
    let diff = Diff::new(&name, &before, &after);
    let mut effects = vec![Effect::Seen(path.to_owned(), Digest::of(&after))];
    let texts = recordable_text(before).zip(recordable_text(after));
    metadata["additions"] = json!(diff.additions);
    metadata["removals"] = json!(diff.removals);
    metadata["diff"] = json!(diff.unified);
    if records_content && texts.is_some() {
        metadata["old_content"] = json!(diff.old_lines);
        metadata["new_content"] = json!(diff.new_lines);
    }
    effects.extend(texts.map(|(before, after)| Effect::Edited(FileChange { path: path.to_owned(), before, after })));

    let remarks: String = remarks.iter().flat_map(|remark| [remark, "\n"]).collect();
    let text = format!("<result>\n{verb} {name}\n{remarks}</result>");
    ToolOutput { effects, ..ToolOutput::new(text, metadata) }
}

/// The file's content, once it is clear that the model knows it and that it can be replaced.
fn known_content<W: Writer>(writer: &W, path: &Path, context: &ToolContext) -> Result<Option<Vec<u8>>, ToolError> {
    let Some(content) = editable_content(path, writer.creates(), context)? else { return Ok(None) };
    let name = paths::display(path, &context.settings);
    let digest = Digest::of(&content);
    match context.seen.get(path) {
        Some(&seen) if seen == digest.seen_in_part() && W::REPLACES_ALL => Err(format!(
            "{name} has changed since it was read, and you have seen only a part of it since. \
             Use edit, or first view all of it in one call."
        )
        .into()),
        Some(&seen) if seen == digest || seen == digest.seen_in_part() => Ok(Some(content)),
        Some(_) => Err(format!("{name} has changed since it was read. View it again first.").into()),
        None => Err(format!("{name} exists and has not been read. View it first.").into()),
    }
}

fn editable_content(path: &Path, may_be_missing: bool, context: &ToolContext) -> Result<Option<Vec<u8>>, ToolError> {
    let name = paths::display(path, &context.settings);
    let unreadable = |error| paths::unreadable("view", path, &error, &context.settings);
    let (file, metadata) = match disk::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && may_be_missing => return Ok(None),
        // A preview comes before any permission, so it tells nothing of a folder elsewhere.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.starts_with(&context.settings.cwd) => {
            return Err(format!("{name} does not exist.").into());
        }
        opened => opened.map_err(unreadable)?,
    };
    if metadata.len() > MAX_BYTES as u64 {
        return Err(refusal(EditError::TooLarge));
    }
    check_writable(path, context)?;
    let content = disk::read_start(&file, &metadata, MAX_BYTES + 1).map_err(unreadable)?;
    match disk::non_text_kind(&content).filter(|_| context.seen.get(path) != Some(&Digest::of(&content))) {
        Some(kind) => Err(format!("{name} is {kind}.").into()),
        None => Ok(Some(content)),
    }
}

pub(crate) fn check_writable(path: &Path, context: &ToolContext) -> Result<(), ToolError> {
    crush_files::check_writable(path).map_err(|error| unwritable(&paths::display(path, &context.settings), &error))
}

/// A lossy decoding is never recorded as a file's content, lest it be restored some day.
fn recordable_text(content: Vec<u8>) -> Option<String> {
    (content.len() <= MAX_RECORDED_BYTES).then(|| String::from_utf8(content).ok())?
}

fn check_cancel(context: &ToolContext) -> Result<(), ToolError> {
    if context.cancel.is_cancelled() { Err("Canceled. The file is unchanged.".into()) } else { Ok(()) }
}

fn refusal(error: EditError) -> ToolError {
    error.to_string().into()
}

fn unwritable(name: &str, error: &io::Error) -> ToolError {
    if crush_files::is_changed_meanwhile(error) {
        return format!("{name} has changed since it was read. View it again first.").into();
    }
    format!("Cannot write {name}: {error}.").into()
}
