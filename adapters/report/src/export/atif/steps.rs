//! Turns a conversation into the steps of a trajectory. A reply and the results of its calls are one step.

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::project::undo;
use crush_domain::session::message::{Message, MessageId, Role, ToolCall, ToolResult};
use crush_domain::session::request::RequestRecord;
use crush_domain::session::{SessionId, Timestamp};
use serde_json::{Map, Value, json};

use super::content::{self, Images};
use super::metrics;
use super::recorded::RecordedSession;

/// Lists the steps of `session`. A call refers to the sub-agent that it started if that is one of `subagents`.
pub(super) fn of(session: &RecordedSession, subagents: &[&SessionId], images: &mut Images) -> Vec<Value> {
    let requests = session.requests.iter().filter_map(|request| Some((request.reply.as_ref()?, request))).collect();
    let mut builder = StepBuilder { requests, subagents, images, steps: Vec::new(), has_reply: false };
    let messages = &session.stored.messages;
    for (position, message) in messages.iter().enumerate() {
        match message.role {
            _ if message.is_summary => builder.add_summary(message),
            Role::User => builder.add_prompt(message),
            Role::Assistant => {
                builder.add_instructions(message);
                builder.add_reply(message, &messages[position + 1..]);
            }
            // A result is part of its call's step, and no model ever saw a system message.
            Role::Tool | Role::System => {}
        }
    }
    let mut steps = builder.steps;
    for (index, step) in steps.iter_mut().enumerate() {
        step["step_id"] = (index + 1).into();
    }
    steps
}

struct StepBuilder<'a> {
    /// The record of the request that each reply answers.
    requests: HashMap<&'a MessageId, &'a RequestRecord>,
    subagents: &'a [&'a SessionId],
    images: &'a mut Images,
    steps: Vec<Value>,
    has_reply: bool,
}

impl StepBuilder<'_> {
    /// Adds what the user sent. A message that nobody typed, such as a hook's feedback, comes from the system.
    fn add_prompt(&mut self, message: &Message) {
        let source = if undo::is_prompt(message) || message.typed().is_some() { "user" } else { "system" };
        self.steps.push(step(source, content::of_prompt(message, self.images), Some(message.created_at)));
    }

    /// Adds a summary in the way in which Harbor's own agents mark one. Only an agent's step may have `metrics`.
    fn add_summary(&mut self, summary: &Message) {
        let mut step = step("system", summary.text().into(), Some(summary.created_at));
        step["extra"] = json!({"context_management": {"type": "compaction", "boundary": "replace"}});
        if let Some(metrics) = self.metrics_of(summary) {
            step["extra"]["metrics"] = metrics;
        }
        self.steps.push(step);
    }

    /// Adds the system prompt and the update that the request for `reply` brought, if it brought any.
    fn add_instructions(&mut self, reply: &Message) {
        let Some(sent) = reply.sent() else { return };
        if let Some(prefix) = &sent.prefix {
            // The first system prompt is stored with the first reply, but the model read it before the user's prompt.
            let position = if self.has_reply { self.steps.len() } else { 0 };
            self.steps.insert(position, step("system", prefix.system_prompt().into(), None));
        }
        self.has_reply = true;
        if let Some(update) = &sent.update
            && !update.note.is_empty()
        {
            self.steps.push(step("system", update.note.as_str().into(), Some(reply.created_at)));
        }
    }

    /// Adds a reply with the results of its calls, which are among the `later` messages.
    fn add_reply(&mut self, reply: &Message, later: &[Arc<Message>]) {
        let mut step = step("agent", reply.text().into(), Some(reply.created_at));
        step["llm_call_count"] = 1.into();
        if let Some(model) = &reply.model {
            step["model_name"] = model.to_string().into();
        }
        let reasoning: Vec<_> = reply.reasoning().map(|block| &*block.text).filter(|text| !text.is_empty()).collect();
        if !reasoning.is_empty() {
            step["reasoning_content"] = reasoning.join("\n\n").into();
        }
        let mut calls = Vec::new();
        let mut results = Vec::new();
        for call in reply.tool_calls() {
            calls.push(call_json(call));
            results.push(self.result_json(reply, call, later));
        }
        if !calls.is_empty() {
            step["tool_calls"] = calls.into();
            step["observation"]["results"] = results.into();
        }
        if let Some(metrics) = self.metrics_of(reply) {
            step["metrics"] = metrics;
        }
        if let Some(finish) = &reply.finish {
            step["extra"]["finish_reason"] = json!(finish.reason);
            if !finish.message.is_empty() {
                step["extra"]["error"] = finish.message.as_str().into();
            }
        }
        self.steps.push(step);
    }

    /// A call that was interrupted gets a result without content.
    fn result_json(&mut self, reply: &Message, call: &ToolCall, later: &[Arc<Message>]) -> Value {
        let mut object = json!({"source_call_id": call.id});
        if let Some(result) = result_of(call, later) {
            object["content"] = content::of_result(result, self.images);
            if result.is_error {
                object["extra"]["is_error"] = true.into();
            }
        }
        let subagent = reply.id.session_for(&call.id);
        if self.subagents.contains(&&subagent) {
            object["subagent_trajectory_ref"] = json!([{"trajectory_id": subagent}]);
        }
        object
    }

    fn metrics_of(&self, reply: &Message) -> Option<Value> {
        metrics::of_request(self.requests.get(&reply.id)?)
    }
}

/// Starts a step, which is numbered later. A time that Harbor could not parse is left out.
fn step(source: &str, message: Value, at: Option<Timestamp>) -> Value {
    let mut step = json!({"step_id": null, "source": source});
    if let Some(at @ 0..) = at
        && let Ok(time) = jiff::Timestamp::from_second(at)
    {
        step["timestamp"] = time.to_string().into();
    }
    step["message"] = message;
    step
}

/// ATIF takes only an object as arguments, so anything else is kept under `extra` as the model wrote it.
fn call_json(call: &ToolCall) -> Value {
    let mut object = json!({"tool_call_id": call.id, "function_name": call.name, "arguments": {}});
    match serde_json::from_str::<Map<String, Value>>(&call.input) {
        Ok(arguments) => object["arguments"] = arguments.into(),
        Err(_) => object["extra"]["raw_arguments"] = call.input.as_str().into(),
    }
    object
}

/// Finds a call's result. Some providers reuse ids, so the search ends at the next call that has the same one.
fn result_of<'a>(call: &ToolCall, later: &'a [Arc<Message>]) -> Option<&'a ToolResult> {
    let candidates = later.iter().take_while(|message| message.tool_calls().all(|other| other.id != call.id));
    candidates.flat_map(|message| message.tool_results()).find(|result| result.call_id == call.id)
}
