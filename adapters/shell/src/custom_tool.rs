//! Runs a custom tool's command. It is the user's own, as a hook is, so it runs outside the sandbox.

use std::io;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::tool::custom::{CustomCall, CustomTool};
use crush_ports::protocol::Preview;
use crush_ports::tool::{INVALID_ARGUMENTS, Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use crush_process::{Shell, UNATTENDED};
use serde_json::{Map, Value, json};

const MAX_OUTPUT_BYTES: usize = 4 << 20;
/// The arguments are passed in a variable too, and Linux refuses one of 128 KiB.
const MAX_INPUT_BYTES: usize = 120_000;

pub(crate) struct CommandTool {
    pub tool: CustomTool,
    pub shell: Shell,
}

impl Tool for CommandTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.tool.name.clone(),
            description: self.tool.description(),
            parameters: self.tool.parameters(),
            action: "execute",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let input: Map<String, Value> = arguments(input)?;
        let call = self.tool.call(&input).map_err(|problem| format!("{INVALID_ARGUMENTS}: {problem}."))?;
        let input = Value::Object(input);
        if input.to_string().len() > MAX_INPUT_BYTES || call.variables.iter().any(|(_, value)| value.contains('\0')) {
            return Err(format!("The arguments are over {MAX_INPUT_BYTES} bytes, or hold a NUL byte.").into());
        }
        Ok(Box::new(PlannedCall { tool: self.tool.clone(), shell: self.shell.clone(), call, input }))
    }
}

struct PlannedCall {
    tool: CustomTool,
    shell: Shell,
    call: CustomCall,
    input: Value,
}

#[async_trait]
impl Invocation for PlannedCall {
    fn access(&self) -> Access {
        Access::Custom { action: self.call.action.to_lowercase(), is_preapproved: self.call.skips_permission }
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let CustomCall { title, summary, action, .. } = &self.call;
        let subject = if title.is_empty() { format!("{} {action}", self.tool.name) } else { title.clone() };
        let detail = format!("{summary}\n{:#}", self.input);
        Ok(Preview::Request { subject: subject.trim_end().to_owned(), detail: detail.trim_start().to_owned() })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { tool, shell, call, input } = *self;
        let cwd = &context.settings.cwd;
        let input = input.to_string();
        let mut command = shell.command(&call.command, cwd, context.settings.env.iter());
        command.envs(UNATTENDED).envs(tool.env.iter().map(|(name, value)| (name, value.expose()))).envs(call.variables);
        command.envs(context.processes.variable.clone());
        command
            .env("CRUSH_TOOL_NAME", &tool.name)
            .env("CRUSH_TOOL_ACTION", &call.action)
            .env("CRUSH_TOOL_INPUT", &input);
        command.env("CRUSH_SESSION_ID", &context.session.0).env("CRUSH_PROJECT_DIR", cwd);
        command.env("CRUSH_VERSION", env!("CARGO_PKG_VERSION"));

        let running = crush_process::output(command, input.as_bytes(), tool.timeout, MAX_OUTPUT_BYTES);
        let output = match context.cancel.run_until_cancelled(running).await {
            None => return Err("Cancelled by the user. It may have had part of its effect.".into()),
            Some(Err(error)) if error.kind() == io::ErrorKind::TimedOut => {
                return Err(format!("The tool was stopped: it was {error}.").into());
            }
            Some(Err(error)) => return Err(format!("The tool could not be started: {error}.").into()),
            Some(Ok(output)) => output,
        };
        let stdout = output.stdout.text();
        if output.code != 0 {
            let streams = format!("{}\n{}", stdout.trim_end(), output.stderr.text());
            return Err(format!("The tool failed with exit code {}.\n{}", output.code, streams.trim())
                .trim_end()
                .into());
        }
        Ok(ToolOutput::new(stdout.trim_end(), json!({"title": call.title, "summary": call.summary})))
    }
}
