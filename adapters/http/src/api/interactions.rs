//! Permissions and questions.

use std::collections::BTreeMap;

use crush_domain::failure::Kind;
use crush_domain::json::word;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_domain::session::question::Response;
use crush_ports::protocol::{Command, Decision, PermissionRequest, Preview, QuestionRequest, RequestId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::is_zero;
use crate::routing::{ApiResult, Json, RequestContext, RouteTable};
use crate::workspace::hosted::HostedWorkspace;

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/permissions/skip", "Get whether the workspace is in yolo mode", skipping);
    table.add("POST ~/permissions/skip", "Turn yolo mode on or off, for every client", skip);
    table.add("POST ~/permissions/grant", "Answer a permission request; the first answer wins", grant);
    table.add("POST ~/questions/answer", "Answer the model's questions; the first answer wins", answer);
    table.add("POST ~/questions/cancel", "Dismiss the model's questions, which ends its turn", dismiss);
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Permission {
    id: String,
    session_id: String,
    tool_call_id: String,
    tool_name: String,
    description: String,
    action: String,
    /// `file_path`, `old_content` and `new_content` for a change to one file, null for several, and else the call's arguments.
    params: Value,
    path: String,
}

impl Permission {
    pub(crate) fn of(space: &HostedWorkspace, session: &SessionId, request: &PermissionRequest) -> Self {
        let PermissionRequest { id, call_id, tool, action, input, reason, preview, .. } = request.clone();
        let (path, params) = match preview {
            Preview::Change { path, before, after } => {
                let params = json!({"file_path": path.to_string_lossy(), "old_content": before.unwrap_or_default(), "new_content": after});
                (path, params)
            }
            Preview::Changes { .. } => (space.path.clone(), Value::Null),
            Preview::Read { path } | Preview::Command { dir: path, .. } => (path, input),
            Preview::Request { .. } => (space.path.clone(), input),
        };
        let (description, path) = (format!("{tool} {reason}"), path.to_string_lossy().into());
        Self {
            id: id.0,
            session_id: session.0.clone(),
            tool_call_id: call_id,
            tool_name: tool,
            description,
            action,
            params,
            path,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct QuestionBatch {
    id: String,
    session_id: String,
    tool_call_id: String,
    questions: Vec<Question>,
    #[serde(skip_serializing_if = "is_zero")]
    confirm_title: String,
    #[serde(skip_serializing_if = "is_zero")]
    confirm_description: String,
}

#[derive(Serialize, JsonSchema)]
struct Question {
    id: String,
    /// `yes_no`, `single_choice`, `multi_choice` or `free_text`.
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "is_zero")]
    label: String,
    question: String,
    #[serde(skip_serializing_if = "is_zero")]
    description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    choices: Vec<Choice>,
}

#[derive(Serialize, JsonSchema)]
struct Choice {
    id: String,
    label: String,
    #[serde(skip_serializing_if = "is_zero")]
    description: String,
}

fn question_id(batch: &RequestId, index: usize) -> String {
    format!("{}-{index}", batch.0)
}

impl QuestionBatch {
    pub(crate) fn of(session: &SessionId, request: &QuestionRequest) -> Self {
        let QuestionRequest { id, call_id, questions: form } = request.clone();
        let choice = |it: crush_domain::session::question::Choice| Choice {
            id: it.id,
            label: it.label,
            description: it.description,
        };
        let question = |(index, it): (usize, crush_domain::session::question::Question)| Question {
            id: question_id(&id, index),
            kind: word(it.kind),
            label: it.label,
            question: it.question,
            description: it.description,
            choices: it.choices.into_iter().map(choice).collect(),
        };
        Self {
            questions: form.questions.into_iter().enumerate().map(question).collect(),
            id: id.0,
            session_id: session.0.clone(),
            tool_call_id: call_id,
            confirm_title: form.confirm_title,
            confirm_description: form.confirm_description,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Skip {
    skip: bool,
}

async fn skipping(call: RequestContext, (): ()) -> ApiResult<Json<Skip>> {
    Ok(Json(Skip { skip: call.space()?.view().await?.mode.yolo }))
}

async fn skip(call: RequestContext, Json(Skip { skip }): Json<Skip>) -> ApiResult<()> {
    let space = call.space()?;
    Ok(space.command(Command::SetMode { mode: Mode { yolo: skip, ..space.view().await?.mode } }).await?)
}

#[derive(Serialize, JsonSchema)]
struct Resolved {
    /// False if it was no longer waiting.
    resolved: bool,
}

async fn resolve(space: &HostedWorkspace, command: Command) -> ApiResult<bool> {
    match space.command(command).await {
        Err(failure) if failure.kind == Kind::Late => Ok(false),
        done => Ok(done.map(|()| true)?),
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

async fn grant(call: RequestContext, Json(Grant { permission, action }): Json<Grant>) -> ApiResult<Json<Resolved>> {
    let decision = match action {
        Action::Allow => Decision::AllowOnce,
        Action::AllowSession => Decision::AllowForSession,
        Action::Deny => Decision::Deny,
    };
    let resolved = resolve(&*call.space()?, Command::Decide { request: RequestId(permission.id), decision }).await?;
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

async fn answer(
    call: RequestContext,
    Json(Answers { batch_request_id, responses }): Json<Answers>,
) -> ApiResult<Json<Resolved>> {
    let (space, request) = (call.space()?, RequestId(batch_request_id));
    let Some(batch) = space.mirror.questions().into_iter().find(|batch| batch.id == request) else {
        return Ok(Json(Resolved { resolved: false }));
    };
    let response = |index| {
        let given = responses.iter().find(|response| response.request_id == question_id(&request, index))?;
        let notes: Vec<_> = given.notes.iter().map(|(about, note)| format!("{about}: {note}")).collect();
        Some(Response {
            yes: given.yes,
            selected: given.selected_ids.clone(),
            text: given.fill_in_text.clone(),
            note: notes.join("; "),
        })
    };
    let responses =
        Some((0..batch.questions.questions.len()).map(|index| response(index).unwrap_or_default()).collect());
    Ok(Json(Resolved { resolved: resolve(&space, Command::Respond { request, responses }).await? }))
}

#[derive(Deserialize, JsonSchema)]
struct Dismissal {
    /// Without it, every batch that waits.
    batch_request_id: Option<String>,
}

async fn dismiss(
    call: RequestContext,
    Json(Dismissal { batch_request_id: id }): Json<Dismissal>,
) -> ApiResult<Json<Resolved>> {
    let (space, mut resolved) = (call.space()?, false);
    for batch in space.mirror.questions() {
        if id.as_ref().is_none_or(|id| *id == batch.id.0) {
            resolved |= resolve(&space, Command::Respond { request: batch.id, responses: None }).await?;
        }
    }
    Ok(Json(Resolved { resolved }))
}
