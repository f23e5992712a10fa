//! The lines that Claude Code writes.

use crush_domain::json::{items, str_of};
use crush_domain::session::message::{Part, Role};
use serde_json::Value;

use super::{Header, call, result, set_once, text_of};

pub(super) fn parse_line(line: &Value, header: &mut Header) -> Option<(Role, Vec<Part>)> {
    set_once(&mut header.id, &line["sessionId"]);
    set_once(&mut header.cwd, &line["cwd"]);
    if let Some(title) = ["customTitle", "aiTitle"].iter().find_map(|key| line[key].as_str()) {
        header.title = title.to_owned();
    }
    let role = match str_of(&line["type"]) {
        _ if line["isMeta"] == true || line["isCompactSummary"] == true => return None,
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    };
    let said = |text: &str| (!text.starts_with("<system-reminder>")).then(|| Part::Text(text.to_owned()));
    let part = |block: &Value| match str_of(&block["type"]) {
        "text" => said(str_of(&block["text"])),
        "tool_use" => Some(call(&block["name"], &block["input"])),
        "tool_result" => {
            let text = text_of(&block["content"]);
            let failure = text.strip_prefix("Exit code ").and_then(|rest| rest.split_once('\n'));
            Some(failure.map_or_else(|| result(&text, None), |(code, output)| result(output, Some(code))))
        }
        _ => None,
    };
    let content = &line["message"]["content"];
    Some((role, content.as_str().and_then(said).into_iter().chain(items(content).filter_map(part)).collect()))
}
