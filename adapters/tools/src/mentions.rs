//! Lists and reads the files that a user can mention with `@` in a prompt.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::Digest;
use crush_domain::session::message::{Attachment, AttachmentContent};
use crush_domain::settings::Settings;
use crush_ports::files::ProjectFiles;
use crush_walk::Next;

use crate::{disk, image, paths, search};

const MAX_ATTACHMENT_BYTES: u64 = 5 << 20;
const WALK_TIMEOUT: Duration = Duration::from_secs(10);

/// The workspace's files as they are on disk.
pub struct DiskFiles;

#[async_trait]
impl ProjectFiles for DiskFiles {
    async fn list(&self, settings: Arc<Settings>) -> Vec<String> {
        tokio::task::spawn_blocking(move || list_paths(&settings)).await.unwrap_or_default()
    }

    async fn attach(&self, path: String, settings: Arc<Settings>) -> Result<Attachment, Failure> {
        let reading = tokio::task::spawn_blocking(move || read_attachment(path, &settings));
        reading.await.map_err(|error| Failure::new(error.to_string()))?
    }

    fn origin(&self, attachment: &Attachment, settings: &Settings) -> Option<(PathBuf, Digest)> {
        let AttachmentContent::Text { text, .. } = &attachment.content else { return None };
        let real = paths::resolve(Path::new(&attachment.path), settings).ok()?.real;
        if !real.is_file() {
            return None;
        }
        Some((real, Digest::of(text.as_bytes())))
    }
}

/// Returns the paths to complete, relative to the workspace. Those of folders end in a slash.
fn list_paths(settings: &Settings) -> Vec<String> {
    let deadline = Instant::now() + WALK_TIMEOUT;
    let is_past_deadline = || Instant::now() > deadline;
    let limits = &settings.search;
    let mut paths = Vec::new();
    // The error is ignored because a workspace that cannot be read simply has nothing to complete.
    let _ = search::walker(settings, &is_past_deadline).walk(&settings.cwd, &mut |entry| {
        let Some(path) = entry.path.strip_prefix(&settings.cwd).ok().and_then(Path::to_str) else {
            return Next::Prune;
        };
        if settings.rules.hides("view", &entry.path, &settings.cwd) {
            return Next::Prune;
        }
        paths.push(if entry.kind.is_dir() { format!("{path}/") } else { path.to_owned() });
        if paths.len() >= limits.completion_max_items {
            Next::Stop
        } else if limits.completion_max_depth == Some(entry.depth) {
            Next::Prune
        } else {
            Next::Continue
        }
    });
    paths
}

fn read_attachment(path: String, settings: &Settings) -> Result<Attachment, Failure> {
    match read_content(&path, settings) {
        Ok(content) => Ok(Attachment { path, content }),
        Err(cause) => {
            Err(Failure::new(format!("{path} is not attached: {cause}"))
                .hint("the agent can still be asked to open it"))
        }
    }
}

fn read_content(path: &str, settings: &Settings) -> Result<AttachmentContent, String> {
    let real = paths::resolve(Path::new(path), settings).map_err(|error| error.0)?.real;
    // The user picked a name in the workspace, and may not know that it is a link.
    if !real.starts_with(&settings.cwd) || settings.rules.hides("view", &real, &settings.cwd) {
        return Err("it leads outside the workspace, or a deny rule covers it".into());
    }
    let (file, metadata) = disk::open(&real).map_err(|error| error.to_string())?;
    if metadata.len() > MAX_ATTACHMENT_BYTES {
        return Err(format!("it is over {} MiB", MAX_ATTACHMENT_BYTES >> 20));
    }
    let bytes = disk::read_start(&file, &metadata, MAX_ATTACHMENT_BYTES as usize).map_err(|error| error.to_string())?;
    if let Some(kind) = disk::non_text_kind(&bytes) {
        if !crush_image::is_image(&bytes) {
            return Err(format!("it is {kind}"));
        }
        let (media, _) = image::prepare(&bytes)?;
        return Ok(AttachmentContent::Media(media));
    }
    let text = String::from_utf8(bytes).map_err(|_| "it is not valid UTF-8")?;
    Ok(AttachmentContent::Text { mime_type: "text/plain".into(), text })
}
