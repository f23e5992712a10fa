//! Parses the forms in which open models write tool calls.
//!
//! | Models | Form |
//! |---|---|
//! | Hermes, Qwen 2.5 and 3 | `<tool_call>{"name": NAME, "arguments": JSON}</tool_call>`, or that object alone |
//! | Qwen Coder | `<tool_call><function=NAME><parameter=KEY>VALUE</parameter></function></tool_call>` |
//! | GLM | `<tool_call>NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value></tool_call>` |
//! | MiniMax | `<minimax:tool_call><invoke name="NAME"><parameter name="KEY">VALUE</parameter></invoke>…` |
//! | Llama | `<function=NAME>JSON</function>`, or its Python tag and an object with `parameters` |
//! | Mistral | `[TOOL_CALLS]NAME[ARGS]JSON`, or `[TOOL_CALLS]` and a list of objects |
//! | Kimi, DeepSeek | the name and the JSON, between special tokens |

use crush_domain::session::message::ToolCall;
use serde_json::{Map, Value};

use super::known_tools::KnownTools;

const FUNCTION_TAG: &str = "<function=";
/// What a model's calls begin with.
pub(super) const OPENERS: [&str; 7] = [
    "<tool_call>",
    FUNCTION_TAG,
    "<minimax:tool_call>",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_calls_section_begin|>",
    "<｜tool▁calls▁begin｜>",
];
/// What a model's calls may end with.
pub(super) const CLOSERS: [&str; 8] = [
    "</tool_call>",
    "</function>",
    "</minimax:tool_call>",
    "<|eom_id|>",
    "<|tool_call_end|>",
    "<|tool_calls_section_end|>",
    "<｜tool▁call▁end｜>",
    "<｜tool▁calls▁end｜>",
];
/// What stands before each call within the opener and the closer.
const CALL_STARTS: [&str; 2] = ["<|tool_call_begin|>", "<｜tool▁call▁begin｜>"];
/// What stands between a tool's name and its arguments.
const SEPARATORS: [&str; 3] = ["[ARGS]", "<|tool_call_argument_begin|>", "<｜tool▁sep｜>"];

/// How a form writes each argument as tags.
struct ArgumentTags {
    before_key: &'static str,
    after_key: &'static str,
    before_value: &'static str,
    after_value: &'static str,
    /// The tag that follows the last argument.
    end: &'static str,
}

const QWEN_TAGS: ArgumentTags = ArgumentTags {
    before_key: "<parameter=",
    after_key: ">",
    before_value: "",
    after_value: "</parameter>",
    end: "</function>",
};
const MINIMAX_TAGS: ArgumentTags = ArgumentTags { before_key: "<parameter name=", end: "</invoke>", ..QWEN_TAGS };
const GLM_TAGS: ArgumentTags = ArgumentTags {
    before_key: "<arg_key>",
    after_key: "</arg_key>",
    before_value: "<arg_value>",
    after_value: "</arg_value>",
    end: "</tool_call>",
};

/// Reads the calls that `text` starts with, and returns them with the text that follows them. Returns `None` if there
/// is no call, or if one cannot be read.
pub(super) fn parse<'t>(text: &'t str, tools: &KnownTools) -> Option<(Vec<ToolCall>, &'t str)> {
    let mut parser = Parser { rest: text, tools, calls: Vec::new() };
    loop {
        while parser.skip_opener() {}
        parser.read_call()?;
        while parser.skip_any(&CLOSERS) {}
        let next = parser.rest.trim_start();
        if !OPENERS.iter().chain(&CALL_STARTS).chain(&["<invoke ", "{"]).any(|start| next.starts_with(start)) {
            return Some((parser.calls, parser.rest));
        }
    }
}

struct Parser<'t, 'k> {
    rest: &'t str,
    tools: &'k KnownTools,
    calls: Vec<ToolCall>,
}

impl<'t> Parser<'t, '_> {
    fn read_call(&mut self) -> Option<()> {
        if self.skip(FUNCTION_TAG) {
            let name = self.take_name_until(">")?;
            return self.read_arguments(name, &QWEN_TAGS);
        }
        if self.skip("<invoke name=") {
            let name = self.take_name_until(">")?;
            return self.read_arguments(name, &MINIMAX_TAGS);
        }
        if self.rest.trim_start().starts_with(['{', '[']) {
            return match self.take_json()? {
                Value::Array(objects) if objects.is_empty() => None,
                Value::Array(objects) => objects.into_iter().try_for_each(|object| self.add_object(object)),
                object => self.add_object(object),
            };
        }
        let name = self.take_bare_name()?;
        self.skip_any(&SEPARATORS);
        self.read_arguments(name, &GLM_TAGS)
    }

    /// Reads the arguments that follow a tool's name, as one JSON object or as `tags`.
    fn read_arguments(&mut self, name: &str, tags: &ArgumentTags) -> Option<()> {
        if self.rest.trim_start().starts_with('{') {
            let arguments = self.take_json()?;
            return self.add(name, arguments);
        }
        let mut arguments = Map::new();
        while !self.skip(tags.end) {
            if !self.skip(tags.before_key) {
                return None;
            }
            let key = self.take_name_until(tags.after_key)?;
            if !tags.before_value.is_empty() && !self.skip(tags.before_value) {
                return None;
            }
            let mut value = self.take_value(tags)?;
            if tags.before_key == QWEN_TAGS.before_key {
                // Qwen puts a value on lines of its own. Any other white space belongs to the value.
                value = value.strip_prefix('\n').unwrap_or(value);
                value = value.strip_suffix('\n').unwrap_or(value);
            }
            arguments.insert(key.to_owned(), self.tools.typed_value(name, key, value));
        }
        self.add(name, arguments.into())
    }

    /// Takes the text up to the value's closing tag. A value is not escaped, so such a tag counts only where the next
    /// argument or the end of the call follows it.
    fn take_value(&mut self, tags: &ArgumentTags) -> Option<&'t str> {
        let text = self.rest;
        for (end, tag) in text.match_indices(tags.after_value) {
            let next = text[end + tag.len()..].trim_start();
            if next.starts_with(tags.before_key) || next.starts_with(tags.end) {
                self.rest = next;
                return Some(&text[..end]);
            }
        }
        None
    }

    /// Adds a call that is written as `{"name": …, "arguments": …}`. Any other key may be a misplaced argument, which
    /// must not be dropped in silence, so it makes the call unreadable.
    fn add_object(&mut self, object: Value) -> Option<()> {
        let Value::Object(mut fields) = object else { return None };
        let name = fields.shift_remove("name")?;
        let arguments = match fields.shift_remove("arguments").or_else(|| fields.shift_remove("parameters")) {
            Some(Value::String(json)) => serde_json::from_str(&json).ok()?,
            Some(Value::Null) | None => Map::new().into(),
            Some(arguments) => arguments,
        };
        if fields.keys().any(|key| key != "id" && key != "type") {
            return None;
        }
        self.add(name.as_str()?.trim(), arguments)
    }

    fn add(&mut self, name: &str, arguments: Value) -> Option<()> {
        if !arguments.is_object() {
            return None;
        }
        self.calls.push(ToolCall { id: String::new(), name: name.to_owned(), input: arguments.to_string() });
        Some(())
    }

    fn take_json(&mut self) -> Option<Value> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value = values.next()?.ok()?;
        self.rest = self.rest.get(values.byte_offset()..)?;
        Some(value)
    }

    fn take_name_until(&mut self, end: &str) -> Option<&'t str> {
        let (name, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(name.trim().trim_matches(['"', '\'']))
    }

    /// Takes a name that no tag encloses. Kimi writes it as `functions.NAME:INDEX`.
    fn take_bare_name(&mut self) -> Option<&'t str> {
        self.skip("functions.");
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-:".contains(c));
        let word = &text[..text.len() - self.rest.len()];
        word.split(':').next().filter(|name| !name.is_empty())
    }

    /// Skips a tag that only announces a call, and returns whether there was one.
    fn skip_opener(&mut self) -> bool {
        if self.rest.trim_start().starts_with(FUNCTION_TAG) {
            return false;
        }
        self.skip_any(&OPENERS) || self.skip_any(&CALL_STARTS)
    }

    fn skip_any(&mut self, tags: &[&str]) -> bool {
        match tags.iter().find(|tag| self.rest.trim_start().starts_with(**tag)) {
            Some(tag) => self.skip(tag),
            None => false,
        }
    }

    /// Skips white space and `tag` if they come next, and returns whether they did.
    fn skip(&mut self, tag: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(tag) else { return false };
        self.rest = rest;
        true
    }
}
