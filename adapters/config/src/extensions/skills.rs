//! Finds the skills on disk. A skill is a folder with a `SKILL.md`, of which only the front matter is read here.

use std::path::{Component, Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::skill::{Content, FILE_NAME, Skill, Source};

use super::search::{FileSearch, Found};
use super::{folders, front_matter};
use crate::dirs::Dirs;

/// How many invalid skills get a warning of their own.
const MAX_WARNINGS: usize = 10;

/// The result of a search for skills.
#[derive(Default)]
pub(crate) struct FoundSkills {
    /// Of two skills with the same name and source, the later one counts.
    pub valid: Vec<Skill>,
    /// The path of each invalid skill, with the reason.
    pub invalid: Vec<(PathBuf, String)>,
}

/// Searches the well-known folders, and then the `configured` ones of `options.skills_paths`.
pub(crate) fn find(search: &mut FileSearch, env: &Environment, configured: &[PathBuf]) -> FoundSkills {
    let dirs = search.dirs();
    let mut skills = FoundSkills::default();
    for folder in folders::user_skills(dirs, env) {
        skills.add_folder(search, &folder, Source::User);
    }
    if let Some(folder) = env.path("CRUSH_SKILLS_DIR") {
        skills.add_folder(search, &dirs.cwd.join(folder), Source::User);
    }
    for folder in folders::project_skills(dirs) {
        skills.add_folder(search, &folder, Source::Project);
    }
    for folder in configured {
        skills.add_folder(search, folder, source_of(folder, dirs));
    }
    skills
}

impl FoundSkills {
    fn add_folder(&mut self, search: &mut FileSearch, top: &Path, source: Source) {
        // The deepest come first, so that a skill overrides a copy of it further down.
        for Found { path, folder, file } in search.files(top, source, |name| name == FILE_NAME).into_iter().rev() {
            let front = front_matter::read(&file);
            match front.and_then(|front| Skill::new(front, &path, source, Content::Disk { folder, file })) {
                Ok(skill) => self.valid.push(skill),
                Err(reason) if self.invalid.len() < MAX_WARNINGS => {
                    search.warn(format!("the skill {} is skipped: {reason}", path.display()));
                    self.invalid.push((path, reason));
                }
                Err(_) => search.warn("more skills are invalid; mend those named to see them".into()),
            }
        }
    }
}

/// A configured folder counts as the project's if it lies inside the project.
fn source_of(folder: &Path, dirs: &Dirs) -> Source {
    let is_inside = folder.starts_with(dirs.root()) && folder.components().all(|part| part != Component::ParentDir);
    if is_inside { Source::Project } else { Source::User }
}
