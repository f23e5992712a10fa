//! The top level of `crush.json`, and the JSON Schema that is generated from it.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde_json::Value;

use super::custom_tools::CustomToolConfig;
use super::hooks::HookEntry;
use super::options::Options;
use super::providers::{ProviderConfig, SelectedModel, Slots};
use super::servers::{LspConfig, McpConfig};
use super::values::{ConfiguredRestriction, ConfiguredRule, Limits, Timeout};

/// The section and the key of a list of rules.
pub(crate) type ListKey = [&'static str; 2];

pub(crate) const ALLOW: ListKey = ["permissions", "allowed_tools"];
pub(crate) const ASK: ListKey = ["permissions", "ask"];
pub(crate) const DENY: ListKey = ["options", "disabled_tools"];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "Crush configuration")]
pub(crate) struct Document {
    #[serde(rename = "$schema")]
    schema: String,
    /// Variables for providers and commands.
    pub env: BTreeMap<String, String>,
    /// The large model does the work; the small one writes titles.
    pub models: Slots<Option<SelectedModel>>,
    /// Saved by the model picker.
    pub recent_models: Slots<Vec<SelectedModel>>,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub mcp: BTreeMap<String, McpConfig>,
    pub lsp: BTreeMap<String, LspConfig>,
    /// Commands that the model can call as tools.
    pub custom_tools: BTreeMap<String, CustomToolConfig>,
    /// Commands to run, by event.
    pub hooks: BTreeMap<String, Vec<HookEntry>>,
    permissions: Permissions,
    pub tools: Tools,
    pub options: Options,
}

// These fields only check and describe the rules. They are read in `layers::rules`, which knows each rule's file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Permissions {
    /// Rules for calls that need no prompt.
    #[schemars(with = "Vec<String>")]
    allowed_tools: Vec<ConfiguredRule>,
    /// Rules for calls that always prompt, whatever allows them.
    #[schemars(with = "Vec<String>")]
    ask: Vec<ConfiguredRestriction>,
    /// Another place for the deny rules of `options.disabled_tools`.
    #[schemars(with = "Vec<String>")]
    deny: Vec<ConfiguredRestriction>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Tools {
    pub ls: Limits,
    pub grep: Search,
    pub glob: Search,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Search {
    /// A duration such as `10s`, or nanoseconds.
    #[schemars(with = "Value", extend("type" = ["string", "integer"]))]
    pub timeout: Option<Timeout>,
}

/// The JSON Schema of `crush.json`.
pub fn json_schema() -> Value {
    let generator = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(|schema: &mut Schema| {
        // The value that serde fills in means "not set", and is not the setting's default.
        schema.remove("default");
    }));
    generator.into_generator().into_root_schema_for::<Document>().into()
}

/// The real definition of a `part` of the schema. This looks through an `Option` and follows a `$ref`.
pub(crate) fn definition<'a>(schema: &'a Value, part: &'a Value) -> &'a Value {
    let part = part.pointer("/anyOf/0").unwrap_or(part);
    let pointer = part["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    pointer.and_then(|pointer| schema.pointer(pointer)).unwrap_or(part)
}
