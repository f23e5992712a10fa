//! The folders that hold skills.

use std::path::{Component, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::skill::{Content, FILE_NAME, Skill, Source};

use super::search::{FileSearch, Found};
use super::{config_home, front_matter, in_user_config};

use crate::dirs::Dirs;

/// The stronger last.
const IN_HOME: [&str; 2] = [".claude/skills", ".agents/skills"];
const IN_PROJECT: [&str; 4] = [".cursor/skills", ".claude/skills", ".agents/skills", ".crush/skills"];
/// How many invalid skills are named.
const MAX_WARNINGS: usize = 10;

/// Those that belong to no one variable or setting, the stronger last.
pub(super) fn usual_folders(dirs: &Dirs, env: &Environment) -> Vec<(PathBuf, Source)> {
    let user = (dirs.home.iter().flat_map(|home| IN_HOME.map(|path| home.join(path))))
        .chain(config_home(dirs, env).map(|base| base.join("agents/skills")))
        .chain(
            crate::dirs::local_app_data(env)
                .into_iter()
                .flat_map(|base| [r"agents\skills", r"crush\skills"].map(|path| base.join(path))),
        )
        .chain(in_user_config(dirs, env, "skills"));
    let project = dirs.project_dirs().into_iter().flat_map(|dir| IN_PROJECT.map(|path| dir.join(path)));
    user.map(|path| (path, Source::User)).chain(project.map(|path| (path, Source::Project))).collect()
}

/// Within a source, the stronger come later.
pub(super) fn find(
    search: &mut FileSearch,
    env: &Environment,
    configured: &[PathBuf],
) -> (Vec<Skill>, Vec<(PathBuf, String)>) {
    let dirs = search.dirs;
    let mut folders = usual_folders(dirs, env);
    let users = folders.partition_point(|(_, source)| *source == Source::User);
    folders.splice(users..users, env.path("CRUSH_SKILLS_DIR").map(|path| (dirs.cwd.join(path), Source::User)));
    let configured = configured.iter().map(|path| {
        let is_inside = path.starts_with(dirs.root()) && path.components().all(|part| part != Component::ParentDir);
        (path.clone(), if is_inside { Source::Project } else { Source::User })
    });
    let (mut skills, mut invalid) = (Vec::new(), Vec::new());
    for (top, source) in folders.into_iter().chain(configured) {
        // Reversed, so that a skill beats a copy of it further down.
        for Found { path, folder, file } in search.files(&top, source, |name| name == FILE_NAME).into_iter().rev() {
            let front = front_matter::read(&file);
            match front.and_then(|front| Skill::new(front, &path, source, Content::Disk { folder, file })) {
                Ok(skill) => skills.push(skill),
                Err(reason) if invalid.len() < MAX_WARNINGS => {
                    search.warn(format!("the skill {} is skipped: {reason}", path.display()));
                    invalid.push((path, reason));
                }
                Err(_) => search.warn("more skills are invalid; mend those named to see them".into()),
            }
        }
    }
    (skills, invalid)
}
