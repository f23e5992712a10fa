//! The keys of `crush.json`. Doc comments here become the descriptions in its schema.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use crush_domain::context::attribution::{Attribution, TrailerStyle};
use crush_domain::model::{Model, ModelRef, Sampling, Selection};
use crush_domain::permission::Rule;
use crush_domain::recall::Source;
use crush_domain::secret::Secret;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::hooks::HookEntry;
use crate::json::Object;
use crate::preferences::{Notifications, Tui};
use crate::servers::{LspConfig, McpConfig};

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
    /// Commands to run, by event.
    pub hooks: BTreeMap<String, Vec<HookEntry>>,
    permissions: Permissions,
    pub tools: Tools,
    pub options: Options,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
pub(crate) struct Slots<T: Default> {
    pub large: T,
    pub small: T,
}

#[derive(Default, Deserialize, JsonSchema)]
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

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ProviderConfig {
    /// The key in `providers` is the id that counts.
    id: String,
    pub name: String,
    /// The API, such as `openai-compat` (the default), `openai` or `anthropic`.
    #[serde(rename = "type")]
    pub kind: String,
    pub base_url: String,
    pub api_key: String,
    /// Saved by signing in.
    pub oauth: Option<Object>,
    pub disable: bool,
    pub system_prompt_prefix: String,
    pub extra_headers: BTreeMap<String, String>,
    pub extra_body: Object,
    pub provider_options: Object,
    pub flat_rate: bool,
    #[schemars(schema_with = "models_schema")]
    pub models: Vec<Model>,
    /// A command that gets new AWS credentials when they are refused, such as `aws sso login`.
    pub aws_auth_refresh: String,
    /// Ask the server for its models. Unless it is set, that is done when `models` is empty.
    pub discover_models: Option<bool>,
}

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

/// A deny rule, an ask rule or a hook's condition.
pub(crate) struct ConfiguredRestriction(pub Rule);

impl<'de> Deserialize<'de> for ConfiguredRestriction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rule = Rule::parse_restriction(&String::deserialize(deserializer)?);
        rule.map(Self).map_err(|failure| Error::custom(failure.message))
    }
}

pub(crate) struct ConfiguredRule(pub Rule);

impl<'de> Deserialize<'de> for ConfiguredRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Rule::parse(&String::deserialize(deserializer)?).map(Self).map_err(|failure| Error::custom(failure.message))
    }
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
pub(crate) struct Limits {
    pub max_depth: Option<usize>,
    pub max_items: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Search {
    /// A duration such as `10s`, or nanoseconds.
    #[schemars(with = "Value", extend("type" = ["string", "integer"]))]
    pub timeout: Option<Timeout>,
}

/// Nanoseconds, as Go Crush reads it, or text such as `10s`.
#[derive(Clone, Copy)]
pub(crate) struct Timeout(pub Duration);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let from_text = || value.as_str()?.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
        let duration = value.as_u64().map(Duration::from_nanos).or_else(from_text);
        duration.map(Self).ok_or_else(|| Error::custom("expected nanoseconds, or a duration such as 10s"))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    pub attribution: AttributionConfig,
    /// More context files or folders.
    pub context_paths: Vec<String>,
    /// Replaces the two usual global context files.
    pub global_context_paths: Vec<String>,
    /// More folders of skills.
    pub skills_paths: Vec<String>,
    pub disabled_skills: Vec<String>,
    /// Deny rules. A bare name hides the tool.
    #[schemars(with = "Vec<String>")]
    disabled_tools: Vec<ConfiguredRestriction>,
    /// Where the project's sessions and logs are kept.
    pub data_directory: String,
    /// Log in detail.
    pub debug: bool,
    /// Never summarise a full context window.
    pub disable_auto_summarize: bool,
    /// Ignore the built-in catalog.
    pub disable_default_providers: bool,
    pub disable_metrics: bool,
    /// Seconds that a provider may stay silent.
    pub idle_timeout: u32,
    /// The context file that initialising a project writes.
    pub initialize_as: String,
    /// Where usage metrics go, as OTLP over HTTP. Without it, none are sent.
    #[schemars(with = "String")]
    pub metrics_endpoint: WebAddress,
    /// Whether `crush run` approves every call that is not denied.
    pub run_approval: RunApproval,
    /// `workspace` runs shell commands without a prompt, confined by the kernel.
    pub sandbox: SandboxMode,
    /// More places that confined commands may write.
    pub sandbox_write_paths: Vec<String>,
    /// Let confined commands reach the network and this machine's sockets.
    pub sandbox_network: bool,
    /// The project's own check, run before a turn that changed files ends.
    pub verify_command: String,
    /// Stands in for the agent's rules of conduct.
    pub system_prompt: String,
    /// Added to the end of the system prompt.
    pub append_system_prompt: String,
    /// Where sessions live: `sqlite`, `memory` or a `postgres://` URL.
    pub storage: String,
    /// What a PostgreSQL database knows this project by, in place of its git remote or first commit.
    pub project_name: String,
    /// Keep what is needed to undo changes to files. On unless it is turned off.
    pub checkpoints: Option<bool>,
    /// How long checkpoints are kept.
    pub checkpoint_days: Option<NonZeroU32>,
    /// The most that one project's checkpoints may take.
    pub checkpoint_megabytes: Option<NonZeroU32>,
    /// Index sessions for search. On unless it is turned off.
    pub recall: Option<bool>,
    /// Other agents whose transcripts are searched too: `claude-code` and `codex`.
    #[schemars(with = "Vec<String>")]
    pub recall_sources: Vec<RecallSource>,
    /// Start well-known language servers that are installed. On unless it is turned off.
    pub auto_lsp: Option<bool>,
    /// Log what language servers send and are sent.
    pub debug_lsp: bool,
    /// Never fetch the catalog.
    pub disable_provider_auto_update: bool,
    /// Each `provider/model`, in order. The next takes over when a provider fails or its quota is spent.
    pub fallback_models: Vec<String>,
    /// How you are told, when the window is not in focus, that the agent needs you.
    pub notifications: Option<Notifications>,
    /// An older name for `notifications`.
    pub notification_style: Option<Notifications>,
    /// An older form of `notifications: disabled`.
    pub disable_notifications: bool,
    /// Show the terminal's own progress bar while a turn runs. On unless it is turned off.
    pub progress: Option<bool>,
    pub tui: Tui,
}

#[derive(Default, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunApproval {
    #[default]
    Ask,
    All,
}

#[derive(Default, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SandboxMode {
    #[default]
    Off,
    Workspace,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RecallSource(pub Source);

impl TryFrom<String> for RecallSource {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let found = Source::ALL.into_iter().find(|source| source.name().eq_ignore_ascii_case(name.trim()));
        found.map(Self).ok_or("expected claude-code or codex")
    }
}

/// How commits and pull requests say that an agent helped.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct AttributionConfig {
    #[schemars(with = "String", extend("enum" = [TrailerStyle::AssistedBy, TrailerStyle::CoAuthoredBy, TrailerStyle::None]))]
    trailer_style: Option<TrailerStyle>,
    /// Add the line "Generated with Crush". On unless it is turned off.
    generated_with: Option<bool>,
    /// An older form of `trailer_style`.
    co_authored_by: Option<bool>,
}

impl From<AttributionConfig> for Attribution {
    fn from(config: AttributionConfig) -> Self {
        let usual = Self::default();
        let older =
            config.co_authored_by.map(|is_on| if is_on { TrailerStyle::CoAuthoredBy } else { TrailerStyle::None });
        Self {
            trailer_style: config.trailer_style.or(older).unwrap_or(usual.trailer_style),
            generated_with: config.generated_with.unwrap_or(usual.generated_with),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct WebAddress(pub Option<Secret>);

impl TryFrom<String> for WebAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Ok(Self(None)),
            url if is_web_address(url) => Ok(Self(Some(Secret::new(url)))),
            _ => Err("expected a URL that starts with http:// or https://"),
        }
    }
}

pub(crate) fn is_web_address(text: &str) -> bool {
    let is_web = |scheme: &str| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    text.split_once("://").is_some_and(|(scheme, rest)| is_web(scheme) && !rest.is_empty())
}

/// Zero and less leave the default.
pub(crate) fn seconds(count: i32) -> Option<Duration> {
    u64::try_from(count).ok().filter(|&count| count > 0).map(Duration::from_secs)
}

/// The JSON Schema of `crush.json`.
pub fn json_schema() -> Value {
    let generator = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(|schema: &mut Schema| {
        // What serde fills in means "not set", and is not the setting's default.
        schema.remove("default");
    }));
    generator.into_generator().into_root_schema_for::<Document>().into()
}

/// What a part of the schema says once its reference is followed and its leave to be null is set aside.
pub(crate) fn definition<'a>(schema: &'a Value, part: &'a Value) -> &'a Value {
    let part = part.pointer("/anyOf/0").unwrap_or(part);
    part["$ref"].as_str().and_then(|name| schema.pointer(name.strip_prefix('#')?)).unwrap_or(part)
}

/// `Model` belongs to the domain, so its schema is read off a value.
fn models_schema(_: &mut SchemaGenerator) -> Schema {
    let number = Some(0.5);
    let options = Sampling {
        temperature: number,
        top_p: number,
        top_k: Some(1),
        frequency_penalty: number,
        presence_penalty: number,
        provider_options: Object::new(),
    };
    let mut schema = schemars::schema_for_value!(
        [Model { options, reasoning_levels: vec![String::new()], ..Model::default() }].as_slice()
    );
    ["$schema", "examples"].iter().for_each(|key| drop(schema.remove(*key)));
    schema
}
