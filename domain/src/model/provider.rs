//! Providers of models: what each offers, which API it speaks, and how to reach it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::environment::Environment;
use crate::model::Model;
use crate::model::family::{Family, Generation};
use crate::secret::Secret;

/// The kind of service that a provider is, as the `type` key of its config gives it. The aliases are Crush 1.0's names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderType {
    #[serde(alias = "responses")]
    Openai,
    #[default]
    #[serde(alias = "completions")]
    OpenaiCompat,
    #[serde(alias = "messages")]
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

/// The wire protocols in which Crush can ask a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// OpenAI Chat Completions.
    #[serde(alias = "completions")]
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Messages,
    Gemini,
}

impl ProviderType {
    /// The address that requests go to when the config names no base URL.
    pub fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::Openai => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::Google => Some("https://generativelanguage.googleapis.com"),
            _ => None,
        }
    }

    /// Whether the provider's address and credentials can come from a cloud platform's own variables and files.
    pub fn is_cloud(self) -> bool {
        matches!(self, Self::Bedrock | Self::GoogleVertex)
    }

    /// Whether this kind of server is asked for its models when none are configured.
    pub fn lists_models(self) -> bool {
        !self.is_cloud() && !matches!(self, Self::Anthropic | Self::Azure | Self::Google)
    }
}

/// How the user signs in to a provider to get new credentials.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignInMethod {
    /// The user enters a code in a browser.
    Device,
    /// A command that the user has configured signs them in.
    Command,
}

/// A provider that is ready for use. It holds no secret, so front ends may see it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub id: String,
    pub name: String,
    pub kind: ProviderType,
    pub models: Vec<Model>,
    /// The id of the model that does the work when the user has chosen none.
    pub default_large: Option<String>,
    /// The id of the model that writes titles when the user has chosen none.
    pub default_small: Option<String>,
    /// The ids of the models that the catalog once listed for this provider, and no longer does.
    #[serde(skip)]
    pub retired: Vec<String>,
    /// Whether the provider is paid by subscription, so that requests cost nothing.
    pub flat_rate: bool,
    pub sign_in: Option<SignInMethod>,
    /// Whether the provider's address is on this machine.
    pub is_local: bool,
}

impl Provider {
    pub fn model(&self, id: &str) -> Option<&Model> {
        self.models.iter().find(|model| model.id == id)
    }

    /// Whether the model has left the catalog, and the user has not added it again.
    pub fn has_retired(&self, id: &str) -> bool {
        self.retired.iter().any(|retired| retired.eq_ignore_ascii_case(id))
            && !self.models.iter().any(|model| model.id.eq_ignore_ascii_case(id))
    }
}

/// Everything needed to send a provider a request, with every variable and command already expanded.
#[derive(Debug, Clone, PartialEq)]
pub struct Endpoint {
    pub provider: String,
    pub kind: ProviderType,
    /// The API of each model that names its own, by the model's id.
    pub model_apis: BTreeMap<String, Api>,
    /// The API of every other model, if the provider's type leaves no choice.
    pub default_api: Option<Api>,
    /// This is empty for a cloud platform's default address.
    pub base_url: String,
    pub api_key: Option<Secret>,
    /// Where the key is set, such as `ANTHROPIC_API_KEY`. The error for a rejected key names it.
    pub key_origin: String,
    pub headers: Vec<(String, Secret)>,
    pub extra_body: Map<String, Value>,
    pub provider_options: Map<String, Value>,
    pub system_prompt_prefix: String,
    /// Whether to mark the prompt for caching, where the API has markers.
    pub cache_markers: bool,
    /// Whether the user says that this Chat Completions server takes those markers, which are no part of its API.
    pub takes_cache_markers: bool,
    /// The variables in which the proxy, a private certificate authority, and a cloud's region and credentials are
    /// looked up.
    pub env: Environment,
}

impl Endpoint {
    /// An endpoint with no key and nothing extra.
    pub fn new(provider: impl Into<String>, kind: ProviderType, base_url: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            kind,
            model_apis: BTreeMap::new(),
            default_api: None,
            base_url: base_url.into(),
            api_key: None,
            key_origin: String::new(),
            headers: Vec::new(),
            extra_body: Map::new(),
            provider_options: Map::new(),
            system_prompt_prefix: String::new(),
            cache_markers: true,
            takes_cache_markers: false,
            env: Environment::default(),
        }
    }

    /// Whether the server is Ollama. Many configs give it a generic type, so its name and its usual port count too.
    pub fn is_ollama(&self) -> bool {
        match self.kind {
            ProviderType::Ollama => true,
            ProviderType::OpenaiCompat | ProviderType::Openai => {
                let has_usual_port = self.base_url.split('/').nth(2).is_some_and(|host| host.ends_with(":11434"));
                has_usual_port || self.provider.eq_ignore_ascii_case("ollama")
            }
            _ => false,
        }
    }

    /// The protocol in which `model` is asked.
    pub fn api(&self, model: &str) -> Api {
        if let Some(api) = self.model_apis.get(model).copied().or(self.default_api) {
            return api;
        }
        let id = model.to_ascii_lowercase();
        match self.kind {
            ProviderType::Anthropic | ProviderType::Bedrock => Api::Messages,
            ProviderType::GoogleVertex if id.contains("claude") || id.contains("anthropic") => Api::Messages,
            ProviderType::Google | ProviderType::GoogleVertex => Api::Gemini,
            ProviderType::Openai | ProviderType::Azure if is_served_by_responses(&id) => Api::Responses,
            // This gateway takes Claude's cache markers in Anthropic's own API.
            _ if self.provider == "aihubmix" && id.starts_with("claude-") => Api::Messages,
            _ if matches!(self.provider.as_str(), "opencode-go" | "opencode-zen") => Family::of(&id).native_api(),
            _ => Api::Chat,
        }
    }

    /// Masks this endpoint's secrets in text that is bound for a log or an error.
    pub fn redact(&self, text: &str) -> String {
        let secrets = self.api_key.iter().chain(self.headers.iter().map(|(_, value)| value));
        let mut redacted = text.to_owned();
        for secret in secrets {
            redacted = secret.redact(&redacted);
        }
        redacted
    }
}

/// Whether `id` is one of OpenAI's own models that the Responses API serves. Any other model behind this type of
/// provider belongs to a gateway, which may know only Chat Completions.
fn is_served_by_responses(id: &str) -> bool {
    let is_chat_only = id.starts_with("o1-mini") || id.starts_with("o1-preview") || id.contains("search-preview");
    if is_chat_only {
        return false;
    }
    Family::of(id).is_gpt_since(Generation(4, 0))
        || ["o1", "o3", "o4", "codex", "gpt-3.5-turbo"].iter().any(|family| is_in_family(id, family))
        || id == "gpt-oss-120b"
}

/// Whether a model's id is `family`, alone or followed by a hyphen and more.
fn is_in_family(id: &str, family: &str) -> bool {
    id.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::ProviderType::*;
    use super::*;

    #[test]
    fn ollama_is_known_by_its_type_its_name_or_its_port() {
        for (provider, kind, base_url, is_ollama) in [
            ("local", Ollama, "http://box/v1", true),
            ("Ollama", OpenaiCompat, "http://box/v1", true),
            ("local", OpenaiCompat, "http://box:11434/v1/", true),
            ("local", OpenaiCompat, "http://box:8080/v1", false),
            ("ollama", Anthropic, "http://box:11434", false),
        ] {
            assert_eq!(Endpoint::new(provider, kind, base_url).is_ollama(), is_ollama, "{provider} at {base_url}");
        }
    }

    #[test]
    fn the_type_and_the_model_decide_the_api() {
        for (provider, kind, model, api) in [
            ("p", Openai, "GPT-5.6-sol", Api::Responses),
            ("p", Azure, "team-gpt-4o", Api::Responses),
            ("p", Openai, "o3-2025-04-16", Api::Responses),
            ("p", Openai, "o1-mini", Api::Chat),
            ("p", Openai, "qwen3-coder", Api::Chat),
            ("p", OpenaiCompat, "gpt-5", Api::Chat),
            ("p", GoogleVertex, "claude-sonnet-4@20250514", Api::Messages),
            ("p", GoogleVertex, "gemini-3-flash", Api::Gemini),
            ("p", Openai, "gpt-10", Api::Responses),
            ("opencode-zen", OpenaiCompat, "claude-opus-7", Api::Messages),
            ("aihubmix", OpenaiCompat, "claude-sonnet-5", Api::Messages),
            ("opencode-zen", OpenaiCompat, "gpt-7", Api::Responses),
            ("opencode-go", OpenaiCompat, "gemini-5-pro", Api::Gemini),
            ("opencode-go", OpenaiCompat, "glm-6", Api::Chat),
        ] {
            assert_eq!(Endpoint::new(provider, kind, "").api(model), api, "{model}");
        }
    }
}
