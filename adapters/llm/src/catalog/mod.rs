//! The catalog: the built-in one, under what has been fetched since and what servers say of themselves.

mod discovery;
mod embedded;
mod listing;
mod provider_entry;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_domain::secret::Secret;
use crush_net::Http;
use crush_ports::catalog::{Catalog, KnownProvider};
use crush_ports::login::{Login, Logins};

pub use self::listing::Listing;
use self::listing::ListingCache;
use self::provider_entry::ProviderEntry;
use crate::hyper::{self, Hyper};

const CATWALK_URL: &str = "https://catwalk.charm.land";

pub struct StoredCatalog {
    folder: PathBuf,
    http: Http,
    catwalk_url: String,
    hyper_url: String,
    /// Read when first needed, and again after an update.
    fetched: Mutex<Option<Arc<Fetched>>>,
}

struct Fetched {
    providers: Vec<ProviderEntry>,
    hyper: Option<ProviderEntry>,
}

impl StoredCatalog {
    /// The ways to sign in to providers. They share this catalog's HTTP client, and so its proxy and private CA.
    pub fn logins(&self) -> Logins {
        let hyper: Arc<dyn Login> = Arc::new(Hyper { http: self.http.clone(), base_url: self.hyper_url.clone() });
        Logins::from([(hyper::ID.to_owned(), hyper)])
    }

    /// Does no I/O. `folder` is the user's state folder.
    pub fn new(folder: &Path, env: &Environment) -> Self {
        let url = |name, default| {
            env.get(name).filter(|url| !url.is_empty()).unwrap_or(default).trim_end_matches('/').to_owned()
        };
        let http = Http::default();
        crate::use_network(&http, env);
        Self {
            folder: folder.to_owned(),
            http,
            catwalk_url: url("CATWALK_URL", CATWALK_URL),
            hyper_url: url("HYPER_URL", hyper::BASE_URL),
            fetched: Mutex::default(),
        }
    }

    /// Replaces a listing with the one at `source`: a base URL, a file or `embedded`. `None` is its usual address,
    /// and only that is sent `api_key`.
    pub async fn replace(
        &self,
        listing: Listing,
        source: Option<&str>,
        cwd: &Path,
        api_key: Option<Secret>,
    ) -> Result<(), Failure> {
        let (copy, api_key) = (ListingCache::new(listing, &self.folder), api_key.filter(|_| source.is_none()));
        let source = source.unwrap_or(if listing == Listing::Hyper { &self.hyper_url } else { &self.catwalk_url });
        let is_url = ["http://", "https://"].iter().any(|scheme| source.to_ascii_lowercase().starts_with(scheme));
        let replaced = match source {
            "embedded" => copy.remove(),
            url if is_url => copy
                .fetch(&self.http, Endpoint { api_key, ..Endpoint::new("", ProviderType::default(), url) })
                .await
                .map(drop),
            path => (listing::read_text(&cwd.join(path)).map_err(|error| format!("cannot read {path}: {error}")))
                .and_then(|json| copy.replace(&json, "").map(drop)),
        };
        replaced.map_err(|cause| {
            Failure::new(format!("the catalog is unchanged: {cause}"))
                .hint("name a base URL, a JSON file or `embedded`")
        })
    }

    fn fetched(&self) -> Arc<Fetched> {
        let read = |listing| ListingCache::new(listing, &self.folder).read();
        let mut fetched = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        let load = || Arc::new(Fetched { providers: read(Listing::Catwalk), hyper: read(Listing::Hyper).pop() });
        fetched.get_or_insert_with(load).clone()
    }

    async fn fetch(&self, listing: Listing, from: Endpoint) -> Result<bool, Failure> {
        let is_new = ListingCache::new(listing, &self.folder).fetch(&self.http, from).await.map_err(Failure::new)?;
        self.fetched.lock().unwrap_or_else(PoisonError::into_inner).take_if(|_| is_new);
        Ok(is_new)
    }

    fn discovered_file(&self, name: &str) -> PathBuf {
        self.folder.join("crush-rs/models").join(name).with_extension("json")
    }
}

#[async_trait]
impl Catalog for StoredCatalog {
    fn providers(&self) -> Vec<KnownProvider> {
        let (fetched, mut providers) = (self.fetched(), embedded::providers());
        let newer = fetched.providers.iter().filter(|listed| listed.id != hyper::ID);
        let newer: Vec<_> = newer.filter_map(ProviderEntry::known).collect();
        if !newer.is_empty() {
            providers.retain(|provider| provider.id == hyper::ID);
            providers.extend(newer);
        }
        if let Some(own) = providers.iter_mut().find(|provider| provider.id == hyper::ID) {
            own.api_endpoint = format!("{}/v1", self.hyper_url);
            if let Some(listed) = &fetched.hyper {
                own.default_large.clone_from(&listed.default_large_model_id);
                own.default_small.clone_from(&listed.default_small_model_id);
            }
        }
        providers
    }

    fn models(&self, provider: &str) -> Vec<Model> {
        let fetched = self.fetched();
        let listed = fetched.hyper.iter().chain(&fetched.providers).find(|listed| listed.id == provider);
        listed.and_then(|listed| listed.models().ok()).unwrap_or_else(|| embedded::models(provider))
    }

    fn use_network(&self, env: &Environment) {
        crate::use_network(&self.http, env);
    }

    async fn update(&self) -> Result<bool, Failure> {
        self.fetch(Listing::Catwalk, Endpoint::new("", ProviderType::default(), &self.catwalk_url)).await
    }

    fn discovered(&self, name: &str) -> Option<Vec<Model>> {
        provider_entry::models(&listing::read_text(&self.discovered_file(name)).ok()?).ok()
    }

    async fn discover(&self, name: &str, endpoint: &Endpoint) -> Result<bool, Failure> {
        if endpoint.provider == hyper::ID {
            let base_url = endpoint.base_url.trim_end_matches('/').trim_end_matches("/v1").to_owned();
            return self.fetch(Listing::Hyper, Endpoint { base_url, ..endpoint.clone() }).await;
        }
        let known = self.discovered(name).unwrap_or_default();
        let models = discovery::models(&self.http, endpoint, &known).await;
        let models = models.map_err(|cause| Failure::new(endpoint.redact(&cause)))?;
        let is_new = models != known;
        if is_new {
            listing::keep(&self.discovered_file(name), &serde_json::json!(models).to_string()).map_err(Failure::new)?;
        }
        Ok(is_new)
    }
}
