//! Chooses the hooks that run for an event, and builds the JSON and the variables that each is given.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Hook, HookEvent};
use crate::environment::Environment;
use crate::permission::{Access, Call, Match, PermissionSettings, claude_names};
use crate::session::SessionId;
use crate::text;

/// Values are cut to this length. Linux refuses to start a program with a much longer variable, which would skip a
/// guard.
const MAX_VARIABLE_BYTES: usize = 120_000;

/// An event that is happening, with the details that its hooks are told.
#[derive(Debug, Clone, Copy)]
pub enum HookInput<'a> {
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
    /// A summary that the user has asked for, with the topic that it should focus on.
    BeforeFocusedSummary {
        focus: &'a str,
    },
    /// `kind` is `permission_prompt` or `idle_prompt`.
    Notification {
        kind: &'a str,
        message: &'a str,
    },
}

/// A borrowed view of the settings that decide which hooks run and what they are told.
#[derive(Debug, Clone, Copy)]
pub struct HookSettings<'a> {
    pub hooks: &'a [Hook],
    pub env: &'a Environment,
    /// A hook's condition is a permission rule, and is matched like one.
    pub permissions: PermissionSettings<'a>,
}

/// One hook, ready to run.
#[derive(Debug, Clone)]
pub struct HookInvocation<'h> {
    pub hook: &'h Hook,
    pub stdin: String,
    pub env: Vec<(&'static str, String)>,
    /// Whether the hook can approve the call. It cannot if its condition covers only a part of the call.
    pub may_allow: bool,
}

impl HookInput<'_> {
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

    /// Returns the hooks that match, in their order and without duplicates. `planned` is what a tool call will do, and
    /// is `None` if its arguments are invalid.
    pub fn invocations<'h>(
        &self,
        settings: HookSettings<'h>,
        session: &SessionId,
        planned: Option<Call<'_>>,
    ) -> Vec<HookInvocation<'h>> {
        let cwd = settings.permissions.cwd;
        let mut invocations: Vec<HookInvocation<'h>> = Vec::new();
        for hook in settings.hooks.iter().filter(|hook| hook.event == self.event()) {
            let claude_names = self.claude_names(settings, planned);
            let name = match self.subject() {
                Some(subject) if hook.is_for_claude_code => {
                    hook.matcher.matched_in_claude_code(&claude_names).or(hook.matcher.matched(subject, &claude_names))
                }
                Some(subject) => hook.matcher.matched(subject, &claude_names),
                None => Some(""),
            };
            let Some(name) = name else { continue };
            let fit = self.match_condition(hook, settings, planned);
            if fit == Match::No {
                continue;
            }
            let may_allow = fit == Match::Yes;
            if let Some(earlier) = invocations.iter_mut().find(|earlier| earlier.hook.runs_the_same_as(hook)) {
                earlier.may_allow |= may_allow;
                continue;
            }
            let mut envelope = self.envelope(name, session, cwd);
            // Claude Code's hooks expect an absolute path, and so must a hook that runs in another folder.
            if hook.dir.is_some() || hook.is_for_claude_code || claude_names.iter().any(|theirs| theirs == name) {
                make_paths_absolute(&mut envelope, settings);
            }
            let env = self.variables(&envelope, session, hook.working_dir(cwd), cwd);
            invocations.push(HookInvocation { hook, stdin: envelope.to_string(), env, may_allow });
        }
        invocations
    }

    /// Returns Claude Code's names for the tool that the event is about.
    fn claude_names(&self, settings: HookSettings<'_>, planned: Option<Call<'_>>) -> Vec<String> {
        let (Self::BeforeTool { tool, .. } | Self::AfterTool { tool, .. }) = self else { return Vec::new() };
        // The model knows an MCP tool with a long name by a shorter one.
        let tool = match planned.map(|call| call.access) {
            Some(Access::Mcp(full_name)) => full_name.as_str(),
            _ => tool,
        };
        claude_names::of_tool(tool, settings.permissions.mcp_servers.keys())
    }

    fn match_condition(&self, hook: &Hook, settings: HookSettings<'_>, planned: Option<Call<'_>>) -> Match {
        let Some(condition) = &hook.condition else { return Match::Yes };
        match (self, planned) {
            (Self::BeforeTool { input, .. } | Self::AfterTool { input, .. }, Some(call)) => {
                condition.selects(call, input, settings.permissions)
            }
            _ => Match::Maybe,
        }
    }

    /// Returns the text that matchers are compared with, or `None` if this event has nothing to match on.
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

    /// Builds the JSON for a hook's standard input. `name` is the name that its matcher matched: a hook that matched
    /// `Bash` was written for Claude Code, and will compare `tool_name` with that.
    fn envelope(&self, name: &str, session: &SessionId, cwd: &Path) -> Value {
        let event_fields = match *self {
            Self::BeforeTool { call_id, input, .. } => {
                json!({"tool_name": name, "tool_input": input, "tool_use_id": call_id})
            }
            Self::AfterTool { tool, call_id, input, output } => {
                let mut response = json!({"success": true, "output": output});
                if tool == "bash" {
                    response["stdout"] = output.into();
                    response["stderr"] = "".into();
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
        let mut envelope =
            json!({"event": event, "hook_event_name": event, "session_id": session, "cwd": cwd.to_string_lossy()});
        if let Value::Object(fields) = event_fields {
            for (key, value) in fields {
                envelope[key] = value;
            }
        }
        envelope
    }

    /// Returns the environment variables for a hook that runs in `dir`.
    fn variables(&self, envelope: &Value, session: &SessionId, dir: &Path, cwd: &Path) -> Vec<(&'static str, String)> {
        let mut variables = vec![
            ("CRUSH_EVENT", self.event().to_string()),
            ("CRUSH_SESSION_ID", session.to_string()),
            ("CRUSH_CWD", cwd.to_string_lossy().into_owned()),
            ("CRUSH_PROJECT_DIR", dir.to_string_lossy().into_owned()),
            ("CLAUDE_PROJECT_DIR", dir.to_string_lossy().into_owned()),
        ];
        if let Self::BeforeTool { tool, .. } | Self::AfterTool { tool, .. } = self {
            variables.push(("CRUSH_TOOL_NAME", (*tool).to_owned()));
            for (name, key) in [("CRUSH_TOOL_INPUT_COMMAND", "command"), ("CRUSH_TOOL_INPUT_FILE_PATH", "file_path")] {
                if let Some(value) = envelope["tool_input"][key].as_str() {
                    variables.push((name, text::head(value, MAX_VARIABLE_BYTES).replace('\0', "")));
                }
            }
        }
        variables
    }
}

fn make_paths_absolute(envelope: &mut Value, settings: HookSettings<'_>) {
    for pointer in ["/tool_input/file_path", "/tool_input/path", "/tool_response/filePath"] {
        if let Some(Value::String(path)) = envelope.pointer_mut(pointer)
            && let Some(absolute) = settings.env.locate(settings.permissions.cwd, Path::new(path))
        {
            *path = absolute.to_string_lossy().into_owned();
        }
    }
}
