//! Prints what happens during a turn: the answer or JSON events on stdout, and progress and warnings on stderr.

use std::collections::HashSet;

use crush_domain::extension::subagent;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::session::message::{Message, Role, ToolCall};
use crush_domain::text::one_line;
use crush_domain::turn::verify;
use crush_ports::protocol::{Activity, SessionEvent, SignInStep, WorkspaceView};

use crate::answer::AnswerWriter;
use crate::options::{OutputFormat, RunOptions};
use crate::{console, stream_json};

const MAX_PROGRESS_CHARS: usize = 160;

/// What goes to stdout while a turn runs.
#[derive(PartialEq)]
enum LiveOutput {
    Text,
    JsonEvents,
    /// A program reads the answer, so it is printed once, at the end.
    Nothing,
}

/// Prints events, and remembers what it has printed so that nothing appears twice.
pub(crate) struct Printer {
    stdout: AnswerWriter,
    live_output: LiveOutput,
    is_quiet: bool,
    has_started: bool,
    /// The calls of the latest reply that have no progress line yet.
    unannounced_calls: Vec<ToolCall>,
    printed_warnings: HashSet<String>,
}

impl Printer {
    pub(crate) fn new(options: &RunOptions, has_schema: bool) -> Self {
        let live_output = match options.format {
            OutputFormat::Text if !has_schema => LiveOutput::Text,
            OutputFormat::Text | OutputFormat::Json => LiveOutput::Nothing,
            OutputFormat::StreamJson => LiveOutput::JsonEvents,
        };
        Self {
            stdout: AnswerWriter::new(),
            live_output,
            is_quiet: options.is_quiet,
            has_started: false,
            unannounced_calls: Vec::new(),
            printed_warnings: HashSet::new(),
        }
    }

    /// Prints the `start` object of `stream-json`, for the first turn of the run only.
    pub(crate) async fn print_start(&mut self, session: &SessionId) -> Result<(), Failure> {
        if self.has_started || self.live_output != LiveOutput::JsonEvents {
            return Ok(());
        }
        self.has_started = true;
        self.stdout.write_raw(&console::json_line(&stream_json::start(session))).await
    }

    /// Prints `event` if the format is `stream-json`.
    pub(crate) async fn print_json(&mut self, event: &SessionEvent) -> Result<(), Failure> {
        if self.live_output != LiveOutput::JsonEvents {
            return Ok(());
        }
        for object in stream_json::objects(event) {
            self.stdout.write_raw(&console::json_line(&object)).await?;
        }
        Ok(())
    }

    pub(crate) async fn print_delta(&mut self, text: &str) -> Result<(), Failure> {
        if self.live_output == LiveOutput::Text {
            self.stdout.write_delta(text).await?;
        }
        Ok(())
    }

    /// Prints the text of a reply, or the failures that another message reports.
    pub(crate) async fn print_message(&mut self, message: &Message) -> Result<(), Failure> {
        if message.role != Role::Assistant {
            self.print_failures(message);
            return Ok(());
        }
        self.unannounced_calls = message.tool_calls().cloned().collect();
        if self.live_output == LiveOutput::Text {
            self.stdout.write_reply(message).await?;
        }
        Ok(())
    }

    pub(crate) async fn print_activity(&mut self, activity: Activity) -> Result<(), Failure> {
        match activity {
            Activity::Verifying { command } => {
                self.print_progress(&one_line(&format!("• check {command}"), MAX_PROGRESS_CHARS));
            }
            Activity::RunningTools { calls } => {
                for id in &calls {
                    self.announce_call(id);
                }
            }
            Activity::Summarizing => self.print_progress("Summarising the conversation to make room."),
            Activity::Retrying { retry, max_retries, wait_ms, reason } => {
                self.end_line().await?;
                let seconds = wait_ms.div_ceil(1000);
                console::warn(format!("{reason}; retry {retry} of {max_retries} in {seconds} s"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Prints those of the workspace's warnings that have not been printed before.
    pub(crate) fn print_new_warnings(&mut self, view: &WorkspaceView) {
        for warning in view.all_warnings() {
            if !self.printed_warnings.contains(&warning) {
                console::warn(&warning);
                self.printed_warnings.insert(warning);
            }
        }
    }

    /// Prints a line on stderr, unless the run is quiet.
    pub(crate) fn print_progress(&self, line: &str) {
        if !self.is_quiet {
            console::note(line);
        }
    }

    /// Ends a line of the answer that is still open, so that a note on stderr starts on its own line.
    pub(crate) async fn end_line(&mut self) -> Result<(), Failure> {
        self.stdout.end_line().await
    }

    /// Prints the progress line of a call, unless it already has one.
    fn announce_call(&mut self, id: &str) {
        let Some(index) = self.unannounced_calls.iter().position(|call| call.id == id) else { return };
        let call = self.unannounced_calls.remove(index);
        self.print_progress(&one_line(&format!("• {} {}", call.name, subagent::subject(&call)), MAX_PROGRESS_CHARS));
    }

    fn print_failures(&mut self, message: &Message) {
        if verify::failure_notice_in(message).is_some() {
            self.print_progress("  ✗ It failed, so the work goes on.");
        }
        for result in message.tool_results().filter(|result| result.is_error) {
            // A call that was refused never ran, so it has not been announced.
            self.announce_call(&result.call_id);
            self.print_progress(&format!("  ✗ {}", one_line(&result.content, MAX_PROGRESS_CHARS)));
        }
    }
}

/// Tells the user about a sign-in that the engine has started because credentials expired.
pub(crate) fn print_sign_in(account: &str, step: SignInStep) {
    match step {
        SignInStep::Started => console::note(&format!("Signing in to {account} again.")),
        SignInStep::Invited(prompt) if prompt.code.is_empty() => console::note(&format!("Open {}", prompt.url)),
        SignInStep::Invited(prompt) => console::note(&format!("Confirm {} at {}", prompt.code, prompt.url)),
        SignInStep::Failed(failure) => console::warn(failure),
        SignInStep::Done | SignInStep::Cancelled => {}
    }
}
