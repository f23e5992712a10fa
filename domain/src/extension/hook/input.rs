//! The moments at which hooks run, and what a hook is told of each.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Hook, HookEvent};
use crate::environment::Environment;
use crate::permission::{Access, Call, Match, PermissionSettings, claude_names};
use crate::session::SessionId;
use crate::text;

/// Linux refuses to start a program with a longer variable, and a guard must not be skipped that way.
const MAX_VARIABLE_BYTES: usize = 120_000;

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
    /// False if the hook's condition covers only a part of the call, which it then cannot approve.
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

    /// The hooks that match, in their order, with each command once. `planned` is what a tool call will do, if its
    /// arguments make sense.
    pub fn invocations<'h>(
        &self,
        settings: HookSettings<'h>,
        session: &SessionId,
        planned: Option<Call<'_>>,
    ) -> Vec<HookInvocation<'h>> {
        let mut invocations: Vec<HookInvocation<'h>> = Vec::new();
        for hook in settings.hooks.iter().filter(|hook| hook.event == self.event()) {
            let claude_names = self.claude_names(settings, planned);
            let name = self.subject().map_or(Some(""), |subject| hook.matcher.matched(subject, &claude_names));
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
            let mut envelope = self.envelope(name, session, settings.permissions.cwd);
            // Claude Code's hooks expect an absolute path, and so must a hook that runs in another folder.
            if hook.dir.is_some() || claude_names.iter().any(|theirs| theirs == name) {
                make_paths_absolute(&mut envelope, settings);
            }
            let env = self.variables(
                &envelope,
                session,
                hook.working_dir(settings.permissions.cwd),
                settings.permissions.cwd,
            );
            invocations.push(HookInvocation { hook, stdin: envelope.to_string(), env, may_allow });
        }
        invocations
    }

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
        let event_fields = match *self {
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
        [common, event_fields].into_iter().flat_map(fields).collect()
    }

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
