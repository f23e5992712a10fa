//! Deferred tools, which save context. A model is given only their names, and gets a tool's description once it asks
//! for it with `tool_search`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::session::message::{Message, ToolCall, ToolResult};
use crate::session::sent::ToolDefinition;
use crate::text;
use crate::tool::builtin;

/// The fixed tool through which a model calls the tools that it was given as text.
pub const WRAPPER: &str = "call_tool";
/// MCP tools are deferred only if their descriptions and schemas together reach this size.
pub const MCP_BUDGET_BYTES: usize = 4096;
/// The size that the list of deferred tools' names should stay within.
const INDEX_BYTES: usize = 4000;
/// The most tools that one search returns by their exact names.
const MAX_NAMED: usize = 20;
/// The most tools that one search returns by keywords.
const MAX_FOUND: usize = 5;

/// A tool that the model has not been given yet.
#[derive(Debug, Clone, Copy)]
pub struct Deferred<'a> {
    pub name: &'a str,
    pub description: &'a str,
    /// The name of the tool's MCP server. It is empty for a built-in tool.
    pub server: &'a str,
}

/// Lists the tools' names, with a line for each server on which their common prefix is written once. If space runs out,
/// the servers with the most tools are cut short first.
pub fn index(deferred: &[Deferred<'_>]) -> String {
    let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for Deferred { name, server, .. } in deferred {
        let prefix = format!("{}{server}_", builtin::MCP_PREFIX);
        match name.strip_prefix(&prefix) {
            Some(rest) => groups.entry(prefix + "*: ").or_default().push(rest),
            None => groups.entry(String::new()).or_default().push(name),
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, names)| names.len());
    let mut room = INDEX_BYTES;
    let mut lines = Vec::new();
    for (index, (heading, names)) in groups.iter().enumerate() {
        let share = room / (groups.len() - index);
        let line = index_line(heading, names, share);
        room = room.saturating_sub(line.len());
        lines.push(line);
    }
    lines.join("\n")
}

/// Writes as many of `names` as fit in `max_bytes`, and counts the rest.
fn index_line(heading: &str, names: &[&str], max_bytes: usize) -> String {
    let mut used = heading.len();
    for (shown, name) in names.iter().enumerate() {
        used += name.len() + 1;
        if used > max_bytes {
            return format!("{heading}{} and {} more", names[..shown].join(" "), names.len() - shown);
        }
    }
    format!("{heading}{}", names.join(" "))
}

/// Returns the tools that `query` names, or else those that best match its words.
pub fn search<'a>(query: &str, deferred: &[Deferred<'a>]) -> Vec<Deferred<'a>> {
    let query = text::head(query, 2000).to_lowercase();
    let words: Vec<_> = query.split(|c: char| c.is_whitespace() || ",:;\"'".contains(c)).collect();
    let named: Vec<_> = deferred.iter().filter(|tool| is_named(tool, &words)).take(MAX_NAMED).copied().collect();
    if named.is_empty() { best_matches(&query, deferred) } else { named }
}

/// Whether one of `words` is the tool's name. The server's prefix may be left out if the rest is not a plain word.
fn is_named(tool: &Deferred<'_>, words: &[&str]) -> bool {
    let name = tool.name.to_lowercase();
    let short_name = name.strip_prefix(&format!("{}{}_", builtin::MCP_PREFIX, tool.server.to_lowercase()));
    words.contains(&&*name) || short_name.is_some_and(|short| short.contains(['_', '-']) && words.contains(&short))
}

/// Ranks the tools by the words of `query`. A word counts twice as much in a name as in a description.
fn best_matches<'a>(query: &str, deferred: &[Deferred<'a>]) -> Vec<Deferred<'a>> {
    let texts: Vec<_> =
        deferred.iter().map(|tool| (tool.name.to_lowercase(), tool.description.to_lowercase())).collect();
    let mut scores = vec![0.0; deferred.len()];
    for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(word);
        let mut weights = Vec::with_capacity(texts.len());
        for (name, description) in &texts {
            weights.push(2 * u8::from(name.contains(stem)) + u8::from(description.contains(stem)));
        }
        // A word that few tools contain says more about which one is meant.
        let rarity = 1.0 / weights.iter().filter(|&&weight| weight > 0).count().max(1) as f64;
        for (score, weight) in scores.iter_mut().zip(weights) {
            *score += f64::from(weight) * rarity;
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(deferred).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    ranked.into_iter().take(MAX_FOUND).map(|(_, tool)| *tool).collect()
}

/// Returns the tools that the model is given from this message on: those that a search found, and any whose call
/// failed, since the model may have guessed its arguments.
pub fn loaded_by(message: &Message) -> Vec<String> {
    let mut names = Vec::new();
    for result in message.tool_results() {
        names.extend(found_by(result));
        if result.is_error {
            names.push(result.name.clone());
        }
    }
    names
}

/// Returns the tools that a result has found, if it is that of a search.
pub(crate) fn found_by(result: &ToolResult) -> Vec<String> {
    if result.name != builtin::SEARCH {
        return Vec::new();
    }
    let metadata: Value = serde_json::from_str(&result.metadata).unwrap_or_default();
    serde_json::from_value(metadata["tools"].clone()).unwrap_or_default()
}

/// The definition of the [`WRAPPER`].
pub(crate) fn wrapper_tool() -> ToolDefinition {
    let properties = json!({"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": true}});
    ToolDefinition {
        name: WRAPPER.into(),
        description: format!("Call a tool that {} has loaded.", builtin::SEARCH),
        parameters: json!({"type": "object", "properties": properties, "required": ["name", "arguments"]}),
    }
}

/// A tool's definition as text.
pub(crate) fn definition_text(tool: &ToolDefinition) -> String {
    format!("## {}\n{}\nArguments, as a JSON Schema: {}", tool.name, tool.description, tool.parameters)
}

/// A tool's definition as text, with how to call it through the [`WRAPPER`].
pub(crate) fn wrapped_tool_text(tool: &ToolDefinition) -> String {
    format!(
        "{}\nTo use it, call {WRAPPER} with {{\"name\": \"{}\", \"arguments\": {{…}}}}.",
        definition_text(tool),
        tool.name
    )
}

/// Turns a call of the [`WRAPPER`] into a call of the tool that it names. Returns `None` for any other call.
pub(crate) fn unwrap_call(call: &ToolCall) -> Option<ToolCall> {
    if call.name.trim() != WRAPPER {
        return None;
    }
    let Value::Object(mut fields) = serde_json::from_str(&call.input).ok()? else { return None };
    let name = fields.shift_remove("name")?.as_str()?.to_owned();
    let input = match fields.shift_remove("arguments") {
        // A call with arguments both inside and outside is refused, since dropping either could change its meaning.
        Some(_) if !fields.is_empty() => return None,
        Some(Value::String(json)) => json,
        Some(Value::Null) | None => Value::Object(fields).to_string(),
        Some(arguments) => arguments.to_string(),
    };
    Some(ToolCall { id: call.id.clone(), name, input })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOLS: [Deferred<'_>; 4] = [
        Deferred { name: "download", description: "Save a URL to a file.", server: "" },
        Deferred { name: "mcp_hub_create_issue", description: "Open a ticket in a repository.", server: "hub" },
        Deferred { name: "mcp_hub_list_issues", description: "List a repository's tickets.", server: "hub" },
        Deferred { name: "mcp_hub_search", description: "Search a repository.", server: "hub" },
    ];

    fn found(query: &str) -> Vec<&'static str> {
        search(query, &TOOLS).iter().map(|tool| tool.name).collect()
    }

    #[test]
    fn names_are_taken_as_they_are_and_words_are_ranked() {
        assert_eq!(found("select:Download,list_issues"), ["download", "mcp_hub_list_issues"]);
        assert_eq!(found("create repository tickets")[0], "mcp_hub_create_issue");
        assert_eq!(found("search issues").len(), 3);
        assert_eq!(found("weather"), [""; 0]);
    }

    #[test]
    fn a_wrapped_call_becomes_a_call_of_its_tool() {
        let inner = |input: &str| {
            let call = ToolCall { id: "c".into(), name: WRAPPER.into(), input: input.into() };
            unwrap_call(&call).map(|inner| format!("{} {}", inner.name, inner.input))
        };
        for input in [
            r#"{"name": "download", "arguments": {"url": "u"}}"#,
            r#"{"name": "download", "arguments": "{\"url\":\"u\"}"}"#,
            r#"{"name": "download", "url": "u"}"#,
        ] {
            assert_eq!(inner(input).as_deref(), Some(r#"download {"url":"u"}"#));
        }
        assert_eq!(inner(r#"{"name": "download", "arguments": {}, "url": "u"}"#), None);
        assert_eq!(inner(r#"{"arguments": {}}"#), None);
    }

    #[test]
    fn the_index_is_bounded_and_a_large_server_crowds_out_no_other() {
        assert_eq!(index(&TOOLS), "download\nmcp_hub_*: create_issue list_issues search");
        let names: Vec<_> = (0..5000).map(|n| format!("mcp_big_tool_{n}")).collect();
        let many = names.iter().map(|name| Deferred { name, description: "", server: "big" });
        let index = index(&many.chain(TOOLS).collect::<Vec<_>>());
        assert!(index.len() < INDEX_BYTES + 30 && index.contains("search\n") && index.ends_with(" more"));
    }
}
