//! The list of well-known providers and their models.

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::provider::{Endpoint, ProviderType};

/// Providers and models are asked for apart, so that start-up reads the models of only those in use.
/// Only the async methods use the network.
#[async_trait]
pub trait Catalog: Send + Sync {
    /// In the order in which a default is picked.
    fn providers(&self) -> Vec<KnownProvider>;

    /// Empty for a provider that the catalog lacks.
    fn models(&self, provider: &str) -> Vec<Model>;

    /// Makes later requests use the proxy and the private CA that `env` names.
    fn use_network(&self, env: &Environment);

    /// Fetches the list if there is a newer one, and says whether there was.
    async fn update(&self) -> Result<bool, Failure>;

    /// What [`Catalog::discover`] last found under this name, in any process.
    fn discovered(&self, name: &str) -> Option<Vec<Model>>;

    /// Asks a server for its models, keeps them under `name`, and says whether they have changed.
    async fn discover(&self, name: &str, endpoint: &Endpoint) -> Result<bool, Failure>;
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct KnownProvider {
    pub id: String,
    pub name: String,
    pub kind: ProviderType,
    /// A template such as `$ANTHROPIC_API_KEY`, or empty.
    pub api_key: String,
    /// A URL, a template, or empty.
    pub api_endpoint: String,
    pub default_large: Option<String>,
    pub default_small: Option<String>,
    pub headers: Vec<(String, String)>,
}
