//! Naming a session.

use crate::model::{GenerationParams, Model};
use crate::text;

pub const INSTRUCTIONS: &str = "\
Name the coding session that starts with the user's message. Reply with the title only: \
at most six words, in the message's language, without quotes. Do not answer the message.";

/// More of a prompt than this does not make a better title.
pub const PROMPT_BYTES: usize = 2000;
const MAX_CHARS: usize = 50;

/// Of a session that is made before its first prompt.
pub const NEW: &str = "New Session";
const UNTITLED: &str = "Untitled Session";

pub fn is_placeholder(title: &str) -> bool {
    [NEW, UNTITLED].contains(&title)
}

/// The name that a session has until a model gives it a better one.
pub fn provisional(prompt: &str) -> String {
    Some(text::one_line(prompt, MAX_CHARS)).filter(|title| !title.is_empty()).unwrap_or_else(|| UNTITLED.into())
}

/// The cheapest way to ask. A model that reasons needs room to do so before its first word.
pub fn tuning(model: &Model, default: GenerationParams) -> GenerationParams {
    let room = if model.can_reason { 2000 } else { 40 };
    let effort = model.reasoning_levels.first().cloned().filter(|_| model.can_reason).or(default.effort);
    GenerationParams {
        max_tokens: Some(default.max_tokens.map_or(room, |limit| limit.min(room))),
        effort,
        think: false,
        ..default
    }
}

/// The title in a model's reply, if there is one.
pub fn from_reply(reply: &str) -> Option<String> {
    let answer = reply.rsplit("</think>").next().filter(|answer| !answer.contains("<think>"))?;
    let mut lines = answer.lines().map(|line| line.trim_matches(|c: char| c.is_whitespace() || "\"*#".contains(c)));
    lines.find(|line| !line.is_empty()).map(|line| text::one_line(line, MAX_CHARS))
}

/// A title as a user typed it, made fit for a list.
pub fn typed(title: &str) -> Option<String> {
    Some(text::one_line(title, 200)).filter(|title| !title.is_empty())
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
