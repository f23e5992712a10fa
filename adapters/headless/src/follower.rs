//! Starts a turn and follows its events to the end, even across a lost connection to a server.

use std::collections::HashSet;
use std::pin::Pin;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Delta, FinishReason, Message, MessageId, Role};
use crush_domain::turn::Outcome;
use crush_ports::protocol::{
    Command, Connection, Decision, Event, PermissionRequest, Prompt, RequestId, SessionEvent, SessionView,
};

use crate::answer::is_finished_reply;
use crate::printer::{self, Printer};
use crate::report::{Report, needs_approval};
use crate::status::Status;
use crate::{approval, console};

const CONTINUE_HINT: &str = "--continue picks up this session";

/// A permission request that the user is being asked about. Dropping it withdraws the question.
struct PendingApproval {
    request: RequestId,
    decision: Pin<Box<dyn Future<Output = Decision>>>,
}

/// Picks the events of this client's turn out of the stream, answers its permission requests, and has the rest printed.
pub(crate) struct TurnFollower {
    connection: Arc<dyn Connection>,
    printer: Printer,
    /// The tag tells our turn from another client's turn in the same session.
    tag: String,
    is_running: bool,
    /// The messages that have been seen whole. After a reconnection, only the others are printed.
    seen_messages: HashSet<MessageId>,
    pending_approval: Option<PendingApproval>,
    /// Whether the reply that is streaming is a summary, whose text is not shown.
    is_summarizing: bool,
    /// Whether a call was refused because there was nobody to ask.
    lacked_approval: bool,
}

impl TurnFollower {
    pub(crate) fn new(connection: Arc<dyn Connection>, printer: Printer) -> Self {
        Self {
            connection,
            printer,
            tag: String::new(),
            is_running: false,
            seen_messages: HashSet::new(),
            pending_approval: None,
            is_summarizing: false,
            lacked_approval: false,
        }
    }

    /// Whether our turn has started and not yet ended.
    pub(crate) fn is_running(&self) -> bool {
        self.is_running
    }

    /// Sends `prompt`, and returns once its turn has ended.
    pub(crate) async fn run_turn(&mut self, prompt: Prompt, report: &mut Report) -> Result<Status, Failure> {
        self.tag = uuid::Uuid::new_v4().to_string();
        let start = Command::StartTurn { session: report.session.clone(), prompt, tag: Some(self.tag.clone()) };
        self.connection.command(start).await?;
        loop {
            if let Some(status) = self.handle_next_events(report).await? {
                return Ok(status);
            }
        }
    }

    /// Waits for the next events or for the user's decision, and handles them. Returns a status if the turn has ended.
    pub(crate) async fn handle_next_events(&mut self, report: &mut Report) -> Result<Option<Status>, Failure> {
        let events = match &mut self.pending_approval {
            None => self.connection.events().await,
            Some(pending) => tokio::select! {
                events = self.connection.events() => events,
                decision = &mut pending.decision => {
                    let request = pending.request.clone();
                    self.send_decision(request, decision).await?;
                    return Ok(None);
                }
            },
        };
        if events.is_empty() {
            return Err(Failure::new("the workspace closed before the turn ended").hint(CONTINUE_HINT));
        }
        for event in events {
            if let Some(outcome) = self.handle_event(event, report).await? {
                self.is_running = false;
                self.printer.end_line().await?;
                return Ok(Some(self.report_outcome(outcome, report)));
            }
        }
        Ok(None)
    }

    async fn send_decision(&mut self, request: RequestId, decision: Decision) -> Result<(), Failure> {
        self.pending_approval = None;
        let is_unattended = decision == Decision::Unattended;
        match self.connection.command(Command::AnswerPermission { request, decision }).await {
            Ok(()) => self.lacked_approval |= is_unattended,
            // Another client answered first.
            Err(failure) if failure.kind == Kind::Late => {}
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    /// Returns the outcome of our turn, if this event ends it.
    async fn handle_event(&mut self, event: Event, report: &mut Report) -> Result<Option<Outcome>, Failure> {
        match event {
            Event::Workspace(view) => self.printer.print_new_warnings(&view),
            Event::SignIn { account, step } => printer::print_sign_in(account.name(), step),
            Event::Disconnected(failure) => {
                self.pending_approval = None;
                self.printer.end_line().await?;
                console::warn(failure);
            }
            Event::Reconnected => self.printer.print_progress("Connected again."),
            Event::SessionOpened(view) if self.is_running => return self.catch_up(*view, report).await,
            Event::SessionOpened(view) => {
                self.seen_messages.extend(view.messages.iter().map(|message| message.id.clone()));
                report.session = Some(view.session.id);
            }
            Event::Session { session, event } if report.session.as_ref() == Some(&session) => {
                return self.handle_session_event(&session, event, report).await;
            }
            Event::Session { .. } | Event::SessionsChanged | Event::SessionTail { .. } => {}
        }
        Ok(None)
    }

    /// Handles an event of our session. Until our tag appears, the events may be those of another client's turn.
    async fn handle_session_event(
        &mut self,
        session: &SessionId,
        event: SessionEvent,
        report: &mut Report,
    ) -> Result<Option<Outcome>, Failure> {
        match event {
            SessionEvent::Tagged(tag) if tag == self.tag => {
                self.is_running = true;
                self.printer.print_start(session).await?;
            }
            SessionEvent::Notice(_) => self.handle_turn_event(event, report).await?,
            SessionEvent::Deleted => return Err(Failure::new("the session is gone")),
            SessionEvent::Message(message) if !self.is_running => {
                self.seen_messages.insert(message.id.clone());
            }
            _ if !self.is_running => {}
            SessionEvent::TurnEnded { outcome, .. } => return Ok(Some(outcome)),
            event => self.handle_turn_event(event, report).await?,
        }
        Ok(None)
    }

    async fn handle_turn_event(&mut self, event: SessionEvent, report: &mut Report) -> Result<(), Failure> {
        if self.is_summarizing && matches!(event, SessionEvent::Delta { .. }) {
            return Ok(());
        }
        self.printer.print_json(&event).await?;
        match event {
            SessionEvent::Delta { delta: Delta::Text(text), .. } => self.printer.print_delta(&text).await?,
            SessionEvent::Message(message) => {
                self.record_message(&message, report);
                self.printer.print_message(&message).await?;
            }
            SessionEvent::Spent(spent) => report.spent = spent,
            SessionEvent::Notice(notice) => console::warn(notice),
            SessionEvent::Activity(activity) => self.printer.print_activity(activity).await?,
            SessionEvent::PermissionAsked(request) => self.ask_for_approval(request),
            SessionEvent::PermissionClosed { request, is_granted } => self.withdraw_question(&request, is_granted),
            _ => {}
        }
        Ok(())
    }

    fn record_message(&mut self, message: &Message, report: &mut Report) {
        let is_reply = message.role == Role::Assistant;
        if !is_reply || message.finish.is_some() {
            self.seen_messages.insert(message.id.clone());
        }
        if is_reply {
            self.is_summarizing = message.is_summary;
        }
        // Some models answer before their last call and end with an empty reply, which must not replace the answer.
        if is_finished_reply(message) && !message.text().trim().is_empty() {
            report.answer = message.text().trim().to_owned();
        }
    }

    fn ask_for_approval(&mut self, request: PermissionRequest) {
        let id = request.id.clone();
        self.pending_approval = Some(PendingApproval { request: id, decision: Box::pin(approval::decide(request)) });
    }

    /// Stops asking about `request`, because another client has answered it.
    fn withdraw_question(&mut self, request: &RequestId, is_granted: bool) {
        if self.pending_approval.as_ref().is_some_and(|pending| pending.request == *request) {
            console::note(if is_granted { "\nAllowed by another client." } else { "\nRefused by another client." });
            self.pending_approval = None;
        }
    }

    /// Prints what was missed while the server was out of reach. Returns an outcome if our turn ended in that time.
    async fn catch_up(&mut self, view: SessionView, report: &mut Report) -> Result<Option<Outcome>, Failure> {
        let is_still_running = view.tag.as_ref() == Some(&self.tag);
        let messages = if is_still_running { &view.messages[..] } else { self.before_next_prompt(&view.messages) };
        for message in messages {
            if self.seen_messages.contains(&message.id) {
                continue;
            }
            if message.role == Role::Assistant && !message.is_summary {
                self.printer.print_delta(message.text()).await?;
            }
            self.handle_turn_event(SessionEvent::Message(message.clone()), report).await?;
        }
        if !is_still_running {
            return Ok(Some(infer_outcome(messages)));
        }
        if let Some(request) = view.permission {
            self.handle_turn_event(SessionEvent::PermissionAsked(request), report).await?;
        }
        Ok(None)
    }

    /// Cuts `messages` off at the first prompt that we have not seen, which starts another client's turn.
    fn before_next_prompt<'a>(&self, messages: &'a [Arc<Message>]) -> &'a [Arc<Message>] {
        let next_prompt =
            messages.iter().position(|message| !self.seen_messages.contains(&message.id) && message.typed().is_some());
        &messages[..next_prompt.unwrap_or(messages.len())]
    }

    /// Turns the outcome into a status, and reports the reason unless the turn went well.
    fn report_outcome(&self, outcome: Outcome, report: &mut Report) -> Status {
        match outcome {
            Outcome::Done if self.lacked_approval => {
                let failure = needs_approval("a call needed approval, and there is no terminal to ask on");
                report.fail(Status::Stopped, failure.hint("see the hints above; --continue picks up this session"))
            }
            outcome => report.record_outcome(outcome),
        }
    }
}

/// Works out from its last message how a turn ended while we were disconnected.
fn infer_outcome(messages: &[Arc<Message>]) -> Outcome {
    let last = messages.iter().rfind(|message| !message.is_summary);
    match last.and_then(|message| message.finish.as_ref()) {
        Some(finish) if finish.reason == FinishReason::EndTurn => Outcome::Done,
        Some(finish) if finish.reason == FinishReason::Error => Outcome::Failed(Failure::new(&finish.message)),
        _ => Outcome::Failed(Failure::new("the turn was cut short while the server was away").hint(CONTINUE_HINT)),
    }
}
