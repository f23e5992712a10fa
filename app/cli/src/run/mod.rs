//! `crush run`: one task, with no interface.

mod answer;
mod approval;
mod args;
mod files;
mod follow;
mod input;
mod keyboard;
mod plan;
mod report;
mod schema;

use std::path::Path;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::model::Slot;
use crush_domain::permission::Mode;
use crush_domain::session::message::Attachment;
use crush_domain::turn::limits::Limits;
use crush_ports::protocol::{ClientKind, Command, Connection, Overrides};

use self::answer::AnswerWriter;
pub(crate) use self::args::{Format, RunArgs};
use self::follow::Follower;
pub(crate) use self::report::Report;
use self::schema::{Judgement, Schema};
use crate::args::Global;
use crate::logging::{self, Sink};
use crate::seat::{self, Seat};
use crate::signals::{Editing, Signals};
use crate::status::Status;
use crate::worktree::Worktree;
use crate::{trust, wiring, worktree_sessions};

const FAREWELL: Duration = Duration::from_secs(1);

/// What must be put away, however the run ends.
#[derive(Default)]
struct Taken {
    worktree: Option<Worktree>,
    seat: Option<(Seat, Follower)>,
    report: Report,
}

pub(crate) async fn main(global: &Global, mut args: RunArgs, signals: Signals) -> Result<Status, Failure> {
    let (mut taken, editing) = (Taken::default(), signals.editing.clone());
    let work = async {
        worktree_sessions::follow_session(global, &mut args.start).await;
        let ran = run(global, &args, editing, &mut taken).await;
        let status = ran.unwrap_or_else(|failure| taken.report.fail(Status::Error, failure));
        print_result(&taken.report, args.output_format, status).await.map(|()| status)
    };
    let status = signals.or_interrupted(work).await;
    if let Ok(status @ Status::Signalled(_)) = status {
        // The signal may have come because the reader is stuck.
        let _ = tokio::time::timeout(FAREWELL, print_result(&taken.report, args.output_format, status)).await;
    }
    if let Some((seat, follower)) = taken.seat {
        // A shared workspace outlives us. If it cannot be told, it has gone anyway.
        if let Some(session) = taken.report.session.filter(|_| follower.is_running()) {
            let _ = tokio::time::timeout(FAREWELL, seat.connection.command(Command::Abandon { session })).await;
        }
        seat.leave().await;
    }
    taken.worktree.into_iter().for_each(Worktree::leave);
    status
}

async fn print_result(report: &Report, format: Format, status: Status) -> Result<(), Failure> {
    let plain = || report.structured.as_ref().map(report::line);
    let Some(line) = report.result(format, status).or_else(plain) else { return Ok(()) };
    AnswerWriter::new().put(&line).await
}

/// What the flags' files hold. An error is one of usage.
fn read_files(global: &Global, args: &RunArgs) -> Result<(Overrides, Option<Schema>, Vec<Attachment>), Failure> {
    let folder = global.cwd.as_deref().unwrap_or(Path::new(""));
    let schema = args.output_schema.as_ref().map(|path| Schema::read(&folder.join(path))).transpose()?;
    let mut prompt_overrides = files::prompt_overrides(folder, args)?;
    prompt_overrides.additions.extend(schema.as_ref().map(Schema::instructions));
    // Others who share the workspace do not start planning with us.
    let mode = Some(args.start.latitude.mode()).filter(|mode| mode.plan);
    let overrides =
        Overrides { mode, limits: Limits { max_steps: args.max_steps, max_cost: args.max_cost }, prompt_overrides };
    Ok((overrides, schema, args.attach.iter().map(|path| files::attachment(folder, path)).collect::<Result<_, _>>()?))
}

async fn run(global: &Global, args: &RunArgs, editing: Editing, taken: &mut Taken) -> Result<Status, Failure> {
    let Taken { worktree, seat, report } = taken;
    let (overrides, mut schema, attachments) = match read_files(global, args) {
        Ok(read) => read,
        Err(failure) => return Ok(report.fail(Status::Usage, failure)),
    };
    let moved;
    (moved, *worktree) = Worktree::enter(global, &args.start)?;
    let config = if seat::is_in_a_server(global) { None } else { Some(wiring::config(&moved, &args.start).await?) };
    config.iter().try_for_each(trust::require)?;
    let has_words = args.prompt.iter().any(|word| !word.trim().is_empty());
    let mut piped = input::Piped::read(has_words, args.no_stdin).await?;
    if !has_words && piped.text.is_empty() {
        return Ok(
            report.fail(Status::Usage, Failure::new("no prompt provided").hint("give one as arguments, or pipe it in"))
        );
    }

    let (mut planning, sitter) = (overrides.mode, (ClientKind::Script, overrides));
    let own = match config {
        Some(config) => Seat::here(config, &args.start, sitter, args.verbose).await?,
        None => {
            args.verbose.then(|| logging::start(Sink::Stderr, global.debug));
            Seat::in_server(&moved, &args.start, sitter, async |asked| Err(asked.into())).await?
        }
    };
    let connection = own.connection.clone();
    let (_, follower) = seat.insert((own, Follower::new(connection.clone(), args)));
    // Warnings come first, since they may be the reason for an error below.
    follower.next_events(report).await?;
    let mut prompt = match input::prompt(&*connection, &piped.text, &args.prompt).await {
        Ok(prompt) => prompt,
        Err(failure) => return Ok(report.fail(Status::Usage, failure)),
    };
    prompt.attachments.extend(attachments);
    let session = wiring::chosen_session(&*connection, &args.start).await?;
    if session.is_none() && args.start.continue_latest {
        return Err(Failure::new("no sessions found to continue").hint("run without --continue to start one"));
    }
    select_models(&*connection, args).await?;
    if let Some(session) = session {
        connection.command(Command::OpenSession { session: report.session.insert(session).clone() }).await?;
    }
    loop {
        let status = tokio::select! {
            biased;
            failure = piped.late_input() => return Err(failure),
            status = follower.take_turn(prompt, report) => status?,
        };
        let next = match &mut schema {
            _ if status != Status::Done => None,
            Some(schema) => match schema.judge(&report.answer) {
                Judgement::Valid(value) => {
                    report.structured = Some(value);
                    None
                }
                Judgement::Retry(correction) => Some(correction),
                Judgement::GiveUp(failure) => return Err(failure),
            },
            None => match planning.take().filter(|_| args.output_format == Format::Text) {
                Some(mode) => carry_out(&*connection, mode, &report.answer, editing.clone()).await?,
                None => None,
            },
        };
        let Some(next) = next else { return Ok(status) };
        prompt = next.as_str().into();
    }
}

/// Ends plan mode if the user accepts the plan, and gives the prompt to go on with.
async fn carry_out(
    connection: &dyn Connection,
    mode: Mode,
    plan: &str,
    editing: Editing,
) -> Result<Option<String>, Failure> {
    let editor = crush_desktop::editor(&std::env::vars_os().collect()).map(|editor| editing.with(editor));
    let Some(prompt) = plan::settle(plan.to_owned(), editor).await else { return Ok(None) };
    connection.command(Command::SetMode { mode: mode.after_planning(false) }).await.map(|()| Some(prompt))
}

/// A large model named alone brings its own provider's small one, so that the prompt reaches no other.
async fn select_models(connection: &dyn Connection, args: &RunArgs) -> Result<(), Failure> {
    let select = |slot, model| connection.command(Command::SelectModel { slot, model, session: None, remember: false });
    for (slot, name) in [(Slot::Large, &args.model), (Slot::Small, &args.small_model)] {
        let Some(name) = name.clone() else { continue };
        let found = connection.find_model(slot, name).await?;
        select(Slot::Small, found.small).await?;
        select(slot, found.model).await?;
    }
    Ok(())
}
