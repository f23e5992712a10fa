//! The two listings of providers and models that are fetched, and their cache on disk.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crush_domain::model::provider::Endpoint;
use crush_domain::secret::Secret;
use crush_domain::session::Digest;
use crush_net::Http;
use reqwest::StatusCode;
use reqwest::header::ETAG;

use super::files::{read_text, write_text};
use super::provider_entry::ProviderEntry;
use crate::{hyper, small_request, target};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A published list of providers and their models.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// Catwalk lists every well-known provider.
    Catwalk,
    /// Hyper lists its own models.
    Hyper,
}

/// A listing's copy on disk, which Go Crush reads and writes too.
pub(super) struct ListingCache {
    listing: Listing,
    file: PathBuf,
    /// This file holds a digest of the copy and then the server's ETag. The digest shows whether the ETag still
    /// belongs to the copy, which Go Crush may have replaced.
    etag_file: PathBuf,
}

impl ListingCache {
    pub(super) fn new(listing: Listing, folder: &Path) -> Self {
        let name = match listing {
            Listing::Catwalk => "providers.json",
            Listing::Hyper => "hyper.json",
        };
        Self { listing, file: folder.join(name), etag_file: folder.join("crush-rs").join(name).with_extension("etag") }
    }

    /// Returns the cached providers, or none if the copy is missing or broken.
    pub(super) fn read(&self) -> Vec<ProviderEntry> {
        match read_text(&self.file) {
            Ok(json) => self.parse(&json).unwrap_or_default(),
            Err(_) => Vec::new(),
        }
    }

    /// Returns when the copy was written. A copy without such a time counts as very old.
    pub(super) fn written_at(&self) -> SystemTime {
        std::fs::metadata(&self.file).and_then(|file| file.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Replaces the copy with `json`, if that is a valid listing. Returns whether the copy has changed.
    pub(super) fn replace(&self, json: &str, etag: &str) -> Result<bool, String> {
        let model_count =
            self.count_models(json).map_err(|error| format!("it is not a list of providers and models: {error}"))?;
        if model_count == 0 {
            return Err("it lists no models".into());
        }
        let is_unchanged = read_text(&self.file).is_ok_and(|cached| cached == json);
        write_text(&self.file, json)?;
        write_text(&self.etag_file, &format!("{}{etag}", etag_prefix(json)))?;
        Ok(!is_unchanged)
    }

    pub(super) fn remove(&self) -> Result<(), String> {
        if let Err(error) = std::fs::remove_file(&self.file)
            && self.file.exists()
        {
            return Err(format!("cannot remove {}: {error}", self.file.display()));
        }
        Ok(())
    }

    /// Updates the copy from `source`. Returns whether the copy has changed.
    pub(super) async fn fetch(&self, http: &Http, mut source: Endpoint) -> Result<bool, String> {
        let path = match self.listing {
            Listing::Catwalk => "/v2/providers",
            Listing::Hyper => "/api/v1/provider",
        };
        let url = target::url(&source, path).map_err(|_| "its address is not an http:// or https:// URL")?;
        if let Some(etag) = self.etag() {
            source.headers.push(("if-none-match".into(), Secret::new(etag)));
        }
        let response = small_request::send_authorized(http, &source, url, None, TIMEOUT).await?;
        match response.status {
            StatusCode::NOT_MODIFIED => Ok(false),
            StatusCode::OK => {
                let etag = response.headers.get(ETAG).and_then(|etag| etag.to_str().ok()).unwrap_or_default();
                self.replace(&String::from_utf8_lossy(&response.body), etag)
            }
            _ => Err(source.redact(&response.describe_failure())),
        }
    }

    fn parse(&self, json: &str) -> serde_json::Result<Vec<ProviderEntry>> {
        match self.listing {
            Listing::Catwalk => serde_json::from_str(json),
            Listing::Hyper => {
                let mut entry: ProviderEntry = serde_json::from_str(json)?;
                entry.id = hyper::ID.into();
                Ok(vec![entry])
            }
        }
    }

    /// Counts the models of the providers that we can use. This parses all that would ever be read of the listing.
    fn count_models(&self, json: &str) -> serde_json::Result<usize> {
        let mut count = 0;
        for entry in self.parse(json)? {
            if entry.to_known_provider().is_some() {
                count += entry.models()?.len();
            }
        }
        Ok(count)
    }

    /// Returns the ETag with which the server sent the present copy.
    fn etag(&self) -> Option<String> {
        let json = read_text(&self.file).ok()?;
        let stored = read_text(&self.etag_file).ok()?;
        let etag = stored.strip_prefix(&etag_prefix(&json))?;
        if etag.is_empty() { None } else { Some(etag.to_owned()) }
    }
}

/// Returns what comes before the ETag in its file.
fn etag_prefix(json: &str) -> String {
    format!("{:?} ", Digest::of(json.as_bytes()))
}
