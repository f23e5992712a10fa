//! Custom tools: commands that the user's config offers to the model as tools. They come from Crush 1.0.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::json::{items, str_of};
use crate::secret::Secret;
use crate::tool::builtin;
use crate::{template, text};

const MAX_NAME_BYTES: usize = 64;
const MAX_LABEL_CHARS: usize = 200;
/// The parameter by which a call picks one of a tool's actions.
const ACTION: &str = "action";

/// One tool of the config.
#[derive(Debug, Clone, PartialEq)]
pub struct CustomTool {
    pub name: String,
    /// What the tool does if it has no actions, and what its actions have in common if it has.
    pub main: Operation,
    pub actions: BTreeMap<String, Operation>,
    /// A JSON Schema that takes the place of the parameters of `main`.
    pub schema: Option<Map<String, Value>>,
    pub timeout: Duration,
    pub env: BTreeMap<String, Secret>,
    /// The scripts that a project's tool runs must still be trusted when it is called.
    pub is_from_project: bool,
}

/// A tool's own part, or one of its actions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Operation {
    pub description: String,
    pub command: String,
    /// The description of each parameter. All of them take text.
    pub params: BTreeMap<String, String>,
    pub required: Vec<String>,
    pub skips_permission: bool,
    /// Templates over the parameters, for what the user is shown of a call.
    pub title: String,
    pub summary: String,
}

/// What one call runs.
#[derive(Debug)]
pub struct CustomCall {
    /// The action's name. It is empty for a tool without actions.
    pub action: String,
    pub command: String,
    /// Every parameter with its value, which is empty if the call gives none. The command gets them as variables.
    pub variables: Vec<(String, String)>,
    pub skips_permission: bool,
    pub title: String,
    pub summary: String,
}

impl CustomTool {
    /// Fails if the tool cannot be offered. The error calls it "it".
    pub fn check(&self) -> Result<(), String> {
        let is_plain = |name: &str| {
            (1..=MAX_NAME_BYTES).contains(&name.len())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        if !is_plain(&self.name) || !self.actions.keys().all(|action| is_plain(action)) {
            return Err(format!("its name and its actions' must be up to {MAX_NAME_BYTES} letters, digits, _ and -"));
        }
        let name = self.name.to_lowercase();
        if builtin::find(&name).is_some() || name.starts_with(builtin::MCP_PREFIX) || name == super::deferral::WRAPPER {
            return Err("its name belongs to a built-in tool or to MCP servers".into());
        }
        if self.operations().any(|operation| operation.description.trim().is_empty()) {
            return Err("it and each of its actions need a description".into());
        }
        let has_own_commands =
            !self.actions.is_empty() && self.actions.values().all(|action| !action.command.is_empty());
        if self.main.command.trim().is_empty() && !has_own_commands {
            return Err("it needs a command".into());
        }
        if let Some(name) =
            self.operations().flat_map(|operation| operation.params.keys()).find(|name| !is_variable(name))
        {
            return Err(format!("its parameter {:?} is not a variable's name in lower case", text::one_line(name, 60)));
        }
        let properties = self.properties();
        let mut required = self.operations().flat_map(|operation| &operation.required);
        match required.find(|name| !properties.contains_key(*name)) {
            Some(name) => Err(format!("it requires {:?}, which is none of its parameters", text::one_line(name, 60))),
            None => Ok(()),
        }
    }

    /// The description for the model, which lists the actions.
    pub fn description(&self) -> String {
        let mut description = self.main.description.clone();
        for (name, action) in &self.actions {
            description += &format!("\n- {name}: {}", action.description);
            if !action.required.is_empty() {
                description += &format!(" (needs {})", action.required.join(", "));
            }
        }
        description
    }

    /// The JSON Schema of a call's arguments.
    pub fn parameters(&self) -> Value {
        let mut schema = self.schema.clone().unwrap_or_default();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), self.properties().into());
        schema.insert("required".into(), self.always_required().into());
        schema.into()
    }

    /// Works out what a call runs. The error is for the model.
    pub fn call(&self, input: &Map<String, Value>) -> Result<CustomCall, String> {
        let action_name = if self.actions.is_empty() { "" } else { input.get(ACTION).map_or("", str_of) };
        let action = match self.actions.get(action_name) {
            Some(action) => action,
            None if self.actions.is_empty() => &self.main,
            None => return Err(format!("{ACTION} must be one of {}", json!(self.actions.keys().collect::<Vec<_>>()))),
        };
        let mut required = self.always_required().into_iter().chain(action.required.clone());
        if let Some(missing) = required.find(|name| input.get(name).is_none_or(Value::is_null)) {
            return Err(format!("{missing} is missing"));
        }

        let mut values = Map::new();
        for name in self.properties().keys().filter(|name| is_variable(name)) {
            let value = match input.get(name) {
                Some(Value::String(text)) => text.clone(),
                Some(Value::Null) | None => String::new(),
                Some(other) => other.to_string(),
            };
            values.insert(name.clone(), value.into());
        }
        let own_or_shared = |own: &str, shared: &str| if own.is_empty() { shared } else { own }.to_owned();
        let data = Value::Object(values.clone());
        let label = |template: String| {
            template::render(&template, &data).map(|label| text::one_line(&label, MAX_LABEL_CHARS)).unwrap_or_default()
        };
        Ok(CustomCall {
            action: action_name.to_owned(),
            command: own_or_shared(&action.command, &self.main.command),
            variables: values.iter().map(|(name, value)| (name.clone(), str_of(value).to_owned())).collect(),
            skips_permission: action.skips_permission || self.main.skips_permission,
            title: label(own_or_shared(&action.title, &self.main.title)),
            summary: label(own_or_shared(&action.summary, &self.main.summary)),
        })
    }

    /// The commands that a call may run.
    pub fn commands(&self) -> impl Iterator<Item = &String> {
        self.operations().map(|operation| &operation.command).filter(|command| !command.is_empty())
    }

    fn operations(&self) -> impl Iterator<Item = &Operation> {
        std::iter::once(&self.main).chain(self.actions.values())
    }

    fn properties(&self) -> Map<String, Value> {
        let mut properties = Map::new();
        if !self.actions.is_empty() {
            properties
                .insert(ACTION.into(), json!({"type": "string", "enum": self.actions.keys().collect::<Vec<_>>()}));
        }
        if let Some(Value::Object(given)) = self.schema.as_ref().and_then(|schema| schema.get("properties")) {
            properties.extend(given.clone());
        }
        for (name, description) in self.operations().flat_map(|operation| &operation.params) {
            properties.entry(name).or_insert_with(|| json!({"type": "string", "description": description}));
        }
        properties
    }

    fn always_required(&self) -> Vec<String> {
        let mut required = self.main.required.clone();
        if let Some(given) = self.schema.as_ref().and_then(|schema| schema.get("required")) {
            required.extend(items(given).map(|name| str_of(name).to_owned()));
        }
        if !self.actions.is_empty() {
            required.push(ACTION.into());
        }
        required.sort();
        required.dedup();
        required
    }
}

/// A parameter becomes a variable only under a name in lower case, so that a model can never set `PATH` or the like.
fn is_variable(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_allowed)
}
