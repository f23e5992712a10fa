//! Prints a turn that has run in the background as `crush run` would have printed it.

use std::sync::Arc;

use crush_domain::agents::Agent;
use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_ports::protocol::SessionEvent;

use crate::answer::is_finished_reply;
use crate::options::{OutputFormat, RunOptions};
use crate::printer::Printer;
use crate::report::{Report, needs_approval};
use crate::status::Status;

/// Prints the `messages` of a turn that has ended, and its result. For a turn that has not ended, it prints what that
/// is waiting for.
pub async fn print_turn(agent: &Agent, messages: &[Arc<Message>], format: OutputFormat) -> Result<Status, Failure> {
    let has_schema = agent.output_schema.is_some();
    let options = RunOptions { format, is_quiet: true, large_model: None, small_model: None, plan_mode: None };
    let mut printer = Printer::new(&options, has_schema);
    let mut report = Report::default();
    report.session = Some(agent.session.clone());
    report.spent = agent.spent;
    printer.print_start(&agent.session).await?;
    for message in messages {
        printer.print_json(&SessionEvent::Message(message.clone())).await?;
        if is_finished_reply(message) {
            printer.print_delta(message.text()).await?;
            printer.print_message(message).await?;
        }
        if message.is_answer() && is_finished_reply(message) {
            message.text().trim().clone_into(&mut report.answer);
        }
    }
    let status = match agent.outcome.clone() {
        Some(outcome) => report.record_outcome(outcome),
        None => {
            let id = agent.session.short();
            let hint = format!("answer with `crush agents allow {id}` or `deny {id}`, or with `crush attach {id}`");
            report.fail(Status::Stopped, needs_approval(&format!("the turn {}", agent.activity)).hint(hint))
        }
    };
    if status == Status::Done && has_schema {
        report.parse_structured_output();
    }
    report.print(format, status).await?;
    Ok(status)
}
