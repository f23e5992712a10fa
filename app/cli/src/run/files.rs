//! The files that flags name. They are read here, since a server may be on another machine.

use std::io::Read;
use std::path::Path;

use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent};

use super::args::RunArgs;

const MAX_BYTES: u64 = 5 << 20;

/// It may be a pipe, as `<(command)` is.
pub(super) fn text(path: &Path) -> Result<String, Failure> {
    let (mut bytes, failed) =
        (Vec::new(), |cause: String| Failure::new(format!("cannot use {}: {cause}", path.display())));
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| failed(error.to_string()))? as u64 > MAX_BYTES {
        return Err(failed(format!("it is over {} MiB", MAX_BYTES >> 20))
            .hint("name it in the prompt, for the agent to search"));
    }
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(failed("it is not text".into()).hint("text files and PNG, JPEG, GIF and WebP images can be sent"));
    }
    if has_bad_bytes {
        return Err(failed("it is not valid UTF-8".into()).hint("save it as UTF-8"));
    }
    Ok(text.into_owned())
}

pub(super) fn attachment(folder: &Path, path: &Path) -> Result<Attachment, Failure> {
    let (name, path) = (path.to_string_lossy().into_owned(), folder.join(path));
    let content = if crush_desktop::is_image(&path) {
        crush_desktop::image(&path)?.content
    } else {
        AttachmentContent::Text { mime_type: "text/plain".into(), text: text(&path)? }
    };
    Ok(Attachment { path: name, content })
}

pub(super) fn prompt_overrides(folder: &Path, args: &RunArgs) -> Result<PromptOverrides, Failure> {
    let read =
        |path: &std::path::PathBuf| text(&folder.join(path)).map(|text| text.replace("\r\n", "\n").trim().to_owned());
    let from_files: Vec<_> = args.append_system_prompt_file.iter().map(read).collect::<Result<_, _>>()?;
    Ok(PromptOverrides {
        replacement: args.system_prompt_file.as_ref().map(read).transpose()?.or(args.system_prompt.clone()),
        additions: [args.append_system_prompt.clone(), from_files].concat(),
    })
}
