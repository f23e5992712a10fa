//! `crush agents` lists the sessions that are at work, in any project and process. Its subcommands act on one of them.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::agents::{self, Agent, OutputFormat};
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::text::one_line;
use crush_domain::worktree;
use crush_headless::console;
use crush_ports::protocol::{ClientKind, Command, Connection, Decision};
use crush_store::AgentFiles;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::args::{AgentAction, AgentsArgs, GlobalArgs, RunArgs, StartArgs};
use crate::output::{self, Status};
use crate::platform::Signals;
use crate::wiring::{self, ClientRequest, WorkspaceHandle};

/// How often a record is read while its turn is waited for.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long `stop` waits for the turn to end.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_TITLE_CHARS: usize = 36;
const MAX_ACTIVITY_CHARS: usize = 70;

pub(crate) async fn main(global: &GlobalArgs, args: AgentsArgs, signals: Signals) -> Result<Status, Failure> {
    let files = wiring::agents::files()?;
    let find = |typed: &str| agents::find(&wiring::agents::read_all(&files), typed).cloned();
    match args.action {
        None => signals.run_until_signal(list(&files, args.format.json)).await,
        Some(AgentAction::Wait { agent, output_format }) => {
            signals.run_until_signal(wait(&files, find(&agent.id)?, output_format.map(Into::into))).await
        }
        Some(AgentAction::Allow(agent)) => {
            signals.run_until_signal(answer(global, &find(&agent.id)?, Decision::AllowOnce)).await
        }
        Some(AgentAction::Deny { agent, message }) => {
            let message = message.join(" ");
            let decision = if message.trim().is_empty() { Decision::Deny } else { Decision::DenyWith { message } };
            signals.run_until_signal(answer(global, &find(&agent.id)?, decision)).await
        }
        Some(AgentAction::Send { agent, text }) => send(global, &find(&agent.id)?, text, signals).await,
        Some(AgentAction::Stop(agent)) => signals.run_until_signal(stop(global, &files, &find(&agent.id)?)).await,
    }
}

async fn list(files: &AgentFiles, is_json: bool) -> Result<Status, Failure> {
    let agents = agents::to_list(wiring::agents::read_all(files));
    if is_json {
        return output::json(&agents.iter().map(to_json).collect()).await;
    }
    if agents.is_empty() {
        output::note("No agent is at work. `crush run --bg PROMPT` starts one in the background.");
        return Ok(Status::Done);
    }
    let mut rows = vec![["Id", "State", "Title", "Project", "Change", "Cost", "Activity"].map(str::to_owned)];
    for agent in &agents {
        let mut place = agent.project().file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(name) = worktree::name_of(&agent.cwd) {
            place += &format!(" ({name})");
        }
        rows.push([
            agent.session.short(),
            agent.state().name().to_owned(),
            one_line(&agent.title, MAX_TITLE_CHARS),
            place,
            agent.change.to_string(),
            format!("${:.2}", agent.cost),
            one_line(&agent.activity, MAX_ACTIVITY_CHARS),
        ]);
    }
    output::page(&console::table(&rows)).await
}

fn to_json(agent: &Agent) -> Value {
    json!({
        "id": agent.session.hash(),
        "uuid": agent.session,
        "title": agent.title,
        "project": agent.project().to_string_lossy(),
        "worktree": agent.worktree().map(|folder| folder.to_string_lossy()),
        "state": agent.state().name(),
        "activity": agent.activity,
        "cost": agent.cost,
    })
}

async fn wait(files: &AgentFiles, agent: Agent, format: Option<OutputFormat>) -> Result<Status, Failure> {
    let has_news = |agent: &Agent| agent.is_waiting || agent.outcome.is_some();
    let Some(latest) = poll(files, &agent.session, has_news).await else {
        let failure = Failure::new("that turn was not in the background, and has ended in its own terminal");
        return Err(failure.hint(format!("`crush session show {}` prints it, in its project", agent.session.short())));
    };
    let messages = if latest.outcome.is_some() { files.messages(&latest.session) } else { Vec::new() };
    let status = crush_headless::print_turn(&latest, &messages, format.unwrap_or(latest.format)).await?;
    files.mark_seen(&latest.session);
    Ok(status)
}

/// Reads a session's record until `is_wanted` accepts it. Returns `None` if the record is removed first.
async fn poll(files: &AgentFiles, session: &SessionId, is_wanted: impl Fn(&Agent) -> bool) -> Option<Agent> {
    loop {
        let agent = files.read(session)?;
        if is_wanted(&agent) {
            return Some(agent);
        }
        sleep(POLL_INTERVAL).await;
    }
}

async fn answer(global: &GlobalArgs, agent: &Agent, decision: Decision) -> Result<Status, Failure> {
    let answer_request = async |connection: Arc<dyn Connection>| {
        let view = connection.session(agent.session.clone()).await?;
        let Some(request) = view.permission else {
            let failure = Failure::new("that turn is not waiting for an approval");
            let hint = format!("it has a question, which `crush attach {}` shows", agent.session.short());
            return Err(if view.question.is_some() { failure.hint(hint) } else { failure });
        };
        let verb = if decision == Decision::AllowOnce { "Allowed" } else { "Refused" };
        connection.command(Command::AnswerPermission { request: request.id.clone(), decision }).await?;
        output::note(&format!("{verb} {}: {}", request.tool, request.subject()));
        Ok(())
    };
    with_turn(global, agent, answer_request).await
}

/// Steers a running turn. A session whose turn has ended gets a new one, as from `crush run --bg --session`.
async fn send(global: &GlobalArgs, agent: &Agent, text: Vec<String>, signals: Signals) -> Result<Status, Failure> {
    if agent.outcome.is_none() {
        let command = Command::Prompt { session: Some(agent.session.clone()), prompt: text.join(" ").as_str().into() };
        let queue = async |connection: Arc<dyn Connection>| connection.command(command).await;
        return signals.run_until_signal(with_turn(global, agent, queue)).await;
    }
    let start = StartArgs { session: Some(agent.session.0.clone()), ..StartArgs::default() };
    let args = RunArgs { prompt: text, is_background: true, no_stdin: true, start, ..RunArgs::default() };
    super::run::main(&wiring::agents::flags_for(agent, global).await, args, signals).await
}

async fn stop(global: &GlobalArgs, files: &AgentFiles, agent: &Agent) -> Result<Status, Failure> {
    if agent.outcome.is_some() {
        output::note("That turn has ended already.");
        return Ok(Status::Done);
    }
    let cancel = Command::Cancel { session: agent.session.clone() };
    with_turn(global, agent, async |connection: Arc<dyn Connection>| connection.command(cancel).await).await?;
    match timeout(STOP_TIMEOUT, poll(files, &agent.session, |agent| agent.outcome.is_some())).await {
        Ok(_) => Ok(Status::Done),
        Err(_) => Err(Failure::new("the turn has been told to stop, and has not yet").hint("see `crush agents`")),
    }
}

/// Does `work` on a connection to the workspace in which the agent's turn is running.
async fn with_turn(
    global: &GlobalArgs,
    agent: &Agent,
    work: impl AsyncFnOnce(Arc<dyn Connection>) -> Result<(), Failure>,
) -> Result<Status, Failure> {
    let start = StartArgs::default();
    let mut client = ClientRequest::new(ClientKind::Script, &start);
    // A prompt that arrives just as the turn ends starts another, which must go on after this command.
    client.overrides.background = Some(agent.format);
    let workspace = WorkspaceHandle::join_running(global, agent, client).await?;
    let result = work(workspace.connection.clone()).await;
    workspace.close().await;
    result.map(|()| Status::Done)
}
