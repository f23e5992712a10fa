//! The two lists of models that are fetched: reading, checking and keeping them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::model::provider::Endpoint;
use crush_domain::session::Digest;
use crush_files::Visibility;
use crush_net::Http;
use reqwest::StatusCode;
use reqwest::header::ETAG;

use super::provider_entry::ProviderEntry;
use crate::{small_request, target};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// Every well-known provider.
    Catwalk,
    /// Hyper's own models.
    Hyper,
}

/// A listing's copy on disk, which Go Crush reads and writes too.
pub(super) struct ListingCache {
    listing: Listing,
    file: PathBuf,
    /// Holds the server's ETag, beside a digest of the copy that it belongs to.
    tag_file: PathBuf,
}

impl ListingCache {
    pub(super) fn new(listing: Listing, folder: &Path) -> Self {
        let name = if listing == Listing::Hyper { "hyper.json" } else { "providers.json" };
        Self { listing, file: folder.join(name), tag_file: folder.join("crush-rs").join(name).with_extension("etag") }
    }

    /// Empty if it is missing or broken.
    pub(super) fn read(&self) -> Vec<ProviderEntry> {
        read_text(&self.file).ok().and_then(|json| self.parse(&json).ok()).unwrap_or_default()
    }

    fn parse(&self, json: &str) -> serde_json::Result<Vec<ProviderEntry>> {
        match self.listing {
            Listing::Catwalk => serde_json::from_str(json),
            Listing::Hyper => serde_json::from_str(json).map(|mut hyper: ProviderEntry| {
                hyper.id = crate::hyper::ID.into();
                vec![hyper]
            }),
        }
    }

    /// Takes the copy's place only if it is sound. Returns whether it differs.
    pub(super) fn replace(&self, json: &str, tag: &str) -> Result<bool, String> {
        let unsound = |error: serde_json::Error| format!("it is not a list of providers and models: {error}");
        let (listed, mut models) = (self.parse(json).map_err(unsound)?, 0);
        for provider in listed.iter().filter(|provider| provider.known().is_some()) {
            models += provider.models().map_err(unsound)?.len();
        }
        if models == 0 {
            return Err("it lists no models".into());
        }
        let is_new = read_text(&self.file).ok().as_deref() != Some(json);
        keep(&self.file, json)
            .and_then(|()| keep(&self.tag_file, &format!("{:?} {tag}", Digest::of(json.as_bytes()))))?;
        Ok(is_new)
    }

    pub(super) fn remove(&self) -> Result<(), String> {
        let removed =
            std::fs::remove_file(&self.file).or_else(|error| if self.file.exists() { Err(error) } else { Ok(()) });
        removed.map_err(|error| format!("cannot remove {}: {error}", self.file.display()))
    }

    /// Returns whether the server had a newer one.
    pub(super) async fn fetch(&self, http: &Http, mut from: Endpoint) -> Result<bool, String> {
        let path = if self.listing == Listing::Hyper { "/api/v1/provider" } else { "/v2/providers" };
        let url = target::url(&from, path).map_err(|_| "its address is not an http:// or https:// URL")?;
        from.headers.extend(self.tag().map(|tag| ("if-none-match".into(), crush_domain::secret::Secret::new(tag))));
        let answer = small_request::ask(http, &from, url, None, TIMEOUT).await?;
        let tag = answer.headers.get(ETAG).and_then(|tag| tag.to_str().ok()).unwrap_or_default();
        match answer.status {
            StatusCode::NOT_MODIFIED => Ok(false),
            StatusCode::OK => self.replace(&String::from_utf8_lossy(&answer.body), tag),
            _ => Err(from.redact(&answer.describe_failure())),
        }
    }

    fn tag(&self) -> Option<String> {
        let digest = format!("{:?} ", Digest::of(read_text(&self.file).ok()?.as_bytes()));
        Some(read_text(&self.tag_file).ok()?.strip_prefix(&digest)?.to_owned()).filter(|tag| !tag.is_empty())
    }
}

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB", MAX_BYTES >> 20)));
    }
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(super) fn keep(path: &Path, text: &str) -> Result<(), String> {
    let made = path.parent().map_or(Ok(()), crush_files::create_private_dir);
    let written = made.and_then(|()| crush_files::replace(path, text.as_bytes(), Visibility::OwnerOnly));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
}
