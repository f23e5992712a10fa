//! Results on stdout.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::text::printable;
use crush_tui::{Colors, Options};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use unicode_width::UnicodeWidthStr;

use crate::console;
use crate::status::Status;

const USUAL_COLUMNS: usize = 80;

/// Columns and rows, if stdout is a terminal that knows them.
pub(super) fn terminal_size() -> Option<(usize, usize)> {
    terminal_size::terminal_size_of(io::stdout()).map(|(columns, rows)| (columns.0.into(), rows.0.into()))
}

pub(super) fn columns() -> usize {
    terminal_size().map_or(USUAL_COLUMNS, |(columns, _)| columns)
}

pub(super) fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

pub(crate) fn appearance(env: &Environment) -> Options {
    let mut options = Options::from_env(env);
    if !is_terminal() {
        options.colors = Colors::None;
    }
    options
}

/// Writes `bytes` as they are, and says whether anyone still reads. A full pipe does not hold up signals.
pub(super) async fn send(bytes: &[u8]) -> Result<bool, Failure> {
    let mut stdout = tokio::io::stdout();
    console::is_read(async { stdout.write_all(bytes).await.and(stdout.flush().await) }.await)
}

/// Output of our own making, which needs no care.
pub(super) async fn verbatim(bytes: &[u8]) -> Result<Status, Failure> {
    send(bytes).await.map(|_| Status::Done)
}

pub(crate) async fn json(value: &Value) -> Result<Status, Failure> {
    verbatim((json_line(value) + "\n").as_bytes()).await
}

pub(crate) fn json_line(value: &Value) -> String {
    let mut line = String::new();
    // JSON lets through some characters that a terminal acts on. Escaped, they are the same data.
    for character in value.to_string().chars() {
        let mut buffer = [0; 4];
        let plain = &*character.encode_utf8(&mut buffer);
        if printable(plain) == plain { line += plain } else { line += &format!("\\u{:04x}", u32::from(character)) }
    }
    line
}

/// Each item stays on one line, whatever it holds.
pub(super) fn lines(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| printable(item.as_ref()).replace('\n', " ") + "\n").collect()
}

/// Shows text that is already printable, through the pager if it is taller than the terminal.
pub(super) async fn page(text: &str) -> Result<Status, Failure> {
    let height = |columns| text.lines().map(|line| visible_width(line).div_ceil(columns).max(1)).sum::<usize>();
    if terminal_size().is_some_and(|(columns, rows)| height(columns) >= rows) && run_pager(text) {
        return Ok(Status::Done);
    }
    verbatim(text.as_bytes()).await
}

fn visible_width(line: &str) -> usize {
    let mut pieces = line.split('\x1b');
    let first = pieces.next().unwrap_or_default().width();
    first + pieces.filter_map(|styled| styled.split_once('m')).map(|(_, text)| text.width()).sum::<usize>()
}

/// Whether the pager started. It blocks on purpose: ctrl+c belongs to the pager, which must not outlive us.
fn run_pager(text: &str) -> bool {
    let chosen = std::env::var("PAGER").ok().filter(|pager| !pager.trim().is_empty());
    let Some(pager) = chosen.as_deref().or(crate::platform::USUAL_PAGER) else { return false };
    let mut words = pager.split_whitespace();
    let program = words.next().unwrap_or_default();
    match Command::new(program).args(words).stdin(Stdio::piped()).spawn() {
        Ok(mut pager) => {
            // The user may quit before the end.
            let _ = pager.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
            pager.wait().is_ok()
        }
        Err(error) => {
            if chosen.is_some() {
                console::note(&format!("warning: cannot start the pager {program}: {error}"));
            }
            false
        }
    }
}
