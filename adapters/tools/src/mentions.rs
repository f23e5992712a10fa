//! Files that a user mentions with `@`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use base64::Engine;
use crush_domain::failure::Failure;
use crush_domain::session::Digest;
use crush_domain::session::message::{Attachment, AttachmentContent, Media};
use crush_domain::settings::Settings;
use crush_ports::files::ProjectFiles;
use crush_walk::Next;

use crate::{disk, paths, search, view};

const MAX_BYTES: u64 = 5 << 20;
const WALK_LIMIT: Duration = Duration::from_secs(10);

pub struct DiskFiles;

#[async_trait]
impl ProjectFiles for DiskFiles {
    async fn list(&self, settings: Arc<Settings>) -> Vec<String> {
        tokio::task::spawn_blocking(move || list(&settings)).await.unwrap_or_default()
    }

    async fn attach(&self, path: String, settings: Arc<Settings>) -> Result<Attachment, Failure> {
        let read = move || match content(&path, &settings) {
            Ok(content) => Ok(Attachment { path, content }),
            Err(cause) => Err(Failure::new(format!("{path} is not attached: {cause}"))
                .hint("the agent can still be asked to open it")),
        };
        tokio::task::spawn_blocking(read).await.map_err(|error| Failure::new(error.to_string()))?
    }

    fn origin(&self, attachment: &Attachment, settings: &Settings) -> Option<(PathBuf, Digest)> {
        let AttachmentContent::Text { text, .. } = &attachment.content else { return None };
        let real = paths::resolve(Path::new(&attachment.path), settings).ok()?.real;
        real.is_file().then(|| (real, Digest::of(text.as_bytes())))
    }
}

fn list(settings: &Settings) -> Vec<String> {
    let (deadline, limits, mut paths) = (Instant::now() + WALK_LIMIT, &settings.search, Vec::new());
    // A workspace that cannot be read has nothing to offer.
    let _ = search::walker(settings, &|| Instant::now() > deadline).walk(&settings.cwd, &mut |entry| {
        let relative = entry.path.strip_prefix(&settings.cwd).ok().and_then(Path::to_str);
        let Some(path) = relative.filter(|_| !settings.rules.hides("view", &entry.path, &settings.cwd)) else {
            return Next::Prune;
        };
        paths.push(if entry.kind.is_dir() { format!("{path}/") } else { path.to_owned() });
        match entry.depth {
            _ if paths.len() >= limits.completion_max_items => Next::Stop,
            depth if Some(depth) == limits.completion_max_depth => Next::Prune,
            _ => Next::Continue,
        }
    });
    paths
}

fn content(path: &str, settings: &Settings) -> Result<AttachmentContent, String> {
    let place = paths::resolve(Path::new(path), settings).map_err(|error| error.0)?;
    // The user picked a name in the workspace, and may not know that it is a link.
    if !place.real.starts_with(&settings.cwd) || settings.rules.hides("view", &place.real, &settings.cwd) {
        return Err("it leads outside the workspace, or a deny rule covers it".into());
    }
    let (file, metadata) = disk::open(&place.real).map_err(|error| error.to_string())?;
    if metadata.len() > MAX_BYTES {
        return Err(format!("it is over {} MiB", MAX_BYTES >> 20));
    }
    let bytes = disk::read_start(&file, &metadata, MAX_BYTES as usize).map_err(|error| error.to_string())?;
    let Some(kind) = disk::non_text_kind(&bytes[..bytes.len().min(disk::SNIFF_BYTES)]) else {
        return Ok(AttachmentContent::Text {
            mime_type: "text/plain".into(),
            text: String::from_utf8(bytes).map_err(|_| "it is not valid UTF-8")?,
        });
    };
    let mime_type = view::mime_type(&bytes).ok_or_else(|| format!("it is {kind}"))?.into();
    Ok(AttachmentContent::Media(Media { mime_type, base64: base64::prelude::BASE64_STANDARD.encode(&bytes) }))
}
