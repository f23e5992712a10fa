//! Finds the tool whose definition a provider has refused.

use crush_domain::tool::builtin;

/// The fields that are written in the same way for every tool, so that an error about one is no tool's own fault.
const SHARED_FIELDS: [&str; 4] = ["cache_control", "strict", "defer_loading", "eager_input_streaming"];
/// The fields that differ from tool to tool.
const OWN_FIELDS: [&str; 5] = ["input_schema", "parameters", "parameters_json_schema", "name", "description"];

/// Returns the tool that `error` blames, by its name or by its position among the `tools` that were sent.
pub(super) fn find<'a>(error: &str, tools: &'a [String]) -> Option<&'a str> {
    let position = named_position(error, tools).or_else(|| numbered_position(error))?;
    let name = tools.get(position)?;
    // A fault that all tools have is reported for the first, and a built-in tool has no odd schema of its own.
    if position == 0 && builtin::find(name).is_some() {
        return None;
    }
    Some(name)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').filter(|word| !word.is_empty())
}

/// Reads an error such as "Invalid schema for function 'NAME'".
fn named_position(error: &str, tools: &[String]) -> Option<usize> {
    let lowercase = error.to_lowercase();
    let is_about_definition = lowercase.contains("schema") || lowercase.contains("parameter");
    // An error about a call in the conversation or in the reply names a tool too.
    let is_about_call = ["tool call", "function call", "tool_use"].iter().any(|phrase| lowercase.contains(phrase));
    if !is_about_definition || is_about_call {
        return None;
    }
    let mut previous = "";
    for word in words(error) {
        // A built-in tool's name is an ordinary word, so it counts only where it is called a tool.
        let is_name = word.starts_with(builtin::MCP_PREFIX)
            || previous.eq_ignore_ascii_case("function")
            || previous.eq_ignore_ascii_case("tool");
        if is_name && let Some(position) = tools.iter().position(|tool| tool == word) {
            return Some(position);
        }
        previous = word;
    }
    None
}

/// Reads a path such as `tools.3.custom.input_schema` or `tools[0].function_declarations[3].name`.
fn numbered_position(error: &str) -> Option<usize> {
    let list = ["function_declarations", "functionDeclarations"].into_iter().find(|list| error.contains(list));
    for (start, list) in error.match_indices(list.unwrap_or("tools")) {
        // A list within an item of the conversation has positions of its own.
        if list == "tools" && error[..start].ends_with("].") {
            continue;
        }
        let Some(path) = error[start + list.len()..].strip_prefix(['.', '[']) else { continue };
        let mut fields = words(path.split_whitespace().next().unwrap_or_default());
        let Some(Ok(position)) = fields.next().map(str::parse) else { continue };
        let field = fields.find(|field| !matches!(*field, "custom" | "function" | "toolSpec"));
        return is_own_fault(field, error).then_some(position);
    }
    None
}

/// Whether the error is about something that differs from tool to tool. `field` is the one that its path leads to.
fn is_own_fault(field: Option<&str>, error: &str) -> bool {
    match field {
        Some(field) => OWN_FIELDS.contains(&field) || field == "inputSchema",
        None => !error.contains("Unknown name") && !words(error).any(|word| SHARED_FIELDS.contains(&word)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blamed(error: &str) -> Option<String> {
        find(error, &["bash", "mcp_a_one", "mcp_a_two", "view"].map(String::from)).map(String::from)
    }

    #[test]
    fn a_tool_is_found_by_its_position_or_its_name() {
        for error in [
            "tools.2.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level",
            "tools.2: JSON schema is invalid",
            "Invalid 'tools[2].function.name': string too long",
            "Invalid schema for function 'mcp_a_two': array schema missing items. input[4].tools[0].parameters",
            "* GenerateContentRequest.tools[0].function_declarations[2].parameters.properties[x]: missing field",
            r#"Provider returned error: {"message":"mcp_a_two: tool parameter root must be an object type"}"#,
        ] {
            assert_eq!(blamed(error).as_deref(), Some("mcp_a_two"), "{error}");
        }
    }

    #[test]
    fn no_tool_is_blamed_for_what_all_have_or_for_a_call() {
        for error in [
            "tools.0.custom.input_schema: Field required",
            "Invalid schema for function 'bash': 'additionalProperties' is required to be supplied and to be false",
            "tools.3.custom.cache_control: Extra inputs are not permitted",
            "Unknown parameter: 'tools[1].strict'",
            r#"Unknown name "parametersJsonSchema" at 'tools[0].function_declarations[1]': Cannot find field."#,
            "Invalid 'tools': array too long. Expected an array with maximum length 128",
            "tools.9.custom.input_schema: there is no such tool",
            "Tool call validation failed: parameters for tool view did not match schema",
            "Invalid value: input[4].tools[1].parameters",
        ] {
            assert_eq!(blamed(error), None, "{error}");
        }
    }
}
