//! Turns messages into passages, the pieces of text that the recall index stores and searches.

use serde_json::Value;

use super::failed_command;
use super::hit::Kind;
use crate::extension::subagent;
use crate::session::message::{Attachment, AttachmentContent, Message, Part, Role, ToolCall, ToolResult};
use crate::text;
use crate::tool::builtin;

/// The words of a query must all be in one passage.
const PASSAGE_BYTES: usize = 8192;

/// A piece of a message. Those of one part add up to its text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    pub kind: Kind,
    pub text: String,
    /// On the first piece of a failed command's output, its [`failed_command::signature`].
    pub failure: Option<u64>,
}

/// What can be found of a message. Summaries and recall's own traffic would only repeat other hits.
pub fn passages(message: &Message, clean: impl Fn(&str) -> String) -> Vec<Passage> {
    let mut passages = Vec::new();
    for part in message.parts.iter().filter(|_| !message.is_summary) {
        let (kind, text, mut failure) = match part {
            Part::Text(text) if message.role == Role::User => (Kind::Prompt, clean(text), None),
            Part::Text(text) => (Kind::Answer, clean(text), None),
            Part::Attachment(attachment) => (Kind::Output, clean(&attachment.path), None),
            Part::ToolCall(call) if call.name != builtin::RECALL => (Kind::Call, clean(&searchable_text(call)), None),
            Part::ToolResult(result) if result.name != builtin::RECALL => {
                let output = failed_command::without_hint(&result.content);
                let failure = failed_command::signature(&result.name, &output);
                let has_failed = failure.is_some() && result.exit_code().is_some_and(|code| code != 0);
                (Kind::Output, clean(&output), if has_failed { failure } else { None })
            }
            Part::ShellCommand(run) => (Kind::Output, clean(&run.as_text()), None),
            _ => continue,
        };
        let mut rest = if text.trim().is_empty() { "" } else { &text };
        while !rest.is_empty() {
            let room = text::head(rest, PASSAGE_BYTES);
            let gap = room.rfind('\n').or_else(|| room.rfind(' ')).filter(|_| room.len() < rest.len());
            let (piece, later) = rest.split_at(gap.map_or(room.len(), |gap| gap + 1));
            passages.push(Passage { kind, text: piece.to_owned(), failure: failure.take() });
            rest = later;
        }
    }
    passages
}

/// A line that was cut short could end in part of a credential, which would not be recognised.
pub fn whole_words(line: &str) -> &str {
    if line.ends_with('…') { line.rsplit_once(' ').map_or("", |(whole, _)| whole) } else { line }
}

/// All that a model was shown of a message.
pub fn whole(message: &Message) -> String {
    let text = |part: &Part| match part {
        Part::Text(text) | Part::ToolResult(ToolResult { content: text, .. }) => Some(text.clone()),
        Part::Attachment(Attachment { path, content: AttachmentContent::Text { text, .. } }) => {
            Some(format!("{path}:\n{text}"))
        }
        Part::ToolCall(call) => Some(format!("{} {}", call.name, call.input)),
        Part::ShellCommand(run) => Some(run.as_text()),
        Part::Attachment(_) | Part::Reasoning(_) => None,
    };
    message.parts.iter().filter_map(text).collect::<Vec<_>>().join("\n")
}

/// A message's passages as one text.
pub fn joined(passages: &[Passage]) -> String {
    let mut text = String::new();
    for (at, passage) in passages.iter().enumerate() {
        let starts_a_part = at > 0 && (passage.kind == Kind::Call || passage.kind != passages[at - 1].kind);
        text.extend([if starts_a_part { "\n" } else { "" }, &passage.text]);
    }
    text
}

/// A line that says what the call is, then its other text, free of JSON's escapes.
fn searchable_text(call: &ToolCall) -> String {
    fn strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
        match value {
            Value::String(text) => found.push(text),
            Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
            Value::Object(object) => object.values().for_each(|inner| strings(inner, found)),
            _ => {}
        }
    }
    let input = serde_json::from_str(&call.input).unwrap_or_else(|_| Value::from(&*call.input));
    let (subject, mut found) = (subagent::subject(call), Vec::new());
    strings(&input, &mut found);
    let subject = whole_words(&subject);
    found.retain(|text| *text != subject);
    format!("{} {subject}\n{}", call.name, found.join("\n"))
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
