//! Prompts, turns and their queues.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::failure::{Failure, Kind};
use crush_domain::model::ModelRef;
use crush_domain::session::SessionId;
use crush_domain::session::message::{self, AttachmentContent, MAX_IMAGE_BYTES, Media, Part};
use crush_domain::turn::Outcome;
use crush_ports::protocol::{Command, Event, Prompt, SessionEvent, SessionView, Subscription};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::config::{CatalogModel, SelectedModel};
use super::{required, sessions, until};
use crate::error::ApiError;
use crate::routing::{Accepted, ApiResult, Json, RequestContext, RouteTable};
use crate::workspace::hosted::HostedWorkspace;

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/agent", "Get the model, and whether any session is busy", agent);
    table.add("POST ~/agent", "Send a prompt; what follows comes as events", prompt);
    table.add("POST ~/agent/init", "Say whether a user is there to answer the model's questions", init);
    table.add("POST ~/agent/update", "Read the config again", update);
    table.add("GET ~/agent/default-small-model?provider_id", "Get a provider's usual small model", small_model);
    table.add("GET ~/agent/sessions/{sid}", "Get a session", sessions::get);
    table.add("POST ~/agent/sessions/{sid}/cancel", "Cancel a session's turn, and the prompts that wait", cancel);
    table.add("GET ~/agent/sessions/{sid}/prompts/queued", "Count the prompts that wait", count);
    table.add("GET ~/agent/sessions/{sid}/prompts/list", "List the prompts that wait", waiting);
    table.add("POST ~/agent/sessions/{sid}/prompts/clear", "Drop the prompts that wait", clear);
    table.add("POST ~/agent/sessions/{sid}/summarize", "Summarise an idle session, and wait for it", summarize);
    table.add("POST ~/agent/sessions/{sid}/shell", "Run the user's own command in an idle session, unasked", shell);
}

#[derive(Serialize, JsonSchema)]
struct Agent {
    is_busy: bool,
    /// Whether there is a model to ask.
    is_ready: bool,
    model: CatalogModel,
    model_cfg: SelectedModel,
}

async fn agent(call: RequestContext, (): ()) -> ApiResult<Json<Agent>> {
    let space = call.space()?;
    let (busy, model) = (space.connection().sessions().await?.busy, space.view().await?.model.ok());
    Ok(Json(Agent {
        is_busy: !busy.is_empty(),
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

fn attachment(Attachment { file_path, file_name, mime_type, content }: Attachment) -> ApiResult<message::Attachment> {
    let path = if file_path.is_empty() { file_name } else { file_path };
    let refusal = |fault: &str| ApiError::invalid(format!("the attachment {path:?} {fault}"));
    let bytes = BASE64_STANDARD.decode(&content).map_err(|_| refusal("is not base64"))?;
    let content = match (mime_type.starts_with("image/"), bytes.len()) {
        (true, 0..=MAX_IMAGE_BYTES) => AttachmentContent::Media(Media { mime_type, base64: content }),
        (true, _) => return Err(refusal(&format!("is over {MAX_IMAGE_BYTES} bytes"))),
        _ => AttachmentContent::Text {
            mime_type,
            text: String::from_utf8(bytes).map_err(|_| refusal("is neither text nor an image"))?,
        },
    };
    Ok(message::Attachment { path, content })
}

async fn prompt(call: RequestContext, Json(new): Json<NewPrompt>) -> ApiResult<Accepted> {
    let (space, session) = (call.space()?, SessionId(required("session_id", new.session_id)?));
    let prompt = Prompt {
        text: new.prompt,
        attachments: new.attachments.into_iter().map(attachment).collect::<ApiResult<_>>()?,
    };
    if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
        return Err(ApiError::invalid("prompt is required"));
    }
    match new.run_id.as_str() {
        "" => space.command(Command::Prompt { session: Some(session), prompt }).await?,
        _ => space.submit(session, prompt, new.run_id).await?,
    }
    Ok(Accepted)
}

#[derive(Deserialize, JsonSchema)]
struct Init {
    #[serde(default)]
    interactive: bool,
}

async fn init(call: RequestContext, Json(Init { interactive }): Json<Init>) -> ApiResult<()> {
    call.space().map(|space| space.set_interactive(interactive))
}

async fn update(call: RequestContext, (): ()) -> ApiResult<()> {
    Ok(call.space()?.api().reload_config().await?)
}

async fn small_model(call: RequestContext, (): ()) -> ApiResult<Json<SelectedModel>> {
    let (providers, id) = (super::config::all_providers(&*call.space()?).await?, call.parameter("provider_id")?);
    let provider = providers.into_iter().find(|provider| provider.id == id);
    let small = provider
        .and_then(|it| it.default_small.or(it.default_large).or(it.models.first().map(|model| model.id.clone())));
    let small = small.ok_or_else(|| ApiError::missing(format!("there is no provider {id:?} with a model")))?;
    Ok(Json(ModelRef::new(id, small).into()))
}

async fn cancel(call: RequestContext, (): ()) -> ApiResult<()> {
    let (space, mut view) = (call.space()?, sessions::named(&call).await?);
    // What was typed at a terminal goes back to its editor.
    view.queue.retain(|queued| queued.sender == view.client);
    drop_waiting(&space, &view).await?;
    Ok(space.command(Command::Cancel { session: view.session.id }).await?)
}

async fn waiting(call: RequestContext, (): ()) -> ApiResult<Json<Vec<String>>> {
    let view = sessions::named(&call).await?;
    let runs = call.space()?.runs.waiting(&view.session.id);
    Ok(Json(view.queue.into_iter().map(|queued| queued.prompt.text).chain(runs).collect()))
}

async fn count(call: RequestContext, (): ()) -> ApiResult<Json<usize>> {
    waiting(call, ()).await.map(|Json(prompts)| Json(prompts.len()))
}

async fn clear(call: RequestContext, (): ()) -> ApiResult<()> {
    drop_waiting(&*call.space()?, &sessions::named(&call).await?).await
}

async fn drop_waiting(space: &HostedWorkspace, view: &SessionView) -> ApiResult<()> {
    space.runs.drop_all(&view.session.id);
    for queued in &view.queue {
        match space.command(Command::Withdraw { session: view.session.id.clone(), prompt: queued.id.clone() }).await {
            Err(failure) if failure.kind == Kind::Conflict => {}
            withdrawn => withdrawn?,
        }
    }
    Ok(())
}

/// Starts a turn and waits for its end, or for the result of the user's command in it.
async fn run_turn(
    call: &RequestContext,
    command: impl FnOnce(SessionId) -> Command,
) -> ApiResult<Option<message::ShellCommand>> {
    let (space, session) = (call.space()?, SessionId(call.parameter("sid")?));
    let listener = space.listen(Subscription::Session(session.clone()));
    space.command(command(session)).await?;
    let mut has_started = false;
    until(&*listener, |event| {
        let Event::Session { event, .. } = event else { return None };
        has_started |= event == SessionEvent::TurnStarted;
        match event {
            _ if !has_started => None,
            // A prompt that was queued meanwhile goes on in the same turn.
            SessionEvent::Message(message) => match message.parts.first()? {
                Part::ShellCommand(run) => Some(Ok(Some(run.clone()))),
                _ => None,
            },
            SessionEvent::TurnEnded { outcome, .. } => Some(match outcome {
                Outcome::Failed(failure) | Outcome::Stopped(failure) => Err(failure.into()),
                Outcome::Done => Ok(None),
                Outcome::Cancelled | Outcome::Denied => Err(ApiError::conflict("it was cancelled")),
            }),
            _ => None,
        }
    })
    .await
}

async fn summarize(call: RequestContext, (): ()) -> ApiResult<()> {
    run_turn(&call, |session| Command::Summarize { session }).await.map(drop)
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

async fn shell(
    call: RequestContext,
    Json(ShellCommand { command }): Json<ShellCommand>,
) -> ApiResult<Json<ShellOutput>> {
    match run_turn(&call, |session| Command::RunShell { session: Some(session), command }).await? {
        Some(run) => Ok(Json(ShellOutput { output: run.output, exit_code: run.exit_code })),
        None => Err(Failure::new("the command left no result").into()),
    }
}
