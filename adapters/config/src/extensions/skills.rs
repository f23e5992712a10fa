//! Finds the skills on disk. A skill is a folder with a `SKILL.md`, of which only the front matter is read here.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crush_domain::extension::skill::{Content, Skill, SkillFile, Skills};

use super::folders::{Folder, Folders};
use super::search::{FileSearch, Found, Sought};
use crate::front_matter;

/// How many invalid skills get a warning of their own.
const MAX_WARNINGS: usize = 10;

/// The result of a search for skills.
pub(crate) struct FoundSkills {
    pub skills: Skills,
    /// The path of each of the first few invalid skills, with the reason.
    pub invalid: Vec<(PathBuf, String)>,
}

/// Searches the well-known folders, and then the `configured` ones of `options.skills_paths`.
pub(crate) fn find(
    search: &mut FileSearch,
    folders: Folders,
    configured: &[PathBuf],
    disabled: &[String],
) -> FoundSkills {
    let mut valid = Vec::new();
    let mut invalid = Vec::new();
    for folder in folders.skills(configured) {
        // The deepest come first, so that a skill overrides a copy of it further down.
        for found in search.files(&folder, Sought::Skills).into_iter().rev() {
            match read(search, &found, &folder) {
                Ok(skill) => valid.push(skill),
                Err(reason) if invalid.len() < MAX_WARNINGS => {
                    search.warn(format!("the skill {} is skipped: {reason}", found.path.display()));
                    invalid.push((found.path, reason));
                }
                Err(reason) => {
                    search.warn("more skills are invalid; `crush doctor` names them".into());
                    search.note_unused(&found.path, &reason);
                }
            }
        }
    }
    let locations: Vec<_> = valid.iter().map(|skill| (skill.name.to_lowercase(), skill.location.clone())).collect();
    let plugin_roots: BTreeSet<_> = folders.places.iter().map(|place| place.plugin.root.clone()).collect();
    let skills = Skills::new(valid, disabled).with_plugin_roots(plugin_roots.into_iter().collect());
    note_overridden(search, &locations, &skills);
    FoundSkills { skills, invalid }
}

fn read(search: &mut FileSearch, found: &Found, folder: &Folder) -> Result<Skill, String> {
    let start = front_matter::read_start(&found.file)?;
    let mut document = front_matter::parse(&start)?;
    let mut origin = folder.origin.clone();
    let own_folder = found.path.parent().unwrap_or(&found.path);
    if origin.follows_claude_code() {
        origin.variables.push(("CLAUDE_SKILL_DIR".into(), own_folder.to_string_lossy().into_owned()));
    } else if !document.has_front_matter {
        return Err("it must start with front matter: a name and a description between two --- lines".into());
    }
    let default_name = match &origin.plugin {
        // A plugin's own folder is often named after its version.
        Some(plugin) if folder.plugin_root.as_ref() == Some(&found.folder) => plugin.clone(),
        _ => own_folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    };
    let file = SkillFile {
        path: &found.path,
        default_name: &default_name,
        body: document.body,
        base: &folder.project_dir,
        origin,
        content: Content::Disk { folder: found.folder.clone(), file: found.file.clone() },
    };
    let skill = Skill::new(&mut document.front, file)?;
    search.note_unused_keys(&found.path, document.front);
    Ok(skill)
}

/// `found` has the name, in lower case, and the location of each skill that was valid.
fn note_overridden(search: &mut FileSearch, found: &[(String, String)], skills: &Skills) {
    let winners: HashMap<_, _> =
        skills.all().iter().map(|skill| (skill.name.to_lowercase(), &skill.location)).collect();
    for (name, location) in found {
        if let Some(winner) = winners.get(name)
            && *winner != location
        {
            search.note_unused(Path::new(location), &format!("{winner} has the same name"));
        }
    }
}
