//! The keys of `crush.json`.

use std::collections::BTreeMap;
use std::time::Duration;

use crush_domain::model::{Model, ModelRef, Sampling, Selection};
use crush_domain::permission::Rule;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::json::Object;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Document {
    pub env: BTreeMap<String, String>,
    pub models: Slots<Option<SelectedModel>>,
    pub recent_models: Slots<Vec<SelectedModel>>,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub permissions: Permissions,
    pub tools: Tools,
    pub options: Options,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Slots<T> {
    pub large: T,
    pub small: T,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct SelectedModel {
    provider: String,
    model: String,
    reasoning_effort: String,
    think: bool,
    max_tokens: u64,
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<u64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    provider_options: Object,
}

impl SelectedModel {
    /// Either half of the model's name may be empty.
    pub(crate) fn into_selection(self) -> Selection {
        let Self { temperature, top_p, top_k, frequency_penalty, presence_penalty, provider_options, .. } = self;
        Selection {
            model: ModelRef::new(self.provider, self.model),
            reasoning_effort: Some(self.reasoning_effort).filter(|effort| !effort.is_empty()),
            think: self.think,
            max_tokens: Some(self.max_tokens).filter(|&tokens| tokens > 0),
            sampling: Sampling { temperature, top_p, top_k, frequency_penalty, presence_penalty, provider_options },
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ProviderConfig {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub base_url: String,
    pub api_key: String,
    pub oauth: Option<IgnoredAny>,
    pub disable: bool,
    pub system_prompt_prefix: String,
    pub extra_headers: BTreeMap<String, String>,
    pub extra_body: Object,
    pub provider_options: Object,
    pub flat_rate: bool,
    pub models: Vec<Model>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Permissions {
    pub allowed_tools: Vec<ConfiguredRule>,
}

pub(crate) struct ConfiguredRule(pub Rule);

impl<'de> Deserialize<'de> for ConfiguredRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Rule::parse(&String::deserialize(deserializer)?).map(Self).map_err(|failure| Error::custom(failure.message))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Tools {
    pub ls: Ls,
    pub grep: Search,
    pub glob: Search,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Ls {
    pub max_depth: Option<usize>,
    pub max_items: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Search {
    pub timeout: Option<Timeout>,
}

/// Nanoseconds, as Go Crush reads it, or text such as `10s`.
#[derive(Clone, Copy)]
pub(crate) struct Timeout(pub Duration);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let from_text = || value.as_str()?.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
        let duration = value.as_u64().map(Duration::from_nanos).or_else(from_text);
        duration.map(Self).ok_or_else(|| Error::custom("expected nanoseconds, or a duration such as 10s"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Options {
    pub context_paths: Vec<String>,
    pub global_context_paths: Vec<String>,
    pub disabled_tools: Vec<ConfiguredRule>,
    pub data_directory: String,
    pub debug: bool,
    pub disable_auto_summarize: bool,
    pub disable_default_providers: bool,
    pub idle_timeout: u32,
    pub run_approval: RunApproval,
    pub storage: String,
}

#[derive(Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunApproval {
    #[default]
    Ask,
    All,
}
