//! `view`: numbered lines of a file, or an image.

use std::fmt::Write;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use base64::Engine;
use crush_domain::extension::skill::{self, Content, Skill};
use crush_domain::permission::ResolvedPath;
use crush_domain::session::Digest;
use crush_domain::session::message::{MAX_IMAGE_BYTES, MAX_IMAGE_SIDE, Media};
use crush_domain::text;
use crush_domain::tool::edit;
use crush_ports::tool::{Effect, ToolContext, ToolError, ToolOutput, ToolSpec};
use imagesize::ImageType;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{self, PathCall};
use crate::disk::{self, CancellableReader};
use crate::paths;

const DEFAULT_LINES: usize = 200;
pub(crate) const MAX_LINE_BYTES: usize = 2000;
/// Kept free for the tags and notes around the lines.
const FRAME_BYTES: usize = 400;

#[derive(Deserialize)]
pub(crate) struct View {
    file_path: PathBuf,
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    limit: usize,
}

impl PathCall for View {
    fn spec() -> ToolSpec {
        let properties = json!({
            "file_path": {"type": "string"},
            "offset": {"type": "integer", "description": "Lines to skip"},
            "limit": {"type": "integer", "description": format!("Lines to show, default {DEFAULT_LINES}")},
        });
        let description = "Read a text file or an image. Each line comes after its number and `|`, which are not in \
            the file. In every tool, a path is absolute or relative to the working directory.";
        call::spec("view", "read", description, call::object(properties, &["file_path"]))
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        Ok(self.file_path.clone())
    }

    fn built_in(&self, context: &ToolContext) -> Option<Result<ToolOutput, ToolError>> {
        let location = self.file_path.to_str().filter(|path| path.starts_with(skill::BUILTIN_PREFIX))?;
        let skill = context.settings.skills.enabled().find(|skill| skill.location == location);
        let Some(skill @ Skill { content: Content::Builtin(text), .. }) = skill else {
            return Some(Err("There is no such built-in skill. Use a location from <available_skills>.".into()));
        };
        let page = self.page(text.as_bytes(), PageLimits::of_skill(context)).map_err(|error| error.to_string().into());
        Some(page.and_then(|page| self.output(&page, location, skill.viewed(&page.plain))))
    }

    fn run(&self, place: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let name = paths::display(&place.real, &context.settings);
        let unreadable = |error| paths::unreadable("view", &place.real, &error, &context.settings);
        let (mut file, metadata) = disk::open(&place.real).map_err(unreadable)?;
        let mut start = disk::read_start(&file, &metadata, disk::SNIFF_BYTES).map_err(unreadable)?;
        let mut read_up_to = |bytes: &mut Vec<u8>, limit: u64| {
            bytes.reserve_exact((metadata.len().min(limit) as usize).saturating_sub(bytes.len()));
            (&mut file).take(limit - bytes.len() as u64).read_to_end(bytes).map_err(unreadable)
        };

        if let Some(kind) = disk::non_text_kind(&start) {
            let mime_type = mime_type(&start).ok_or_else(|| format!("{name} is {kind}."))?;
            check_image_allowed(&name, metadata.len(), context)?;
            read_up_to(&mut start, MAX_IMAGE_BYTES as u64)?;
            return image(&name, mime_type, &start, place);
        }
        // Only a file that can be edited needs a digest, and that must be of the very bytes shown.
        let mut digest = None;
        if metadata.len() <= edit::MAX_BYTES as u64 {
            read_up_to(&mut start, edit::MAX_BYTES as u64)?;
            digest = Some(Digest::of(&start));
        }
        let reader = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start).chain(file);
        let reader = CancellableReader { reader, should_stop: || context.cancel.is_cancelled() };
        let skills = &context.settings.skills;
        let skill = skills.at(&place.real);
        let caps = match skill {
            Some(_) => PageLimits::of_skill(context),
            None if skills.holds(&place.real) => PageLimits { lines: usize::MAX, ..PageLimits::usual(context) },
            None => PageLimits::usual(context),
        };
        let page = self.page(BufReader::with_capacity(64 << 10, reader), caps).map_err(unreadable)?;
        let metadata = match skill {
            Some(skill) => skill.viewed(&page.plain),
            None => json!({"file_path": place.real.to_string_lossy(), "content": page.plain}),
        };
        let mut effects = Vec::new();
        if let Some(digest) = digest {
            let has_changed = context.seen.get(&place.real).is_some_and(|seen| *seen != digest);
            let is_partial = page.has_more || page.lines_passed > page.numbered.lines().count();
            let seen = if has_changed && is_partial { digest.seen_in_part() } else { digest };
            effects.push(Effect::Seen(place.real.clone(), seen));
        }
        Ok(ToolOutput { effects, ..self.output(&page, &name, metadata)? })
    }
}

/// How much one call shows.
struct PageLimits {
    /// Unless the call gives a limit.
    lines: usize,
    line_bytes: usize,
    bytes: usize,
}

impl PageLimits {
    fn usual(context: &ToolContext) -> Self {
        let bytes = context.max_output_bytes.saturating_sub(FRAME_BYTES);
        Self { lines: DEFAULT_LINES, line_bytes: MAX_LINE_BYTES, bytes }
    }

    /// Instructions come whole, as far as the model's window allows.
    fn of_skill(context: &ToolContext) -> Self {
        let usual = Self::usual(context);
        Self { lines: usize::MAX, line_bytes: usual.bytes.max(usual.line_bytes), ..usual }
    }
}

#[derive(Default)]
struct Page {
    numbered: String,
    plain: String,
    /// Skipped or shown, so also the offset that continues.
    lines_passed: usize,
    has_more: bool,
    /// The length at which lines were cut, if any were.
    cut_at: Option<usize>,
    has_invalid_utf8: bool,
}

impl View {
    fn output(&self, page: &Page, name: &str, metadata: Value) -> Result<ToolOutput, ToolError> {
        if page.numbered.is_empty() && self.offset > 0 {
            return Err(format!("{name} has only {} lines. Use a smaller offset.", page.lines_passed).into());
        }
        Ok(ToolOutput::new(page.framed(), metadata))
    }

    /// Takes whole lines while they fit, and always one.
    fn page(&self, mut reader: impl BufRead, caps: PageLimits) -> io::Result<Page> {
        let mut page = Page::default();
        while page.lines_passed < self.offset && reader.skip_until(b'\n')? > 0 {
            page.lines_passed += 1;
        }
        let mut bytes = Vec::new();
        for _ in 0..if self.limit == 0 { caps.lines } else { self.limit } {
            bytes.clear();
            // Enough past the limit that a character split here is never shown.
            if reader.by_ref().take(caps.line_bytes as u64 + 8).read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            let line = match bytes.strip_suffix(b"\n") {
                Some(line) => line.strip_suffix(b"\r").unwrap_or(line),
                None => reader.skip_until(b'\n').map(|_| &bytes[..])?,
            };
            let decoded = String::from_utf8_lossy(line);
            let kept = text::head(&decoded, caps.line_bytes);
            let mark = if kept.len() < decoded.len() { "…" } else { "" };
            let numbered = format!("{:>6}|{kept}{mark}\n", page.lines_passed + 1);
            if !page.numbered.is_empty() {
                if page.numbered.len() + numbered.len() > caps.bytes {
                    return Ok(Page { has_more: true, ..page });
                }
                page.plain.push('\n');
            }
            page.numbered.push_str(&numbered);
            page.plain.extend([kept, mark]);
            page.lines_passed += 1;
            page.cut_at = page.cut_at.or((!mark.is_empty()).then_some(caps.line_bytes));
            page.has_invalid_utf8 |= !line.starts_with(kept.as_bytes());
        }
        Ok(Page { has_more: !reader.fill_buf()?.is_empty(), ..page })
    }
}

impl Page {
    fn framed(&self) -> String {
        let mut text = format!("<file>\n{}</file>", self.numbered);
        if self.numbered.is_empty() {
            text.push_str("\nThe file is empty.");
        }
        if let Some(bytes) = self.cut_at {
            let _ = write!(text, "\nLines over {bytes} bytes are cut at the …");
        }
        if self.has_invalid_utf8 {
            text.push_str(
                "\nNot UTF-8: \u{fffd} stands for other bytes. Edits keep them, but write new text as UTF-8.",
            );
        }
        if self.has_more {
            let _ = write!(text, "\nMore follows: continue with offset {}.", self.lines_passed);
        }
        text
    }
}

pub(crate) fn mime_type(start: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(start).ok()? {
        ImageType::Gif => Some("image/gif"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Png => Some("image/png"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

fn check_image_allowed(name: &str, bytes: u64, context: &ToolContext) -> Result<(), ToolError> {
    if !context.images {
        return Err(format!("{name} is an image, and this model cannot see images.").into());
    }
    if bytes > MAX_IMAGE_BYTES as u64 {
        return Err(
            format!("{name} has {bytes} bytes; an image may have {MAX_IMAGE_BYTES}. View a smaller copy.").into()
        );
    }
    Ok(())
}

fn image(name: &str, mime_type: &str, bytes: &[u8], place: &ResolvedPath) -> Result<ToolOutput, ToolError> {
    let size = imagesize::blob_size(bytes).ok().filter(|size| size.width > 0 && size.height > 0);
    let size = size.ok_or_else(|| format!("{name} is a damaged image: its size cannot be read."))?;
    let pixels = format!("{}x{} pixels", size.width, size.height);
    if size.width.max(size.height) > MAX_IMAGE_SIDE {
        return Err(format!("{name} has {pixels}; a side may have {MAX_IMAGE_SIDE}. View a smaller copy.").into());
    }
    let media = Media { mime_type: mime_type.into(), base64: base64::engine::general_purpose::STANDARD.encode(bytes) };
    let output = ToolOutput::new(format!("{name}: {pixels}"), json!({"file_path": place.real.to_string_lossy()}));
    Ok(ToolOutput { media: Some(media), ..output })
}
