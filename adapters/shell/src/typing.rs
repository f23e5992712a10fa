//! A `bash` call that types into a job's terminal.
//!
//! Nobody knows which program will read the text, or in which folder. So the text is judged as a shell line that could
//! not be analysed: no pattern allows it, and it never counts as read-only. The commands that it would be in a shell
//! are listed all the same, so that a deny rule refuses them outright.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::permission::{Access, Confinement, ShellLine};
use crush_domain::text;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolOutput};
use crush_process::Keyboard;

use crate::background::BackgroundJobs;
use crate::job::Job;
use crate::report::CallReport;
use crate::sandbox::MissingPaths;
use crate::terminal::Terminal;
use crate::wait::{Until, WaitEnd, Waits};
use crate::{inspection, line};

const MAX_INPUT_BYTES: usize = 32_000;
const CONTINUATION: &str = "\\\n";
const CTRL_C: &str = "\x03";

/// What a call asks to have typed.
pub(crate) struct Input {
    /// The job's id.
    pub id: String,
    pub text: String,
    pub description: String,
    /// How long the call waits for the program to go quiet.
    pub timeout: Duration,
    pub expects_slow_program: bool,
}

/// Input that has been analysed, and which waits for permission to be typed.
pub(crate) struct PlannedInput {
    input: Input,
    job: Job,
    terminal: Arc<Terminal>,
    background: Arc<BackgroundJobs>,
    waits: Arc<Waits>,
    line: ShellLine,
    /// What a shell will have of an incomplete command once this input is typed.
    unfinished: String,
}

impl PlannedInput {
    pub(crate) fn new(
        mut input: Input,
        job: Job,
        background: Arc<BackgroundJobs>,
        waits: Arc<Waits>,
        context: &ToolContext,
    ) -> Result<Self, ToolError> {
        let Some(terminal) = job.terminal.clone() else {
            let id = &input.id;
            return Err(format!(
                "Nothing was typed: job {id} has no terminal. Start it again with tty, or leave out shell_id to run a \
                 new command."
            )
            .into());
        };
        check_running(&job, &input.id)?;
        check_length(&input.text)?;
        if !input.text.ends_with(['\n', '\r']) && !is_one_key(&input.text) {
            input.text.push('\n');
        }
        let (mut line, unfinished) = analyse(&input.text, &terminal.unfinished(), &job, context);
        line.confinement = match (&job.spec.sandbox, &context.settings.sandbox) {
            (Some(_), _) => Confinement::Inside,
            (None, Some(_)) => Confinement::Outside,
            (None, None) => Confinement::None,
        };
        Ok(Self { input, job, terminal, background, waits, line, unfinished })
    }
}

fn check_running(job: &Job, id: &str) -> Result<(), ToolError> {
    if let Some(code) = job.exit_code() {
        return Err(format!("Nothing was typed: job {id} has ended with exit code {code}. Start it again.").into());
    }
    Ok(())
}

/// A terminal would cut a longer line short, and the program would get something other than what was approved.
fn check_length(text: &str) -> Result<(), ToolError> {
    let max_line_bytes = Keyboard::MAX_LINE_BYTES;
    if text.len() > MAX_INPUT_BYTES || text.lines().any(|line| line.len() > max_line_bytes) {
        return Err(format!(
            "Nothing was typed: the limit is {MAX_INPUT_BYTES} bytes, and {max_line_bytes} for a line. Write the text \
             to a file, and have the program read that."
        )
        .into());
    }
    Ok(())
}

/// Whether `text` is a single control character, such as that of Ctrl+C.
fn is_one_key(text: &str) -> bool {
    matches!(text.as_bytes(), [byte] if byte.is_ascii_control())
}

/// Analyses `typed` as the rest of the `unfinished` command before it, and as the start of a new one, since the shell
/// may have given up on what came before. Returns the commands and paths of both readings, and what is unfinished
/// afterwards.
fn analyse(typed: &str, unfinished: &str, job: &Job, context: &ToolContext) -> (ShellLine, String) {
    // A terminal takes a carriage return for the end of a line.
    let typed = typed.replace('\r', "\n");
    let joined = format!("{unfinished}{typed}");
    let mut line = line::analyse(&joined, &job.spec.dir, &context.settings.env);
    let is_complete = typed == CTRL_C || (!line.has_unknown_paths && !joined.ends_with(CONTINUATION));
    let fresh = format!("{}{typed}", continued_lines(unfinished));
    if fresh != joined {
        let other = line::analyse(&fresh, &job.spec.dir, &context.settings.env);
        line.commands.extend(other.commands);
        line.reads.extend(other.reads);
        line.writes.extend(other.writes);
        line.mentions.extend(other.mentions);
    }
    line.opaque = true;
    line.has_unknown_paths = true;
    (line, if is_complete { String::new() } else { joined })
}

/// Returns the lines at the end of `text` that a backslash joins to whatever comes next.
fn continued_lines(text: &str) -> &str {
    let continued = text.split_inclusive('\n').rev().take_while(|line| line.ends_with(CONTINUATION));
    &text[text.len() - continued.map(str::len).sum::<usize>()..]
}

#[async_trait]
impl Invocation for PlannedInput {
    fn access(&self) -> Access {
        Access::Run(self.line.clone())
    }

    async fn inspect(&mut self, context: &ToolContext) {
        inspection::inspect(&mut self.line, &context.settings).await;
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let Input { id, text, description, .. } = &self.input;
        let program = text::one_line(&self.job.spec.command, 60);
        // The user must see all of the line that this input completes, and each control character in it.
        let whole_line = format!("{}{}", continued_lines(&self.terminal.unfinished()), text.replace('\r', "\n"));
        Ok(Preview::Command {
            command: text::printable(&whole_line).into_owned(),
            description: format!("Type into job {id} ({program}). {description}").trim_end().to_owned(),
            dir: self.job.spec.dir.clone(),
        })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self {
            input: Input { id, text, description, timeout, expects_slow_program },
            job,
            terminal,
            background,
            waits,
            unfinished,
            ..
        } = *self;
        check_running(&job, &id)?;
        let mut report = CallReport::begin(description);
        let missing_paths = MissingPaths::find(job.spec.sandbox.as_ref());
        let after_bytes = job.output().raw_bytes();
        terminal.set_unfinished(&unfinished);
        if let Err(error) = terminal.type_text(&text).await {
            return Err(format!("Not all of it was typed: {error}. Look at the job with job_output.").into());
        }
        let end = waits.wait(&job, Until::Quiet { after_bytes, expects_slow_program }, timeout, context).await;
        report.notes.extend(missing_paths.rename_created());
        if matches!(end, WaitEnd::Cancelled | WaitEnd::MovedToBackground) {
            report.notes.push("The user ended the wait, so go on without it.".into());
        }

        let exit_code = job.exit_code();
        if exit_code.is_some() {
            background.mark_reported(&id, &context.session);
        }
        report.job_id = Some(id);
        report.is_job_known = true;
        Ok(report.finish(&job, exit_code, context))
    }
}
