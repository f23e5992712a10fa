//! The output of one command: what it has printed, and how much of that the model has read.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::mem;
use std::path::PathBuf;

use crush_domain::session::SessionId;
use crush_domain::text;
use crush_domain::tool::long_output::{Excerpt, MAX_WHOLE_BYTES, Room, Saved};
use crush_domain::tool::masking::StreamMasker;
use crush_ports::tool::ToolContext;
use regex_lite::Regex;

use super::files::{OutputFile, OutputFiles};
use super::screen::Screen;

pub(crate) struct OutputLog {
    screen: Screen,
    masker: StreamMasker,
    /// The masked text that has left the screen.
    all: Excerpt,
    /// The part of `all` that the model has not read.
    unread: Excerpt,
    /// The unfinished line, such as a prompt, with which the model's last read ended.
    read_ending: String,
    files: OutputFiles,
    session: SessionId,
    /// This is `None` for as long as `all` is whole, and nothing has been left out of a result.
    file: Option<io::Result<OutputFile>>,
    raw_bytes: u64,
    search: Option<Search>,
}

/// A pattern that a call is waiting for.
struct Search {
    pattern: Regex,
    has_matched: bool,
}

/// The lines of a file that the model has not read.
pub(crate) struct UnreadLines {
    path: PathBuf,
    lines_before: u64,
}

impl UnreadLines {
    /// Reads the file, and returns whether one of the lines matches.
    pub(crate) fn search(&self, pattern: &Regex) -> bool {
        let Ok(file) = File::open(&self.path) else { return false };
        let mut lines = BufReader::new(file).lines().map_while(Result::ok).skip(self.lines_before as usize);
        lines.any(|line| pattern.is_match(&line))
    }
}

impl OutputLog {
    pub(crate) fn new(is_terminal: bool, context: &ToolContext) -> Self {
        Self {
            screen: Screen::new(is_terminal),
            masker: StreamMasker::new(context.masker.clone()),
            all: Excerpt::default(),
            unread: Excerpt::default(),
            read_ending: String::new(),
            files: OutputFiles::new(&context.settings),
            session: context.visible_session.clone(),
            file: None,
            raw_bytes: 0,
            search: None,
        }
    }

    /// Takes the next bytes that the command has written.
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.raw_bytes += bytes.len() as u64;
        let text = self.screen.push(bytes);
        self.mask_and_record(&text);
    }

    /// Records that the command has ended, so that its last line is complete.
    pub(crate) fn finish(&mut self) {
        let text = self.screen.release_all();
        self.mask_and_record(&text);
        let held = self.masker.flush();
        self.record(&held);
    }

    fn mask_and_record(&mut self, text: &str) {
        let masked = self.masker.push(text);
        self.record(&masked);
    }

    fn record(&mut self, masked: &str) {
        if masked.is_empty() {
            return;
        }
        if self.all.bytes() + masked.len() as u64 > MAX_WHOLE_BYTES as u64 {
            self.ensure_file();
        }
        if let Some(Ok(file)) = &mut self.file {
            file.append(masked);
        }
        self.all.push(masked);

        let new = self.without_read_ending(masked);
        self.read_ending.clear();
        self.unread.push(new);
        if let Some(search) = &mut self.search {
            search.look_in(new);
        }
    }

    /// Leaves out the first line of `text` if the model has read it as it is. A line that has grown is shown again.
    fn without_read_ending<'a>(&self, text: &'a str) -> &'a str {
        match text.strip_prefix(&self.read_ending) {
            Some("") => "",
            Some(rest) if !self.read_ending.is_empty() => rest.strip_prefix('\n').unwrap_or(text),
            _ => text,
        }
    }

    /// Creates the file, with all the text so far, unless that has been tried.
    fn ensure_file(&mut self) -> &io::Result<OutputFile> {
        let file = match self.file.take() {
            Some(file) => file,
            None => self.files.create(&self.session, self.all.whole().unwrap_or_default()),
        };
        self.file.insert(file)
    }

    /// The masked text that the command can still change.
    fn live_text(&self) -> String {
        self.masker.peek(&self.screen.live_text())
    }

    /// How many bytes the command has written, escape codes included.
    pub(crate) fn raw_bytes(&self) -> u64 {
        self.raw_bytes
    }

    /// Whether the output ends inside a line, as it does at a prompt.
    pub(crate) fn ends_inside_line(&self) -> bool {
        self.screen.is_inside_line()
    }

    /// Returns the end of the output, for the user.
    pub(crate) fn tail(&self, max_bytes: usize) -> String {
        let text = self.all.end().to_owned() + &self.live_text();
        text::tail(&text, max_bytes).to_owned()
    }

    /// Returns what is new since the last call. If that needs more than `room`, it is shortened and names its file.
    pub(crate) fn take_unread(&mut self, room: Room) -> String {
        let lines = self.screen.release_lines();
        self.mask_and_record(&lines);
        let lines_before = self.lines_read();
        let ending = self.live_text();
        let mut unread = mem::take(&mut self.unread);
        unread.push(self.without_read_ending(&ending));
        self.read_ending = ending;

        if let Some(whole) = unread.whole()
            && whole.len() <= room.whole
        {
            return whole.trim_end().to_owned();
        }
        let saved = match self.ensure_file() {
            Ok(file) => file.saved(),
            Err(error) => Saved::Nowhere { reason: error.to_string() },
        };
        unread.brief(room.brief, lines_before, &saved).trim_end().to_owned()
    }

    fn lines_read(&self) -> u64 {
        self.all.newlines() - self.unread.newlines()
    }

    /// Starts to look for `pattern` in each line that the model has not read. Returns the lines that have left memory,
    /// which the caller must search itself.
    pub(crate) fn start_search(&mut self, pattern: Regex) -> Option<UnreadLines> {
        let mut search = Search { pattern, has_matched: false };
        search.look_in(self.unread.whole().unwrap_or(self.unread.end()));
        self.search = Some(search);
        match &self.file {
            Some(Ok(file)) if self.unread.whole().is_none() => {
                Some(UnreadLines { path: file.path().to_owned(), lines_before: self.lines_read() })
            }
            _ => None,
        }
    }

    pub(crate) fn has_match(&self) -> bool {
        let Some(search) = &self.search else { return false };
        search.has_matched || search.matches(self.without_read_ending(&self.live_text()))
    }

    pub(crate) fn end_search(&mut self) {
        self.search = None;
    }
}

impl Search {
    fn matches(&self, text: &str) -> bool {
        text.lines().any(|line| self.pattern.is_match(line))
    }

    fn look_in(&mut self, text: &str) {
        self.has_matched = self.has_matched || self.matches(text);
    }
}
