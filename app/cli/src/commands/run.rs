//! `crush run` opens a workspace for the headless front end, and closes it again however the run ends.

use std::path::Path;
use std::time::Duration;

use crush_config::Config;
use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_domain::turn::limits::Limits;
use crush_git::Worktree;
use crush_headless::{FileFlags, ImageReader, InputFiles, RaceOptions, Report, RunOptions, Runner, Task};
use crush_ports::protocol::{ClientKind, Overrides};
use tokio::time::timeout;

use crate::args::{GlobalArgs, RunArgs};
use crate::logging::{self, Sink};
use crate::output::{self, Status};
use crate::platform::{EditorWatch, Signals};
use crate::wiring::{self, ClientRequest, WorkspaceHandle};

/// How long each step of ending early may take.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// What a run has opened so far. It is kept outside the run's future, which a signal may drop at any point.
#[derive(Default)]
struct RunResources {
    worktree: Option<Worktree>,
    workspace: Option<WorkspaceHandle>,
    runner: Option<Runner>,
    /// The session whose turn has been started in the background.
    background_session: Option<SessionId>,
}

impl RunResources {
    async fn close(self, report: &Report) {
        if let Some(runner) = &self.runner {
            let _ = timeout(EXIT_TIMEOUT, runner.abandon_turn(report)).await;
        }
        let mut kept = Vec::new();
        if let Some(workspace) = self.workspace {
            kept = workspace.close().await;
        }
        // This withdraws a question that is still open on the terminal.
        drop(self.runner);
        // The server looks after the worktree of a turn in the background.
        if self.background_session.is_none() {
            wiring::worktree::leave(self.worktree, kept);
        }
    }
}

pub(crate) async fn main(global: &GlobalArgs, mut args: RunArgs, signals: Signals) -> Result<Status, Failure> {
    let format = args.output_format.into();
    let editor_watch = signals.editor_watch();
    let mut resources = RunResources::default();
    let mut report = Report::default();
    let work = async {
        wiring::resume::follow_session_to_worktree(global, &mut args.start).await;
        let status = match run(global.clone(), &args, &editor_watch, &mut resources, &mut report).await {
            Ok(status) => status,
            Err(failure) => report.fail(Status::Error, failure),
        };
        if let Some(session) = &resources.background_session {
            return output::verbatim(format!("{}\n", session.hash()).as_bytes()).await;
        }
        report.print(format, status).await?;
        Ok(status)
    };
    let result = signals.run_until_signal(work).await;
    if let Ok(status @ Status::Signalled(_)) = result {
        // The signal may have come because the reader of stdout is stuck, so this write must not wait for long.
        let _ = timeout(EXIT_TIMEOUT, report.print(format, status)).await;
    }
    resources.close(&report).await;
    result
}

async fn run(
    mut global: GlobalArgs,
    args: &RunArgs,
    editor_watch: &EditorWatch,
    resources: &mut RunResources,
    report: &mut Report,
) -> Result<Status, Failure> {
    let mut task = match read_files(&global, args) {
        Ok(files) => Task::new(args.prompt.clone(), files),
        Err(failure) => return Ok(report.fail(Status::Usage, failure)),
    };
    let prompt_files = match wiring::config::prompt_files(&args.prompt_files) {
        Ok(files) => files,
        Err(failure) => return Ok(report.fail(Status::Usage, failure)),
    };
    resources.worktree = wiring::worktree::enter(&mut global, &args.start, output::warn)?;
    let config = load_local_config(&global, args).await?;
    if !args.no_stdin {
        task.read_stdin().await?;
    }
    if task.is_empty() {
        let failure = Failure::new("no prompt provided").hint("give one as arguments, or pipe it in");
        return Ok(report.fail(Status::Usage, failure));
    }

    let overrides = Overrides {
        mode: plan_mode(args),
        limits: Limits { max_steps: args.max_steps, max_cost: args.max_cost },
        prompt_overrides: PromptOverrides { files: prompt_files, ..task.take_prompt_overrides() },
        reasoning_effort: args.reasoning_effort.as_ref().map(|level| level.trim().to_lowercase()),
        output_schema: task.output_schema(),
        background: args.is_background.then_some(args.output_format.into()),
        ..Overrides::default()
    };
    let client = ClientRequest { kind: ClientKind::Script, start: &args.start, overrides };
    let workspace = resources.workspace.insert(open_workspace(&global, args, config, client.clone()).await?);
    let runner = resources.runner.insert(Runner::new(workspace.connection.clone(), &task, run_options(args)));
    runner.print_startup_warnings(report).await?;
    let prompt = match task.take_prompt(&*workspace.connection).await {
        Ok(prompt) => prompt,
        Err(failure) => return Ok(report.fail(Status::Usage, failure)),
    };
    if let Some(models) = &args.race {
        let race = workspace.start_race(&global, &models.0, &prompt, client).await?;
        let options =
            RaceOptions { format: args.output_format.into(), is_quiet: args.quiet, applies_winner: args.apply };
        return crush_headless::run_race(&race, &options, report).await;
    }
    let session = wiring::resume::find_session(&*workspace.connection, &args.start).await?;
    if session.is_none() && args.start.continue_latest {
        return Err(Failure::new("no sessions found to continue").hint("run without --continue to start one"));
    }
    runner.select_models().await?;
    if let Some(session) = session {
        runner.open_session(session, report).await?;
    }
    if args.is_background {
        resources.background_session = Some(runner.start_in_background(prompt, report).await?);
        return Ok(Status::Done);
    }
    let find_editor = || crush_desktop::editor(&std::env::vars_os().collect()).map(|editor| editor_watch.wrap(editor));
    runner.run(task, prompt, find_editor, report).await
}

fn read_files(global: &GlobalArgs, args: &RunArgs) -> Result<InputFiles, Failure> {
    let flags = FileFlags {
        // The default is empty, not `.`, so that an error names a file as the user wrote it.
        folder: global.cwd.as_deref().unwrap_or(Path::new("")),
        attachments: &args.attach,
        output_schema: args.output_schema.as_deref(),
        system_prompt: args.system_prompt.as_deref(),
        system_prompt_file: args.system_prompt_file.as_deref(),
        append_system_prompt: &args.append_system_prompt,
        append_system_prompt_files: &args.append_system_prompt_file,
    };
    InputFiles::read(&flags, &ImageReader { is_image: crush_desktop::is_image, read: crush_desktop::image })
}

/// Returns `None` if the workspace runs in a server, which loads the config itself.
async fn load_local_config(global: &GlobalArgs, args: &RunArgs) -> Result<Option<Config>, Failure> {
    if args.is_background || (wiring::server::is_requested(global) && args.race.is_none()) {
        return Ok(None);
    }
    let config = wiring::config::load_from(wiring::config::launch_with(global, &args.start.permissions)?).await?;
    wiring::config::require_trust(&config)?;
    Ok(Some(config))
}

/// Starts the log, and opens the workspace in this process if there is a `local_config`, or else in a server.
async fn open_workspace(
    global: &GlobalArgs,
    args: &RunArgs,
    local_config: Option<Config>,
    client: ClientRequest<'_>,
) -> Result<WorkspaceHandle, Failure> {
    let Some(config) = local_config else {
        if args.verbose {
            logging::start(Sink::Stderr, global.debug);
        }
        // A script cannot be asked for trust, so the question becomes an error.
        return WorkspaceHandle::join_server(global, client, async |request| Err(request.into())).await;
    };
    if args.verbose {
        logging::start(Sink::Stderr, config.settings().debug);
    } else {
        wiring::config::start_project_log(&config);
    }
    WorkspaceHandle::open_local(config, client).await
}

/// With `--plan`, the run gets a mode of its own, so that other clients of a shared workspace do not start planning.
fn plan_mode(args: &RunArgs) -> Option<Mode> {
    let permissions = &args.start.permissions;
    if permissions.plan { Some(permissions.mode()) } else { None }
}

fn run_options(args: &RunArgs) -> RunOptions {
    RunOptions {
        format: args.output_format.into(),
        is_quiet: args.quiet,
        large_model: args.model.clone(),
        small_model: args.small_model.clone(),
        plan_mode: plan_mode(args),
    }
}
