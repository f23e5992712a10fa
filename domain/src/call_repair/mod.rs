//! Repairs a tool call whose meaning is plain although its form is wrong.
//!
//! Models bring the habits of other agents, and servers damage calls as they parse them. A call is repaired once, before
//! its reply is stored, so that rules, hooks and the user all see the call that will run. Repair never guesses: what it
//! cannot place stays in the call, and [`check`] then refuses it or names it.

mod arguments;
mod check;
mod decode;
mod habits;
mod names;
mod patch_command;
#[cfg(test)]
mod properties;
mod schema;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use self::check::{check, usage};
use crate::permission::{NamedCall, Rules};
use crate::session::message::{Message, Part, ToolCall};
use crate::session::sent::WrittenCall;
use crate::tool::deferral;

/// A tool that a call may mean.
#[derive(Debug, Clone, Copy)]
pub struct KnownTool<'a> {
    pub name: &'a str,
    /// The name of its MCP server. It is empty for a built-in tool.
    pub server: &'a str,
    /// The second half of a `tool:action` rule.
    pub action: &'a str,
    /// A JSON Schema of the arguments.
    pub parameters: &'a Value,
}

/// Repairs the calls of a reply, and turns those of the wrapper tool into calls of the tools that they name. Returns the
/// calls that it has changed, as the model wrote them.
pub fn repair_reply(reply: &mut Message, tools: &[KnownTool<'_>], rules: &Rules) -> Vec<WrittenCall> {
    let mut written_calls = Vec::new();
    for part in &mut reply.parts {
        let Part::ToolCall(call) = part else { continue };
        let unwrapped = deferral::unwrap_call(call);
        let repaired = repair_call(unwrapped.as_ref().unwrap_or(call), tools, rules);
        if let Some(new_call) = repaired.or(unwrapped) {
            let ToolCall { id, name, input } = std::mem::replace(call, new_call);
            written_calls.push(WrittenCall { id, name, input });
        }
    }
    written_calls
}

/// Whether a call may mean a tool of an MCP server that has not started yet.
pub fn awaits_server(call: &ToolCall, tools: &[KnownTool<'_>]) -> bool {
    let unwrapped = deferral::unwrap_call(call);
    let name = &unwrapped.as_ref().unwrap_or(call).name;
    name.contains("mcp_") && names::resolve(name, tools).is_none()
}

/// Returns the repaired call, or `None` if it needs no repair or has none.
fn repair_call(call: &ToolCall, tools: &[KnownTool<'_>], rules: &Rules) -> Option<ToolCall> {
    let named_tool = names::resolve(&call.name, tools)?;
    let Some(decoded) = decode::arguments(&call.input, named_tool) else {
        // The error that the model gets is then about its arguments, and not about the name.
        let is_renamed = named_tool.name != call.name;
        return if is_renamed { Some(ToolCall { name: named_tool.name.to_owned(), ..call.clone() }) } else { None };
    };

    let mut input = decoded.fields.clone();
    habits::convert_units(&names::simplify(&call.name), named_tool.name, &mut input);
    repair_arguments(named_tool.name, named_tool.parameters, &mut input);
    let mut tool = named_tool;
    if let Some((name, other_input)) = habits::other_tool(named_tool.name, &input)
        && let Some(other) = tools.iter().find(|other| other.name == name)
    {
        tool = other;
        input = other_input;
    }
    if tool.name == call.name && decoded.was_plain && input == decoded.fields {
        return None;
    }

    let repaired = NamedCall { tool: tool.name, action: tool.action, input: &input };
    for written_name in [call.name.trim(), named_tool.name] {
        let written = NamedCall { tool: written_name, action: named_tool.action, input: &decoded.fields };
        if rules.restricts_only(written, repaired) {
            return None;
        }
    }
    Some(ToolCall { id: call.id.clone(), name: tool.name.to_owned(), input: Value::from(input).to_string() })
}

/// Brings the names and types of a call's arguments as near to its tool's schema as is safe.
pub fn repair_arguments(tool: &str, parameters: &Value, input: &mut Map<String, Value>) {
    let schema = habits::full_schema(tool, parameters);
    habits::convert_arguments(tool, &schema, input);
    arguments::repair(input, &schema);
}
