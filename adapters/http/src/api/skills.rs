//! The routes that list and read a workspace's skills.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::extension::skill::Source;
use crush_ports::protocol::SkillView;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{ApiError, ApiResult};
use crate::routing::{Json, RequestContext, RouteTable};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/skills", "List the skills that are enabled", list_skills);
    table.add("POST ~/skills/read", "Read a skill", read_skill);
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

impl From<SkillView> for Skill {
    fn from(skill: SkillView) -> Self {
        let source = skill.source.prefix();
        Self {
            id: skill.location,
            label: format!("{source}:{}", skill.name),
            name: skill.name,
            description: skill.description,
            source,
            user_invocable: skill.is_user_invocable,
        }
    }
}

async fn list_skills(context: RequestContext, _: ()) -> ApiResult<Json<Vec<Skill>>> {
    let skills = context.engine()?.rest_api().skills();
    Ok(Json(skills.enabled.into_iter().map(Skill::from).collect()))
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

/// A skill's id is a path. Only the paths of enabled skills are read, so that this route cannot read any other file.
async fn read_skill(context: RequestContext, Json(body): Json<SkillId>) -> ApiResult<Json<SkillContent>> {
    let rest_api = context.engine()?.rest_api();
    let Some(skill) = rest_api.skills().enabled.into_iter().find(|skill| skill.location == body.skill_id) else {
        return Err(ApiError::not_found("skill not found"));
    };
    let text = rest_api.skill_text(&skill.location)?;
    Ok(Json(SkillContent {
        content: BASE64_STANDARD.encode(text),
        result: SkillFacts {
            name: skill.name,
            description: skill.description,
            source: skill.source.prefix(),
            builtin: skill.source == Source::Builtin,
        },
    }))
}
