//! The `agent` and `agentic_fetch` tools, which hand a task to a sub-agent.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::subagent::{self, EXPLORER, GENERAL, SubagentSpec};
use crush_domain::permission::{Access, Rule};
use crush_domain::session::message::ToolCall;
use crush_domain::tool::builtin::AGENT;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::registry::{CallHandles, SessionTool, SubagentSpawner};

const AGENTIC_FETCH: &str = "agentic_fetch";
const WORKTREE: &str = "worktree";

pub(super) struct AgentTool;

#[derive(Deserialize, JsonSchema)]
struct AgentArguments {
    prompt: String,
    #[schemars(extend("enum" = [EXPLORER, GENERAL]))]
    subagent_type: Option<String>,
    run_in_background: Option<bool>,
    #[schemars(extend("enum" = [WORKTREE]))]
    isolation: Option<String>,
}

impl AgentArguments {
    fn agent_name(&self) -> String {
        self.subagent_type.as_deref().unwrap_or_default().trim().to_lowercase()
    }
}

impl SessionTool for AgentTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: AGENT.into(),
            description: "Hand a task to a sub-agent. explore, the default, only reads; general-purpose also edits \
                and runs commands. Delegate broad searches and independent parts, not small jobs. It sees only \
                your prompt: give the goal, what you know and what to report."
                .into(),
            parameters: parameters_of::<AgentArguments>(),
            action: "read",
            read_only: true,
        }
    }

    fn plan(
        &self,
        input: Value,
        context: &ToolContext,
        handles: &CallHandles,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: AgentArguments = arguments(input)?;
        check_prompt(&arguments.prompt)?;
        let definitions = &context.settings.agent_definitions;
        let Some(mut spec) = SubagentSpec::named(&arguments.agent_name(), definitions) else {
            let names = subagent::names(definitions).join(", ");
            return Err(format!("There is no such agent. The agents are: {names}.").into());
        };
        spec.is_background |= arguments.run_in_background == Some(true);
        match arguments.isolation.as_deref().map(str::trim) {
            None | Some("") => {}
            Some(kind) if kind.eq_ignore_ascii_case(WORKTREE) => spec.is_isolated = true,
            Some(_) => return Err("The only isolation is \"worktree\".".into()),
        }
        let spawner = handles.subagents.clone();
        Ok(Box::new(SubagentCall { spawner, spec, prompt: arguments.prompt, access: Access::None }))
    }
}

/// Whether a call starts a sub-agent that may change files. Only the built-in explorer cannot.
pub(crate) fn may_write(call: &ToolCall, definitions: &[AgentDefinition]) -> bool {
    if call.name != AGENT {
        return false;
    }
    let Ok(arguments) = serde_json::from_str::<AgentArguments>(&call.input) else { return false };
    let name = arguments.agent_name();
    name == GENERAL || definitions.iter().any(|definition| definition.name == name)
}

pub(super) struct AgenticFetchTool;

#[derive(Deserialize, JsonSchema)]
struct FetchArguments {
    prompt: String,
    url: Option<String>,
}

impl SessionTool for AgenticFetchTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: AGENTIC_FETCH.into(),
            description: "Have a sub-agent answer a question from a web page and its links, or with no url from a \
                web search. Only its answer enters your context."
                .into(),
            parameters: parameters_of::<FetchArguments>(),
            action: "fetch",
            read_only: true,
        }
    }

    fn plan(
        &self,
        input: Value,
        context: &ToolContext,
        handles: &CallHandles,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let FetchArguments { mut prompt, url } = arguments(input)?;
        check_prompt(&prompt)?;
        let mut access = Access::Browse;
        if let Some(url) = url.filter(|url| !url.trim().is_empty()) {
            let fetch = handles.tools.find("web_fetch").ok_or("No tool here fetches pages.")?;
            access = fetch.plan(json!({"url": url}), context, handles)?.access();
            prompt = format!("{prompt}\n\nStart at {url}");
        }
        // The sub-agent may fetch, without asking, whatever the user approves for this call.
        let mut hosts = Vec::new();
        if let Access::Fetch(host) = &access {
            hosts.push(host.to_string());
        }
        if hosts.is_empty() || context.settings.rules.allows_every(AGENTIC_FETCH, "fetch") {
            hosts.push("*".to_owned());
        }
        let grants = hosts.iter().filter_map(|host| Rule::parse(&format!("fetch({host})")).ok()).collect();
        let spawner = handles.subagents.clone();
        Ok(Box::new(SubagentCall { spawner, spec: SubagentSpec::browsing(grants), prompt, access }))
    }
}

fn check_prompt(prompt: &str) -> Result<(), ToolError> {
    if prompt.trim().is_empty() {
        return Err("The prompt is empty. Say what the sub-agent is to do.".into());
    }
    Ok(())
}

struct SubagentCall {
    spawner: Arc<dyn SubagentSpawner>,
    spec: SubagentSpec,
    prompt: String,
    access: Access,
}

#[async_trait]
impl Invocation for SubagentCall {
    fn access(&self) -> Access {
        self.access.clone()
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Request { subject: "Research on the web".into(), detail: self.prompt.clone() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.spawner.run(self.spec, self.prompt, context).await
    }
}
