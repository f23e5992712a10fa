//! The well-known providers and their models, built into the binary.

use crush_domain::model::Model;
use crush_ports::catalog::KnownProvider;

use super::provider_entry::{self, ProviderEntry};

const PROVIDERS: &str = include_str!("../../catalog/providers.json");

macro_rules! model_files {
    ($($id:literal)*) => { &[$(($id, include_str!(concat!("../../catalog/models/", $id, ".json")))),*] };
}

/// A file for each provider, so that the pages of those not in use are never even read from disk.
static MODELS: &[(&str, &str)] = model_files! {
    "hyper" "anthropic" "openai" "gemini" "xai" "zai" "kimi-coding" "minimax" "minimax-china" "moonshot" "synthetic"
    "aihubmix" "alibaba-singapore" "alibaba-us" "atlascloud" "baseten" "avian" "azure" "bedrock" "bedrock-europe"
    "cerebras" "chutes" "cortecs" "deepseek" "fireworks" "groq" "huggingface" "ionet" "nebius" "neuralwatt"
    "opencode-go" "opencode-zen" "openrouter" "qiniucloud" "scaleway" "vercel" "venice" "vertexai" "zhipu"
    "zhipu-coding"
};

pub(super) fn providers() -> Vec<KnownProvider> {
    let listed: Vec<ProviderEntry> = serde_json::from_str(PROVIDERS).expect("a test reads every file of the catalog");
    listed.iter().filter_map(ProviderEntry::known).collect()
}

pub(super) fn models(provider: &str) -> Vec<Model> {
    MODELS
        .iter()
        .find(|(id, _)| *id == provider)
        .and_then(|(_, json)| provider_entry::models(json).ok())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_provider_has_models() {
        assert_eq!(providers().len(), MODELS.len());
        for provider in providers() {
            let models = models(&provider.id);
            assert!(!models.is_empty() && models.iter().all(|model| !model.id.is_empty()), "{}", provider.id);
        }
        assert_eq!(models("copilot"), []);
    }
}
