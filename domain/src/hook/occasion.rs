//! The moments at which hooks run, and what a hook is told of each.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Hook, HookEvent};
use crate::session::SessionId;
use crate::text;

/// Linux refuses to start a program with a longer variable, and a guard must not be skipped that way.
const MAX_VARIABLE_BYTES: usize = 120_000;

#[derive(Debug, Clone, Copy)]
pub enum Occasion<'a> {
    BeforeTool {
        tool: &'a str,
        call_id: &'a str,
        input: &'a Map<String, Value>,
    },
    AfterTool {
        tool: &'a str,
        call_id: &'a str,
        input: &'a Map<String, Value>,
        output: &'a str,
    },
    Prompt {
        text: &'a str,
    },
    /// `source` is `startup`, `resume` or `compact`.
    SessionStart {
        source: &'a str,
    },
    SessionEnd,
    Stop {
        answer: &'a str,
        was_continued: bool,
    },
    /// `trigger` is `auto` or `manual`.
    BeforeSummary {
        trigger: &'a str,
    },
    /// A summary that the user has asked for, with what it is to dwell on.
    BeforeFocusedSummary {
        focus: &'a str,
    },
    /// `kind` is `permission_prompt` or `idle_prompt`.
    Notification {
        kind: &'a str,
        message: &'a str,
    },
}

/// One hook, ready to run.
#[derive(Debug, Clone)]
pub struct Firing<'h> {
    pub hook: &'h Hook,
    pub stdin: String,
    pub env: Vec<(&'static str, String)>,
}

impl Occasion<'_> {
    pub fn event(&self) -> HookEvent {
        match self {
            Self::BeforeTool { .. } => HookEvent::PreToolUse,
            Self::AfterTool { .. } => HookEvent::PostToolUse,
            Self::Prompt { .. } => HookEvent::UserPromptSubmit,
            Self::SessionStart { .. } => HookEvent::SessionStart,
            Self::SessionEnd => HookEvent::SessionEnd,
            Self::Stop { .. } => HookEvent::Stop,
            Self::BeforeSummary { .. } | Self::BeforeFocusedSummary { .. } => HookEvent::PreCompact,
            Self::Notification { .. } => HookEvent::Notification,
        }
    }

    /// The hooks that match, in their order, with each command once.
    pub fn firings<'h>(&self, hooks: &'h [Hook], session: &SessionId, cwd: &Path) -> Vec<Firing<'h>> {
        let mut firings: Vec<Firing<'h>> = Vec::new();
        for hook in hooks.iter().filter(|hook| hook.event == self.event()) {
            let Some(name) = self.subject().map_or(Some(""), |subject| hook.matcher.matched(subject)) else { continue };
            if firings.iter().all(|earlier| earlier.hook.command != hook.command) {
                let (stdin, env) = (self.envelope(name, session, cwd).to_string(), self.variables(session, cwd));
                firings.push(Firing { hook, stdin, env });
            }
        }
        firings
    }

    /// What a matcher is held against. `None` where there is nothing to choose between.
    fn subject(&self) -> Option<&str> {
        match self {
            Self::BeforeTool { tool, .. } | Self::AfterTool { tool, .. } => Some(tool),
            Self::SessionStart { source } => Some(source),
            Self::SessionEnd => Some("other"),
            Self::BeforeSummary { trigger } => Some(trigger),
            Self::BeforeFocusedSummary { .. } => Some("manual"),
            Self::Notification { kind, .. } => Some(kind),
            Self::Prompt { .. } | Self::Stop { .. } => None,
        }
    }

    /// A hook that matched `Bash` was written for Claude Code, and will compare `tool_name` with that.
    fn envelope(&self, name: &str, session: &SessionId, cwd: &Path) -> Value {
        let particulars = match *self {
            Self::BeforeTool { call_id, input, .. } => {
                json!({"tool_name": name, "tool_input": input, "tool_use_id": call_id})
            }
            Self::AfterTool { tool, call_id, input, output } => {
                let mut response = json!({"success": true, "output": output});
                if tool == "bash" {
                    (response["stdout"], response["stderr"]) = (output.into(), "".into());
                }
                if let Some(path) = input.get("file_path") {
                    response["filePath"] = path.clone();
                }
                json!({"tool_name": name, "tool_input": input, "tool_use_id": call_id, "tool_response": response})
            }
            Self::Prompt { text } => json!({"prompt": text}),
            Self::SessionStart { .. } => json!({"source": name}),
            Self::SessionEnd => json!({"reason": name}),
            Self::Stop { answer, was_continued } => {
                json!({"stop_hook_active": was_continued, "last_assistant_message": answer})
            }
            Self::BeforeSummary { .. } => json!({"trigger": name, "custom_instructions": ""}),
            Self::BeforeFocusedSummary { focus } => json!({"trigger": name, "custom_instructions": focus}),
            Self::Notification { message, .. } => json!({"notification_type": name, "message": message}),
        };
        let event = self.event().to_string();
        let common =
            json!({"event": event, "hook_event_name": event, "session_id": session, "cwd": cwd.to_string_lossy()});
        let fields = |object| if let Value::Object(fields) = object { fields } else { Map::new() };
        [common, particulars].into_iter().flat_map(fields).collect()
    }

    fn variables(&self, session: &SessionId, cwd: &Path) -> Vec<(&'static str, String)> {
        let folders =
            ["CRUSH_CWD", "CRUSH_PROJECT_DIR", "CLAUDE_PROJECT_DIR"].map(|name| (name, cwd.to_string_lossy().into()));
        let mut variables = vec![("CRUSH_EVENT", self.event().to_string()), ("CRUSH_SESSION_ID", session.to_string())];
        variables.extend(folders);
        if let Self::BeforeTool { tool, input, .. } | Self::AfterTool { tool, input, .. } = self {
            variables.push(("CRUSH_TOOL_NAME", (*tool).to_owned()));
            for (name, key) in [("CRUSH_TOOL_INPUT_COMMAND", "command"), ("CRUSH_TOOL_INPUT_FILE_PATH", "file_path")] {
                let value = input.get(key).and_then(Value::as_str);
                variables.extend(value.map(|value| (name, text::head(value, MAX_VARIABLE_BYTES).replace('\0', ""))));
            }
        }
        variables
    }
}
