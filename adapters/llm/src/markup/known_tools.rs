//! What must be known of a request's tools to read a call that is written as text.

use crush_domain::context::history::Entry;
use crush_domain::json::items;
use crush_domain::session::sent::ToolDefinition;
use crush_domain::tool::builtin;
use crush_ports::model::ModelRequest;
use serde_json::Value;

pub(super) struct KnownTools(Vec<KnownTool>);

struct KnownTool {
    name: String,
    text_parameters: Vec<String>,
}

impl KnownTools {
    pub(super) fn of(request: &ModelRequest<'_>) -> Self {
        let mut tools: Vec<_> = request.tools.iter().chain(request.deferred_tools).map(KnownTool::new).collect();
        for entry in request.history {
            if let Entry::System(update) = entry {
                tools.extend(update.tools.iter().copied().map(KnownTool::new));
            }
        }
        Self(tools)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the model may call this tool. One that it loads with a search is described only in that search's result.
    pub(super) fn has(&self, name: &str) -> bool {
        let may_be_loaded = builtin::find(name).is_some() || name.starts_with(builtin::MCP_PREFIX);
        self.find(name).is_some() || (may_be_loaded && self.find(builtin::SEARCH).is_some())
    }

    /// Reads an argument that is written without quotes, so that only the tool's schema tells `5` from `"5"`.
    pub(super) fn typed_value(&self, tool: &str, parameter: &str, text: &str) -> Value {
        if self.find(tool).is_some_and(|tool| tool.text_parameters.iter().any(|name| name == parameter)) {
            return text.into();
        }
        match text.trim() {
            // Chat templates show a model its earlier calls in Python's spelling.
            "True" => true.into(),
            "False" => false.into(),
            json => serde_json::from_str(json).unwrap_or_else(|_| text.into()),
        }
    }

    fn find(&self, name: &str) -> Option<&KnownTool> {
        self.0.iter().find(|tool| tool.name == name)
    }
}

impl KnownTool {
    fn new(definition: &ToolDefinition) -> Self {
        let properties = definition.parameters["properties"].as_object().into_iter().flatten();
        let text_parameters = properties.filter(|(_, schema)| takes_text(schema)).map(|(name, _)| name.clone());
        Self { name: definition.name.clone(), text_parameters: text_parameters.collect() }
    }
}

fn takes_text(schema: &Value) -> bool {
    schema["type"] == "string"
        || items(&schema["type"]).any(|name| name == "string")
        || items(&schema["anyOf"]).any(takes_text)
}
