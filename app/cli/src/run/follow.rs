//! Follows a turn's events to its end.

use std::collections::HashSet;
use std::pin::Pin;
use std::sync::Arc;

use crush_domain::extension::subagent;
use crush_domain::failure::{Failure, Kind, Stop};
use crush_domain::session::message::{Delta, FinishReason, Message, MessageId, Role, ToolCall};
use crush_domain::turn::verification;
use serde_json::{Value, json};

use crush_domain::text::one_line;
use crush_domain::turn::Outcome;
use crush_ports::protocol::{
    Activity, Command, Connection, Decision, Event, Prompt, RequestId, SessionEvent, SessionView, SignInStep,
    WorkspaceView,
};

use super::answer::AnswerWriter;
use super::approval;
use super::args::{Format, RunArgs};
use super::report::{self, Report};
use crate::console;
use crate::status::Status;

const NOTE_CHARS: usize = 160;

type Asking = (RequestId, Pin<Box<dyn Future<Output = Decision>>>);

pub(super) struct Follower {
    connection: Arc<dyn Connection>,
    is_quiet: bool,
    answer: AnswerWriter,
    /// Not when a program reads the answer, which then comes once, at the end.
    prints_text: bool,
    prints_events: bool,
    has_started: bool,
    /// Tells our turn from one of another client's in the same session.
    tag: String,
    is_running: bool,
    /// The messages that are whole, and that a snapshot therefore adds nothing to.
    known: HashSet<MessageId>,
    asking: Option<Asking>,
    /// The latest reply's calls that have not been reported yet.
    calls: Vec<ToolCall>,
    is_summarizing: bool,
    lacked_approval: bool,
    said: HashSet<String>,
}

impl Follower {
    pub(super) fn new(connection: Arc<dyn Connection>, args: &RunArgs) -> Self {
        Self {
            connection,
            is_quiet: args.quiet,
            answer: AnswerWriter::new(),
            prints_text: args.output_format == Format::Text && args.output_schema.is_none(),
            prints_events: args.output_format == Format::StreamJson,
            has_started: false,
            tag: String::new(),
            is_running: false,
            known: HashSet::new(),
            asking: None,
            calls: Vec::new(),
            is_summarizing: false,
            lacked_approval: false,
            said: HashSet::new(),
        }
    }

    pub(super) async fn take_turn(&mut self, prompt: Prompt, report: &mut Report) -> Result<Status, Failure> {
        self.tag = uuid::Uuid::new_v4().to_string();
        let (session, tag) = (report.session.clone(), Some(self.tag.clone()));
        self.connection.command(Command::StartTurn { session, prompt, tag }).await?;
        loop {
            if let Some(status) = self.next_events(report).await? {
                return Ok(status);
            }
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.is_running
    }

    /// Handles the events that are ready. Returns a status once the turn has ended.
    pub(super) async fn next_events(&mut self, report: &mut Report) -> Result<Option<Status>, Failure> {
        let events = match &mut self.asking {
            None => self.connection.events().await,
            Some((request, decision)) => tokio::select! {
                events = self.connection.events() => events,
                decision = decision => {
                    let request = request.clone();
                    return self.decide(request, decision).await.map(|()| None);
                }
            },
        };
        if events.is_empty() {
            return Err(
                Failure::new("the workspace closed before the turn ended").hint("--continue picks up this session")
            );
        }
        for event in events {
            if let Some(outcome) = self.hear(event, report).await? {
                self.is_running = false;
                self.answer.end_line().await?;
                return Ok(Some(self.status(outcome, report)));
            }
        }
        Ok(None)
    }

    async fn decide(&mut self, request: RequestId, decision: Decision) -> Result<(), Failure> {
        let is_lacking = decision == Decision::Unattended;
        self.asking = None;
        match self.connection.command(Command::Decide { request, decision }).await {
            Err(failure) if failure.kind == Kind::Late => Ok(()),
            decided => decided.map(|()| self.lacked_approval |= is_lacking),
        }
    }

    async fn hear(&mut self, event: Event, report: &mut Report) -> Result<Option<Outcome>, Failure> {
        match event {
            Event::Workspace(view) => self.warn(view),
            Event::SignIn { account, step } => report_sign_in(account.name(), step),
            Event::Disconnected(failure) => {
                self.asking = None;
                self.answer.end_line().await?;
                console::note(&format!("warning: {failure}"));
            }
            Event::Reconnected => self.progress("Connected again."),
            Event::SessionOpened(view) if self.is_running => return self.catch_up(*view, report).await,
            Event::SessionOpened(view) => {
                self.known.extend(view.messages.iter().map(|message| message.id.clone()));
                report.session = Some(view.session.id);
            }
            Event::Session { session, event } if report.session.as_ref() == Some(&session) => match event {
                SessionEvent::Tagged(tag) if tag == self.tag => {
                    self.is_running = true;
                    if !std::mem::replace(&mut self.has_started, true) {
                        self.print([json!({"type": "start", "session_id": session})]).await?;
                    }
                }
                SessionEvent::Notice(_) => self.handle(event, report).await?,
                SessionEvent::Deleted => return Err(Failure::new("the session is gone")),
                SessionEvent::Message(message) if !self.is_running => drop(self.known.insert(message.id.clone())),
                _ if !self.is_running => {}
                SessionEvent::TurnEnded { outcome, .. } => return Ok(Some(outcome)),
                event => self.handle(event, report).await?,
            },
            Event::Session { .. } | Event::SessionsChanged | Event::SessionTail { .. } => {}
        }
        Ok(None)
    }

    /// Prints what was missed while the server was out of reach.
    async fn catch_up(&mut self, view: SessionView, report: &mut Report) -> Result<Option<Outcome>, Failure> {
        let is_still_ours = view.tag.as_ref() == Some(&self.tag);
        // Once our turn has ended, what follows a new prompt is another client's.
        let is_anothers =
            |message: &Arc<Message>| !is_still_ours && !self.known.contains(&message.id) && message.typed().is_some();
        let ours = view.messages.split(is_anothers).next().unwrap_or_default();
        for message in ours {
            if self.known.contains(&message.id) {
                continue;
            }
            if message.role == Role::Assistant && !message.is_summary && self.prints_text {
                self.answer.stream(message.text()).await?;
            }
            self.handle(SessionEvent::Message(message.clone()), report).await?;
        }
        if !is_still_ours {
            return Ok(Some(ending_of(ours)));
        }
        if let Some(request) = view.permission {
            self.handle(SessionEvent::PermissionAsked(request), report).await?;
        }
        Ok(None)
    }

    async fn print(&mut self, events: impl IntoIterator<Item = Value>) -> Result<(), Failure> {
        for event in events.into_iter().filter(|_| self.prints_events) {
            self.answer.put(&report::line(&event)).await?;
        }
        Ok(())
    }

    async fn handle(&mut self, event: SessionEvent, report: &mut Report) -> Result<(), Failure> {
        if self.is_summarizing && matches!(event, SessionEvent::Delta { .. }) {
            return Ok(());
        }
        if self.prints_events {
            self.print(report::events(&event)).await?;
        }
        if let SessionEvent::Message(message) = &event
            && (message.role != Role::Assistant || message.finish.is_some())
        {
            self.known.insert(message.id.clone());
        }
        match event {
            SessionEvent::Delta { delta: Delta::Text(text), .. } if self.prints_text => {
                self.answer.stream(&text).await?
            }
            SessionEvent::Message(reply) if reply.role == Role::Assistant => {
                self.is_summarizing = reply.is_summary;
                self.calls = reply.tool_calls().cloned().collect();
                // Some models speak before their last call and have nothing to add.
                if report::is_answer(&reply) && !reply.text().trim().is_empty() {
                    report.answer = reply.text().trim().to_owned();
                }
                if self.prints_text {
                    self.answer.reply(&reply).await?;
                }
            }
            SessionEvent::Spent(spent) => report.spent = spent,
            SessionEvent::Notice(notice) => console::note(&format!("warning: {notice}")),
            SessionEvent::Activity(Activity::Verifying { command }) => {
                self.progress(&one_line(&format!("• check {command}"), NOTE_CHARS))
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
            SessionEvent::PermissionAsked(request) => {
                self.asking = Some((request.id.clone(), Box::pin(approval::decide(request))))
            }
            SessionEvent::PermissionClosed { request, is_granted } => {
                let news = if is_granted { "\nAllowed by another client." } else { "\nRefused by another client." };
                self.asking.take_if(|(asked, _)| *asked == request).inspect(|_| console::note(news));
            }
            _ => {}
        }
        Ok(())
    }

    fn status(&self, outcome: Outcome, report: &mut Report) -> Status {
        let refusal = |what| Failure::new(what).of(Kind::Stop(Stop::NeedsApproval));
        let (status, failure) = match outcome {
            Outcome::Done if self.lacked_approval => (
                Status::Stopped,
                refusal("a call needed approval, and there is no terminal to ask on")
                    .hint("see the hints above; --continue picks up this session"),
            ),
            Outcome::Done => return Status::Done,
            Outcome::Denied => (Status::Stopped, refusal("you refused a call")),
            Outcome::Cancelled => (Status::Error, Failure::new("the turn was cancelled")),
            Outcome::Stopped(failure) => (Status::Stopped, failure),
            Outcome::Failed(failure) => (Status::Error, failure),
        };
        report.fail(status, failure)
    }

    fn warn(&mut self, view: WorkspaceView) {
        for warning in view.all_warnings().into_iter().filter(|warning| self.said.insert(warning.clone())) {
            console::note(&format!("warning: {warning}"));
        }
    }

    fn report_call(&mut self, id: &str) {
        let Some(call) = self.calls.extract_if(.., |call| call.id == id).next() else { return };
        self.progress(&one_line(&format!("• {} {}", call.name, subagent::subject(&call)), NOTE_CHARS));
    }

    fn report_failures(&mut self, message: &Message) {
        verification::feedback_in(message).inspect(|_| self.progress("  ✗ It failed, so the work goes on."));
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

/// How a turn that nobody watched came to end.
fn ending_of(messages: &[Arc<Message>]) -> Outcome {
    match messages.iter().rfind(|message| !message.is_summary).and_then(|last| last.finish.as_ref()) {
        Some(finish) if finish.reason == FinishReason::EndTurn => Outcome::Done,
        Some(finish) if finish.reason == FinishReason::Error => Outcome::Failed(Failure::new(&finish.message)),
        _ => Outcome::Failed(
            Failure::new("the turn was cut short while the server was away").hint("--continue picks up this session"),
        ),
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
