//! Chooses the hooks that run for an event, and builds the JSON and the variables that each is given.

use std::path::Path;

use serde_json::{Value, json};

use super::claude_tools::{self, CLAUDE_EXPLORER, extend_object};
use super::{CallStage, Hook, HookDecision, HookEvent, HookInput, HookOutput};
use crate::environment::Environment;
use crate::extension::subagent::EXPLORER;
use crate::json::str_of;
use crate::permission::{Access, Call, Match, Mode, PermissionSettings, claude_names};
use crate::session::SessionId;
use crate::text;

/// Values are cut to this length. Linux refuses to start a program with a much longer variable, which would skip a
/// guard.
const MAX_VARIABLE_BYTES: usize = 120_000;

/// A borrowed view of the settings that decide which hooks run and what they are told.
#[derive(Debug, Clone, Copy)]
pub struct HookSettings<'a> {
    pub hooks: &'a [Hook],
    pub env: &'a Environment,
    /// A hook's condition is a permission rule, and is matched like one.
    pub permissions: PermissionSettings<'a>,
}

/// Where an event happens.
#[derive(Debug, Clone, Copy)]
pub struct HookOrigin<'a> {
    /// The session that the user sees. For a sub-agent, that is its parent's.
    pub session: &'a SessionId,
    /// The permission mode, if a client is behind the event.
    pub mode: Option<Mode>,
    pub subagent: Option<HookSubagent<'a>>,
    /// What the event's tool call will do. It is `None` if there is no call, or if its arguments are invalid.
    pub planned: Option<Call<'a>>,
}

/// The sub-agent in whose work an event happens.
#[derive(Debug, Clone, Copy)]
pub struct HookSubagent<'a> {
    pub session: &'a SessionId,
    pub name: &'a str,
}

/// One hook, ready to run.
#[derive(Debug, Clone)]
pub struct HookInvocation {
    pub hook: Hook,
    /// The event, which a command gets on its standard input.
    pub input: Value,
    pub env: Vec<(String, String)>,
    /// Whether the hook can approve the call. It cannot if its condition covers only a part of the call.
    may_allow: bool,
    /// Whether `input` shows the call with the parameters of Claude Code's tool.
    has_claude_parameters: bool,
}

impl<'a> HookOrigin<'a> {
    /// The origin of an event that no client, sub-agent or call is behind.
    pub fn of_session(session: &'a SessionId) -> Self {
        Self { session, mode: None, subagent: None, planned: None }
    }
}

impl HookInvocation {
    /// Holds the hook's `output` to what it may decide, and brings its rewrite of the call in `event` into our terms.
    pub fn settle(&self, output: &mut HookOutput, event: HookInput<'_>) {
        if output.decision == HookDecision::Allow && !self.may_allow {
            output.decision = HookDecision::None;
        }
        let HookInput::Tool(call, CallStage::Requested | CallStage::NeedsApproval) = event else { return };
        if !self.has_claude_parameters || output.patch.is_empty() {
            return;
        }
        let name = str_of(&self.input["tool_name"]);
        let is_restored = claude_tools::restore_input(call.tool, name, call.input, &mut output.patch);
        if !is_restored {
            output.refuse_rewrite();
        }
    }
}

impl HookInput<'_> {
    /// Returns the hooks that match, in their order and without duplicates.
    pub fn invocations(&self, settings: HookSettings<'_>, origin: HookOrigin<'_>) -> Vec<HookInvocation> {
        let mut invocations: Vec<HookInvocation> = Vec::new();
        for hook in settings.hooks.iter().filter(|hook| self.is_for(hook)) {
            let claude_names = self.claude_names(settings, origin);
            let name = match self.subject(hook, origin) {
                Some(subject) if hook.is_for_claude_code => {
                    hook.matcher.matched_in_claude_code(&claude_names).or(hook.matcher.matched(subject, &claude_names))
                }
                Some(subject) => hook.matcher.matched(subject, &claude_names),
                None => Some(""),
            };
            let Some(name) = name else { continue };
            let fit = self.match_condition(hook, settings, origin.planned);
            if fit == Match::No {
                continue;
            }
            let may_allow = fit == Match::Yes;
            if let Some(earlier) = invocations.iter_mut().find(|earlier| earlier.hook.runs_the_same_as(hook)) {
                earlier.may_allow |= may_allow;
                continue;
            }

            let has_claude_name = claude_names.iter().any(|theirs| theirs == name);
            let has_claude_parameters = hook.is_for_claude_code && has_claude_name;
            let mut input = self.envelope(hook, name, origin, settings.permissions.cwd);
            // Claude Code's hooks expect an absolute path, and so must a hook that runs in another folder.
            if hook.dir.is_some() || hook.is_for_claude_code || has_claude_name {
                make_paths_absolute(&mut input, settings);
            }
            if has_claude_parameters {
                self.translate_call(&mut input, name);
            }
            let env = self.variables(hook, &input, origin.session, settings.permissions.cwd);
            invocations.push(HookInvocation { hook: hook.clone(), input, env, may_allow, has_claude_parameters });
        }
        invocations
    }

    fn is_for(&self, hook: &Hook) -> bool {
        if hook.event != self.event() {
            return false;
        }
        // To Claude Code a command that exits with another status than 0 has failed, and so has no `PostToolUse`.
        !(hook.is_for_claude_code && matches!(self, Self::Tool(_, stage) if stage.command_failure().is_some()))
    }

    /// Returns Claude Code's names for the tool or the sub-agent that the event is about.
    fn claude_names(&self, settings: HookSettings<'_>, origin: HookOrigin<'_>) -> Vec<String> {
        match (self, origin.subagent) {
            (Self::Tool(call, _), _) => {
                // The model knows an MCP tool with a long name by a shorter one.
                let tool = match origin.planned.map(|planned| planned.access) {
                    Some(Access::Mcp(full_name)) => full_name.as_str(),
                    _ => call.tool,
                };
                claude_names::of_tool(tool, settings.permissions.mcp_servers.keys())
            }
            (Self::SubagentStart | Self::SubagentStop { .. }, Some(subagent)) => {
                vec![claude_agent_name(subagent.name).to_owned()]
            }
            _ => Vec::new(),
        }
    }

    fn match_condition(&self, hook: &Hook, settings: HookSettings<'_>, planned: Option<Call<'_>>) -> Match {
        let Some(condition) = &hook.condition else { return Match::Yes };
        match (self, planned) {
            (Self::Tool(call, _), Some(planned)) => condition.selects(planned, call.input, settings.permissions),
            _ => Match::Maybe,
        }
    }

    /// Returns the text that the hook's matcher is compared with, or `None` if this event has nothing to match on.
    fn subject<'s>(&'s self, hook: &Hook, origin: HookOrigin<'s>) -> Option<&'s str> {
        match *self {
            Self::Tool(call, _) => Some(call.tool),
            // To a hook in our own form, every new session is a start-up.
            Self::SessionStart { source: "clear" } if !hook.is_for_claude_code => Some("startup"),
            Self::SessionStart { source } => Some(source),
            Self::SessionEnd => Some("other"),
            Self::BeforeSummary { trigger, .. } | Self::AfterSummary { trigger, .. } => Some(trigger),
            Self::Notification { kind, .. } | Self::StopFailure { kind, .. } => Some(kind),
            Self::SubagentStart | Self::SubagentStop { .. } => origin.subagent.map(|subagent| subagent.name),
            Self::Prompt { .. } | Self::Stop { .. } => None,
        }
    }

    /// Builds the JSON for a hook whose matcher has matched `name`.
    fn envelope(&self, hook: &Hook, name: &str, origin: HookOrigin<'_>, cwd: &Path) -> Value {
        let event = self.event().to_string();
        let mut envelope = json!({
            "event": event,
            "hook_event_name": event,
            "session_id": origin.session,
            "cwd": cwd.to_string_lossy(),
        });
        extend_object(&mut envelope, self.fields(name));
        if hook.is_for_claude_code
            && let Some(mode) = origin.mode
        {
            envelope["permission_mode"] = claude_mode_name(mode).into();
        }
        let Some(subagent) = origin.subagent else { return envelope };
        if matches!(hook.event, HookEvent::SubagentStart | HookEvent::SubagentStop) {
            extend_object(&mut envelope, json!({"agent_id": subagent.session.hash(), "agent_type": name}));
        } else if hook.is_for_claude_code {
            let name = claude_agent_name(subagent.name);
            extend_object(&mut envelope, json!({"agent_id": subagent.session.hash(), "agent_type": name}));
        }
        envelope
    }

    /// Gives the call in `envelope` the parameters and the response of Claude Code's tool `name`.
    fn translate_call(&self, envelope: &mut Value, name: &str) {
        let Self::Tool(call, stage) = self else { return };
        let Value::Object(ours) = &envelope["tool_input"] else { return };
        let theirs = Value::from(claude_tools::input(call.tool, name, ours));
        if let CallStage::Finished { metadata, .. } = stage {
            claude_tools::complete_response(&mut envelope["tool_response"], call.tool, &theirs, metadata);
        }
        envelope["tool_input"] = theirs;
    }

    /// Returns the environment variables for a hook. Ours come after its own, and so outrank them.
    fn variables(&self, hook: &Hook, envelope: &Value, session: &SessionId, cwd: &Path) -> Vec<(String, String)> {
        let dir = hook.working_dir(cwd);
        let mut ours = vec![
            ("CRUSH_EVENT", self.event().to_string()),
            ("CRUSH_SESSION_ID", session.to_string()),
            ("CRUSH_CWD", cwd.to_string_lossy().into_owned()),
            ("CRUSH_PROJECT_DIR", dir.to_string_lossy().into_owned()),
            ("CLAUDE_PROJECT_DIR", dir.to_string_lossy().into_owned()),
        ];
        if hook.is_for_claude_code {
            ours.push(("CLAUDE_CODE_SESSION_ID", session.to_string()));
        }
        if let Self::Tool(call, _) = self {
            ours.push(("CRUSH_TOOL_NAME", call.tool.to_owned()));
            for (name, key) in [("CRUSH_TOOL_INPUT_COMMAND", "command"), ("CRUSH_TOOL_INPUT_FILE_PATH", "file_path")] {
                if let Some(value) = envelope["tool_input"][key].as_str() {
                    ours.push((name, text::head(value, MAX_VARIABLE_BYTES).replace('\0', "")));
                }
            }
        }
        let mut variables = Vec::from_iter(hook.env.clone());
        variables.extend(ours.into_iter().map(|(name, value)| (name.to_owned(), value)));
        variables
    }
}

fn claude_agent_name(name: &str) -> &str {
    if name == EXPLORER { CLAUDE_EXPLORER } else { name }
}

fn claude_mode_name(mode: Mode) -> &'static str {
    if mode.plan {
        "plan"
    } else if mode.yolo {
        "bypassPermissions"
    } else if mode.accept_edits {
        "acceptEdits"
    } else {
        "default"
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
