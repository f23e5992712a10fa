//! `crush logs` prints the end of the project's log in a form for people, and can follow it as it grows.

use std::io;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_files::Tail;
use jiff::fmt::temporal::Pieces;
use serde_json::{Map, Value};

use crate::args::{GlobalArgs, LogsArgs};
use crate::output::{self, Reader, Status};
use crate::platform::{INTERRUPT, Signals};
use crate::wiring;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(crate) async fn main(global: &GlobalArgs, args: LogsArgs, signals: Signals) -> Result<Status, Failure> {
    match signals.run_until_signal(print_log(global, &args)).await? {
        // Ctrl+C is the normal way to stop following.
        Status::Signalled(INTERRUPT) if args.follow => Ok(Status::Done),
        status => Ok(status),
    }
}

async fn print_log(global: &GlobalArgs, args: &LogsArgs) -> Result<Status, Failure> {
    let path = wiring::config::log_file(&wiring::config::load_trusted(global).await?.settings());
    let unreadable = |error: io::Error| Failure::new(format!("cannot read {}: {error}", path.display()));
    let mut log = match Tail::open(&path) {
        Ok(log) => log,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return output::page(&output::lines([format!("warning: no log yet at {}", path.display())])).await;
        }
        Err(error) => return Err(unreadable(error)),
    };
    let lines = log.last(args.tail, format_entry).map_err(unreadable)?;
    let mut reader = output::write(output::lines(&lines).as_bytes()).await?;
    if reader == Reader::Present && args.tail > 0 && lines.len() == args.tail {
        output::note(&format!("Showing last {} lines. Full logs available at: {}", args.tail, path.display()));
    }
    while args.follow && reader == Reader::Present {
        tokio::time::sleep(POLL_INTERVAL).await;
        let lines = log.more(format_entry).map_err(unreadable)?;
        if !lines.is_empty() {
            reader = output::write(output::lines(lines).as_bytes()).await?;
        }
    }
    Ok(Status::Done)
}

/// Writes the time, level and message of an entry, and then its other fields as `key=value`. Returns `None` for a line
/// that is not a JSON object.
fn format_entry(line: &[u8]) -> Option<String> {
    let mut entry: Map<String, Value> = serde_json::from_slice(line).ok()?;
    let mut words = Vec::new();
    if let Some(time) = entry.remove("time") {
        let time = unquoted(&time);
        words.push(wall_clock_time(&time).unwrap_or(time));
    }
    if let Some(level) = entry.remove("level") {
        words.push(unquoted(&level).chars().take(4).collect());
    }
    if let Some(message) = entry.remove("msg") {
        words.push(unquoted(&message));
    }
    if let Some(source) = entry.get_mut("source")
        && source.get("file").is_some()
    {
        *source = format!("{}:{}", unquoted(&source["file"]), source["line"]).into();
    }
    entry.sort_keys();
    for (key, value) in &entry {
        words.push(format!("{key}={}", quoted_if_needed(value)));
    }
    Some(words.join(" "))
}

/// The time as the writer's clock showed it, without converting it to our time zone.
fn wall_clock_time(timestamp: &str) -> Option<String> {
    let pieces = Pieces::parse(timestamp).ok()?;
    Some(pieces.date().to_datetime(pieces.time()?).strftime("%Y/%m/%d %H:%M:%S").to_string())
}

fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn quoted_if_needed(value: &Value) -> String {
    let needs_quotes = |character: char| character.is_whitespace() || character == '"' || character == '=';
    match value {
        Value::String(text) if !text.is_empty() && !text.contains(needs_quotes) => text.clone(),
        other => other.to_string(),
    }
}
