//! A repaired conversation, in the neutral form that each provider's adapter writes its request from.

use std::borrow::Cow;

use crate::session::message::{Media, Reasoning};

/// One turn of a repaired conversation.
///
/// The first entry is the user's; no text is blank; two entries of the user or of the assistant are
/// never adjacent; and each call is followed directly by its one result, in the order of the calls.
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

#[derive(Debug, Clone, PartialEq)]
pub enum Content<'a> {
    Text(Cow<'a, str>),
    Image(&'a Media),
}

/// Has text, calls or both.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply<'a> {
    /// Only blocks that the target model made and takes back.
    pub reasoning: Vec<&'a Reasoning>,
    /// Empty when there are only calls.
    pub text: Cow<'a, str>,
    pub calls: Vec<Call<'a>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call<'a> {
    /// Unique in the conversation, and in a form that the target accepts.
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// Always a valid JSON object.
    pub input: &'a str,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CallResult<'a> {
    pub call_id: Cow<'a, str>,
    pub text: Cow<'a, str>,
    pub image: Option<&'a Media>,
    pub is_error: bool,
}

/// The same conversation for a model that takes no tools: calls and results become text.
pub fn without_tools(entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let mut plain: Vec<Entry<'_>> = Vec::with_capacity(entries.len());
    for entry in entries {
        let content = match entry {
            Entry::Assistant(Reply { text, calls, .. }) => {
                let calls = calls.iter().map(|call| format!("\n[Called {} with {}]", call.name, call.input));
                let text = (text.into_owned() + &calls.collect::<String>()).trim_start().to_owned();
                plain.push(Entry::Assistant(Reply { text: text.into(), ..Reply::default() }));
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
