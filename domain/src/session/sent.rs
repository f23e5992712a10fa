//! What a reply stores about the request that it answers, so that any later process can repeat that request exactly.
//!
//! The first reply holds the [`Prefix`]: the system prompt and the tools. Whatever changes after that is an [`Update`],
//! which is held by the reply that it came before. Since all this lives in the replies, it follows them through undo,
//! redo, fork and copy.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::family::Extensions;

/// A tool as a model is told of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON Schema of the arguments.
    pub parameters: Value,
}

/// One part of the system prompt that can change by itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    /// What the model is told that the section is, such as "the list of skills".
    pub name: String,
    pub text: String,
}

impl Section {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// What one request added to those before it, and the order in which its reply came. Old records must still load, so
/// fields may be added but never removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sent {
    /// This is set if the request began with a new prefix. Earlier prefixes and updates then no longer count.
    #[serde(skip_serializing_if = "is_default")]
    pub prefix: Option<Box<Prefix>>,
    #[serde(skip_serializing_if = "is_default")]
    pub update: Option<Box<Update>>,
    #[serde(skip_serializing_if = "is_default")]
    pub refused: Refused,
    /// The number of messages that the session had when its prefix was last broken. Thinking in them is bound to a
    /// conversation that is no longer sent.
    #[serde(skip_serializing_if = "is_default")]
    pub broken_at: usize,
    /// The size of the request's prompt.
    pub tokens: u64,
    /// Whether the request bought the longer of the cache's lifetimes.
    #[serde(skip_serializing_if = "is_default")]
    pub is_cached_long: bool,
    /// The reply's blocks in their order. It is empty for the usual order: thinking, one text, and then calls.
    #[serde(skip_serializing_if = "is_default")]
    pub blocks: Vec<Block>,
    /// The reply's calls that were repaired, or that came through the wrapper tool. The message holds them as they ran.
    #[serde(skip_serializing_if = "is_default")]
    pub written_calls: Vec<WrittenCall>,
}

/// What comes before the conversation in every request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prefix {
    /// The parts of the system prompt, which is their texts joined.
    pub sections: Vec<Section>,
    pub tools: Vec<ToolDefinition>,
    /// The names of the tools that the model can load.
    pub loadable: Vec<String>,
    pub extensions: Extensions,
    /// The size of the context window that the prefix was made to fit.
    pub window: u64,
    /// A hash of the settings that no update can stand in for, such as a replaced system prompt.
    pub settings_hash: u64,
}

impl Prefix {
    pub fn system_prompt(&self) -> String {
        self.sections.iter().map(|section| section.text.as_str()).collect()
    }
}

/// What has changed since the prefix, or since the previous update.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    /// The text that tells the model. It is empty if the update only brings tools in a way that needs no words.
    pub note: String,
    pub loaded_tools: Vec<LoadedTool>,
    /// The fields from here on only record what the note has told. A section with no text has been removed.
    pub sections: Vec<Section>,
    pub redefined_tools: Vec<ToolDefinition>,
    pub removed_tools: Vec<String>,
    pub loadable: Vec<String>,
    pub is_planning: Option<bool>,
}

/// A tool that is not in the prefix, and that the model has from this update on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadedTool {
    pub tool: ToolDefinition,
    /// The id of the search that asked for the tool, if one did. Its result then brings the tool.
    pub search_call: Option<String>,
    /// The text that is added to that result, where tools are loaded as text.
    pub text: String,
}

/// What the provider has rejected in this session. Each number counts the messages, from the start of the conversation,
/// to which its remedy applies.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Refused {
    /// Images in these messages are replaced with a note.
    pub images: usize,
    /// Reasoning in these messages is left out.
    pub reasoning: usize,
    /// Long prompts in these messages are shortened.
    pub prompts: usize,
    /// These tools are left out.
    pub tools: Vec<String>,
    /// Whether requests go without their vendor's [`Extensions`].
    pub extensions: bool,
    /// Whether a reply is put between a tool's result and a prompt that follows it.
    pub prompt_after_result: bool,
}

/// One block of a reply. Each stands for the next part of its kind in the message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// A signed block of reasoning.
    Reasoning,
    /// This many bytes of the message's text. `phase` is OpenAI's label of what the text is for, or empty.
    Text {
        bytes: usize,
        phase: String,
    },
    Call,
}

/// A call as the model wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrittenCall {
    pub id: String,
    pub name: String,
    pub input: String,
}

/// Notes the order of a reply's blocks as it streams in.
#[derive(Debug, Default)]
pub struct BlockOrder(Vec<Block>);

impl BlockOrder {
    pub fn add(&mut self, block: Block) {
        self.0.push(block);
    }

    /// Adds text to the open block of text, or starts one.
    pub fn add_text(&mut self, more: usize) {
        match self.0.last_mut() {
            Some(Block::Text { bytes, .. }) => *bytes += more,
            _ => self.0.push(Block::Text { bytes: more, phase: String::new() }),
        }
    }

    /// Returns the value for [`Sent::blocks`].
    pub fn finish(mut self) -> Vec<Block> {
        self.0.retain(|block| !matches!(block, Block::Text { bytes: 0, .. }));
        let mut rest = self.0.iter().skip_while(|block| **block == Block::Reasoning).peekable();
        rest.next_if(|block| matches!(block, Block::Text { phase, .. } if phase.is_empty()));
        if rest.all(|block| *block == Block::Call) { Vec::new() } else { self.0 }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored_blocks(kinds: &str) -> usize {
        let mut order = BlockOrder::default();
        for kind in kinds.chars() {
            match kind {
                'r' => order.add(Block::Reasoning),
                'c' => order.add(Block::Call),
                _ => order.add_text(3),
            }
        }
        order.finish().len()
    }

    #[test]
    fn only_an_unusual_order_is_stored() {
        assert_eq!(["", "rrttcc", "c", "rtrcrc", "ctt"].map(stored_blocks), [0, 0, 0, 6, 2]);
    }

    #[test]
    fn an_ordinary_step_stores_one_number() {
        assert_eq!(serde_json::to_string(&Sent { tokens: 9, ..Sent::default() }).unwrap(), r#"{"tokens":9}"#);
    }
}
