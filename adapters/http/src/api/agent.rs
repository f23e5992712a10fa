//! The routes that send prompts, start and cancel turns, and manage the prompts that wait.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::failure::Kind;
use crush_domain::model::ModelRef;
use crush_domain::model::provider::Provider;
use crush_domain::session::SessionId;
use crush_domain::session::message::{self, AttachmentContent, MAX_IMAGE_BYTES, Media, Part};
use crush_domain::turn::Outcome;
use crush_ports::protocol::{Command, Connection, Event, Prompt, SessionEvent, SessionView, Subscription};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sessions::get_session;
use crate::error::{ApiError, ApiResult};
use crate::payload::model::{CatalogModel, SelectedModel};
use crate::routing::{Accepted, Json, RequestContext, RouteTable};
use crate::workspace::HostedWorkspace;

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/agent", "Get the model, and whether any session is busy", get_agent);
    table.add("POST ~/agent", "Send a prompt; what follows comes as events", send_prompt);
    table.add("POST ~/agent/init", "Say whether a user is there to answer the model's questions", set_interactive);
    table.add("POST ~/agent/update", "Read the config again", reload_config);
    table.add("GET ~/agent/default-small-model?provider_id", "Get a provider's usual small model", get_small_model);
    table.add("GET ~/agent/sessions/{sid}", "Get a session", get_session);
    table.add("POST ~/agent/sessions/{sid}/cancel", "Cancel a session's turn, and the prompts that wait", cancel_turn);
    table.add("GET ~/agent/sessions/{sid}/prompts/queued", "Count the prompts that wait", count_queued);
    table.add("GET ~/agent/sessions/{sid}/prompts/list", "List the prompts that wait", list_queued);
    table.add("POST ~/agent/sessions/{sid}/prompts/clear", "Drop the prompts that wait", clear_queued);
    table.add("POST ~/agent/sessions/{sid}/summarize", "Summarise an idle session, and wait for it", summarize);
    table.add("POST ~/agent/sessions/{sid}/shell", "Run the user's own command in an idle session, unasked", run_shell);
}

#[derive(Serialize, JsonSchema)]
struct Agent {
    is_busy: bool,
    /// Whether there is a model to ask.
    is_ready: bool,
    model: CatalogModel,
    model_cfg: SelectedModel,
}

async fn get_agent(context: RequestContext, _: ()) -> ApiResult<Json<Agent>> {
    let engine = context.engine()?;
    let busy_sessions = engine.connection().sessions().await?.busy;
    let model = engine.view().await?.model.ok();
    Ok(Json(Agent {
        is_busy: !busy_sessions.is_empty(),
        is_ready: model.is_some(),
        model_cfg: model.as_ref().map(SelectedModel::from).unwrap_or_default(),
        model: CatalogModel(model.map(|view| *view.model).unwrap_or_default()),
    }))
}

#[derive(Deserialize, JsonSchema)]
struct NewPrompt {
    session_id: String,
    #[serde(default)]
    prompt: String,
    /// With one, the prompt gets a turn of its own, whose `run_complete` has this id. Without, it joins any that is running.
    #[serde(default)]
    run_id: String,
    #[serde(default)]
    attachments: Vec<Attachment>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Attachment {
    file_path: String,
    file_name: String,
    mime_type: String,
    /// Text or an image, in base64.
    content: String,
}

/// Scaling an image down takes a while, so this must run where it may block.
fn decode_attachment(attachment: Attachment) -> ApiResult<message::Attachment> {
    let Attachment { file_path, file_name, mime_type, content: base64 } = attachment;
    let path = if file_path.is_empty() { file_name } else { file_path };
    let invalid = |problem: &str| ApiError::bad_request(format!("the attachment {path:?} {problem}"));
    let bytes = BASE64_STANDARD.decode(&base64).map_err(|_| invalid("is not base64"))?;
    let content = if mime_type.starts_with("image/") {
        if bytes.len() > MAX_IMAGE_BYTES {
            return Err(invalid(&format!("is over {MAX_IMAGE_BYTES} bytes")));
        }
        AttachmentContent::Media(match crush_image::scale_down(&base64, MAX_IMAGE_BYTES) {
            Some(image) => Media { mime_type: image.mime_type, base64: image.base64 },
            None => Media { mime_type, base64 },
        })
    } else {
        let text = String::from_utf8(bytes).map_err(|_| invalid("is neither text nor an image"))?;
        AttachmentContent::Text { mime_type, text }
    };
    Ok(message::Attachment { path, content })
}

async fn send_prompt(context: RequestContext, Json(body): Json<NewPrompt>) -> ApiResult<Accepted> {
    let workspace = context.workspace()?;
    if body.session_id.is_empty() {
        return Err(ApiError::required("session_id"));
    }
    let mut attachments = Vec::new();
    for attachment in body.attachments {
        let decoded = tokio::task::spawn_blocking(|| decode_attachment(attachment)).await;
        attachments.push(decoded.map_err(|_| ApiError::bad_request("an attachment cannot be read"))??);
    }
    if body.prompt.trim().is_empty() && attachments.is_empty() {
        return Err(ApiError::required("prompt"));
    }
    let session = SessionId(body.session_id);
    let prompt = Prompt::new(body.prompt, attachments);
    if body.run_id.is_empty() {
        workspace.engine.command(Command::Prompt { session: Some(session), prompt }).await?;
    } else {
        workspace.runs.submit(session, prompt, body.run_id).await?;
    }
    Ok(Accepted)
}

#[derive(Deserialize, JsonSchema)]
struct Init {
    #[serde(default)]
    interactive: bool,
}

async fn set_interactive(context: RequestContext, Json(body): Json<Init>) -> ApiResult<()> {
    context.engine()?.set_interactive(body.interactive);
    Ok(())
}

async fn reload_config(context: RequestContext, _: ()) -> ApiResult<()> {
    Ok(context.engine()?.rest_api().reload_config().await?)
}

async fn get_small_model(context: RequestContext, _: ()) -> ApiResult<Json<SelectedModel>> {
    let providers = context.engine()?.all_providers().await?;
    let id = context.parameter("provider_id")?;
    let Some(model) = providers.into_iter().find(|provider| provider.id == id).and_then(default_small_model) else {
        return Err(ApiError::not_found(format!("there is no provider {id:?} with a model")));
    };
    Ok(Json(ModelRef::new(id, model).into()))
}

/// A provider that names no small model falls back on its large one, and then on its first.
fn default_small_model(provider: Provider) -> Option<String> {
    let first = provider.models.first().map(|model| model.id.clone());
    provider.default_small.or(provider.default_large).or(first)
}

async fn cancel_turn(context: RequestContext, _: ()) -> ApiResult<()> {
    let workspace = context.workspace()?;
    let mut view = context.session().await?;
    // Only the REST API's own prompts are dropped. The cancel returns one that was typed in a terminal to its editor.
    view.queue.retain(|queued| queued.sender == view.client);
    withdraw_queued(&workspace, &view).await?;
    Ok(workspace.engine.command(Command::Cancel { session: view.session.id }).await?)
}

/// The text of the prompts in the engine's queue, followed by those of the waiting runs.
async fn queued_prompts(context: &RequestContext) -> ApiResult<Vec<String>> {
    let view = context.session().await?;
    let runs = context.workspace()?.runs.waiting_prompts(&view.session.id);
    Ok(view.queue.into_iter().map(|queued| queued.prompt.text).chain(runs).collect())
}

async fn list_queued(context: RequestContext, _: ()) -> ApiResult<Json<Vec<String>>> {
    Ok(Json(queued_prompts(&context).await?))
}

async fn count_queued(context: RequestContext, _: ()) -> ApiResult<Json<usize>> {
    Ok(Json(queued_prompts(&context).await?.len()))
}

async fn clear_queued(context: RequestContext, _: ()) -> ApiResult<()> {
    let workspace = context.workspace()?;
    let view = context.session().await?;
    withdraw_queued(&workspace, &view).await
}

/// Cancels the session's waiting runs, and withdraws the prompts in `view.queue` from the engine.
async fn withdraw_queued(workspace: &HostedWorkspace, view: &SessionView) -> ApiResult<()> {
    workspace.runs.cancel_all(&view.session.id);
    for queued in &view.queue {
        let withdraw = Command::Withdraw { session: view.session.id.clone(), prompt: queued.id.clone() };
        match workspace.engine.command(withdraw).await {
            Ok(()) => {}
            // The prompt has left the queue since the view was made.
            Err(failure) if failure.kind == Kind::Conflict => {}
            Err(failure) => return Err(failure.into()),
        }
    }
    Ok(())
}

async fn summarize(context: RequestContext, _: ()) -> ApiResult<()> {
    let listener = start_turn(&context, |session| Command::Compact { session, focus: String::new() }).await?;
    wait_for_turn(&*listener).await?;
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct ShellCommand {
    command: String,
}

#[derive(Serialize, JsonSchema)]
struct ShellOutput {
    output: String,
    exit_code: i64,
}

async fn run_shell(context: RequestContext, Json(body): Json<ShellCommand>) -> ApiResult<Json<ShellOutput>> {
    let command = body.command;
    let listener = start_turn(&context, |session| Command::RunShell { session: Some(session), command }).await?;
    match wait_for_turn(&*listener).await? {
        Some(result) => Ok(Json(ShellOutput { output: result.output, exit_code: result.exit_code })),
        None => Err(ApiError::internal("the command left no result")),
    }
}

/// Starts a turn in the session that the path names. Returns a connection that receives all of that turn's events.
async fn start_turn(
    context: &RequestContext,
    make_command: impl FnOnce(SessionId) -> Command,
) -> ApiResult<Arc<dyn Connection>> {
    let engine = context.engine()?;
    let session = context.session_id()?;
    let listener = engine.listen(Subscription::Session(session.clone()));
    engine.command(make_command(session)).await?;
    Ok(listener)
}

/// Waits for a turn to start and end. The result of the user's shell command is returned as soon as it is stored,
/// because a prompt that was queued meanwhile makes the same turn go on.
async fn wait_for_turn(listener: &dyn Connection) -> ApiResult<Option<message::ShellCommand>> {
    let mut has_started = false;
    loop {
        let events = listener.events().await;
        if events.is_empty() {
            return Err(ApiError::workspace_closed());
        }
        for event in events {
            let Event::Session { event, .. } = event else { continue };
            match event {
                SessionEvent::TurnStarted => has_started = true,
                SessionEvent::Message(message) if has_started => {
                    if let Some(Part::ShellCommand(result)) = message.parts.first() {
                        return Ok(Some(result.clone()));
                    }
                }
                SessionEvent::TurnEnded { outcome, .. } if has_started => {
                    return match outcome {
                        Outcome::Done => Ok(None),
                        Outcome::Failed(failure) | Outcome::Stopped(failure) => Err(failure.into()),
                        Outcome::Cancelled | Outcome::Denied => Err(ApiError::conflict("it was cancelled")),
                    };
                }
                _ => {}
            }
        }
    }
}
