//! The `tool_search` tool, which changes what the model is told and so lives here.

use std::sync::Weak;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_domain::tool::deferral::{self, Deferred};
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::workspace::Shared;

pub(crate) struct ToolSearch(pub Weak<Shared>);

#[derive(Deserialize)]
struct Search {
    query: String,
    #[serde(skip)]
    shared: Weak<Shared>,
}

pub(crate) fn indexed(spec: &ToolSpec, deferred: &[Deferred<'_>]) -> ToolSpec {
    ToolSpec { description: format!("{}\n{}", spec.description, deferral::index(deferred)), ..spec.clone() }
}

impl Tool for ToolSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: builtin::SEARCH.into(),
            description: "Load more tools, by their names or by keywords. These can be loaded:".into(),
            parameters: json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}),
            action: "read",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(Search { shared: self.0.clone(), ..arguments(input)? }))
    }
}

#[async_trait]
impl Invocation for Search {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let shared = self.shared.upgrade().ok_or("The workspace has closed.")?;
        let stock = shared.tools.stock(&context.settings, context.window, context.caller.is_attended());
        let found = deferral::search(&self.query, &stock.deferred());
        let lines = found.iter().map(|tool| format!("\n{}: {}", tool.name, text::one_line(tool.description, 160)));
        let text = match lines.collect::<String>() {
            none if none.is_empty() => "No tool matches. Try other words, or a name from the list.".to_owned(),
            lines => format!("These are now among your tools:{lines}"),
        };
        Ok(ToolOutput::new(text, json!({"tools": found.iter().map(|tool| tool.name).collect::<Vec<_>>()})))
    }
}
