//! The well-known providers and their models, built into the binary. `catalog/update.py` brings them up to date.

use crush_domain::model::Model;

use super::provider_entry::{ProviderEntry, mentions, parse_models};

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

pub(super) fn entries() -> Vec<ProviderEntry> {
    serde_json::from_str(PROVIDERS).expect("a test reads every file of the catalog")
}

pub(super) fn models(provider: &str) -> Vec<Model> {
    parse_models(models_json(provider)).unwrap_or_default()
}

/// Whether the provider has a model with this id.
pub(super) fn lists(provider: &str, id: &str) -> bool {
    mentions(models_json(provider), id)
}

fn models_json(provider: &str) -> &'static str {
    MODELS.iter().find(|(id, _)| *id == provider).map_or("[]", |(_, json)| json)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_provider_has_its_default_models_and_none_that_is_retired() {
        assert_eq!(entries().len(), MODELS.len());
        for entry in entries() {
            let provider = entry.to_known_provider().unwrap();
            let ids: Vec<_> = models(&provider.id).into_iter().map(|model| model.id).collect();
            assert!(ids.iter().all(|id| !id.is_empty() && !provider.retired.contains(id)), "{}", provider.id);
            for default in [provider.default_large, provider.default_small] {
                assert!(ids.contains(&default.unwrap()), "{}", provider.id);
            }
        }
        assert_eq!(models("copilot"), []);
    }

    #[test]
    fn a_regional_id_on_bedrock_costs_a_tenth_more_than_the_global_one() {
        let models = [models("bedrock"), models("bedrock-europe")].concat();
        let price = |region: &str| {
            let id = format!("{region}.anthropic.claude-opus-5-5");
            models.iter().find(|model| model.id == id).unwrap().cost_per_1m_in
        };
        assert_eq!(["global", "us", "eu"].map(price), [4.0, 4.4, 4.4]);
    }
}
