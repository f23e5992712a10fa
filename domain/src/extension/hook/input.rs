//! The events that hooks are told of, and the JSON that describes each.

use serde_json::{Map, Value, json};

use super::HookEvent;
use super::claude_tools::extend_object;
use crate::tool::builtin::NO_OUTPUT;

/// The tool call that an event is about.
#[derive(Debug, Clone, Copy)]
pub struct HookCall<'a> {
    pub tool: &'a str,
    pub id: &'a str,
    pub input: &'a Map<String, Value>,
}

/// How far a tool call has come.
#[derive(Debug, Clone, Copy)]
pub enum CallStage<'a> {
    /// Its permission has not been checked yet.
    Requested,
    /// The user is about to be asked.
    NeedsApproval,
    /// It has a result. That of a command may hold an exit status other than 0.
    Finished {
        output: &'a str,
        metadata: &'a Value,
    },
    Failed {
        error: &'a str,
    },
}

/// An event that is happening, with the details that its hooks are told.
#[derive(Debug, Clone, Copy)]
pub enum HookInput<'a> {
    Tool(HookCall<'a>, CallStage<'a>),
    /// All the calls of one reply have their results, which are paired with them here.
    AfterCalls(&'a [(HookCall<'a>, &'a str)]),
    Prompt {
        text: &'a str,
    },
    /// `source` is `startup`, `clear`, `resume` or `compact`.
    SessionStart {
        source: &'a str,
    },
    SessionEnd,
    Stop {
        answer: &'a str,
        was_continued: bool,
    },
    /// The turn has ended in an error. `kind` is Claude Code's word for it, such as `rate_limit`.
    StopFailure {
        kind: &'a str,
        details: &'a str,
    },
    SubagentStart,
    SubagentStop {
        answer: &'a str,
        was_continued: bool,
    },
    /// `trigger` is `auto` or `manual`. `focus` is the topic that the user wants the summary to dwell on, or is empty.
    BeforeSummary {
        trigger: &'a str,
        focus: &'a str,
    },
    AfterSummary {
        trigger: &'a str,
        summary: &'a str,
    },
    /// `kind` is `permission_prompt` or `idle_prompt`.
    Notification {
        kind: &'a str,
        message: &'a str,
    },
}

impl CallStage<'_> {
    /// Describes the failure of a command that has exited with a status other than 0, with the status first.
    pub fn command_failure(self) -> Option<String> {
        let Self::Finished { output, metadata } = self else { return None };
        let status = format!("Exit code {}", metadata["exit_code"].as_i64().filter(|code| *code != 0)?);
        let mut lines = vec![status.as_str()];
        lines.extend(output.lines().filter(|line| *line != status));
        Some(lines.join("\n").trim_end().to_owned())
    }
}

impl HookInput<'_> {
    pub fn event(&self) -> HookEvent {
        match self {
            Self::Tool(_, CallStage::Requested) => HookEvent::PreToolUse,
            Self::Tool(_, CallStage::NeedsApproval) => HookEvent::PermissionRequest,
            Self::Tool(_, CallStage::Finished { .. }) => HookEvent::PostToolUse,
            Self::Tool(_, CallStage::Failed { .. }) => HookEvent::PostToolUseFailure,
            Self::AfterCalls(_) => HookEvent::PostToolBatch,
            Self::Prompt { .. } => HookEvent::UserPromptSubmit,
            Self::SessionStart { .. } => HookEvent::SessionStart,
            Self::SessionEnd => HookEvent::SessionEnd,
            Self::Stop { .. } => HookEvent::Stop,
            Self::StopFailure { .. } => HookEvent::StopFailure,
            Self::SubagentStart => HookEvent::SubagentStart,
            Self::SubagentStop { .. } => HookEvent::SubagentStop,
            Self::BeforeSummary { .. } => HookEvent::PreCompact,
            Self::AfterSummary { .. } => HookEvent::PostCompact,
            Self::Notification { .. } => HookEvent::Notification,
        }
    }

    /// Returns the fields of the JSON that belong to this event. `name` is the name that a hook's matcher matched: a
    /// hook that matched `Bash` was written for Claude Code, and will compare `tool_name` with that.
    pub(super) fn fields(&self, name: &str) -> Value {
        match *self {
            Self::Tool(call, stage) => {
                let mut fields = json!({"tool_name": name, "tool_input": call.input, "tool_use_id": call.id});
                match stage {
                    CallStage::Requested | CallStage::NeedsApproval => {}
                    CallStage::Finished { output, .. } => fields["tool_response"] = response(call, output),
                    CallStage::Failed { error } => {
                        extend_object(&mut fields, json!({"error": error, "is_interrupt": false}));
                    }
                }
                fields
            }
            Self::AfterCalls(calls) => {
                let describe = |(call, output): &(HookCall<'_>, &str)| json!({"tool_name": call.tool, "tool_input": call.input, "tool_use_id": call.id, "tool_response": output});
                json!({"tool_calls": calls.iter().map(describe).collect::<Vec<_>>()})
            }
            Self::Prompt { text } => json!({"prompt": text}),
            Self::SessionStart { .. } => json!({"source": name}),
            Self::SessionEnd => json!({"reason": name}),
            Self::Stop { answer, was_continued } | Self::SubagentStop { answer, was_continued } => {
                json!({"stop_hook_active": was_continued, "last_assistant_message": answer})
            }
            Self::StopFailure { details, .. } => json!({"error": name, "error_details": details}),
            Self::SubagentStart => json!({}),
            Self::BeforeSummary { focus, .. } => json!({"trigger": name, "custom_instructions": focus}),
            Self::AfterSummary { summary, .. } => json!({"trigger": name, "compact_summary": summary}),
            Self::Notification { message, .. } => json!({"notification_type": name, "message": message}),
        }
    }
}

fn response(call: HookCall<'_>, output: &str) -> Value {
    let mut response = json!({"success": true, "output": output});
    if call.tool == "bash" {
        response["stdout"] = if output == NO_OUTPUT { "" } else { output }.into();
        response["stderr"] = "".into();
    }
    if let Some(path) = call.input.get("file_path") {
        response["filePath"] = path.clone();
    }
    response
}
