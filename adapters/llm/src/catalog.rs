//! The well-known providers and their models, built into the binary.

use crush_domain::model::Model;
use crush_domain::provider::ProviderType;
use crush_ports::catalog::{Catalog, KnownProvider};
use serde::Deserialize;

const PROVIDERS: &str = include_str!("../catalog/providers.json");

macro_rules! model_files {
    ($($id:literal)*) => { &[$(($id, include_str!(concat!("../catalog/models/", $id, ".json")))),*] };
}

/// A file for each provider, so that the pages of those not in use are never even read from disk.
static MODELS: &[(&str, &str)] = model_files! {
    "anthropic" "openai" "gemini" "xai" "zai" "kimi-coding" "minimax" "minimax-china" "moonshot" "synthetic"
    "aihubmix" "alibaba-singapore" "alibaba-us" "atlascloud" "baseten" "avian" "azure" "bedrock" "bedrock-europe"
    "cerebras" "chutes" "cortecs" "deepseek" "fireworks" "groq" "huggingface" "ionet" "nebius" "neuralwatt"
    "opencode-go" "opencode-zen" "openrouter" "qiniucloud" "scaleway" "vercel" "venice" "vertexai" "zhipu"
    "zhipu-coding"
};

#[derive(Debug, Clone, Copy, Default)]
pub struct EmbeddedCatalog;

#[derive(Deserialize)]
struct Listed {
    id: String,
    name: String,
    #[serde(rename = "type")]
    kind: ProviderType,
    #[serde(default)]
    api_key: String,
    #[serde(default)]
    api_endpoint: String,
    default_large_model_id: Option<String>,
    default_small_model_id: Option<String>,
}

impl Catalog for EmbeddedCatalog {
    fn providers(&self) -> Vec<KnownProvider> {
        let known = |listed: Listed| KnownProvider {
            id: listed.id,
            name: listed.name,
            kind: listed.kind,
            api_key: listed.api_key,
            api_endpoint: listed.api_endpoint,
            default_large: listed.default_large_model_id,
            default_small: listed.default_small_model_id,
            headers: Vec::new(),
        };
        parse(PROVIDERS).into_iter().map(known).collect()
    }

    fn models(&self, provider: &str) -> Vec<Model> {
        MODELS.iter().find(|(id, _)| *id == provider).map_or_else(Vec::new, |(_, json)| parse(json))
    }
}

fn parse<T: Deserialize<'static>>(json: &'static str) -> Vec<T> {
    serde_json::from_str(json).expect("a test reads every file of the catalog")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_provider_has_models() {
        let providers = EmbeddedCatalog.providers();
        assert_eq!(providers.len(), MODELS.len());
        assert_eq!((providers[0].kind, providers[0].api_key.as_str()), (ProviderType::Anthropic, "$ANTHROPIC_API_KEY"));
        for provider in providers {
            let models = EmbeddedCatalog.models(&provider.id);
            assert!(!models.is_empty() && models.iter().all(|model| !model.id.is_empty()), "{}", provider.id);
        }
        assert_eq!(EmbeddedCatalog.models("copilot"), []);
    }
}
