//! `crush logs`.

use std::io;
use std::path::Path;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_files::Tail;
use jiff::fmt::temporal::Pieces;
use serde_json::{Map, Value};

use super::output;
use crate::args::Global;
use crate::console;
use crate::signals::Signals;
use crate::status::Status;

const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, clap::Args)]
pub(crate) struct LogsArgs {
    /// Keep printing new lines until interrupted
    #[arg(short, long)]
    follow: bool,
    /// How many of the last lines to print
    #[arg(short, long, value_name = "N", default_value_t = 1000)]
    tail: usize,
}

pub(crate) async fn main(global: &Global, args: LogsArgs, signals: Signals) -> Result<Status, Failure> {
    match signals.or_interrupted(show(global, &args)).await? {
        // It is how following is meant to end.
        Status::Signalled(number) if args.follow && number == crate::platform::INTERRUPT => Ok(Status::Done),
        status => Ok(status),
    }
}

async fn show(global: &Global, args: &LogsArgs) -> Result<Status, Failure> {
    let path = super::trusted_config(global).await?.settings().data_dir.join("logs/crush.log");
    let mut log = match Tail::open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return output::page(&output::lines([format!("warning: no log yet at {}", path.display())])).await;
        }
        log => log.map_err(|error| unreadable(&path, &error))?,
    };
    let lines = log.last(args.tail, describe).map_err(|error| unreadable(&path, &error))?;
    let mut is_read = output::send(output::lines(&lines).as_bytes()).await?;
    if is_read && args.tail > 0 && lines.len() == args.tail {
        console::note(&format!("Showing last {} lines. Full logs available at: {}", args.tail, path.display()));
    }
    while args.follow && is_read {
        tokio::time::sleep(POLL).await;
        let lines = log.more(describe).map_err(|error| unreadable(&path, &error))?;
        is_read = lines.is_empty() || output::send(output::lines(lines).as_bytes()).await?;
    }
    Ok(Status::Done)
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot read {}: {error}", path.display()))
}

/// `None` for a line that is not a JSON object.
fn describe(line: &[u8]) -> Option<String> {
    let mut entry: Map<String, Value> = serde_json::from_slice(line).ok()?;
    let [time, level, message] = ["time", "level", "msg"].map(|key| entry.remove(key).as_ref().map(bare));
    let time = time.map(|time| clock_time(&time).unwrap_or(time));
    let level = level.map(|level| level.chars().take(4).collect());
    if let Some(source) = entry.get_mut("source").filter(|source| source.get("file").is_some()) {
        *source = format!("{}:{}", bare(&source["file"]), source["line"]).into();
    }
    entry.sort_keys();
    let pairs = entry.iter().map(|(key, value)| format!("{key}={}", quoted(value)));
    Some([time, level, message].into_iter().flatten().chain(pairs).collect::<Vec<_>>().join(" "))
}

/// The time as the writer's clock showed it.
fn clock_time(stamp: &str) -> Option<String> {
    let pieces = Pieces::parse(stamp).ok()?;
    Some(pieces.date().to_datetime(pieces.time()?).strftime("%Y/%m/%d %H:%M:%S").to_string())
}

fn bare(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn quoted(value: &Value) -> String {
    let is_word = |text: &&str| !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c == '"' || c == '=');
    value.as_str().filter(is_word).map_or_else(|| value.to_string(), str::to_owned)
}
