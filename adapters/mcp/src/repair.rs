//! Makes readable what a server on stdio plainly meant. rmcp drops a line that is not strict JSON, and its call then hangs.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::ChildStdout;

/// Just past rmcp's own limit, so that it is the one to refuse a longer line.
const MAX_LINE_BYTES: u64 = (16 << 20) + 2;

/// An escaped backslash, a pair of surrogates, or the half that JavaScript leaves when it cuts an emoji.
static ESCAPES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)").ok());

pub(crate) fn repaired(output: ChildStdout) -> DuplexStream {
    let (mut output, (mut pipe, repaired)) = (BufReader::new(output), tokio::io::duplex(1 << 16));
    tokio::spawn(async move {
        let (mut line, mut is_whole) = (Vec::new(), true);
        while (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
            let line = std::mem::take(&mut line);
            let starts_a_line = std::mem::replace(&mut is_whole, line.ends_with(b"\n"));
            pipe.write_all(&if starts_a_line && is_whole { repair_line(&line).into_bytes() } else { line }).await?;
        }
        std::io::Result::Ok(())
    });
    repaired
}

fn repair_line(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    // A banner with no line end runs into the first message.
    let message = line.find('{').map_or("", |start| &line[start..]);
    let whole = |found: &Captures<'_>| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
    let may_be_cut = message.contains(r"\ud") || message.contains(r"\uD");
    ESCAPES.as_ref().filter(|_| may_be_cut).map_or(message.into(), |it| it.replace_all(message, whole).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_strict_json_is_mended() {
        let repaired = repair_line(b"Starting...{\"a\":\"\\ud83d\\ude00 \\ud83d \\\\ud83d \xe9\"}\n");
        assert_eq!(repaired.parse::<serde_json::Value>().unwrap()["a"], "😀 \u{fffd} \\ud83d \u{fffd}");
    }
}
