//! Prints the results of commands on stdout, through a pager where that helps, and notes on stderr.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::text::printable;
pub(crate) use crush_headless::Status;
use crush_headless::console;
pub(crate) use crush_headless::console::{json_line, note, warn};
use crush_tui::{Colors, Options};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use unicode_width::UnicodeWidthStr;

use crate::platform;

const DEFAULT_COLUMNS: usize = 80;

/// The size of a terminal, in characters.
pub(crate) struct TerminalSize {
    pub columns: usize,
    pub rows: usize,
}

/// Whether anything still reads stdout. A reader that has had enough, such as `head`, is not an error.
#[derive(PartialEq)]
pub(crate) enum Reader {
    Present,
    Gone,
}

pub(crate) fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Returns `None` unless stdout is a terminal that knows its size.
pub(crate) fn terminal_size() -> Option<TerminalSize> {
    let (width, height) = terminal_size::terminal_size_of(io::stdout())?;
    Some(TerminalSize { columns: width.0.into(), rows: height.0.into() })
}

/// The width to which output is fitted.
pub(crate) fn columns() -> usize {
    terminal_size().map_or(DEFAULT_COLUMNS, |size| size.columns)
}

/// The display options that `env` asks for, without colour if stdout is not a terminal.
pub(crate) fn appearance(env: &Environment) -> Options {
    let mut options = Options::from_env(env);
    if !is_terminal() {
        options.colors = Colors::None;
    }
    options
}

/// Makes each item one printable line, whatever it holds.
pub(crate) fn lines(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| printable(item.as_ref()).replace('\n', " ") + "\n").collect()
}

/// Prints each warning on stderr.
pub(crate) fn warn_all(warnings: &[String]) {
    for warning in warnings {
        warn(warning);
    }
}

/// Prints a short message. It may quote a model or a file, so characters that a terminal would obey are replaced.
pub(crate) fn print(message: &str) -> Result<(), Failure> {
    check_write(writeln!(io::stdout(), "{}", printable(message)))?;
    Ok(())
}

/// Writes `bytes` unchanged. The write is asynchronous, so that a signal can end the command while a pipe is full.
pub(crate) async fn write(bytes: &[u8]) -> Result<Reader, Failure> {
    let mut stdout = tokio::io::stdout();
    let written = stdout.write_all(bytes).await;
    let flushed = stdout.flush().await;
    check_write(written.and(flushed))
}

fn check_write(result: io::Result<()>) -> Result<Reader, Failure> {
    match result {
        Ok(()) => Ok(Reader::Present),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(console::stdout_failure(&error)),
    }
}

/// Prints the result of a command unchanged. The caller has made sure that it is safe for a terminal.
pub(crate) async fn verbatim(bytes: &[u8]) -> Result<Status, Failure> {
    write(bytes).await?;
    Ok(Status::Done)
}

/// Prints the result of a command as one line of JSON.
pub(crate) async fn json(value: &Value) -> Result<Status, Failure> {
    verbatim(json_line(value).as_bytes()).await
}

/// Prints a result that is already safe for a terminal, through the pager if it is taller than the terminal.
pub(crate) async fn page(text: &str) -> Result<Status, Failure> {
    if is_taller_than_terminal(text) {
        let was_shown = run_pager(text);
        if was_shown {
            return Ok(Status::Done);
        }
    }
    verbatim(text.as_bytes()).await
}

fn is_taller_than_terminal(text: &str) -> bool {
    let Some(size) = terminal_size() else { return false };
    let rows: usize = text.lines().map(|line| visible_width(line).div_ceil(size.columns).max(1)).sum();
    rows >= size.rows
}

/// The width of `line` without its colour codes, each of which starts with an escape and ends in `m`.
fn visible_width(line: &str) -> usize {
    let mut pieces = line.split('\x1b');
    let mut width = pieces.next().unwrap_or_default().width();
    for piece in pieces {
        if let Some((_code, text)) = piece.split_once('m') {
            width += text.width();
        }
    }
    width
}

/// Shows `text` in the pager, and returns whether there was one to run.
///
/// This blocks on purpose. Ctrl+C belongs to the pager while it runs, and the pager must not outlive us.
fn run_pager(text: &str) -> bool {
    let chosen = std::env::var("PAGER").ok().filter(|pager| !pager.trim().is_empty());
    let Some(command_line) = chosen.as_deref().or(platform::DEFAULT_PAGER) else { return false };
    let mut words = command_line.split_whitespace();
    let program = words.next().unwrap_or_default();
    let mut pager = match Command::new(program).args(words).stdin(Stdio::piped()).spawn() {
        Ok(pager) => pager,
        Err(error) => {
            if chosen.is_some() {
                warn(format!("cannot start the pager {program}: {error}"));
            }
            return false;
        }
    };
    if let Some(mut input) = pager.stdin.take() {
        // The write fails if the user quits before the end, which is not an error.
        let _ = input.write_all(text.as_bytes());
    }
    pager.wait().is_ok()
}
