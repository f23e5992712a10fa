//! The Markdown files that are custom commands.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::command;
use crush_domain::extension::skill::Source;
use crush_domain::failure::Failure;
use crush_domain::text;
use serde::Deserialize;

use super::search::FileSearch;
use super::{front_matter, in_user_config, read_whole};

const MAX_DESCRIPTION_CHARS: usize = 200;

/// Resolved paths, by id.
pub(crate) type Files = BTreeMap<String, PathBuf>;

pub(crate) fn find(search: &mut FileSearch, env: &Environment, data_dir: &Path) -> Files {
    let in_home = search.dirs.home.as_ref().map(|home| home.join(".crush/commands"));
    let folders = in_home.into_iter().chain(in_user_config(search.dirs, env, "commands"));
    let mut files: Files = folders.flat_map(|folder| under(search, &folder, Source::User)).collect();
    files.extend(in_project(search, data_dir));
    files
}

pub(crate) fn in_project(search: &mut FileSearch, data_dir: &Path) -> Files {
    under(search, &data_dir.join("commands"), Source::Project)
}

fn under(search: &mut FileSearch, top: &Path, source: Source) -> Files {
    let found = search.files(top, source, super::is_markdown).into_iter();
    found.filter_map(|found| Some((command::id(source, found.path.strip_prefix(top).ok()?), found.file))).collect()
}

/// Empty if the file gives none.
pub(crate) fn description(file: &Path) -> String {
    #[derive(Deserialize)]
    struct Described {
        description: String,
    }
    let front = front_matter::read::<Described>(file);
    front.map(|front| text::one_line(&front.description, MAX_DESCRIPTION_CHARS)).unwrap_or_default()
}

pub(crate) fn template(file: &Path) -> Result<String, Failure> {
    let text = read_whole(file)?;
    match front_matter::body(&text).trim() {
        "" => Err(Failure::new(format!("{} holds no prompt", file.display())).hint("write one in it")),
        body if body.contains('\0') => {
            Err(Failure::new(format!("{} is not text", file.display())).hint("save it as UTF-8"))
        }
        body => Ok(body.to_owned()),
    }
}
