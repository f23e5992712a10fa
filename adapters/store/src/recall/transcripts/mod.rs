//! Other agents' transcripts: a file of JSON lines for each session. A line that cannot be read is skipped.

mod claude_code;
mod codex;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::json::{items, str_of};
use crush_domain::recall::Source;
use crush_domain::session::message::{Message, MessageId, Part, ToolCall, ToolResult};
use crush_domain::session::title;
use serde_json::Value;

use crate::session_source::{self, SessionContent, SessionOutline, SessionSource};

const MAX_LINE_BYTES: u64 = 32 << 20;
const TYPICAL_LINE_BYTES: u64 = 2000;

pub(super) struct Transcripts {
    source: Source,
    folders: Vec<PathBuf>,
    /// How many folders may lie between those and a transcript.
    depth: usize,
}

/// What the lines so far have said of their session.
#[derive(Default)]
struct Header {
    id: String,
    title: String,
    cwd: String,
}

pub(super) fn place(source: Source, folder: &str) -> String {
    format!("{} {folder}", source.name())
}

impl Transcripts {
    pub(super) fn of(source: Source, env: &Environment) -> Option<Self> {
        let home = |variable, default| env.path(variable).or_else(|| Some(env.path("HOME")?.join(default)));
        let (folders, depth) = match source {
            Source::Crush => return None,
            Source::ClaudeCode => (vec![home("CLAUDE_CONFIG_DIR", ".claude")?.join("projects")], 1),
            Source::Codex => {
                let home = home("CODEX_HOME", ".codex")?;
                (vec![home.join("sessions"), home.join("archived_sessions")], 3)
            }
        };
        Some(Self { source, folders, depth })
    }
}

impl SessionSource for Transcripts {
    fn key(&self) -> String {
        self.source.name().into()
    }

    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure> {
        let (mut due, mut outlines): (Vec<_>, _) =
            (self.folders.iter().map(|top| (top.clone(), 0)).collect(), Vec::new());
        while let Some((folder, depth)) = due.pop() {
            for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
                match (path.metadata(), path.to_str()) {
                    (Ok(found), _) if found.is_dir() && depth < self.depth => due.push((path, depth + 1)),
                    (Ok(file), Some(locator)) if file.is_file() && locator.ends_with(".jsonl") => {
                        outlines.push(SessionOutline {
                            locator: locator.to_owned(),
                            stamp: session_source::stamp(&file),
                            updated_at: file
                                .modified()
                                .ok()
                                .and_then(|at| jiff::Timestamp::try_from(at).ok())
                                .map_or(0, |at| at.as_second()),
                            messages: (file.len() / TYPICAL_LINE_BYTES) as usize,
                        })
                    }
                    _ => {}
                }
            }
        }
        Ok(outlines)
    }

    fn read(&self, file: &str, first: usize) -> Result<SessionContent, Failure> {
        let (mut header, mut messages, mut count) = (Header::default(), Vec::new(), 0);
        let parse_line = if self.source == Source::Codex { codex::parse_line } else { claude_code::parse_line };
        let mut opening = None;
        let unreadable = |error| Failure::new(format!("cannot read {file}: {error}"));
        each_line(BufReader::new(File::open(file).map_err(unreadable)?), |line, id| {
            let Some((role, parts)) = parse_line(&line, &mut header).filter(|(_, parts)| !parts.is_empty()) else {
                return;
            };
            let at =
                line["timestamp"].as_str().and_then(|time| time.parse().ok()).map_or(0, jiff::Timestamp::as_second);
            let message = Message::new(MessageId(format!("{id:x}")), role, parts, at);
            opening = opening.take().or_else(|| message.typed().map(|prompt| title::provisional(&prompt)));
            messages.extend((count >= first).then_some(message));
            count += 1;
        })
        .map_err(unreadable)?;
        let Header { id, title, cwd } = header;
        let name = || Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(SessionContent {
            source: self.source,
            id: if id.is_empty() { name() } else { id },
            title: if title.is_empty() { opening.unwrap_or_default() } else { title },
            place: place(self.source, &cwd),
            project: cwd,
            messages,
        })
    }
}

/// Each with its hash.
fn each_line(mut reader: impl BufRead, mut visit: impl FnMut(Value, u64)) -> io::Result<()> {
    let mut line = Vec::new();
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if let Ok(value) = serde_json::from_str(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}')) {
            visit(value, xxhash_rust::xxh3::xxh3_64(&line));
        }
        line.clear();
    }
    Ok(())
}

/// The first value that a transcript gives holds.
fn set_once(field: &mut String, value: &Value) {
    if field.is_empty() {
        *field = value.as_str().unwrap_or_default().to_owned();
    }
}

/// A string, or the text of a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks = || items(content).map(|block| str_of(&block["text"])).collect::<Vec<_>>().join("\n");
    content.as_str().map_or_else(blocks, str::to_owned)
}

fn call(name: &Value, input: &Value) -> Part {
    let input = input.as_str().map_or_else(|| input.to_string(), str::to_owned);
    Part::ToolCall(ToolCall { id: String::new(), name: str_of(name).to_owned(), input })
}

/// A failed command's is put as ours are, so that its failure is recognised.
fn result(output: &str, exit_code: Option<&str>) -> Part {
    let (name, content) = match exit_code.filter(|code| *code != "0") {
        Some(code) => ("bash", format!("{}\nExit code {code}", output.trim_end())),
        None => ("", output.to_owned()),
    };
    Part::ToolResult(ToolResult { name: name.into(), content, ..ToolResult::default() })
}
