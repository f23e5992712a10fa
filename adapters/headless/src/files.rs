//! Reads the files that flags name. The client does this itself, since a server may be on another machine.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent};

use crate::schema::OutputSchema;

const MAX_BYTES: u64 = 5 << 20;

/// The flags that name files, and those that give the same text directly.
pub struct FileFlags<'a> {
    /// Relative paths start from this folder.
    pub folder: &'a Path,
    pub attachments: &'a [PathBuf],
    pub output_schema: Option<&'a Path>,
    pub system_prompt: Option<&'a str>,
    pub system_prompt_file: Option<&'a Path>,
    pub append_system_prompt: &'a [String],
    pub append_system_prompt_files: &'a [PathBuf],
}

/// Recognises and loads images, which is the work of another adapter.
pub struct ImageReader {
    pub is_image: fn(&Path) -> bool,
    pub read: fn(&Path) -> Result<Attachment, Failure>,
}

/// The content of the files that [`FileFlags`] name.
pub struct InputFiles {
    pub(crate) prompt_overrides: PromptOverrides,
    pub(crate) schema: Option<OutputSchema>,
    pub(crate) attachments: Vec<Attachment>,
}

impl InputFiles {
    /// Reads every file. A failure is a usage error.
    pub fn read(flags: &FileFlags<'_>, images: &ImageReader) -> Result<Self, Failure> {
        let mut schema = None;
        if let Some(path) = flags.output_schema {
            let path = flags.folder.join(path);
            schema = Some(OutputSchema::parse(&read_text(&path)?, &path)?);
        }
        let mut prompt_overrides = read_prompt_overrides(flags)?;
        if let Some(schema) = &schema {
            prompt_overrides.additions.push(schema.instructions());
        }
        let mut attachments = Vec::new();
        for path in flags.attachments {
            attachments.push(read_attachment(flags.folder, path, images)?);
        }
        Ok(Self { prompt_overrides, schema, attachments })
    }
}

fn read_prompt_overrides(flags: &FileFlags<'_>) -> Result<PromptOverrides, Failure> {
    let mut additions = flags.append_system_prompt.to_vec();
    for path in flags.append_system_prompt_files {
        additions.push(read_prompt(&flags.folder.join(path))?);
    }
    let replacement = match flags.system_prompt_file {
        Some(path) => Some(read_prompt(&flags.folder.join(path))?),
        None => flags.system_prompt.map(str::to_owned),
    };
    Ok(PromptOverrides { replacement, additions, ..PromptOverrides::default() })
}

fn read_prompt(path: &Path) -> Result<String, Failure> {
    Ok(read_text(path)?.replace("\r\n", "\n").trim().to_owned())
}

/// The attachment is named as the user wrote it, without `folder`.
fn read_attachment(folder: &Path, path: &Path, images: &ImageReader) -> Result<Attachment, Failure> {
    let file = folder.join(path);
    let content = if (images.is_image)(&file) {
        (images.read)(&file)?.content
    } else {
        AttachmentContent::Text { mime_type: "text/plain".into(), text: read_text(&file)? }
    };
    Ok(Attachment { path: path.to_string_lossy().into_owned(), content })
}

fn read_text(path: &Path) -> Result<String, Failure> {
    let bytes = read_capped(path).map_err(|error| unusable(path, &error.to_string()))?;
    if bytes.len() as u64 > MAX_BYTES {
        let cause = format!("it is over {} MiB", MAX_BYTES >> 20);
        return Err(unusable(path, &cause).hint("name it in the prompt, for the agent to search"));
    }
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(unusable(path, "it is not text").hint("text files and PNG, JPEG, GIF and WebP images can be sent"));
    }
    if has_bad_bytes {
        return Err(unusable(path, "it is not valid UTF-8").hint("save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// Reads at most one byte more than is allowed. The size cannot be checked first, since `<(command)` names a pipe.
fn read_capped(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unusable(path: &Path, cause: &str) -> Failure {
    Failure::new(format!("cannot use {}: {cause}", path.display()))
}
