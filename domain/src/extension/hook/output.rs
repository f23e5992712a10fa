//! What hooks answer, one by one and together.

use serde_json::{Map, Value, json};

use super::{Hook, HookEvent};
use crate::permission::HookDecision;
use crate::text::{clip_middle, one_line};

const DENY_CODE: i32 = 2;
const HALT_CODE: i32 = 49;
/// For each text of each hook.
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

#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookOutput {
    pub stance: HookDecision,
    /// Ends the turn.
    pub halt: bool,
    /// Not empty after a denial, a halt or a request to ask.
    pub reason: String,
    /// For the model.
    pub context: String,
    /// For the user.
    pub message: String,
    /// Keys to replace in a call's arguments.
    pub patch: Map<String, Value>,
    /// Whether `patch` replaces all of the arguments, as Claude Code's `updatedInput` does.
    pub replaces_input: bool,
}

/// The opinions of all the hooks that ran for one occasion.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookResults {
    pub combined: HookOutput,
    records: Vec<Value>,
}

impl HookOutput {
    /// The error says how the hook broke. A broken hook has no opinion.
    pub fn read(hook: &Hook, exit: &Exit) -> Result<Self, String> {
        let stdout = exit.stdout.trim_start_matches('\u{feff}').trim();
        let failure = || one_line(&format!("exited with {}: {}", exit.code, exit.stderr), 300);
        let reply = serde_json::from_str(stdout).or_else(|error| Self::objection_in_last_line(stdout).ok_or(error));
        let mut output = match (exit.code, reply) {
            (DENY_CODE | HALT_CODE, _) => Self {
                stance: HookDecision::Deny,
                halt: exit.code == HALT_CODE,
                reason: exit.stderr.clone(),
                ..Self::default()
            },
            (0, Ok(reply @ Value::Object(_))) => Self::from_json(&reply)?,
            // A hook that fails after it has objected has still objected.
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
        if !output.is_objection() {
            output.reason.clear();
        } else if output.reason.trim().is_empty() {
            output.reason = "The hook gave no reason.".into();
        }
        for text in [&mut output.reason, &mut output.context, &mut output.message] {
            *text = clip_middle(text.trim(), MAX_TEXT_BYTES).replace('\0', "");
        }
        Ok(output)
    }

    /// A shell's profile may print a banner before the hook's answer, which must not turn a denial into silence.
    fn objection_in_last_line(stdout: &str) -> Option<Value> {
        let reply: Value = serde_json::from_str(stdout.lines().next_back()?).ok()?;
        (reply.is_object() && Self::from_json(&reply).ok()?.is_objection()).then_some(reply)
    }

    /// Reads our keys and Claude Code's. One of the wrong type is passed over, so that it cannot undo a denial.
    fn from_json(reply: &Value) -> Result<Self, String> {
        let specific = &reply["hookSpecificOutput"];
        let decisions = [&specific["permissionDecision"], &reply["permissionDecision"], &reply["decision"]];
        let parsed_decisions = decisions.map(|decision| parse_decision(decision.as_str().unwrap_or_default()));
        let patch = [&specific["updatedInput"], &reply["updated_input"]].into_iter().find_map(|patch| match patch {
            Value::String(text) => serde_json::from_str(text).ok(),
            other => other.as_object().cloned(),
        });
        let contexts = reply["context"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&reply["context"], &specific["additionalContext"]]);
        let reasons = [&reply["stopReason"], &specific["permissionDecisionReason"], &reply["reason"]];
        let output = Self {
            stance: parsed_decisions.into_iter().flatten().max().unwrap_or_default(),
            halt: reply["halt"] == true || reply["continue"] == false,
            reason: reasons
                .into_iter()
                .filter_map(Value::as_str)
                .find(|text| !text.is_empty())
                .unwrap_or_default()
                .into(),
            context: join_lines(contexts.filter_map(Value::as_str)),
            message: reply["systemMessage"].as_str().unwrap_or_default().into(),
            patch: patch.unwrap_or_default(),
            replaces_input: specific["updatedInput"].is_object(),
        };
        if parsed_decisions.contains(&None) && !output.is_objection() {
            return Err("gave a decision other than allow, ask or deny".into());
        }
        Ok(output)
    }

    /// The opinion of a hook that has failed as `failure` says, and that must then block.
    pub fn of_failure(failure: String) -> Self {
        Self { stance: HookDecision::Deny, reason: failure, ..Self::default() }
    }

    /// The opinion of a hook that must not run, for this `reason`. What it guards must not go ahead without it.
    pub fn of_withheld(event: HookEvent, reason: String) -> Self {
        match event {
            HookEvent::PreToolUse | HookEvent::UserPromptSubmit => Self { halt: true, ..Self::of_failure(reason) },
            _ => Self { message: reason, ..Self::default() },
        }
    }

    /// Applies the hooks' changes to a call's arguments.
    pub fn rewrite(&self, input: &mut Map<String, Value>) {
        if self.replaces_input {
            input.clear();
        }
        input.extend(self.patch.clone());
    }

    fn is_objection(&self) -> bool {
        self.halt || self.stance >= HookDecision::Ask
    }

    /// Whether the thing that was about to happen must not.
    pub fn blocks(&self) -> bool {
        self.halt || self.stance == HookDecision::Deny
    }

    /// In the shape that Go Crush stores.
    fn record(&self, mut record: Value) -> Value {
        record["decision"] = format!("{:?}", self.stance).to_lowercase().into();
        let set =
            [("halt", self.halt), ("input_rewrite", !self.patch.is_empty())].into_iter().filter(|(_, is_set)| *is_set);
        set.for_each(|(key, _)| record[key] = true.into());
        if self.blocks() {
            record["reason"] = self.reason.as_str().into();
        }
        record
    }
}

impl HookResults {
    /// Takes in the next hook's opinion, in the order of the config.
    pub fn add(&mut self, hook: &Hook, output: HookOutput) {
        self.records.push(output.record(json!({"name": hook.label(), "matcher": hook.matcher.as_str()})));
        let all = &mut self.combined;
        all.stance = all.stance.max(output.stance);
        all.halt |= output.halt;
        all.replaces_input |= output.replaces_input;
        all.patch.extend(output.patch);
        for (joined, more) in
            [(&mut all.reason, output.reason), (&mut all.context, output.context), (&mut all.message, output.message)]
        {
            *joined = join_lines([joined.as_str(), &more].into_iter());
        }
    }

    /// Of a patch, from that of each of its files. It is allowed only if all are, and cannot be rewritten.
    pub fn of_patch(files: Vec<Self>) -> Self {
        let all = || files.iter().map(|results| &results.combined);
        let joined = |text: fn(&HookOutput) -> &str| join_lines(all().map(text));
        let strongest = all().map(|output| output.stance).max().unwrap_or_default();
        let mut combined = HookOutput {
            stance: if strongest >= HookDecision::Ask {
                strongest
            } else {
                all().map(|output| output.stance).min().unwrap_or_default()
            },
            halt: all().any(|output| output.halt),
            reason: joined(|output| &output.reason),
            context: joined(|output| &output.context),
            ..HookOutput::default()
        };
        if !combined.blocks() && all().any(|output| !output.patch.is_empty()) {
            (combined.stance, combined.reason) =
                (HookDecision::Deny, "It rewrites edits. Make this change with edit.".into());
        }
        Self { combined, records: files.into_iter().flat_map(|results| results.records).collect() }
    }

    /// For a tool result's metadata. `None` if no hook ran.
    pub fn record(&self) -> Option<Value> {
        (!self.records.is_empty())
            .then(|| self.combined.record(json!({"hook_count": self.records.len(), "hooks": self.records})))
    }
}

fn join_lines<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
