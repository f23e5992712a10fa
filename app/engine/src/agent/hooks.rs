//! Hooks in the course of a turn.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::extension::hook::{HookDecision, HookEvent, HookInput, HookOutput, HookResults};
use crush_domain::failure::Failure;
use crush_domain::permission::{Access, Call};
use crush_domain::session::message::{Attachment, Message, MessageId, Part, Role, ToolCall};
use crush_domain::tool::builtin;
use crush_domain::tool::edit::patch::{self, FilePatch};
use crush_domain::turn::{Outcome, Turn};
use crush_ports::store::Change;
use crush_ports::tool::{ToolContext, ToolSpec};
use serde_json::{Map, Value};

use super::Agent;
use crate::new_id;

const IDLE_AFTER: Duration = Duration::from_secs(60);

impl Agent {
    /// A cancel ends the hooks, and leaves no ruling.
    pub(super) async fn consult(&self, occasion: HookInput<'_>) -> HookResults {
        let plan = self.plan_for_hooks(occasion);
        let planned = plan.as_ref().map(|(spec, access)| Call { tool: &spec.name, action: spec.action, access });
        let consulted = self.shared.consult_about(&self.root().id, occasion, planned, self.settings());
        let ruling = self.cancel.run_until_cancelled(consulted).await.unwrap_or_default();
        self.root().relay(&ruling);
        ruling
    }

    /// What the occasion's call will do, where a hook's condition or the full name of an MCP tool needs that.
    fn plan_for_hooks(&self, occasion: HookInput<'_>) -> Option<(ToolSpec, Access)> {
        let (HookInput::BeforeTool { tool, input, .. } | HookInput::AfterTool { tool, input, .. }) = occasion else {
            return None;
        };
        let settings = self.settings();
        let mut hooks = settings.hooks.iter().filter(|hook| hook.event == occasion.event());
        if !hooks.any(|hook| hook.condition.is_some() || tool.starts_with("mcp_")) {
            return None;
        }
        let (spec, tool) = self.shared.tools.find(tool)?;
        let invocation = tool.plan(input.clone().into(), &ToolContext::new(settings, self.live.id.clone())).ok()?;
        Some((spec, invocation.access()))
    }

    /// Before a call, or after it has given `output`. To hooks, each file of a patch is an `edit`.
    pub(super) async fn consult_on_call(
        &self,
        call: &ToolCall,
        input: &Map<String, Value>,
        output: Option<&str>,
    ) -> HookResults {
        if call.name != builtin::PATCH {
            return self.consult(occasion(&call.name, &call.id, input, output)).await;
        }
        let mut rulings = Vec::new();
        for edit in patch::of_call(input).unwrap_or_default().iter().flat_map(FilePatch::as_edits).collect::<Vec<_>>() {
            rulings.push(self.consult(occasion("edit", &call.id, &edit, output)).await);
        }
        HookResults::of_patch(rulings)
    }

    /// Whether a `Stop` hook has sent the model back to work.
    pub(super) async fn is_sent_back(&self, turn: &mut Turn) -> Result<bool, Failure> {
        let Some(last) = self.live.state().messages.last().cloned() else { return Ok(false) };
        let occasion = HookInput::Stop { answer: last.text(), was_continued: turn.was_sent_back() };
        let HookOutput { stance, halt, reason, .. } = self.consult(occasion).await.combined;
        if halt || stance != HookDecision::Deny {
            return Ok(false);
        }
        if turn.send_back(&reason) {
            let parts = Attachment::from_hook(HookEvent::Stop, &reason).map(Part::Attachment).into_iter().collect();
            let feedback = Message::new(MessageId(new_id()), Role::User, parts, self.live.now());
            self.live.commit(vec![Change::Message(Arc::new(feedback))]).await?;
        }
        Ok(true)
    }

    /// Whether the `PreCompact` hooks let a summary go ahead.
    pub(super) async fn may_summarize(&self, turn: &mut Turn, occasion: HookInput<'_>) -> bool {
        let opinion = self.consult(occasion).await.combined;
        if opinion.halt {
            turn.end(halted(&opinion));
        } else if opinion.blocks() {
            turn.forgo_summary();
            self.live.notice(format!("A hook held back the summary: {}", opinion.reason));
        }
        !opinion.blocks()
    }

    /// Tells `Notification` hooks if the user has not come back a while after the turn.
    pub(super) fn watch_for_idleness(&self) {
        if self.shared.settings.settings().hooks.iter().all(|hook| hook.event != HookEvent::Notification) {
            return;
        }
        let (shared, live) = (self.shared.clone(), self.live.clone());
        let length = live.state().session.message_count;
        self.shared.tasks.spawn(async move {
            let has_waited = shared.closing.run_until_cancelled(tokio::time::sleep(IDLE_AFTER)).await.is_some();
            if has_waited && live.state().session.message_count == length {
                shared.notify(&live, "idle_prompt", "Crush is waiting for your input".into());
            }
        });
    }
}

pub(super) fn halted(opinion: &HookOutput) -> Outcome {
    Outcome::Stopped(Failure::new(format!("a hook ended the turn: {}", opinion.reason)))
}

fn occasion<'a>(
    tool: &'a str,
    call_id: &'a str,
    input: &'a Map<String, Value>,
    output: Option<&'a str>,
) -> HookInput<'a> {
    output.map_or(HookInput::BeforeTool { tool, call_id, input }, |output| HookInput::AfterTool {
        tool,
        call_id,
        input,
        output,
    })
}
