//! The folders that hold extensions. In every list here, a later folder overrides an earlier one.

use std::path::PathBuf;

use crush_domain::environment::Environment;

use crate::dirs::{Dirs, local_app_data};

const SKILLS_IN_HOME: [&str; 2] = [".claude/skills", ".agents/skills"];
const SKILLS_IN_LOCAL_APP_DATA: [&str; 2] = [r"agents\skills", r"crush\skills"];
const SKILLS_IN_PROJECT: [&str; 4] = [".cursor/skills", ".claude/skills", ".agents/skills", ".crush/skills"];

/// The user's well-known folders of skills, including those of other agents.
pub(super) fn user_skills(dirs: &Dirs, env: &Environment) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(home) = &dirs.home {
        folders.extend(SKILLS_IN_HOME.map(|path| home.join(path)));
    }
    if let Some(base) = config_home(dirs, env) {
        folders.push(base.join("agents/skills"));
    }
    if let Some(base) = local_app_data(env) {
        folders.extend(SKILLS_IN_LOCAL_APP_DATA.map(|path| base.join(path)));
    }
    folders.extend(in_user_config(dirs, env, "skills"));
    folders
}

/// The project's well-known folders of skills, from its root down to the workspace.
pub(super) fn project_skills(dirs: &Dirs) -> Vec<PathBuf> {
    dirs.project_dirs().into_iter().flat_map(|dir| SKILLS_IN_PROJECT.map(|path| dir.join(path))).collect()
}

/// The user's folders of custom commands.
pub(super) fn user_commands(dirs: &Dirs, env: &Environment) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(home) = &dirs.home {
        folders.push(home.join(".crush/commands"));
    }
    folders.extend(in_user_config(dirs, env, "commands"));
    folders
}

/// The folder called `name` in Crush's default config folder, and in the one that is in use. An installer may write
/// to either.
fn in_user_config(dirs: &Dirs, env: &Environment, name: &str) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(base) = config_home(dirs, env) {
        folders.push(base.join("crush").join(name));
    }
    folders.push(dirs.config.join(name));
    folders
}

fn config_home(dirs: &Dirs, env: &Environment) -> Option<PathBuf> {
    env.path("XDG_CONFIG_HOME").or_else(|| Some(dirs.home.as_ref()?.join(".config")))
}
