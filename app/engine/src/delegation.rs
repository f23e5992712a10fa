//! The `agent` and `agentic_fetch` tools, which hand a task to a sub-agent.

use std::sync::Weak;

use async_trait::async_trait;
use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::subagent::SubagentSpec;
use crush_domain::permission::{Access, Rule};
use crush_domain::session::message::ToolCall;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent;
use crate::workspace::Shared;

/// The built-in sub-agent.
const EXPLORER: &str = "explore";

pub(crate) struct Delegate(pub Weak<Shared>);

pub(crate) struct Research(pub Weak<Shared>);

#[derive(Deserialize)]
struct Task {
    prompt: String,
    url: Option<String>,
    subagent_type: Option<String>,
}

struct Delegation {
    shared: Weak<Shared>,
    mission: SubagentSpec,
    prompt: String,
    access: Access,
}

fn task(input: Value) -> Result<Task, ToolError> {
    let task: Task = arguments(input)?;
    if task.prompt.trim().is_empty() {
        Err("The prompt is empty. Say what is to be found out.".into())
    } else {
        Ok(task)
    }
}

impl Tool for Delegate {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "agent".into(),
            description: "Have a sub-agent search and read the project, and report. It sees only your prompt and \
                changes nothing. Use it for broad questions; several calls run at once."
                .into(),
            parameters: json!({"type": "object", "properties": {"prompt": {"type": "string"}}, "required": ["prompt"]}),
            action: "read",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let (Task { prompt, subagent_type, .. }, known) = (task(input)?, &context.settings.agent_definitions);
        let name = subagent_type.unwrap_or_default().trim().to_lowercase();
        let mission = match known.iter().find(|specialist| specialist.name == name) {
            Some(specialist) => SubagentSpec::of(specialist),
            None if ["", EXPLORER].contains(&&*name) => SubagentSpec::exploring(),
            None => return Err(format!("There is no such agent. The agents are: {}.", names(known).join(", ")).into()),
        };
        Ok(Box::new(Delegation { shared: self.0.clone(), mission, prompt, access: Access::None }))
    }
}

/// Whether a call starts one of the user's own sub-agents, which unlike the built-in one may change files.
pub(crate) fn may_write(call: &ToolCall, agent_definitions: &[AgentDefinition]) -> bool {
    if call.name != "agent" {
        return false;
    }
    let Ok(task) = serde_json::from_str::<Task>(&call.input) else { return false };
    let name = task.subagent_type.unwrap_or_default().trim().to_lowercase();
    agent_definitions.iter().any(|specialist| specialist.name == name)
}

fn names(agent_definitions: &[AgentDefinition]) -> Vec<&str> {
    let own = agent_definitions.iter().map(|specialist| &*specialist.name).filter(|name| *name != EXPLORER);
    std::iter::once(EXPLORER).chain(own).collect()
}

/// Adds the user's own sub-agents to what a model is told of `agent`.
pub(crate) fn offer(agent_definitions: &[AgentDefinition], spec: &mut ToolSpec) {
    if agent_definitions.is_empty() {
        return;
    }
    spec.description += &format!(" That is the type {EXPLORER}. These may also change files:");
    spec.description.extend(agent_definitions.iter().map(|it| format!("\n- {}: {}", it.name, it.description)));
    spec.parameters["properties"]["subagent_type"] = json!({"type": "string", "enum": names(agent_definitions)});
}

impl Tool for Research {
    fn spec(&self) -> ToolSpec {
        let text = json!({"type": "string"});
        ToolSpec {
            name: "agentic_fetch".into(),
            description: "Have a sub-agent answer a question from a web page and its links, or with no url from a \
                web search. Only its answer enters your context."
                .into(),
            parameters: json!({"type": "object", "properties": {"prompt": text, "url": text}, "required": ["prompt"]}),
            action: "fetch",
            read_only: true,
        }
    }

    /// What is approved for this call is what its sub-agent may fetch unasked.
    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let (Task { mut prompt, url, .. }, shared) =
            (task(input)?, self.0.upgrade().ok_or("The workspace has closed.")?);
        let mut access = Access::Browse;
        if let Some(url) = url.filter(|url| !url.trim().is_empty()) {
            let (_, fetch) = shared.tools.find("web_fetch").ok_or("No tool here fetches pages.")?;
            access = fetch.plan(json!({"url": url}), context)?.access();
            prompt = format!("{prompt}\n\nStart at {url}");
        }
        let is_named = context.settings.rules.allows_every("agentic_fetch", "fetch");
        let mut hosts = vec![if let Access::Fetch(host) = &access { host.to_string() } else { "*".into() }];
        hosts.extend(is_named.then(|| "*".into()));
        let grants = hosts.iter().filter_map(|host| Rule::parse(&format!("fetch({host})")).ok()).collect();
        Ok(Box::new(Delegation { shared: self.0.clone(), mission: SubagentSpec::browsing(grants), prompt, access }))
    }
}

#[async_trait]
impl Invocation for Delegation {
    fn access(&self) -> Access {
        self.access.clone()
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: "Research on the web".into(), detail: self.prompt.clone() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let shared = self.shared.upgrade().ok_or("The workspace has closed.")?;
        agent::delegate(shared, self.mission, self.prompt, context).await
    }
}
