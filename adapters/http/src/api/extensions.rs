//! Skills, and initialising a project.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::extension::skill::Source;
use crush_domain::failure::Failure;
use crush_ports::protocol::{Command, SkillView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::run;
use crate::error::ApiError;
use crate::routing::{ApiResult, Json, RequestContext, RouteTable};
use crate::workspace::hosted::HostedWorkspace;

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/project/needs-init", "Get whether to offer to initialise the project", needs_init);
    table.add("POST ~/project/init", "End those offers", settle_init);
    table.add("GET ~/project/init-prompt", "Get the prompt that initialises the project", init_prompt);
    table.add("GET ~/skills", "List the skills that are enabled", list);
    table.add("POST ~/skills/read", "Read a skill", read);
}

#[derive(Serialize, JsonSchema)]
struct NeedsInit {
    needs_init: bool,
}

async fn needs_init(call: RequestContext, (): ()) -> ApiResult<Json<NeedsInit>> {
    let file = call.space()?.connection().initialization_offer().await?;
    Ok(Json(NeedsInit { needs_init: file.is_some() }))
}

async fn settle_init(call: RequestContext, (): ()) -> ApiResult<()> {
    run(call, Command::SettleInitialization).await
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PromptText {
    pub prompt: String,
}

async fn init_prompt(call: RequestContext, (): ()) -> ApiResult<Json<PromptText>> {
    Ok(Json(PromptText { prompt: call.space()?.connection().initialization_prompt().await?.text }))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SkillState {
    name: String,
    path: String,
    /// 0 if it is valid, 1 if not.
    state: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub(crate) async fn states(space: &HostedWorkspace) -> Result<Vec<SkillState>, Failure> {
    let crush_ports::rest_api::SkillList { enabled: skills, invalid } = space.api().skills();
    let valid = skills.into_iter().map(|it| SkillState { name: it.name, path: it.location, state: 0, error: None });
    let invalid = invalid.into_iter().map(|(path, reason)| SkillState {
        name: path.parent().and_then(|folder| folder.file_name()).unwrap_or_default().to_string_lossy().into(),
        path: path.to_string_lossy().into(),
        state: 1,
        error: Some(reason),
    });
    Ok(valid.chain(invalid).collect())
}

#[derive(Serialize, JsonSchema)]
struct Skill {
    /// The path of its `SKILL.md`.
    id: String,
    name: String,
    description: String,
    label: String,
    /// `system`, `user` or `project`.
    source: &'static str,
    user_invocable: bool,
}

async fn list(call: RequestContext, (): ()) -> ApiResult<Json<Vec<Skill>>> {
    let skill = |SkillView { name, description, location, source, is_user_invocable }| {
        let (source, user_invocable) = (source.prefix(), is_user_invocable);
        Skill { id: location, label: format!("{source}:{name}"), name, description, source, user_invocable }
    };
    Ok(Json(call.space()?.api().skills().enabled.into_iter().map(skill).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct SkillId {
    skill_id: String,
}

#[derive(Serialize, JsonSchema)]
struct SkillContent {
    /// In base64.
    content: String,
    result: SkillFacts,
}

#[derive(Serialize, JsonSchema)]
struct SkillFacts {
    name: String,
    description: String,
    source: &'static str,
    builtin: bool,
}

async fn read(call: RequestContext, Json(SkillId { skill_id }): Json<SkillId>) -> ApiResult<Json<SkillContent>> {
    let space = call.space()?;
    let skill = space.api().skills().enabled.into_iter().find(|skill| skill.location == skill_id);
    let SkillView { name, description, location, source, .. } =
        skill.ok_or_else(|| ApiError::missing("skill not found"))?;
    let content = BASE64_STANDARD.encode(space.api().skill_text(&location)?);
    let result = SkillFacts { name, description, source: source.prefix(), builtin: source == Source::Builtin };
    Ok(Json(SkillContent { content, result }))
}
