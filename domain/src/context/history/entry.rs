//! A repaired conversation, in the neutral form that each provider's adapter writes its request from.

use std::borrow::Cow;

use crate::session::message::{Media, Reasoning};
use crate::session::sent::{Block, ToolDefinition};

/// One entry of a repaired conversation.
///
/// The first entry is the user's, the last is not the assistant's, and no text is blank. Two entries of the user, or two of the assistant, are never
/// adjacent. Each call is followed directly by its one result, in the order of the calls.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry<'a> {
    User(Vec<Content<'a>>),
    Assistant(Reply<'a>),
    Result(CallResult<'a>),
    /// This occurs only where the request's extensions have system messages. It is last, or comes just before a reply.
    System(SystemUpdate<'a>),
}

/// New instructions and tools in the middle of a conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct SystemUpdate<'a> {
    /// This is empty when there are only tools.
    pub text: &'a str,
    pub tools: Vec<&'a ToolDefinition>,
}

impl Entry<'_> {
    pub fn has_image(&self) -> bool {
        match self {
            Self::User(content) => content.iter().any(|piece| matches!(piece, Content::Image(_))),
            Self::Assistant(_) | Self::System(_) => false,
            Self::Result(result) => result.image.is_some(),
        }
    }

    pub fn has_reasoning(&self) -> bool {
        matches!(self, Self::Assistant(reply) if !reply.reasoning.is_empty())
    }
}

/// One piece of a user's entry.
#[derive(Debug, Clone, PartialEq)]
pub enum Content<'a> {
    Text(Cow<'a, str>),
    Image(&'a Media),
}

/// An assistant's entry. It has text, calls or both.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply<'a> {
    /// The blocks of reasoning that the target model wrote itself and accepts back.
    pub reasoning: Vec<&'a Reasoning>,
    /// This is empty when the reply has only calls.
    pub text: Cow<'a, str>,
    pub calls: Vec<Call<'a>>,
    /// The order in which all that came, if it was not the usual one.
    pub order: &'a [Block],
}

/// One block of a reply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReplyBlock<'a> {
    Reasoning(&'a Reasoning),
    /// The text is never blank. `phase` is OpenAI's label for it, or empty.
    Text {
        text: &'a str,
        phase: &'a str,
    },
    Call(&'a Call<'a>),
}

impl Reply<'_> {
    /// The reply's blocks in the order in which the model wrote them, which some APIs require.
    pub fn blocks(&self) -> Vec<ReplyBlock<'_>> {
        let mut reasoning = self.reasoning.iter().map(|block| ReplyBlock::Reasoning(block));
        let mut calls = self.calls.iter().map(ReplyBlock::Call);
        let mut rest_of_text = &*self.text;
        let mut blocks = Vec::with_capacity(self.reasoning.len() + 1 + self.calls.len());
        for block in self.order {
            match block {
                Block::Reasoning => blocks.extend(reasoning.next()),
                Block::Call => blocks.extend(calls.next()),
                Block::Text { bytes, phase } => {
                    let Some((text, rest)) = rest_of_text.split_at_checked(*bytes) else { continue };
                    rest_of_text = rest;
                    blocks.push(ReplyBlock::Text { text, phase });
                }
            }
        }
        blocks.extend(reasoning);
        blocks.push(ReplyBlock::Text { text: rest_of_text, phase: "" });
        blocks.extend(calls);
        blocks.retain(|block| !matches!(block, ReplyBlock::Text { text, .. } if text.trim().is_empty()));
        blocks
    }
}

/// A tool call in a reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Call<'a> {
    /// The id is unique in the conversation, and has a form that the target accepts.
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// The arguments, which are always a valid JSON object.
    pub input: &'a str,
}

/// The result of one call. Its text is never blank.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CallResult<'a> {
    pub call_id: Cow<'a, str>,
    pub text: Cow<'a, str>,
    pub image: Option<&'a Media>,
    pub is_error: bool,
    /// The deferred tools that this result of a search brings in. They are then sent in place of its text.
    pub tool_references: Vec<&'a str>,
}

/// Rewrites a conversation for a model that takes no tools, by turning calls and results into text.
pub fn without_tools(entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let mut plain: Vec<Entry<'_>> = Vec::with_capacity(entries.len());
    for entry in entries {
        let content = match entry {
            Entry::Assistant(Reply { text, calls, .. }) => {
                let mut text = text.into_owned();
                for call in calls {
                    text += &format!("\n[Called {} with {}]", call.name, call.input);
                }
                plain.push(Entry::Assistant(Reply { text: text.trim_start().to_owned().into(), ..Reply::default() }));
                continue;
            }
            Entry::Result(result) => vec![Content::Text(format!("[Result]\n{}", result.text).into())],
            Entry::User(content) => content,
            Entry::System(update) if update.text.is_empty() => continue,
            Entry::System(update) => vec![Content::Text(update.text.into())],
        };
        match plain.last_mut() {
            Some(Entry::User(earlier)) => earlier.extend(content),
            _ => plain.push(Entry::User(content)),
        }
    }
    plain
}
