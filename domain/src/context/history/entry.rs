//! A repaired conversation, in the neutral form that each provider's adapter writes its request from.

use std::borrow::Cow;

use crate::session::message::{Media, Reasoning};

/// One entry of a repaired conversation.
///
/// The first entry is the user's, and no text is blank. Two entries of the user, or two of the assistant, are never
/// adjacent. Each call is followed directly by its one result, in the order of the calls.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry<'a> {
    User(Vec<Content<'a>>),
    Assistant(Reply<'a>),
    Result(CallResult<'a>),
}

impl Entry<'_> {
    pub fn has_image(&self) -> bool {
        match self {
            Self::User(content) => content.iter().any(|piece| matches!(piece, Content::Image(_))),
            Self::Assistant(_) => false,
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
#[derive(Debug, Clone, PartialEq)]
pub struct CallResult<'a> {
    pub call_id: Cow<'a, str>,
    pub text: Cow<'a, str>,
    pub image: Option<&'a Media>,
    pub is_error: bool,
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
        };
        match plain.last_mut() {
            Some(Entry::User(earlier)) => earlier.extend(content),
            _ => plain.push(Entry::User(content)),
        }
    }
    plain
}
