//! When a command fails the way one failed in an earlier session, its result gets a hint that says what was done about
//! it then. That earlier failure is called a precedent.

pub use super::failed_command::signature;
use super::failed_command::{CLOSING, OPENING, split};
use super::hit::{Hit, Kind, Source};
use super::passage::Passage;
use crate::text;

/// The most calls that a hint lists.
const MAX_STEPS: usize = 4;
/// A hint leaves out calls to these tools, because they cannot have fixed anything. `read` is Claude Code's.
const READ_ONLY_TOOLS: [&str; 6] = ["view", "ls", "glob", "grep", "todos", "read"];

/// An earlier failure, with the passages around it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Precedent {
    pub hit: Hit,
    /// The text of the latest call before the failure.
    pub call: String,
    /// The passages that came after the failure, in order.
    pub following: Vec<Passage>,
}

impl Precedent {
    /// What followed the failure: a line for each call that did more than read, and then one for the model's answer.
    /// The list is empty if there was neither.
    pub fn follow_up(&self) -> Vec<String> {
        let failed_call = first_line(&self.call);
        let mut lines: Vec<String> = Vec::new();
        let mut answer = None;
        for passage in &self.following {
            match passage.kind {
                // The user has moved on to something else.
                Kind::Prompt if answer.is_some() && !lines.is_empty() => break,
                Kind::Answer => answer = Some(format!("said: {}", text::one_line(&passage.text, 240))),
                Kind::Call => {
                    let call = first_line(&passage.text);
                    if lines.len() < MAX_STEPS && !only_reads(&call) && !lines.contains(&call) {
                        lines.push(if call == failed_call { "ran it again".into() } else { call });
                    }
                }
                Kind::Output if passage.failure.is_some() => {
                    if let Some(last) = lines.last_mut()
                        && !last.ends_with(')')
                    {
                        last.push_str(" (failed)");
                    }
                }
                _ => {}
            }
        }
        if let Some(answer) = answer {
            lines.push(answer);
        }
        lines
    }

    /// Adds the hint about this precedent to a failed command's `result`. It goes before the exit code, because other
    /// programs look for that at the end.
    pub fn add_to(&self, result: &str) -> String {
        let Some((output, ending)) = split(result) else { return result.to_owned() };
        let date = &self.hit.date;
        let place = self.location();
        let follow_up: String = self.follow_up().iter().map(|line| format!("- {line}\n")).collect();
        format!(
            "{output}{OPENING}It failed this way on {date}, in {place}. What followed:\n{follow_up}{CLOSING}{ending}"
        )
    }

    /// Names the session, the message and the project in which the earlier failure happened.
    fn location(&self) -> String {
        let hit = &self.hit;
        let agent = if hit.source == Source::Crush { String::new() } else { format!("{} ", hit.source.name()) };
        let title = text::one_line(&hit.title, 60);
        let project = text::one_line(&hit.project, 200);
        format!("{agent}session {} ({title:?}), message {}, in {project}", hit.id(), hit.message)
    }
}

fn first_line(text: &str) -> String {
    text::one_line(text.lines().next().unwrap_or_default(), 120)
}

/// Whether a call, given as a line that starts with the tool's name, only reads.
fn only_reads(call: &str) -> bool {
    let tool = call.split(' ').next().unwrap_or_default();
    READ_ONLY_TOOLS.iter().any(|known| known.eq_ignore_ascii_case(tool))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recall::failed_command::without_hint;
    use crate::session::SessionId;

    #[test]
    fn the_hint_tells_what_followed_and_leaves_the_exit_code_last() {
        let passage = |kind, text: &str| Passage { kind, text: text.into(), failure: None };
        let precedent = Precedent {
            hit: Hit {
                source: Source::Codex,
                session: SessionId("id".into()),
                title: "Fix".into(),
                project: "/app".into(),
                at: 0,
                date: "2030-01-02".into(),
                message: 2,
                kind: Kind::Output,
                snippet: String::new(),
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
        let expected = "boom\n<seen-before>\nIt failed this way on 2030-01-02, in codex session id (\"Fix\"), \
            message 2, in /app. What followed:\n- edit a.c\n- ran it again\n- said: A header was missing.\n\
            </seen-before>\nExit code 2";
        assert_eq!((&*hinted, &*without_hint(&hinted)), (expected, "boom\nExit code 2"));
    }
}
