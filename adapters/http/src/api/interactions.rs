//! The routes by which a client answers permission requests and the model's questions.

use std::collections::BTreeMap;

use crush_domain::failure::Kind;
use crush_domain::permission::Mode;
use crush_domain::session::question::Response;
use crush_ports::protocol::{Command, Decision, RequestId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ApiResult;
use crate::payload::question::question_id;
use crate::routing::{Json, RequestContext, RouteTable};
use crate::workspace::EngineHandle;

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/permissions/skip", "Get whether the workspace is in yolo mode", get_yolo);
    table.add("POST ~/permissions/skip", "Turn yolo mode on or off, for every client", set_yolo);
    table.add("POST ~/permissions/grant", "Answer a permission request; the first answer wins", decide_permission);
    table.add("POST ~/questions/answer", "Answer the model's questions; the first answer wins", answer_questions);
    table.add("POST ~/questions/cancel", "Dismiss the model's questions, which ends its turn", dismiss_questions);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Skip {
    skip: bool,
}

async fn get_yolo(context: RequestContext, _: ()) -> ApiResult<Json<Skip>> {
    let view = context.engine()?.view().await?;
    Ok(Json(Skip { skip: view.mode.yolo }))
}

async fn set_yolo(context: RequestContext, Json(body): Json<Skip>) -> ApiResult<()> {
    let engine = context.engine()?;
    let mode = Mode { yolo: body.skip, ..engine.view().await?.mode };
    Ok(engine.command(Command::SetMode { mode }).await?)
}

#[derive(Serialize, JsonSchema)]
struct Resolved {
    /// False if it was no longer waiting.
    resolved: bool,
}

/// Sends an answer to the engine. Returns false if the request was no longer waiting for one.
async fn send_answer(engine: &EngineHandle, answer: Command) -> ApiResult<bool> {
    match engine.command(answer).await {
        Ok(()) => Ok(true),
        Err(failure) if failure.kind == Kind::Late => Ok(false),
        Err(failure) => Err(failure.into()),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Grant {
    permission: PermissionId,
    action: Action,
}

/// The request may be sent back whole. Only its id counts.
#[derive(Deserialize, JsonSchema)]
struct PermissionId {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Allow,
    AllowSession,
    Deny,
}

async fn decide_permission(context: RequestContext, Json(body): Json<Grant>) -> ApiResult<Json<Resolved>> {
    let engine = context.engine()?;
    let decision = match body.action {
        Action::Allow => Decision::AllowOnce,
        Action::AllowSession => Decision::AllowForSession,
        Action::Deny => Decision::Deny,
    };
    let resolved =
        send_answer(&engine, Command::AnswerPermission { request: RequestId(body.permission.id), decision }).await?;
    Ok(Json(Resolved { resolved }))
}

#[derive(Deserialize, JsonSchema)]
struct Answers {
    batch_request_id: String,
    #[serde(default)]
    responses: Vec<QuestionResponse>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct QuestionResponse {
    /// The question's id.
    request_id: String,
    selected_ids: Vec<String>,
    fill_in_text: String,
    yes: Option<bool>,
    notes: BTreeMap<String, String>,
}

impl From<&QuestionResponse> for Response {
    fn from(given: &QuestionResponse) -> Self {
        let notes: Vec<_> = given.notes.iter().map(|(subject, note)| format!("{subject}: {note}")).collect();
        Self {
            yes: given.yes,
            selected: given.selected_ids.clone(),
            text: given.fill_in_text.clone(),
            note: notes.join("; "),
        }
    }
}

async fn answer_questions(context: RequestContext, Json(body): Json<Answers>) -> ApiResult<Json<Resolved>> {
    let workspace = context.workspace()?;
    let request = RequestId(body.batch_request_id);
    let Some(batch) = workspace.broadcaster.open_questions().into_iter().find(|batch| batch.id == request) else {
        return Ok(Json(Resolved { resolved: false }));
    };
    // The engine wants one response for each question, in order. A question that the client left out gets an empty one.
    let mut responses = Vec::new();
    for index in 0..batch.questions.questions.len() {
        let id = question_id(&request, index);
        let given = body.responses.iter().find(|response| response.request_id == id);
        responses.push(given.map(Response::from).unwrap_or_default());
    }
    let resolved =
        send_answer(&workspace.engine, Command::AnswerQuestions { request, responses: Some(responses) }).await?;
    Ok(Json(Resolved { resolved }))
}

#[derive(Deserialize, JsonSchema)]
struct Dismissal {
    /// Without it, every batch that waits.
    batch_request_id: Option<String>,
}

async fn dismiss_questions(context: RequestContext, Json(body): Json<Dismissal>) -> ApiResult<Json<Resolved>> {
    let workspace = context.workspace()?;
    let mut batches = workspace.broadcaster.open_questions();
    if let Some(id) = body.batch_request_id {
        batches.retain(|batch| batch.id.0 == id);
    }
    let mut resolved = false;
    for batch in batches {
        resolved |=
            send_answer(&workspace.engine, Command::AnswerQuestions { request: batch.id, responses: None }).await?;
    }
    Ok(Json(Resolved { resolved }))
}
