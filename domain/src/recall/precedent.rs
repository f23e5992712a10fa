//! A command that fails the way one failed before.

use std::borrow::Cow;

use xxhash_rust::xxh3::Xxh3;

use super::{Hit, Kind, Passage, Source};
use crate::text;

const OPENING: &str = "<seen-before>\n";
const CLOSING: &str = "</seen-before>\n";
const EXIT: &str = "Exit code ";
const ERROR_WORDS: [&str; 9] =
    ["error", "fail", "fatal", "panic", "exception", "not found", "no such", "denied", "undefined"];
const MAX_LINES: usize = 5;
const MAX_STEPS: usize = 4;

/// An earlier failure, with the passages around it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Precedent {
    pub hit: Hit,

    /// The latest call before it.
    pub call: String,
    pub following: Vec<Passage>,
}

/// The output of a failed command, and the rest from its exit code on.
fn split(result: &str) -> Option<(&str, &str)> {
    let at = result.rfind(&format!("\n{EXIT}"))? + 1;
    Some(result.split_at(at))
}

/// The same for outputs that complain of the same things, whatever their line numbers, times and temporary
/// paths. `None` unless this is a command that failed and said why.
pub fn signature(tool: &str, result: &str) -> Option<u64> {
    let (output, ending) = split(result).filter(|_| tool == "bash")?;
    let lines = || output.lines().filter(|line| !line.trim().is_empty()).map(str::to_ascii_lowercase);
    let complains = |line: &String| ERROR_WORDS.iter().any(|word| line.contains(word));
    let mut telling: Vec<_> = lines().filter(complains).take(MAX_LINES).collect();
    if telling.is_empty() {
        telling = lines().rev().take(MAX_LINES).collect();
    }
    let mut hasher = Xxh3::new();
    hasher.update(ending.lines().next()?.as_bytes());
    let (words, mut previous) = (telling.iter().flat_map(|line| line.split_whitespace()), "");
    for word in words.filter(|word| !word.contains("/tmp/")) {
        // A short number by itself is a status or a count. Others are places, times and ids.
        let bare = word.rsplit('=').next().unwrap_or(word).trim_end_matches([',', '.', ')']);
        let counts =
            bare.len() <= 3 && bare.bytes().all(|byte| byte.is_ascii_digit()) && !matches!(previous, "line" | "column");
        let pieces = word.split(|c: char| !c.is_alphanumeric());
        pieces
            .filter(|piece| counts || !piece.starts_with(|c: char| c.is_ascii_digit()))
            .for_each(|piece| hasher.update(piece.as_bytes()));
        previous = word;
    }
    (!telling.is_empty()).then(|| hasher.digest())
}

pub(super) fn without_hint(result: &str) -> Cow<'_, str> {
    let around = result.rsplit_once(OPENING).and_then(|(before, rest)| Some((before, rest.split_once(CLOSING)?.1)));
    around.map_or(result.into(), |(before, after)| [before, after].concat().into())
}

impl Precedent {
    /// What came of it, a line for each call that did more than look, and then the answer. Empty if nothing did.
    pub fn sequel(&self) -> Vec<String> {
        let first_line = |text: &str| text::one_line(text.lines().next().unwrap_or_default(), 120);
        let (failed, mut lines) = (first_line(&self.call), Vec::<String>::new());
        let mut answer = None;
        for passage in &self.following {
            match passage.kind {
                Kind::Prompt if answer.is_some() && !lines.is_empty() => break,
                Kind::Answer => answer = Some(format!("said: {}", text::one_line(&passage.text, 240))),
                Kind::Call => {
                    let line = first_line(&passage.text);
                    let only_looks = ["view", "ls", "glob", "grep", "todos", "read"];
                    let tool = line.split(' ').next().unwrap_or_default().to_ascii_lowercase();
                    if lines.len() < MAX_STEPS && !only_looks.contains(&&*tool) && !lines.contains(&line) {
                        lines.push(if line == failed { "ran it again".into() } else { line });
                    }
                }
                Kind::Output if passage.failure.is_some() => {
                    lines
                        .last_mut()
                        .filter(|last| !last.ends_with(')'))
                        .into_iter()
                        .for_each(|last| *last += " (failed)");
                }
                _ => {}
            }
        }
        lines.extend(answer);
        lines
    }

    /// `result` with a few lines on this precedent. They go before the exit code, which other programs look for
    /// at the end.
    pub fn add_to(&self, result: &str) -> String {
        let Some((output, ending)) = split(result) else { return result.to_owned() };
        let Hit { source, title, project, date, message, .. } = &self.hit;
        let agent = if *source == Source::Crush { String::new() } else { format!("{} ", source.name()) };
        let (id, title) = (self.hit.id(), text::one_line(title, 60));
        let sequel: String = self.sequel().iter().map(|line| format!("- {line}\n")).collect();
        let place = format!("{agent}session {id} ({title:?}), message {message}, in {}", text::one_line(project, 200));
        format!("{output}{OPENING}It failed this way on {date}, in {place}. What followed:\n{sequel}{CLOSING}{ending}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::SessionId;

    #[test]
    fn a_failure_is_known_by_its_error_lines() {
        let of = |result: &str| signature("bash", result);
        let first = of("built in 1.2s\n./queue.go:31:2: undefined: enqueue\nExit code 1");
        assert!(first.is_some());
        assert_eq!(first, of("./queue.go:40:7: undefined: enqueue\n\nExit code 1\n\n<cwd>/a</cwd>"));
        assert_ne!(first, of("./queue.go:31:2: undefined: dequeue\nExit code 1"));
        assert_ne!(of("fatal: status 404\nExit code 1"), of("fatal: status 500\nExit code 1"));
        assert_eq!(of("error at line 4, in 2s\nExit code 1"), of("error at line 5, in 3s\nExit code 1"));
        assert_ne!(of("error[E0425]\nExit code 1"), of("error[E0308]\nExit code 1"));
        assert_eq!(
            [of("Exit code 1"), of("\nExit code 1"), of("error: none"), signature("view", "a\nExit code 1")],
            [None; 4]
        );
    }

    #[test]
    fn the_hint_tells_what_followed_and_leaves_the_exit_code_last() {
        let passage = |kind, text: &str| Passage { kind, text: text.into(), failure: None };
        let (session, kind) = (SessionId("id".into()), Kind::Output);
        let (title, project, snippet) = ("Fix".into(), "/app".into(), String::new());
        let precedent = Precedent {
            hit: Hit {
                source: Source::Codex,
                session,
                title,
                project,
                at: 0,
                date: "2030-01-02".into(),
                message: 2,
                kind,
                snippet,
            },

            call: "bash make\nBuild".into(),
            following: vec![
                passage(Kind::Call, "view a.c\n"),
                passage(Kind::Call, "edit a.c\nold\nnew"),
                passage(Kind::Call, "bash make\nAgain"),
                passage(Kind::Answer, "A header was missing."),
                passage(Kind::Prompt, "Now deploy"),
                passage(Kind::Call, "bash deploy"),
            ],
        };
        let hinted = precedent.add_to("boom\nExit code 2");
        let expected = "boom\n<seen-before>\nIt failed this way on 2030-01-02, in codex session id (\"Fix\"), message 2, in \
            /app. What followed:\n- edit a.c\n- ran it again\n- said: A header was missing.\n</seen-before>\nExit code 2";
        assert_eq!((&*hinted, &*without_hint(&hinted)), (expected, "boom\nExit code 2"));
    }
}
