//! Turns messages into passages, the pieces of text that the recall index stores and searches.

use serde_json::Value;

use super::failed_command;
use super::hit::Kind;
use crate::extension::subagent;
use crate::session::message::{Attachment, AttachmentContent, Message, Part, Role, ToolCall, ToolResult};
use crate::text;
use crate::tool::builtin;

/// The greatest size of a passage. A query matches only if all its words are in one passage.
const PASSAGE_BYTES: usize = 8192;

/// A piece of a message. The passages of one part of a message add up to that part's text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    pub kind: Kind,
    pub text: String,
    /// The first passage of a failed command's output holds the [signature](super::precedent::signature) of the
    /// failure.
    pub failure: Option<u64>,
}

/// The passages by which a message can be found. `clean` removes credentials from a text.
///
/// Summaries, and the calls and results of recall itself, have none, because they would only repeat other hits.
pub fn passages(message: &Message, clean: impl Fn(&str) -> String) -> Vec<Passage> {
    if message.is_summary {
        return Vec::new();
    }
    let mut passages = Vec::new();
    for part in &message.parts {
        let Some(Passage { kind, text, mut failure }) = uncut_passage(message.role, part, &clean) else { continue };
        if text.trim().is_empty() {
            continue;
        }
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(first_passage_len(rest));
            passages.push(Passage { kind, text: piece.to_owned(), failure: failure.take() });
            rest = later;
        }
    }
    passages
}

/// One part of a message as a single passage of any length, or `None` if the part is not indexed.
fn uncut_passage(role: Role, part: &Part, clean: impl Fn(&str) -> String) -> Option<Passage> {
    let passage = |kind, text: &str| Passage { kind, text: clean(text), failure: None };
    match part {
        Part::Text(text) if role == Role::User => Some(passage(Kind::Prompt, text)),
        Part::Text(text) => Some(passage(Kind::Answer, text)),
        Part::Attachment(attachment) => Some(passage(Kind::Output, &attachment.path)),
        Part::ToolCall(call) if call.name != builtin::RECALL => Some(passage(Kind::Call, &searchable_text(call))),
        Part::ToolResult(result) if result.name != builtin::RECALL => {
            let output = failed_command::without_hint(&result.content);
            let signature = failed_command::signature(&result.name, &output);
            let has_failed = signature.is_some() && result.exit_code().is_some_and(|code| code != 0);
            let failure = if has_failed { signature } else { None };
            Some(Passage { failure, ..passage(Kind::Output, &output) })
        }
        Part::ShellCommand(run) => Some(passage(Kind::Output, &run.as_text())),
        _ => None,
    }
}

/// The length of the first passage of `text`. A long text is cut after a line if possible, or else after a word.
fn first_passage_len(text: &str) -> usize {
    if text.len() <= PASSAGE_BYTES {
        return text.len();
    }
    let start = text::head(text, PASSAGE_BYTES);
    match start.rfind('\n').or_else(|| start.rfind(' ')) {
        Some(gap) => gap + 1,
        None => start.len(),
    }
}

/// Drops the last word of a line that was cut short. That word could be part of a credential, which would not be
/// recognised and masked.
pub fn without_cut_word(line: &str) -> &str {
    if !line.ends_with('…') {
        return line;
    }
    line.rsplit_once(' ').map_or("", |(whole, _)| whole)
}

/// All the text that a model was shown of a message.
pub fn whole(message: &Message) -> String {
    message.parts.iter().filter_map(shown_text).collect::<Vec<_>>().join("\n")
}

fn shown_text(part: &Part) -> Option<String> {
    match part {
        Part::Text(text) | Part::ToolResult(ToolResult { content: text, .. }) => Some(text.clone()),
        Part::Attachment(Attachment { path, content: AttachmentContent::Text { text, .. } }) => {
            Some(format!("{path}:\n{text}"))
        }
        Part::ToolCall(call) => Some(format!("{} {}", call.name, call.input)),
        Part::ShellCommand(run) => Some(run.as_text()),
        Part::Attachment(_) | Part::Reasoning(_) => None,
    }
}

/// Joins the passages of a message into one text, with each part on a new line.
pub fn joined(passages: &[Passage]) -> String {
    let mut text = String::new();
    for (index, passage) in passages.iter().enumerate() {
        let starts_a_part = index > 0 && (passage.kind == Kind::Call || passage.kind != passages[index - 1].kind);
        if starts_a_part {
            text.push('\n');
        }
        text += &passage.text;
    }
    text
}

/// A call as text to index: a line with the tool and its main argument, then the other strings among its arguments,
/// without JSON's escapes.
fn searchable_text(call: &ToolCall) -> String {
    let subject = subagent::subject(call);
    let subject = without_cut_word(&subject);
    let input = serde_json::from_str(&call.input).unwrap_or_else(|_| Value::from(&*call.input));
    let mut strings = Vec::new();
    collect_strings(&input, &mut strings);
    strings.retain(|text| *text != subject);
    format!("{} {subject}\n{}", call.name, strings.join("\n"))
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, strings);
            }
        }
        Value::Object(object) => {
            for field in object.values() {
                collect_strings(field, strings);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::message::MessageId;

    #[test]
    fn long_text_is_cut_between_lines_and_nothing_is_lost() {
        let text = "é word\n".repeat(3000) + &"é".repeat(9000);
        let message = Message::new(MessageId("m".into()), Role::User, vec![Part::Text(text.clone())], 0);
        let pieces: Vec<_> = passages(&message, str::to_owned).into_iter().map(|passage| passage.text).collect();
        assert!(pieces[0].ends_with("word\n") && pieces.iter().all(|piece| piece.len() <= PASSAGE_BYTES));
        assert_eq!(pieces.concat(), text);
    }

    #[test]
    fn a_call_is_found_by_what_it_wrote() {
        let input = r#"{"file_path": "a.rs", "edits": [{"new_string": "one\ntwo"}]}"#.into();
        assert_eq!(
            searchable_text(&ToolCall { id: "c".into(), name: "multiedit".into(), input }),
            "multiedit a.rs\none\ntwo"
        );
    }
}
