//! The `lsp_*` tools. A language server finds and proposes; what is written is written here, as `edit` does it.

mod changing;
mod locating;
mod reading;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::{Access, ResolvedPath};
use crush_ports::code::CodeIntel;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{call, paths};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    CallHierarchy,
    Definition,
    Diagnostics,
    References,
    Rename,
    ReplaceSymbol,
    Restart,
    Symbols,
}

/// Each tool's name, description and parameters. Those before the `|` are required.
const TOOLS: [(Kind, &str, &str, &str); 8] = [
    (
        Kind::CallHierarchy,
        "lsp_call_hierarchy",
        "List what calls a function, or what it calls.",
        "symbol direction|path line",
    ),
    (Kind::Definition, "lsp_definition", "Show where a symbol is defined.", "symbol|path line"),
    (Kind::Diagnostics, "lsp_diagnostics", "List the errors and warnings of a file, or of the project.", "|file_path"),
    (Kind::References, "lsp_references", "List every use of a symbol.", "symbol|path line"),
    (Kind::Rename, "lsp_rename", "Rename a symbol in every file that uses it.", "symbol new_name|path line"),
    (
        Kind::ReplaceSymbol,
        "lsp_replace_symbol",
        "Replace or delete the whole lines of a function, type or other symbol, or add lines next to them.",
        "symbol file_path|replacement action line",
    ),
    (Kind::Restart, "lsp_restart", "Restart one language server, or all.", "|name"),
    (Kind::Symbols, "lsp_symbols", "Outline a file's symbols.", "file_path|"),
];

pub fn code_tools(intel: Arc<dyn CodeIntel>) -> Vec<Arc<dyn Tool>> {
    let tool = |(kind, name, description, parameters): (Kind, &str, &str, &str)| {
        let required: Vec<_> = parameters.split('|').take(1).flat_map(str::split_whitespace).collect();
        let names = parameters.split(['|', ' ']).filter(|name| !name.is_empty());
        let schema = call::object(names.map(|name| (name, parameter(name))).collect(), &required);
        let action = if matches!(kind, Kind::Rename | Kind::ReplaceSymbol) { "write" } else { "read" };
        let spec = call::spec(name, action, description, schema);
        Arc::new(CodeTool {
            kind,
            spec: ToolSpec { read_only: spec.read_only && kind != Kind::Restart, ..spec },
            intel: intel.clone(),
        }) as _
    };
    TOOLS.into_iter().map(tool).collect()
}

fn parameter(name: &str) -> Value {
    match name {
        "direction" => json!({"type": "string", "enum": ["incoming", "outgoing"]}),
        "action" => json!({"type": "string", "enum": ["replace", "add_before", "add_after", "delete"]}),
        "path" => json!({"type": "string", "description": "A file or folder in which the symbol appears"}),
        "line" => json!({"type": "integer", "description": "Where it appears, if several share its name"}),
        _ => json!({"type": "string"}),
    }
}

struct CodeTool {
    kind: Kind,
    spec: ToolSpec,
    intel: Arc<dyn CodeIntel>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    symbol: String,
    path: PathBuf,
    file_path: PathBuf,
    line: Option<usize>,
    direction: String,
    new_name: String,
    replacement: String,
    action: String,
    name: String,
}

struct Question {
    kind: Kind,
    asked: Arguments,
    /// The file or folder that it is about.
    place: ResolvedPath,
    intel: Arc<dyn CodeIntel>,
}

impl Tool for CodeTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn plan(&self, mut input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        crate::arguments::repair(&mut input, &self.spec.parameters);
        let mut required = self.spec.parameters["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(name) = required.find(|name| input[name].as_str().is_none_or(|it| it.trim().is_empty())) {
            return Err(format!("Invalid arguments: {name} is missing. Correct them and call again.").into());
        }
        let asked: Arguments = arguments(input)?;
        let place = paths::resolve(
            if asked.path == Path::new("") { &asked.file_path } else { &asked.path },
            &context.settings,
        )?;
        Ok(Box::new(Question { kind: self.kind, asked, place, intel: self.intel.clone() }))
    }
}

#[async_trait]
impl Invocation for Question {
    /// What is to be written is judged once the server has said what that is.
    fn access(&self) -> Access {
        Access::Read(self.place.clone())
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Read { path: self.place.real.clone() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        if let Err(error) = self.place.real.metadata() {
            return Err(paths::unreadable("view", &self.place.real, &error, &context.settings));
        }
        let answer = async {
            match self.kind {
                Kind::CallHierarchy => self.calls(context).await,
                Kind::Definition => self.definitions(context).await,
                Kind::Diagnostics => self.diagnostics(context).await,
                Kind::References => self.references(context).await,
                Kind::Rename => self.rename(context).await,
                Kind::ReplaceSymbol => self.replace(context).await,
                Kind::Restart => self.restart().await,
                Kind::Symbols => self.outline().await,
            }
        };
        context.cancel.run_until_cancelled(answer).await.ok_or("Cancelled by the user. No file has changed.")?
    }
}
