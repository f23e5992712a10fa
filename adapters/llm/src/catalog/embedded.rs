//! The well-known providers and their models, built into the binary.

use crush_domain::model::Model;
use crush_ports::catalog::KnownProvider;

use super::provider_entry::{ProviderEntry, parse_models};

const PROVIDERS: &str = include_str!("../../catalog/providers.json");

/// Pairs each provider's id with the text of its file of models.
macro_rules! model_files {
    ($($id:literal)*) => { &[$(($id, include_str!(concat!("../../catalog/models/", $id, ".json")))),*] };
}

/// Each provider has a file of its own, so that the binary's pages for those not in use are never read from disk.
static MODELS: &[(&str, &str)] = model_files! {
    "hyper" "anthropic" "openai" "gemini" "xai" "zai" "kimi-coding" "minimax" "minimax-china" "moonshot" "synthetic"
    "aihubmix" "alibaba-singapore" "alibaba-us" "atlascloud" "baseten" "avian" "azure" "bedrock" "bedrock-europe"
    "cerebras" "chutes" "cortecs" "deepseek" "fireworks" "groq" "huggingface" "ionet" "nebius" "neuralwatt"
    "opencode-go" "opencode-zen" "openrouter" "qiniucloud" "scaleway" "vercel" "venice" "vertexai" "zhipu"
    "zhipu-coding"
};

pub(super) fn providers() -> Vec<KnownProvider> {
    let entries: Vec<ProviderEntry> = serde_json::from_str(PROVIDERS).expect("a test reads every file of the catalog");
    entries.iter().filter_map(ProviderEntry::to_known_provider).collect()
}

pub(super) fn models(provider: &str) -> Vec<Model> {
    match MODELS.iter().find(|(id, _)| *id == provider) {
        Some((_, json)) => parse_models(json).unwrap_or_default(),
        None => Vec::new(),
    }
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
