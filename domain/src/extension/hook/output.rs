//! Reads what each hook answers, and combines the answers of all the hooks for one event.

use serde_json::{Map, Value, json};

use super::{Hook, HookEvent, claude_tools};
use crate::permission::HookDecision;
use crate::text::{clip_middle, one_line};

/// The exit code with which a hook denies what was about to happen.
const DENY_CODE: i32 = 2;
/// The exit code with which a hook also ends the turn.
const HALT_CODE: i32 = 49;
/// The limit for each of a hook's reason, context and message.
const MAX_TEXT_BYTES: usize = 10_000;

/// How a hook's command ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

fn parse_decision(decision: &str) -> Option<HookDecision> {
    match decision.trim().to_lowercase().as_str() {
        "" | "none" => Some(HookDecision::None),
        "allow" | "approve" => Some(HookDecision::Allow),
        "ask" | "defer" => Some(HookDecision::Ask),
        "deny" | "block" => Some(HookDecision::Deny),
        _ => None,
    }
}

/// Reads a hook's new arguments for a call, which are an object or a string that holds one.
fn parse_patch(patch: &Value) -> Option<Map<String, Value>> {
    match patch {
        Value::String(text) => serde_json::from_str(text).ok(),
        other => other.as_object().cloned(),
    }
}

/// What one hook asks for, or several together.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookOutput {
    pub decision: HookDecision,
    /// Whether the turn must end.
    pub halt: bool,
    /// Why the hook objects. It is never empty after a denial, a halt or a request to ask.
    pub reason: String,
    /// Text to pass to the model.
    pub context: String,
    /// Text to show to the user.
    pub message: String,
    /// Keys to replace in a call's arguments.
    pub patch: Map<String, Value>,
    /// Whether `patch` replaces all of the arguments, as Claude Code's `updatedInput` does.
    pub replaces_input: bool,
    /// The text that the model gets in place of a call's result.
    pub new_output: Option<String>,
}

/// The outputs of all the hooks that ran for one event.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookResults {
    pub combined: HookOutput,
    /// The variables that the hooks have exported for the session's commands.
    pub variables: Vec<(String, String)>,
    /// What each hook decided, in the form that is stored.
    records: Vec<Value>,
}

impl HookOutput {
    /// Interprets a hook's exit code and output. The error says how the hook broke.
    pub fn read(hook: &Hook, exit: &Exit) -> Result<Self, String> {
        let stdout = exit.stdout.trim_start_matches('\u{feff}').trim();
        let failure = || one_line(&format!("exited with {}: {}", exit.code, exit.stderr), 300);
        let reply = serde_json::from_str(stdout).or_else(|error| Self::objection_in_last_line(stdout).ok_or(error));
        let mut output = match (exit.code, reply) {
            (DENY_CODE | HALT_CODE, _) => Self {
                decision: HookDecision::Deny,
                halt: exit.code == HALT_CODE,
                reason: exit.stderr.clone(),
                ..Self::default()
            },
            (0, Ok(reply @ Value::Object(_))) => Self::from_json(&reply)?,
            // An objection counts even if the hook then fails, but an approval does not.
            (_, Ok(reply @ Value::Object(_))) => {
                Self::from_json(&reply).ok().filter(Self::is_objection).ok_or_else(failure)?
            }
            (0, _) if matches!(hook.event, HookEvent::UserPromptSubmit | HookEvent::SessionStart) => {
                Self { context: stdout.to_owned(), ..Self::default() }
            }
            (0, Err(error)) if stdout.starts_with('{') => return Err(format!("printed invalid JSON: {error}")),
            (0, _) => Self::default(),
            _ => return Err(failure()),
        };
        output.tidy();
        Ok(output)
    }

    /// Interprets a model's answer to a `prompt` hook. A model can object, but cannot approve or rewrite a call.
    pub fn read_verdict(answer: &str) -> Result<Self, String> {
        let answer = answer.rsplit("</think>").next().unwrap_or_default();
        // Models put words and code fences around their JSON.
        let from_brace = answer.find('{').map_or("", |start| &answer[start..]);
        let first_value = serde_json::Deserializer::from_str(from_brace).into_iter::<Value>().next();
        let verdict = first_value.and_then(Result::ok).unwrap_or_default();
        // A prompt may ask for the JSON of a command, and so get that in place of `ok`.
        let mut output = match (verdict["ok"].as_bool(), Self::from_json(&verdict)) {
            (Some(false), _) => Self::of_failure(verdict["reason"].as_str().unwrap_or_default().into()),
            (_, Ok(Self { decision, reason, .. })) if decision >= HookDecision::Ask => {
                Self { decision, reason, ..Self::default() }
            }
            (Some(true), _) | (_, Ok(Self { decision: HookDecision::Allow, .. })) => Self::default(),
            _ => return Err(format!("got no verdict from the model, which said: {}", one_line(answer, 200))),
        };
        output.tidy();
        Ok(output)
    }

    /// Gives an objection a reason, and bounds the texts.
    fn tidy(&mut self) {
        if !self.is_objection() {
            self.reason.clear();
        } else if self.reason.trim().is_empty() {
            self.reason = "The hook gave no reason.".into();
        }
        for text in [&mut self.reason, &mut self.context, &mut self.message] {
            *text = clip_middle(text.trim(), MAX_TEXT_BYTES).replace('\0', "");
        }
    }

    /// Adds the output of a hook that nothing waited for. It is too late to object, so the model is told the reason.
    pub fn add_late(&mut self, late: &Self) {
        self.context = join_lines([self.context.as_str(), &late.context, &late.reason]);
        self.message = join_lines([self.message.as_str(), &late.message]);
        self.tidy();
    }

    /// Denies a call whose rewrite cannot be applied, since it must not run with its old arguments.
    pub(super) fn refuse_rewrite(&mut self) {
        if !self.blocks() {
            self.decision = HookDecision::Deny;
            self.reason = "It rewrites edits. Make this change with edit.".into();
        }
    }

    /// Returns the last line of `stdout` if it is an objection in JSON. A shell's profile may print a banner before the
    /// hook's answer, which must not turn a denial into silence.
    fn objection_in_last_line(stdout: &str) -> Option<Value> {
        let reply: Value = serde_json::from_str(stdout.lines().next_back()?).ok()?;
        if reply.is_object() && Self::from_json(&reply).ok()?.is_objection() { Some(reply) } else { None }
    }

    /// Reads our keys and Claude Code's. A key of the wrong type is skipped, so that it cannot cancel a denial.
    fn from_json(reply: &Value) -> Result<Self, String> {
        let specific = &reply["hookSpecificOutput"];
        // This is how a `PermissionRequest` hook answers.
        let answer = &specific["decision"];
        let decisions =
            [&specific["permissionDecision"], &answer["behavior"], &reply["permissionDecision"], &reply["decision"]];
        let parsed_decisions = decisions.map(|decision| parse_decision(decision.as_str().unwrap_or_default()));
        let new_input = answer.get("updatedInput").unwrap_or(&specific["updatedInput"]);
        let patch = parse_patch(new_input).or_else(|| parse_patch(&reply["updated_input"]));
        let new_outputs = [&specific["updatedToolOutput"], &specific["updatedMCPToolOutput"]];
        // `context` may be one string or a list of them.
        let listed_contexts = reply["context"].as_array().into_iter().flatten();
        let contexts = listed_contexts.chain([&reply["context"], &specific["additionalContext"]]);
        let reasons =
            [&reply["stopReason"], &specific["permissionDecisionReason"], &answer["message"], &reply["reason"]];
        let reason = reasons.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty());
        let output = Self {
            decision: parsed_decisions.into_iter().flatten().max().unwrap_or_default(),
            halt: reply["halt"] == true || reply["continue"] == false || answer["interrupt"] == true,
            reason: reason.unwrap_or_default().into(),
            context: join_lines(contexts.filter_map(Value::as_str)),
            message: reply["systemMessage"].as_str().unwrap_or_default().into(),
            patch: patch.unwrap_or_default(),
            replaces_input: new_input.is_object(),
            new_output: new_outputs.into_iter().find(|output| !output.is_null()).map(claude_tools::text_of_response),
        };
        if parsed_decisions.contains(&None) && !output.is_objection() {
            return Err("gave a decision other than allow, ask or deny".into());
        }
        Ok(output)
    }

    /// Returns the denial for a hook that has failed and is set to block on failure.
    pub fn of_failure(failure: String) -> Self {
        Self { decision: HookDecision::Deny, reason: failure, ..Self::default() }
    }

    /// Returns an output that only tells the user something.
    pub fn of_message(message: String) -> Self {
        Self { message, ..Self::default() }
    }

    /// Returns the output for a hook that is not allowed to run, for this `reason`. What it guards must not go ahead
    /// without it.
    pub fn of_withheld(event: HookEvent, reason: String) -> Self {
        match event {
            HookEvent::PreToolUse | HookEvent::UserPromptSubmit => Self { halt: true, ..Self::of_failure(reason) },
            _ => Self::of_message(reason),
        }
    }

    /// Applies the hooks' changes to a call's arguments.
    pub fn rewrite(&self, input: &mut Map<String, Value>) {
        if self.replaces_input {
            input.clear();
        }
        input.extend(self.patch.clone());
    }

    /// Whether the hook halts, denies or wants the user asked.
    fn is_objection(&self) -> bool {
        self.halt || self.decision >= HookDecision::Ask
    }

    /// Whether the thing that was about to happen is forbidden.
    pub fn blocks(&self) -> bool {
        self.halt || self.decision == HookDecision::Deny
    }

    /// Adds this output to the object `record`, in the shape that Go Crush stores.
    fn record(&self, mut record: Value) -> Value {
        record["decision"] = format!("{:?}", self.decision).to_lowercase().into();
        if self.halt {
            record["halt"] = true.into();
        }
        if !self.patch.is_empty() {
            record["input_rewrite"] = true.into();
        }
        if self.blocks() {
            record["reason"] = self.reason.as_str().into();
        }
        record
    }
}

impl HookResults {
    /// Adds the next hook's output. Hooks must be added in the order of the config.
    pub fn add(&mut self, hook: &Hook, output: HookOutput) {
        self.records.push(output.record(json!({"name": hook.label(), "matcher": hook.matcher.as_str()})));
        self.add_note(output);
    }

    /// Adds the results of the hooks for a later stage of the same call.
    pub fn extend(&mut self, later: Self) {
        self.records.extend(later.records);
        self.add_note(later.combined);
    }

    /// Adds an output without a record, since it is not the answer of one of this event's hooks.
    pub fn add_note(&mut self, output: HookOutput) {
        let all = &mut self.combined;
        all.decision = all.decision.max(output.decision);
        all.halt |= output.halt;
        all.replaces_input |= output.replaces_input;
        all.patch.extend(output.patch);
        if output.new_output.is_some() {
            all.new_output = output.new_output;
        }
        all.reason = join_lines([all.reason.as_str(), &output.reason]);
        all.context = join_lines([all.context.as_str(), &output.context]);
        all.message = join_lines([all.message.as_str(), &output.message]);
    }

    /// Combines the results for each file of an `apply_patch` call. The patch is approved only if every file is, and is
    /// denied if a hook wants to rewrite it.
    pub fn of_patch(files: Vec<Self>) -> Self {
        let outputs = || files.iter().map(|results| &results.combined);
        let strongest = outputs().map(|output| output.decision).max().unwrap_or_default();
        let weakest = outputs().map(|output| output.decision).min().unwrap_or_default();
        let mut combined = HookOutput {
            decision: if strongest >= HookDecision::Ask { strongest } else { weakest },
            halt: outputs().any(|output| output.halt),
            reason: join_lines(outputs().map(|output| output.reason.as_str())),
            context: join_lines(outputs().map(|output| output.context.as_str())),
            new_output: outputs().rev().find_map(|output| output.new_output.clone()),
            ..HookOutput::default()
        };
        if outputs().any(|output| !output.patch.is_empty()) {
            combined.refuse_rewrite();
        }
        let records = files.into_iter().flat_map(|results| results.records).collect();
        Self { combined, records, variables: Vec::new() }
    }

    /// Returns the record for a tool result's metadata, or `None` if no hook ran.
    pub fn record(&self) -> Option<Value> {
        if self.records.is_empty() {
            return None;
        }
        Some(self.combined.record(json!({"hook_count": self.records.len(), "hooks": self.records})))
    }
}

/// Joins the texts that are not empty, one to a line.
fn join_lines<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
