//! The entries of the `custom_tools` key.

use std::collections::BTreeMap;
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_domain::tool::custom::{CustomTool, Operation};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::seconds;
use crate::json::Object;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

// The fields that an action has too are repeated, since the keys of a flattened type would not be checked.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct CustomToolConfig {
    /// Tells the model what the tool is for.
    description: String,
    /// A shell command. It gets each parameter as a variable, and all of them as JSON on stdin.
    command: String,
    /// The description of each parameter, by its name.
    params: BTreeMap<String, String>,
    /// A JSON Schema of the parameters, for those that are not text.
    schema: Option<Object>,
    required: Vec<String>,
    /// In seconds: 60.
    timeout: i32,
    pub env: BTreeMap<String, String>,
    /// Run it without asking.
    skip_permission: bool,
    /// Go templates over the parameters, for what you are shown of a call.
    title: String,
    summary: String,
    pub disabled: bool,
    /// What the model can choose between with the parameter `action`.
    actions: BTreeMap<String, ActionConfig>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ActionConfig {
    description: String,
    /// Without one, the tool's command runs, with `$action` set.
    command: String,
    params: BTreeMap<String, String>,
    required: Vec<String>,
    skip_permission: bool,
    title: String,
    summary: String,
}

impl CustomToolConfig {
    pub(crate) fn into_tool(self, name: String) -> CustomTool {
        let Self { description, command, params, required, skip_permission, title, summary, .. } = self;
        let main = ActionConfig { description, command, params, required, skip_permission, title, summary };
        CustomTool {
            name,
            main: main.into(),
            actions: self.actions.into_iter().map(|(name, action)| (name, action.into())).collect(),
            is_from_project: false,
            schema: self.schema,
            timeout: seconds(self.timeout).unwrap_or(DEFAULT_TIMEOUT),
            env: self.env.into_iter().map(|(name, value)| (name, Secret::new(value))).collect(),
        }
    }
}

impl From<ActionConfig> for Operation {
    fn from(action: ActionConfig) -> Self {
        let ActionConfig { description, command, params, required, skip_permission, title, summary } = action;
        Self { description, command, params, required, skips_permission: skip_permission, title, summary }
    }
}
