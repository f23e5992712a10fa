//! The `view` tool, which shows an image, or a page of a text file, a PDF, a notebook or a built-in skill.

mod pdf;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crush_domain::extension::skill::{self, Content, Skill};
use crush_domain::permission::ResolvedPath;
use crush_domain::session::Digest;
use crush_domain::tool::edit;
use crush_ports::tool::{Effect, ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::pdf::{PDF_ROLE, pdf_main};
use crate::call::{self, PathCall};
use crate::disk::{self, CancellableReader};
use crate::notebook::Notebook;
use crate::page::{MAX_LINE_BYTES, Page, PageLimits};
use crate::{image, paths};

/// The most that one call shows of a file that is no part of a skill.
const MAX_PAGE_BYTES: usize = 50_000;
/// This much of the output limit is kept free for the notes after the lines.
const FRAME_BYTES: usize = 400;
const READ_BUFFER_BYTES: usize = 64 << 10;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct View {
    file_path: PathBuf,
    /// Lines to skip: 9 starts at line 10
    #[serde(default)]
    offset: usize,
    /// Default: all lines that fit
    #[serde(default)]
    limit: usize,
    #[serde(skip)]
    pdf_reader: Option<PathBuf>,
}

impl PathCall for View {
    fn spec() -> ToolSpec {
        let description = "Read a text file, image, PDF or notebook. Each line follows its number and `|`, which are not in \
            the file. In every tool, a path is absolute or relative to the working directory.";
        call::spec::<Self>("view", "read", description)
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        Ok(self.file_path.clone())
    }

    fn built_in(&self, context: &ToolContext) -> Option<Result<ToolOutput, ToolError>> {
        let location = self.file_path.to_str().filter(|path| path.starts_with(skill::BUILTIN_PREFIX))?;
        Some(self.view_built_in_skill(location, context))
    }

    fn run(&self, target: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = &target.real;
        let name = paths::display(path, &context.settings);
        let read_error = |error| paths::read_error("view", path, &error, &context.settings);
        let (file, metadata) = disk::open(path).map_err(read_error)?;
        let mut start = disk::read_start(&file, &metadata, disk::SNIFF_BYTES).map_err(read_error)?;

        if pdf::is_pdf(&start) {
            let Some(reader) = &self.pdf_reader else {
                return Err(format!("{name} is a PDF. Use a shell command, such as pdftotext.").into());
            };
            let text = pdf::read_text(file, metadata.len(), reader, &context.cancel)
                .map_err(|problem| format!("{name} {problem}"))?;
            let page = self.read_page(text.as_slice(), file_limits(path, context)).map_err(read_error)?;
            return self.page_output(&page, &name, file_metadata(path, &page));
        }
        if let Some(kind) = disk::non_text_kind(&start) {
            if !crush_image::is_image(&start) {
                return Err(format!("{name} is {kind}.").into());
            }
            image::check_allowed(&name, metadata.len(), context)?;
            read_more(&file, metadata.len(), &mut start, crush_image::MAX_FILE_BYTES).map_err(read_error)?;
            return image_output(path, &name, &start);
        }

        // Only a file that is small enough to edit needs a digest. It is read whole, so that the digest is of the
        // very bytes that are shown.
        let mut digest = None;
        if metadata.len() <= edit::MAX_BYTES as u64 {
            read_more(&file, metadata.len(), &mut start, edit::MAX_BYTES as u64).map_err(read_error)?;
            digest = Some(Digest::of(&start));
        }
        if let Some(digest) = digest
            && let Some(notebook) = Notebook::parse(path, &start)
        {
            let page = self.read_page(notebook.render().as_bytes(), file_limits(path, context)).map_err(read_error)?;
            let mut output = self.page_output(&page, &name, file_metadata(path, &page))?;
            output.text += "\nThe file is JSON, but edit takes the text of one cell as it is shown here.";
            output.effects.push(seen_effect(path, digest, &page, context));
            return Ok(output);
        }
        let content = start.strip_prefix(disk::BYTE_ORDER_MARK.as_bytes()).unwrap_or(&start).chain(file);
        let content = CancellableReader { reader: content, should_stop: || context.cancel.is_cancelled() };
        let content = BufReader::with_capacity(READ_BUFFER_BYTES, content);

        let skill = context.settings.skills.at(path);
        let limits = if skill.is_some() { skill_limits(context) } else { file_limits(path, context) };
        let page = self.read_page(content, limits).map_err(read_error)?;
        let metadata = match skill {
            Some(skill) => skill.viewed(page.plain_text()),
            None => file_metadata(path, &page),
        };
        let mut output = self.page_output(&page, &name, metadata)?;
        if let Some(digest) = digest {
            output.effects.push(seen_effect(path, digest, &page, context));
        }
        Ok(output)
    }
}

impl View {
    pub(crate) fn with_pdf_reader(self, pdf_reader: Option<PathBuf>) -> Self {
        Self { pdf_reader, ..self }
    }

    fn view_built_in_skill(&self, location: &str, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let skill = context.settings.skills.enabled().find(|skill| skill.location == location);
        let Some(skill @ Skill { content: Content::Builtin(text), .. }) = skill else {
            return Err("There is no such built-in skill. Use a location from <available_skills>.".into());
        };
        let page = self.read_page(text.as_bytes(), skill_limits(context)).map_err(|error| error.to_string())?;
        self.page_output(&page, location, skill.viewed(page.plain_text()))
    }

    /// Reads the page that the call asks for. The call may limit the number of lines.
    fn read_page(&self, mut content: impl BufRead, mut limits: PageLimits) -> io::Result<Page> {
        if self.limit > 0 {
            limits.lines = self.limit;
        }
        let mut page = Page::read(&mut content, self.offset, &limits)?;
        page.count_remaining(content)?;
        Ok(page)
    }

    fn page_output(&self, page: &Page, name: &str, metadata: Value) -> Result<ToolOutput, ToolError> {
        if page.is_empty() && self.offset > 0 {
            return Err(format!("{name} has only {} lines. Use a smaller offset.", page.lines_passed()).into());
        }
        Ok(ToolOutput::new(page.for_model(), metadata))
    }
}

fn file_metadata(path: &Path, page: &Page) -> Value {
    json!({"file_path": path.to_string_lossy(), "content": page.plain_text()})
}

/// Returns the limits for a file that is not itself a skill. One in a skill's folder may fill the whole result.
fn file_limits(path: &Path, context: &ToolContext) -> PageLimits {
    let room = context.max_output_bytes.saturating_sub(FRAME_BYTES);
    let total_bytes = if context.settings.skills.holds(path) { room } else { room.min(MAX_PAGE_BYTES) };
    PageLimits { lines: usize::MAX, line_bytes: MAX_LINE_BYTES, total_bytes }
}

/// Returns the limits for a skill, whose instructions are shown whole as far as the model's window allows.
fn skill_limits(context: &ToolContext) -> PageLimits {
    let total_bytes = context.max_output_bytes.saturating_sub(FRAME_BYTES);
    PageLimits { lines: usize::MAX, line_bytes: total_bytes.max(MAX_LINE_BYTES), total_bytes }
}

/// Continues to read `file` into `bytes`, until the file ends or `bytes` holds `limit` of them.
fn read_more(file: &File, file_length: u64, bytes: &mut Vec<u8>, limit: u64) -> io::Result<()> {
    let expected_length = file_length.min(limit) as usize;
    bytes.reserve_exact(expected_length.saturating_sub(bytes.len()));
    file.take(limit - bytes.len() as u64).read_to_end(bytes)?;
    Ok(())
}

/// Records that the model has seen the file. If the file has changed since an earlier view and only a part is shown
/// now, the record says so, and `write` will refuse to replace lines that the model may never have seen.
fn seen_effect(path: &Path, digest: Digest, page: &Page, context: &ToolContext) -> Effect {
    let has_changed = context.seen.get(path).is_some_and(|seen| *seen != digest);
    let seen = if has_changed && page.is_partial() { digest.seen_in_part() } else { digest };
    Effect::Seen(path.to_owned(), seen)
}

fn image_output(path: &Path, name: &str, bytes: &[u8]) -> Result<ToolOutput, ToolError> {
    let (media, pixels) =
        image::prepare(bytes).map_err(|cause| format!("{name} is a damaged or oversized image: {cause}"))?;
    let mut output = ToolOutput::new(format!("{name}: {pixels}"), json!({"file_path": path.to_string_lossy()}));
    output.media = Some(media);
    Ok(output)
}
