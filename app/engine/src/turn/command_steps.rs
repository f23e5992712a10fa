//! What a command's text has done on its behalf: running its shell lines, and attaching the files that it names. Each
//! is judged as a call of the model's would be, but the user is never asked.

use std::sync::Arc;

use crush_domain::call_repair;
use crush_domain::extension::claude_command;
use crush_domain::extension::hook::CallStage;
use crush_domain::failure::Failure;
use crush_domain::permission::{Access, Verdict};
use crush_domain::session::message::{Attachment, AttachmentContent, ToolCall};
use crush_domain::text;
use crush_ports::config::CredentialStore;
use crush_ports::files::ProjectFiles;
use crush_ports::jobs::Jobs;
use crush_ports::protocol::Activity;
use crush_ports::tool::{Invocation, ToolContext, ToolError};
use serde_json::{Map, Value};

use super::approval::{Approver, CallDetails};
use super::hooks::TurnHooks;
use super::state::TurnState;
use super::tool_planner::ToolPlanner;
use crate::new_id;

const TIMEOUT_SECONDS: u64 = 120;
/// How much of a failed line's output the error shows.
const MAX_SHOWN_BYTES: usize = 2000;

pub(super) struct CommandSteps {
    pub state: Arc<TurnState>,
    pub planner: ToolPlanner,
    pub hooks: TurnHooks,
    pub approver: Approver,
    pub jobs: Arc<dyn Jobs>,
    pub files: Arc<dyn ProjectFiles>,
    pub credentials: Arc<dyn CredentialStore>,
}

struct AllowedCall {
    invocation: Box<dyn Invocation>,
    access: Access,
    /// The arguments, as hooks have rewritten them.
    input: Arc<Map<String, Value>>,
}

impl CommandSteps {
    /// Returns the line's output, with credentials masked.
    pub(super) async fn run_shell_line(&self, line: &str) -> Result<String, Failure> {
        self.state.session().set_activity(Activity::RunningShell { command: line.to_owned() });
        let result = self.run(line).await;
        let masker = self.state.masker(&*self.credentials);
        match result {
            Ok(mut output) => {
                masker.mask_in_place(&mut output);
                Ok(output)
            }
            Err(ToolError(mut problem)) => {
                masker.mask_in_place(&mut problem);
                let problem = text::clip_middle(&problem, MAX_SHOWN_BYTES);
                Err(Failure::new(format!("its shell line `{}` {problem}", text::one_line(line, 200))))
            }
        }
    }

    /// Reads a file for the model. It is `None` if there is no such file, or if reading it would need approval. The
    /// model still sees its name, and can ask for it.
    pub(super) async fn attach(&self, path: &str) -> Option<Attachment> {
        let mut file = self.files.attach(path.to_owned(), self.state.settings()).await.ok()?;
        let input = Map::from_iter([("file_path".to_owned(), path.into())]);
        let allowed = self.plan_allowed("view", input, &self.context()).await.ok()?;
        // A hook may have had another file judged in its place.
        if allowed.input.get("file_path").and_then(Value::as_str) != Some(path) {
            return None;
        }
        if let AttachmentContent::Text { text, .. } = &mut file.content {
            self.state.masker(&*self.credentials).mask_in_place(text);
        }
        Some(file)
    }

    /// The error is a clause about the line.
    async fn run(&self, line: &str) -> Result<String, ToolError> {
        let input = Map::from_iter([
            ("command".to_owned(), line.into()),
            ("description".to_owned(), "A shell line of a custom command".into()),
            ("auto_background_after".to_owned(), TIMEOUT_SECONDS.into()),
        ]);
        let context = self.context();
        let planned = self.plan_allowed("bash", input, &context).await;
        let AllowedCall { invocation, access, .. } =
            planned.map_err(|ToolError(reason)| format!("is not allowed: {reason}"))?;
        let Access::Run(analysed) = access else { return Err("is not a command".into()) };
        let metadata = invocation.run(&context).await.map_err(|ToolError(error)| format!("failed: {error}"))?.metadata;

        let output = metadata["output"].as_str().unwrap_or_default().trim_end();
        let Some(status) = metadata["exit_code"].as_i64() else {
            self.jobs
                .stop(metadata["shell_id"].as_str().unwrap_or_default())
                .await
                .map_err(|failure| failure.message)?;
            return Err(format!("was stopped, since it had not ended within {TIMEOUT_SECONDS} seconds").into());
        };
        if !claude_command::has_succeeded(&analysed, status) {
            return Err(format!("failed with status {status}: {output}").into());
        }
        Ok(output.to_owned())
    }

    /// Plans a call, and fails unless the hooks and the policy allow it as it is.
    async fn plan_allowed(
        &self,
        name: &str,
        mut input: Map<String, Value>,
        context: &ToolContext,
    ) -> Result<AllowedCall, ToolError> {
        self.approver.refresh_rules().await?;
        let tool = self.planner.find_usable(name).ok_or_else(|| format!("there is no {name} tool"))?;
        let call = ToolCall { id: new_id(), name: name.to_owned(), input: Value::from(input.clone()).to_string() };
        let hooks = self.hooks.run_for_call(&call, &input, CallStage::Requested).await.combined;
        self.state.ensure_not_cancelled()?;
        if hooks.blocks() {
            return Err(format!("a hook refused it: {}", hooks.reason).into());
        }
        hooks.rewrite(&mut input);
        call_repair::repair_arguments(name, &tool.spec.parameters, &mut input);

        let mut invocation = self.planner.plan(&tool, &input, context)?;
        let details = CallDetails {
            id: call.id,
            tool: tool.spec.name,
            action: tool.spec.action,
            input: Arc::new(input),
            hook_decision: hooks.decision,
            hook_reason: hooks.reason,
        };
        let access = self.approver.inspect(&details, &mut *invocation, context).await?;
        match self.approver.judge(&details, &access, self.state.mode()) {
            Verdict::Allow => Ok(AllowedCall { invocation, access, input: details.input }),
            Verdict::Deny(rule) => Err(format!("the deny rule {rule} covers it").into()),
            Verdict::Refuse(_) => Err("plan mode allows only reading".into()),
            Verdict::Ask { reason, rules } if rules.is_empty() => Err(format!("it {reason}").into()),
            Verdict::Ask { reason, .. } => Err(format!("it {reason}; cover it in the file's allowed-tools").into()),
        }
    }

    fn context(&self) -> ToolContext {
        let mut context = self.state.command_context();
        context.masker = Arc::new(self.state.masker(&*self.credentials));
        context
    }
}
