//! The words of the made-up conversation. Nothing in it comes from the user's project.

use serde_json::{Value, json};

use crate::model::window::Window;
use crate::session::message::{ToolCall, ToolResult};
use crate::session::sent::ToolDefinition;

/// The task needs a little thought, because some models reason only when they see a need.
pub(super) const TASK: &str = "My locker's number is the smallest prime above 17 times 19. Work it out, open that \
    locker with the open_locker tool, and tell me in one sentence what is inside.";
pub(super) const FOLLOW_UP: &str = "Thank you. Please answer with one word.";
/// The model can know this word only from the tool's result.
pub(super) const CONTENTS: &str = "marigold";
const TOOL: &str = "open_locker";

/// Each word is at least one token, so this many are past 4,096 tokens, the highest minimum that vendors set for caching.
const PADDING_WORDS: u64 = 4400;
/// The padding takes no more than this share of a small window.
const PADDING_PERCENT: u64 = 55;
/// Common words, which are a single token each for most models.
const WORDS: [&str; 16] =
    ["red", "sun", "sea", "day", "sky", "map", "cup", "oak", "ice", "air", "box", "car", "dog", "egg", "key", "net"];

fn padding_words(window: Window) -> u64 {
    PADDING_WORDS.min(window.or_default_size().percent(PADDING_PERCENT))
}

/// Whether the window has room for a prefix that every vendor would cache.
pub(super) fn has_full_padding(window: Window) -> bool {
    padding_words(window) == PADDING_WORDS
}

pub(super) fn system_prompt(run_id: &str, window: Window) -> String {
    let words: Vec<_> = WORDS.into_iter().cycle().take(padding_words(window) as usize).collect();
    format!(
        "This is connection test {run_id}. The padding below only makes the prompt long enough to be cached.\n\n\
         <padding>\n{}\n</padding>\n\nIgnore the padding. Do what the user asks, and be brief.",
        words.join(" ")
    )
}

pub(super) fn tool() -> ToolDefinition {
    ToolDefinition {
        name: TOOL.into(),
        description: "Open a locker, and return what is inside.".into(),
        parameters: json!({
            "type": "object",
            "properties": {"number": {"type": "integer", "description": "The locker's number"}},
            "required": ["number"],
        }),
    }
}

/// Whether a call names the tool and a number. Any number will do, since the model's arithmetic is not on trial.
pub(super) fn is_valid(call: &ToolCall) -> bool {
    let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
    let number = &input["number"];
    call.name.trim() == TOOL && (number.is_number() || number.as_str().is_some_and(|text| text.parse::<i64>().is_ok()))
}

/// The answer to a call, for which nothing is run.
pub(super) fn result_of(call: &ToolCall) -> ToolResult {
    let is_error = !is_valid(call);
    let content =
        if is_error { format!("Call {TOOL} with a number.") } else { format!("The locker holds a {CONTENTS}.") };
    ToolResult { call_id: call.id.clone(), name: call.name.clone(), content, is_error, ..ToolResult::default() }
}
