//! The catalog of providers and models.
//!
//! It has three sources: the files built into the binary (`embedded`), the listings that have been fetched (`listing`)
//! and are merged with them (`merge`), and what a server says of its own models (`discovery`).

mod discovery;
mod embedded;
mod files;
mod listing;
mod merge;
mod provider_entry;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_domain::secret::Secret;
use crush_net::Http;
use crush_ports::catalog::{Catalog, KnownProvider};
use crush_ports::login::{Login, Logins};
use parking_lot::Mutex;
use serde_json::json;

pub use self::listing::Listing;
use self::listing::ListingCache;
use self::merge::Merge;
use self::provider_entry::{ProviderEntry, parse_models};
use crate::hyper::{self, HyperLogin};
use crate::{network, target};

const CATWALK_URL: &str = "https://catwalk.charm.land";

/// The catalog, with what has been fetched and discovered kept in the user's state folder.
pub struct StoredCatalog {
    folder: PathBuf,
    http: Http,
    catwalk_url: String,
    hyper_url: String,
    built_in: OnceLock<Vec<ProviderEntry>>,
    /// The listings are read from disk when they are first needed, and again after an update.
    fetched: Mutex<Option<Arc<FetchedListings>>>,
}

/// The contents of the two cached listings.
struct FetchedListings {
    catwalk: Vec<ProviderEntry>,
    catwalk_fetched_at: SystemTime,
    hyper: Option<ProviderEntry>,
}

impl StoredCatalog {
    /// Makes the catalog without any I/O. `folder` is the user's state folder.
    pub fn new(folder: &Path, env: &Environment) -> Self {
        let http = Http::default();
        network::configure(&http, env);
        Self {
            folder: folder.to_owned(),
            http,
            catwalk_url: url_from_env(env, "CATWALK_URL", CATWALK_URL),
            hyper_url: url_from_env(env, "HYPER_URL", hyper::BASE_URL),
            built_in: OnceLock::new(),
            fetched: Mutex::default(),
        }
    }

    /// Replaces a listing with the one at `source`, which is a base URL, a file or the word `embedded`.
    ///
    /// Without a `source`, the listing's default address is used. No other address is sent `api_key`.
    pub async fn replace(
        &self,
        listing: Listing,
        source: Option<&str>,
        cwd: &Path,
        api_key: Option<Secret>,
    ) -> Result<(), Failure> {
        let replaced = match source {
            Some(source) => self.replace_from(listing, source, cwd, None).await,
            None => self.replace_from(listing, self.default_url(listing), cwd, api_key).await,
        };
        replaced.map_err(|cause| {
            Failure::new(format!("the catalog is unchanged: {cause}"))
                .hint("name a base URL, a JSON file or `embedded`")
        })
    }

    /// Returns the ways to sign in to providers. They share this catalog's proxy and private CA.
    pub fn logins(&self) -> Logins {
        let hyper: Arc<dyn Login> = Arc::new(HyperLogin::new(self.http.clone(), self.hyper_url.clone()));
        Logins::from([(hyper::ID.to_owned(), hyper)])
    }

    async fn replace_from(
        &self,
        listing: Listing,
        source: &str,
        cwd: &Path,
        api_key: Option<Secret>,
    ) -> Result<(), String> {
        let cache = self.cache(listing);
        if source == "embedded" {
            cache.remove()?;
        } else if is_http_url(source) {
            cache.fetch(&self.http, Endpoint { api_key, ..listing_endpoint(source) }).await?;
        } else {
            let json = files::read_text(&cwd.join(source)).map_err(|error| format!("cannot read {source}: {error}"))?;
            cache.replace(&json, "")?;
        }
        Ok(())
    }

    fn default_url(&self, listing: Listing) -> &str {
        match listing {
            Listing::Catwalk => &self.catwalk_url,
            Listing::Hyper => &self.hyper_url,
        }
    }

    fn cache(&self, listing: Listing) -> ListingCache {
        ListingCache::new(listing, &self.folder)
    }

    fn built_in(&self) -> &[ProviderEntry] {
        self.built_in.get_or_init(embedded::entries)
    }

    /// Pairs a provider of Catwalk's listing with the built-in one of its id, if there is one.
    fn merge<'a>(&'a self, listed: &'a ProviderEntry, fetched: &FetchedListings) -> Option<Merge<'a>> {
        let built_in = self.built_in().iter().find(|entry| entry.id == listed.id)?;
        Some(Merge::new(built_in, listed, fetched.catwalk_fetched_at))
    }

    fn fetched(&self) -> Arc<FetchedListings> {
        let mut fetched = self.fetched.lock();
        if let Some(listings) = &*fetched {
            return listings.clone();
        }
        let catwalk = self.cache(Listing::Catwalk).read();
        let hyper = self.cache(Listing::Hyper).read().pop();
        let catwalk_fetched_at = self.cache(Listing::Catwalk).written_at();
        let listings = Arc::new(FetchedListings { catwalk, catwalk_fetched_at, hyper });
        *fetched = Some(listings.clone());
        listings
    }

    /// Updates a listing from `source`. Returns whether it has changed.
    async fn fetch(&self, listing: Listing, source: Endpoint) -> Result<bool, Failure> {
        let has_changed = self.cache(listing).fetch(&self.http, source).await.map_err(Failure::new)?;
        if has_changed {
            *self.fetched.lock() = None;
        }
        Ok(has_changed)
    }

    fn discovered_file(&self, name: &str) -> PathBuf {
        self.folder.join("crush-rs/models").join(name).with_extension("json")
    }
}

#[async_trait]
impl Catalog for StoredCatalog {
    fn providers(&self) -> Vec<KnownProvider> {
        let fetched = self.fetched();
        let mut providers: Vec<_> = self.built_in().iter().filter_map(ProviderEntry::to_known_provider).collect();

        // Catwalk's listing decides which providers there are, apart from Hyper, which has a listing of its own.
        let mut listed = Vec::new();
        for entry in fetched.catwalk.iter().filter(|entry| entry.id != hyper::ID) {
            let Some(mut provider) = entry.to_known_provider() else { continue };
            if let Some(merge) = self.merge(entry, &fetched) {
                merge.correct(&mut provider);
            }
            listed.push(provider);
        }
        if !listed.is_empty() {
            providers.retain(|provider| provider.id == hyper::ID);
            providers.extend(listed);
        }
        if let Some(hyper) = providers.iter_mut().find(|provider| provider.id == hyper::ID) {
            hyper.api_endpoint = format!("{}/v1", self.hyper_url);
            if let Some(entry) = &fetched.hyper {
                hyper.default_large.clone_from(&entry.default_large_model_id);
                hyper.default_small.clone_from(&entry.default_small_model_id);
            }
        }
        providers
    }

    fn models(&self, provider: &str) -> Vec<Model> {
        let fetched = self.fetched();
        let mut entries = fetched.hyper.iter().chain(&fetched.catwalk);
        let Some(entry) = entries.find(|entry| entry.id == provider) else { return embedded::models(provider) };
        match self.merge(entry, &fetched) {
            Some(merge) => merge.models(),
            None => entry.models().unwrap_or_default(),
        }
    }

    fn use_network(&self, env: &Environment) {
        network::configure(&self.http, env);
    }

    async fn update(&self) -> Result<bool, Failure> {
        self.fetch(Listing::Catwalk, listing_endpoint(&self.catwalk_url)).await
    }

    fn discovered(&self, name: &str) -> Option<Vec<Model>> {
        let json = files::read_text(&self.discovered_file(name)).ok()?;
        parse_models(&json).ok()
    }

    async fn discover(&self, name: &str, endpoint: &Endpoint) -> Result<bool, Failure> {
        if endpoint.provider == hyper::ID {
            return self.fetch(Listing::Hyper, target::server_root(endpoint)).await;
        }
        let previous = self.discovered(name).unwrap_or_default();
        let models = discovery::discover(&self.http, endpoint, &previous)
            .await
            .map_err(|cause| Failure::new(endpoint.redact(&cause)))?;
        let has_changed = models != previous;
        if has_changed {
            files::write_text(&self.discovered_file(name), &json!(models).to_string()).map_err(Failure::new)?;
        }
        Ok(has_changed)
    }
}

/// Returns the URL in the variable `name`, or else `default`, without a final slash.
fn url_from_env(env: &Environment, name: &str, default: &str) -> String {
    let url = env.get(name).filter(|url| !url.is_empty()).unwrap_or(default);
    url.trim_end_matches('/').to_owned()
}

fn is_http_url(source: &str) -> bool {
    let source = source.to_ascii_lowercase();
    source.starts_with("http://") || source.starts_with("https://")
}

/// Makes an endpoint for a server of listings, which is not a provider and has no key.
fn listing_endpoint(base_url: &str) -> Endpoint {
    Endpoint::new("", ProviderType::default(), base_url)
}
