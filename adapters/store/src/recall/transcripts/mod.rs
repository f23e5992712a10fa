//! Other agents' transcripts as a source for the index. Each session is a file of JSON lines, and a line that cannot be
//! read is skipped.

mod claude_code;
mod codex;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod line;

use std::fs::{File, Metadata};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Timestamp, title};
use serde_json::Value;

use self::line::{Header, JsonLines};
use crate::session_source::{SessionContent, SessionOutline, SessionSource, file_stamp};

/// The number of messages in a transcript is estimated from its size, with lines of this length.
const TYPICAL_LINE_BYTES: u64 = 2000;

/// All the transcripts of one agent.
pub(super) struct Transcripts {
    agent: Source,
    folders: Vec<PathBuf>,
    /// At most this many levels of subfolders lie between `folders` and a transcript.
    max_depth: usize,
}

/// Returns the place of the sessions that `agent` has had in `folder`.
pub(super) fn place(agent: Source, folder: &str) -> String {
    format!("{} {folder}", agent.name())
}

impl Transcripts {
    /// Returns `None` for Crush, which writes no transcripts, or if the agent's folder is not known.
    pub(super) fn of(agent: Source, env: &Environment) -> Option<Self> {
        match agent {
            Source::Crush => None,
            Source::ClaudeCode => {
                let home = agent_home(env, "CLAUDE_CONFIG_DIR", ".claude")?;
                Some(Self { agent, folders: vec![home.join("projects")], max_depth: 1 })
            }
            Source::Codex => {
                let home = agent_home(env, "CODEX_HOME", ".codex")?;
                Some(Self { agent, folders: vec![home.join("sessions"), home.join("archived_sessions")], max_depth: 3 })
            }
        }
    }

    fn read_file(&self, file: &str, first: usize) -> io::Result<SessionContent> {
        let parse_line = if self.agent == Source::Codex { codex::parse_line } else { claude_code::parse_line };
        let mut header = Header::default();
        let mut title_from_prompt = None;
        let mut messages = Vec::new();
        let mut position = 0;
        let mut lines = JsonLines::new(BufReader::new(File::open(file)?));
        while let Some(line) = lines.next_line()? {
            let Some((role, parts)) = parse_line(&line.value, &mut header) else { continue };
            if parts.is_empty() {
                continue;
            }
            // The hash of its line serves as a message's id, by which the index knows where to resume.
            let message = Message::new(MessageId(format!("{:x}", line.hash)), role, parts, time_of(&line.value));
            if title_from_prompt.is_none() {
                title_from_prompt = message.typed().map(|prompt| title::provisional(&prompt));
            }
            if position >= first {
                messages.push(message);
            }
            position += 1;
        }
        if header.id.is_empty() {
            header.id = Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        if header.title.is_empty() {
            header.title = title_from_prompt.unwrap_or_default();
        }
        Ok(SessionContent {
            source: self.agent,
            id: header.id,
            title: header.title,
            place: place(self.agent, &header.cwd),
            project: header.cwd,
            messages,
        })
    }
}

impl SessionSource for Transcripts {
    fn key(&self) -> String {
        self.agent.name().into()
    }

    /// Walks the agent's folders. A folder or a file that cannot be read is skipped.
    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure> {
        let mut outlines = Vec::new();
        let mut to_visit: Vec<_> = self.folders.iter().map(|folder| (folder.clone(), 0)).collect();
        while let Some((folder, depth)) = to_visit.pop() {
            let Ok(entries) = folder.read_dir() else { continue };
            for entry in entries.flatten() {
                let path = entry.path();
                let Ok(metadata) = path.metadata() else { continue };
                if metadata.is_dir() && depth < self.max_depth {
                    to_visit.push((path, depth + 1));
                } else if metadata.is_file()
                    && let Some(file) = path.to_str()
                    && file.ends_with(".jsonl")
                {
                    outlines.push(outline_of(file, &metadata));
                }
            }
        }
        Ok(outlines)
    }

    fn read(&self, file: &str, first: usize) -> Result<SessionContent, Failure> {
        self.read_file(file, first).map_err(|error| Failure::new(format!("cannot read {file}: {error}")))
    }
}

/// Returns the folder that `variable` names, or else the agent's default folder in the user's home.
fn agent_home(env: &Environment, variable: &str, default: &str) -> Option<PathBuf> {
    env.path(variable).or_else(|| env.path("HOME").map(|home| home.join(default)))
}

fn outline_of(file: &str, metadata: &Metadata) -> SessionOutline {
    let modified = metadata.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
    SessionOutline {
        locator: file.to_owned(),
        stamp: file_stamp(metadata),
        updated_at: modified.map_or(0, jiff::Timestamp::as_second),
        message_count: (metadata.len() / TYPICAL_LINE_BYTES) as usize,
    }
}

fn time_of(line: &Value) -> Timestamp {
    let time = line["timestamp"].as_str().and_then(|time| time.parse().ok());
    time.map_or(0, jiff::Timestamp::as_second)
}
