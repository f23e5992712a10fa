//! A command that fails the way one failed before.

pub use super::failed_command::signature;
use super::failed_command::{CLOSING, OPENING, split};
use super::hit::{Hit, Kind, Source};
use super::passage::Passage;
use crate::text;

const MAX_STEPS: usize = 4;

/// An earlier failure, with the passages around it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Precedent {
    pub hit: Hit,

    /// The latest call before it.
    pub call: String,
    pub following: Vec<Passage>,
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
    use crate::recall::failed_command::without_hint;
    use crate::session::SessionId;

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
