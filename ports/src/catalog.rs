//! The list of well-known providers and their models.

use crush_domain::model::Model;
use crush_domain::provider::ProviderType;

/// Providers and models are asked for apart, so that start-up reads the models of only those in use.
pub trait Catalog: Send + Sync {
    /// In the order in which a default is picked.
    fn providers(&self) -> Vec<KnownProvider>;

    /// Empty for a provider that the catalog lacks.
    fn models(&self, provider: &str) -> Vec<Model>;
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
