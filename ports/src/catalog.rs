//! The port to the catalog, which lists the well-known providers and their models.

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::provider::{Endpoint, ProviderType};

/// The stored lists of providers and models. Only the async methods use the network.
///
/// Providers and models are asked for separately, so that start-up parses only the models of providers in use.
#[async_trait]
pub trait Catalog: Send + Sync {
    /// Every well-known provider, in the order in which a default one is picked.
    fn providers(&self) -> Vec<KnownProvider>;

    /// A provider's models. There are none for a provider that the catalog lacks.
    fn models(&self, provider: &str) -> Vec<Model>;

    /// Makes later requests use the proxy and the private CA that `env` names.
    fn use_network(&self, env: &Environment);

    /// Fetches the catalog if there is a newer one, and returns whether there was.
    async fn update(&self) -> Result<bool, Failure>;

    /// The models that [`Catalog::discover`] last stored under `name`, in any process.
    fn discovered(&self, name: &str) -> Option<Vec<Model>>;

    /// Asks a server for its models, stores them under `name`, and returns whether they have changed.
    async fn discover(&self, name: &str, endpoint: &Endpoint) -> Result<bool, Failure>;
}

/// What the catalog says about a provider. Its templates are expanded like values in the config.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct KnownProvider {
    pub id: String,
    pub name: String,
    pub kind: ProviderType,
    /// A template for the key, such as `$ANTHROPIC_API_KEY`. It may be empty.
    pub api_key: String,
    /// The base URL, or a template for it. It may be empty.
    pub api_endpoint: String,
    /// The id of the large model that is used unless the user chooses one.
    pub default_large: Option<String>,
    /// The id of the small model that is used unless the user chooses one.
    pub default_small: Option<String>,
    /// The ids of the models that the catalog once listed, and no longer does.
    pub retired: Vec<String>,
    /// The names and values of the headers that every request carries.
    pub headers: Vec<(String, String)>,
}
