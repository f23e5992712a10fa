//! Decides which part of a reply's text is tool calls.
//!
//! Text passes at once, up to a tag that opens a call and is not quoted. From there it is held until the reply ends.
//! A model stops after its calls to wait for their results, so only calls that end the reply are meant to be run.

use crush_domain::session::message::ToolCall;
use crush_domain::text;

use super::call_forms::{self, CLOSERS, OPENERS};
use super::known_tools::KnownTools;
use super::quoting::Quoting;

/// A call names its tool within this many bytes of its start.
const CALL_HEAD_BYTES: usize = 120;
/// Each passage may have to be read to the end of the reply, so their number is limited.
const MAX_PASSAGES: usize = 256;

pub(super) struct CallScanner {
    tools: KnownTools,
    /// The state after the text that has passed.
    quoting: Quoting,
    held: String,
    /// Whether the held text starts with a call, and not just with what may become one.
    has_found_call: bool,
}

/// What the held text turns out to be once the reply has ended.
pub(super) enum Ending {
    Text { text: String, has_stray_call: bool },
    Calls { text: String, calls: Vec<ToolCall> },
    UnreadableCall,
}

/// Whether a call starts at some place in the text.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    No,
    /// Only more text can tell.
    Maybe,
    Yes,
}

/// A stretch of text that starts like a call.
struct Passage<'t> {
    text: &'t str,
    /// This is `None` if they cannot be read.
    calls: Option<Vec<ToolCall>>,
    starts_line: bool,
    /// The ordinary text between this passage and the next.
    prose: &'t str,
}

impl CallScanner {
    pub(super) fn new(tools: KnownTools) -> Self {
        Self { tools, quoting: Quoting::default(), held: String::new(), has_found_call: false }
    }

    /// Takes more text, and returns what is now known not to be part of a call.
    pub(super) fn push(&mut self, text: String) -> String {
        if self.tools.is_empty() {
            return text;
        }
        self.held.push_str(&text);
        if self.has_found_call {
            return String::new();
        }
        let mut passed = std::mem::take(&mut self.held);
        let (position, start) = self.pass_prose(&passed);
        self.held = passed.split_off(position);
        self.has_found_call = start == Start::Yes;
        passed
    }

    pub(super) fn take_held_text(&mut self) -> String {
        std::mem::take(&mut self.held)
    }

    pub(super) fn finish(&mut self) -> Ending {
        let held = self.take_held_text();
        if !self.has_found_call && !OPENERS.contains(&held.trim_end()) {
            return Ending::Text { text: held, has_stray_call: false };
        }
        let Some(passages) = self.split_into_passages(&held) else { return Ending::UnreadableCall };
        let ends_in_call = passages.last().is_some_and(|last| last.prose.trim().is_empty() && self.is_meant(last));
        if !ends_in_call {
            let has_stray_call = passages.iter().any(|passage| passage.starts_line || passage.prose.trim().is_empty());
            return Ending::Text { text: held.clone(), has_stray_call };
        }

        let mut text = String::new();
        let mut calls = Vec::new();
        for passage in passages {
            let is_within_sentence = !passage.starts_line && !passage.prose.trim().is_empty();
            if is_within_sentence || !self.is_meant(&passage) {
                text += passage.text;
            } else if let Some(more) = passage.calls {
                calls.extend(more);
            } else {
                return Ending::UnreadableCall;
            }
            text += passage.prose;
        }
        text.truncate(text.trim_end().len());
        Ending::Calls { text, calls }
    }

    /// Whether the passage tries to call one of the tools, as opposed to showing what a call looks like.
    fn is_meant(&self, passage: &Passage<'_>) -> bool {
        if let Some(calls) = &passage.calls {
            return calls.iter().any(|call| self.tools.has(&call.name));
        }
        let mut words = text::head(passage.text, CALL_HEAD_BYTES).split(|c: char| !c.is_alphanumeric() && c != '_');
        passage.starts_line || words.any(|word| self.tools.has(word))
    }

    /// Splits text that starts with a call. Returns `None` if it has too many passages.
    fn split_into_passages<'t>(&mut self, mut rest: &'t str) -> Option<Vec<Passage<'t>>> {
        let mut passages = Vec::new();
        while !rest.is_empty() {
            if passages.len() == MAX_PASSAGES {
                return None;
            }
            let starts_line = self.quoting.is_at_line_start();
            let (calls, after) = match call_forms::parse(rest, &self.tools) {
                Some((calls, after)) => (Some(calls), after),
                None => (None, after_closer(rest)),
            };
            // The passage counts as one word, since backticks in a call's arguments quote nothing.
            self.quoting.advance("call");
            let (position, start) = self.pass_prose(after);
            let is_call_next = start == Start::Yes || OPENERS.contains(&after[position..].trim_end());
            let (prose, next) = after.split_at(if is_call_next { position } else { after.len() });
            passages.push(Passage { text: &rest[..rest.len() - after.len()], calls, starts_line, prose });
            rest = next;
        }
        Some(passages)
    }

    /// Passes over `text` up to the first place where a call starts or may start, or else to its end.
    fn pass_prose(&mut self, text: &str) -> (usize, Start) {
        let mut passed = 0;
        for (position, _) in text.match_indices(['<', '[', '{']) {
            self.quoting.advance(&text[passed..position]);
            passed = position;
            let start = self.start_of(&text[position..]);
            if start != Start::No {
                return (position, start);
            }
        }
        self.quoting.advance(&text[passed..]);
        (text.len(), Start::No)
    }

    fn start_of(&self, text: &str) -> Start {
        if self.quoting.is_quoted() {
            return Start::No;
        }
        if text.starts_with('{') && self.quoting.is_at_start() {
            return self.start_of_bare_object(text);
        }
        for opener in OPENERS {
            if let Some(rest) = text.strip_prefix(opener) {
                return start_after_opener(rest);
            }
            if opener.starts_with(text) {
                return Start::Maybe;
            }
        }
        Start::No
    }

    /// A reply that starts with JSON is a call only if that starts with a tool's name and its arguments.
    fn start_of_bare_object(&self, text: &str) -> Start {
        let head = text::head(text, CALL_HEAD_BYTES);
        let compact: String = head.split_whitespace().collect();
        let undecided = if head.len() == text.len() { Start::Maybe } else { Start::No };
        let name_key = r#"{"name":""#;
        let Some(rest) = compact.strip_prefix(name_key) else {
            return if name_key.starts_with(&compact) { undecided } else { Start::No };
        };
        let Some((name, rest)) = rest.split_once('"') else { return undecided };
        let argument_keys = [r#","arguments""#, r#","parameters""#];
        if !self.tools.has(name) {
            Start::No
        } else if argument_keys.iter().any(|key| rest.starts_with(key)) {
            Start::Yes
        } else if argument_keys.iter().any(|key| key.starts_with(rest)) {
            undecided
        } else {
            Start::No
        }
    }
}

/// Tells a call from a sentence that mentions its tag, as in "the <tool_call> tag" or "<tool_call>, which…".
fn start_after_opener(rest: &str) -> Start {
    match rest.trim_start_matches(' ').chars().next() {
        None => Start::Maybe,
        Some('{' | '[' | '<' | '\n' | '\r') => Start::Yes,
        Some(first) if first.is_ascii_alphabetic() && !rest.starts_with(' ') => Start::Yes,
        Some(_) => Start::No,
    }
}

/// Returns what follows a call that cannot be read. Without a closing tag, the call takes all of the text.
fn after_closer(text: &str) -> &str {
    let Some(position) = CLOSERS.iter().filter_map(|closer| text.find(closer)).min() else { return "" };
    let mut rest = &text[position..];
    while let Some(after) = CLOSERS.iter().find_map(|closer| rest.trim_start().strip_prefix(closer)) {
        rest = after;
    }
    rest
}
