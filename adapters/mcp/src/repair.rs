//! Repairs the output of a server on stdio. rmcp drops a line that is not strict JSON, and its call would then hang.

use std::io;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::ChildStdout;

/// This limit is just past rmcp's own, so that rmcp is the one to refuse a longer line.
const MAX_LINE_BYTES: u64 = (16 << 20) + 2;
const PIPE_BYTES: usize = 1 << 16;

/// Captures the lone surrogate that JavaScript leaves when it cuts an emoji in two. An escaped backslash and a whole
/// pair are matched first and not captured, so that no part of them is taken for a lone surrogate.
static LONE_SURROGATE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)").ok());

/// Returns a stream of the server's output, with each line repaired.
pub(crate) fn repair_output(stdout: ChildStdout) -> DuplexStream {
    let (writer, reader) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(copy_lines(stdout, writer));
    reader
}

/// Copies the output line by line. The parts of a line that is over the limit pass unchanged.
async fn copy_lines(stdout: ChildStdout, mut writer: DuplexStream) -> io::Result<()> {
    let mut stdout = BufReader::new(stdout);
    let mut is_at_line_start = true;
    loop {
        let mut bytes = Vec::new();
        (&mut stdout).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await?;
        if bytes.is_empty() {
            return Ok(());
        }
        let ends_line = bytes.ends_with(b"\n");
        if is_at_line_start && ends_line {
            bytes = repair_line(&bytes).into_bytes();
        }
        writer.write_all(&bytes).await?;
        is_at_line_start = ends_line;
    }
}

/// Drops any text before the JSON, and replaces invalid UTF-8 and lone surrogates.
fn repair_line(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    // A banner with no line end runs into the first message.
    let Some(start) = line.find('{') else { return String::new() };
    let message = &line[start..];
    let may_hold_surrogate = message.contains(r"\ud") || message.contains(r"\uD");
    if may_hold_surrogate && let Some(pattern) = &*LONE_SURROGATE {
        return pattern.replace_all(message, replace_lone_surrogate).into();
    }
    message.into()
}

fn replace_lone_surrogate(found: &Captures<'_>) -> String {
    match found.get(1) {
        Some(_) => char::REPLACEMENT_CHARACTER.into(),
        None => found[0].into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_strict_json_is_repaired() {
        let repaired = repair_line(b"Starting...{\"a\":\"\\ud83d\\ude00 \\ud83d \\\\ud83d \xe9\"}\n");
        assert_eq!(repaired.parse::<serde_json::Value>().unwrap()["a"], "😀 \u{fffd} \\ud83d \u{fffd}");
    }
}
