//! Follows a turn's events to its end.

use std::collections::HashSet;

use crush_domain::failure::Failure;
use crush_domain::message::{Delta, Message, Role, ToolCall};
use crush_domain::mission;
use crush_domain::text::one_line;
use crush_domain::turn::Outcome;
use crush_ports::protocol::{Activity, Command, Connection, Decision, Event, SessionEvent, SignInStep, WorkspaceView};

use super::answer::AnswerWriter;
use super::approval;
use crate::console;
use crate::status::Status;

const NOTE_CHARS: usize = 160;

pub(super) struct Follower<'a> {
    connection: &'a dyn Connection,
    is_quiet: bool,
    answer: AnswerWriter,
    /// The latest reply's calls that have not been reported yet.
    calls: Vec<ToolCall>,
    is_summarizing: bool,
    lacked_approval: bool,
    said: HashSet<String>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(connection: &'a dyn Connection, is_quiet: bool) -> Self {
        let (answer, calls, said) = (AnswerWriter::new(), Vec::new(), HashSet::new());
        Self { connection, is_quiet, answer, calls, is_summarizing: false, lacked_approval: false, said }
    }

    /// Handles the events that are ready. Returns a status once the turn has ended.
    pub(super) async fn next_events(&mut self) -> Result<Option<Status>, Failure> {
        let events = self.connection.events().await;
        if events.is_empty() {
            return Err(Failure::new("the workspace closed before the turn ended"));
        }
        for event in events {
            match event {
                Event::Workspace(view) => self.warn(view),
                Event::SessionOpened(_) => {}
                Event::Session { session, .. } if session.is_of_a_sub_agent() => {}
                Event::SignIn { account, step } => report_sign_in(account.name(), step),
                Event::Session { event: SessionEvent::TurnEnded { outcome, .. }, .. } => {
                    self.answer.end_line().await?;
                    return Ok(Some(self.status(outcome)));
                }
                Event::Session { event, .. } => self.handle(event).await?,
            }
        }
        Ok(None)
    }

    async fn handle(&mut self, event: SessionEvent) -> Result<(), Failure> {
        match event {
            SessionEvent::Delta { delta: Delta::Text(text), .. } if !self.is_summarizing => {
                self.answer.stream(&text).await?
            }
            SessionEvent::Message(reply) if reply.role == Role::Assistant => {
                self.is_summarizing = reply.is_summary;
                self.calls = reply.tool_calls().cloned().collect();
                self.answer.reply(&reply).await?;
            }
            SessionEvent::Message(message) => self.report_failures(&message),
            SessionEvent::Activity(Activity::RunningTools { calls }) => {
                calls.iter().for_each(|id| self.report_call(id))
            }
            SessionEvent::Activity(Activity::Summarizing) => {
                self.progress("Summarising the conversation to make room.")
            }
            SessionEvent::Activity(Activity::Retrying { retry, max_retries, wait_ms, reason }) => {
                self.answer.end_line().await?;
                let seconds = wait_ms.div_ceil(1000);
                console::note(&format!("warning: {reason}; retry {retry} of {max_retries} in {seconds} s"));
            }
            SessionEvent::Notice(notice) => console::note(&format!("warning: {notice}")),
            SessionEvent::PermissionAsked(request) => {
                let decision = approval::decide(request.clone()).await;
                self.lacked_approval |= decision == Decision::Unattended;
                self.connection.command(Command::Decide { request: request.id, decision }).await?;
            }
            _ => {}
        }
        Ok(())
    }

    fn status(&self, outcome: Outcome) -> Status {
        match outcome {
            Outcome::Done if self.lacked_approval => Status::Stopped.because(
                &Failure::new("a call needed approval, and there is no terminal to ask on")
                    .hint("see the hints above; --continue picks up this session"),
            ),
            Outcome::Done => Status::Done,
            Outcome::Denied => Status::Stopped.because(&Failure::new("you refused a call")),
            Outcome::Cancelled => Status::Error.because(&Failure::new("the turn was cancelled")),
            Outcome::Stopped(failure) => Status::Stopped.because(&failure),
            Outcome::Failed(failure) => Status::Error.because(&failure),
        }
    }

    fn warn(&mut self, view: WorkspaceView) {
        let troubles = view.troubles("run `crush mcp login`");
        let untrusted = view.untrusted.into_iter().flat_map(|request| request.files);
        let left_out = untrusted.map(|file| format!("going on without {}, which needs `crush trust`", file.subject()));
        for warning in view
            .warnings
            .into_iter()
            .chain(left_out)
            .chain(troubles)
            .filter(|warning| self.said.insert(warning.clone()))
        {
            console::note(&format!("warning: {warning}"));
        }
    }

    fn report_call(&mut self, id: &str) {
        let Some(call) = self.calls.extract_if(.., |call| call.id == id).next() else { return };
        self.progress(&one_line(&format!("• {} {}", call.name, mission::subject(&call)), NOTE_CHARS));
    }

    fn report_failures(&mut self, message: &Message) {
        for result in message.tool_results().filter(|result| result.is_error) {
            self.report_call(&result.call_id);
            self.progress(&format!("  ✗ {}", one_line(&result.content, NOTE_CHARS)));
        }
    }

    fn progress(&self, line: &str) {
        if !self.is_quiet {
            console::note(line);
        }
    }
}

fn report_sign_in(name: &str, step: SignInStep) {
    match step {
        SignInStep::Started => console::note(&format!("Signing in to {name} again.")),
        SignInStep::Invited(invitation) if invitation.code.is_empty() => {
            console::note(&format!("Open {}", invitation.url))
        }
        SignInStep::Invited(invitation) => console::note(&format!("Confirm {} at {}", invitation.code, invitation.url)),
        SignInStep::Failed(failure) => console::note(&format!("warning: {failure}")),
        SignInStep::Done | SignInStep::Cancelled => {}
    }
}
