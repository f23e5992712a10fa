//! Providers: what they offer and how to reach them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::Model;
use crate::secret::Secret;

/// A provider's `type`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderType {
    Openai,
    #[default]
    OpenaiCompat,
    Anthropic,
    Openrouter,
    Vercel,
    Hyper,
    Ollama,
    Llamacpp,
    Lmstudio,
    Litellm,
    Omlx,
    Azure,
    Bedrock,
    Google,
    GoogleVertex,
}

/// A wire protocol that we speak.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// OpenAI Chat Completions.
    Chat,
    /// Anthropic Messages.
    Messages,
}

impl ProviderType {
    /// `None` for a type that this version cannot talk to.
    pub fn api(self) -> Option<Api> {
        match self {
            Self::Anthropic => Some(Api::Messages),
            Self::Azure | Self::Bedrock | Self::Google | Self::GoogleVertex => None,
            _ => Some(Api::Chat),
        }
    }

    /// Where requests go when nothing names a base URL.
    pub fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::Openai => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com"),
            _ => None,
        }
    }
}

/// A provider that is ready for use. It holds no secret, so front ends may see it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub id: String,
    pub name: String,
    pub kind: ProviderType,
    pub models: Vec<Model>,
    pub default_large: Option<String>,
    pub default_small: Option<String>,
    /// Paid by subscription, so requests cost nothing.
    pub flat_rate: bool,
}

impl Provider {
    pub fn model(&self, id: &str) -> Option<&Model> {
        self.models.iter().find(|model| model.id == id)
    }
}

/// How to send a provider a request, with every variable and command expanded.
#[derive(Debug, Clone, PartialEq)]
pub struct Endpoint {
    pub provider: String,
    pub kind: ProviderType,
    pub api: Api,
    pub base_url: String,
    pub api_key: Option<Secret>,
    /// Where the key is set, such as `ANTHROPIC_API_KEY`, for the error that says it is wrong.
    pub key_origin: String,
    pub headers: Vec<(String, Secret)>,
    pub extra_body: Map<String, Value>,
    pub provider_options: Map<String, Value>,
    pub system_prompt_prefix: String,
    /// Whether to mark the prompt for caching, where the API has markers.
    pub cache_markers: bool,
}

impl Endpoint {
    /// An endpoint with no key and nothing extra.
    pub fn new(provider: impl Into<String>, kind: ProviderType, api: Api, base_url: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            kind,
            api,
            base_url: base_url.into(),
            api_key: None,
            key_origin: String::new(),
            headers: Vec::new(),
            extra_body: Map::new(),
            provider_options: Map::new(),
            system_prompt_prefix: String::new(),
            cache_markers: true,
        }
    }

    /// Masks this endpoint's secrets in text that is bound for a log or an error.
    pub fn redact(&self, text: &str) -> String {
        let secrets = self.api_key.iter().chain(self.headers.iter().map(|(_, value)| value));
        secrets.fold(text.to_owned(), |text, secret| secret.redact(&text))
    }
}
