//! What the parsers of all agents' transcripts share: reading JSON lines, and building the parts of a message.

use std::io::{self, BufRead, Read};

use crush_domain::json::{items, str_of};
use crush_domain::session::message::{Part, ToolCall, ToolResult};
use serde_json::Value;

/// A longer line is read in pieces, so that a damaged file cannot exhaust the memory.
const MAX_LINE_BYTES: u64 = 32 << 20;

/// Reads a file of JSON lines, and skips each line that is not JSON.
pub(super) struct JsonLines<R> {
    reader: R,
    buffer: Vec<u8>,
}

/// One parsed line, with the hash of its bytes.
pub(super) struct JsonLine {
    pub value: Value,
    pub hash: u64,
}

impl<R: BufRead> JsonLines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::new() }
    }

    /// Returns `None` at the end of the file.
    pub(super) fn next_line(&mut self) -> io::Result<Option<JsonLine>> {
        loop {
            self.buffer.clear();
            let length = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.buffer)?;
            if length == 0 {
                return Ok(None);
            }
            let text = String::from_utf8_lossy(&self.buffer);
            if let Ok(value) = serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                return Ok(Some(JsonLine { value, hash: xxhash_rust::xxh3::xxh3_64(&self.buffer) }));
            }
        }
    }
}

/// What the lines so far have said about their session. A field is empty until a line gives it.
#[derive(Default)]
pub(super) struct Header {
    pub id: String,
    pub title: String,
    pub cwd: String,
}

impl Header {
    /// Records a line's session id and working directory. Later lines do not replace the first values.
    pub(super) fn record_origin(&mut self, id: &Value, cwd: &Value) {
        if self.id.is_empty() {
            self.id = str_of(id).to_owned();
        }
        if self.cwd.is_empty() {
            self.cwd = str_of(cwd).to_owned();
        }
    }
}

/// Returns the text of some content, which is either a string or a list of text blocks.
pub(super) fn text_of(content: &Value) -> String {
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }
    let texts: Vec<_> = items(content).map(|block| str_of(&block["text"])).collect();
    texts.join("\n")
}

/// Builds a tool call. Its input is either a JSON value or a string that already holds one.
pub(super) fn tool_call(name: &Value, input: &Value) -> Part {
    let input = match input.as_str() {
        Some(text) => text.to_owned(),
        None => input.to_string(),
    };
    Part::ToolCall(ToolCall { id: String::new(), name: str_of(name).to_owned(), input })
}

/// Builds a tool's result. A failed command is written as our `bash` tool writes it, so that its failure is recognised.
pub(super) fn tool_result(output: &str, exit_code: Option<&str>) -> Part {
    let mut result = ToolResult::default();
    match exit_code {
        None | Some("0") => result.content = output.to_owned(),
        Some(code) => {
            result.name = "bash".into();
            result.content = format!("{}\nExit code {code}", output.trim_end());
        }
    }
    Part::ToolResult(result)
}
