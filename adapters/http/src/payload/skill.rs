//! Whether each skill could be loaded, as the REST API shows it.

use crush_ports::rest_api::SkillList;
use schemars::JsonSchema;
use serde::Serialize;

const VALID: u8 = 0;
const INVALID: u8 = 1;

#[derive(Serialize, JsonSchema)]
pub(crate) struct SkillState {
    name: String,
    path: String,
    /// 0 if it is valid, 1 if not.
    state: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// Lists the enabled skills, and then the files that could not be loaded.
pub(crate) fn skill_states(skills: SkillList) -> Vec<SkillState> {
    let mut states = Vec::new();
    for skill in skills.enabled {
        states.push(SkillState { name: skill.name, path: skill.location, state: VALID, error: None });
    }
    for (path, reason) in skills.invalid {
        // An invalid file may not state a name, so the skill is named after its folder.
        let folder_name = path.parent().and_then(|folder| folder.file_name()).unwrap_or_default();
        states.push(SkillState {
            name: folder_name.to_string_lossy().into(),
            path: path.to_string_lossy().into(),
            state: INVALID,
            error: Some(reason),
        });
    }
    states
}
