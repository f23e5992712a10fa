//! A session's title. It starts as the beginning of the first prompt, and the small model is then asked for a better
//! one.

use crate::model::{GenerationParams, Model};
use crate::text;

/// The system prompt of the request for a title.
pub const INSTRUCTIONS: &str = "\
Name the coding session that starts with the user's message. Reply with the title only: \
at most six words, in the message's language, without quotes. Do not answer the message.";

/// How much of the first prompt is sent. More would not make a better title.
pub const PROMPT_BYTES: usize = 2000;
const MAX_CHARS: usize = 50;

/// The title of a session that is created before its first prompt.
pub const NEW: &str = "New Session";
const UNTITLED: &str = "Untitled Session";

/// Whether a title is one of the defaults, which say nothing about the session.
pub fn is_placeholder(title: &str) -> bool {
    [NEW, UNTITLED].contains(&title)
}

/// The title that a session has until a model gives it a better one.
pub fn provisional(prompt: &str) -> String {
    let title = text::one_line(prompt, MAX_CHARS);
    if title.is_empty() { UNTITLED.into() } else { title }
}

/// The cheapest parameters with which to ask `model` for a title: a short reply, and the least reasoning.
pub fn params(model: &Model, default: GenerationParams) -> GenerationParams {
    // A model that reasons needs room to do so before its first word.
    let needed = if model.can_reason { 2000 } else { 40 };
    let max_tokens = default.max_tokens.map_or(needed, |limit| limit.min(needed));
    let effort = match model.reasoning_levels.first() {
        Some(lowest) if model.can_reason => Some(lowest.clone()),
        _ => default.effort,
    };
    GenerationParams { max_tokens: Some(max_tokens), effort, think: false, is_thinking_off: true, ..default }
}

/// The title in a model's reply: its first line after any `<think>` block, without quotes or Markdown.
pub fn from_reply(reply: &str) -> Option<String> {
    let answer = reply.rsplit("</think>").next()?;
    let is_still_thinking = answer.contains("<think>");
    if is_still_thinking {
        return None;
    }
    let mut lines = answer.lines().map(|line| line.trim_matches(|c: char| c.is_whitespace() || "\"*#".contains(c)));
    lines.find(|line| !line.is_empty()).map(|line| text::one_line(line, MAX_CHARS))
}

/// Makes a title that a user typed fit for a list. Returns `None` if it is blank.
pub fn typed(title: &str) -> Option<String> {
    let title = text::one_line(title, 200);
    if title.is_empty() { None } else { Some(title) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_the_first_line_after_any_thinking() {
        assert_eq!(from_reply("<think>hm</think>\n\n\"Fix the parser\"\nBecause…").unwrap(), "Fix the parser");
        assert_eq!(from_reply("<think>cut short"), None);
        assert_eq!(from_reply(" \n"), None);
    }
}
