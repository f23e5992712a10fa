//! Finds and reads custom commands. Each is a Markdown file whose text becomes a prompt.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::extension::command;
use crush_domain::extension::skill::Source;
use crush_domain::failure::Failure;
use crush_domain::text;
use serde::Deserialize;

use super::markdown::read_whole;
use super::search::FileSearch;
use super::{folders, front_matter};
use crate::file;

const MAX_DESCRIPTION_CHARS: usize = 200;

/// The real path of each command's file, by the command's id.
pub(crate) type CommandFiles = BTreeMap<String, PathBuf>;

/// Finds the user's commands and the project's.
pub(crate) fn find(search: &mut FileSearch, env: &Environment, data_dir: &Path) -> CommandFiles {
    let mut files = CommandFiles::new();
    for folder in folders::user_commands(search.dirs(), env) {
        files.extend(find_in(search, &folder, Source::User));
    }
    files.extend(find_in_project(search, data_dir));
    files
}

pub(crate) fn find_in_project(search: &mut FileSearch, data_dir: &Path) -> CommandFiles {
    find_in(search, &data_dir.join("commands"), Source::Project)
}

fn find_in(search: &mut FileSearch, top: &Path, source: Source) -> CommandFiles {
    let mut files = CommandFiles::new();
    for found in search.files(top, source, |name| file::is_markdown(Path::new(name))) {
        if let Ok(relative) = found.path.strip_prefix(top) {
            files.insert(command::id(source, relative), found.file);
        }
    }
    files
}

/// The description in a command's front matter. It is empty if the file gives none.
pub(crate) fn description(file: &Path) -> String {
    #[derive(Deserialize)]
    struct Described {
        description: String,
    }
    match front_matter::read::<Described>(file) {
        Ok(front) => text::one_line(&front.description, MAX_DESCRIPTION_CHARS),
        Err(_) => String::new(),
    }
}

/// A command's prompt, with its placeholders for arguments still in it.
pub(crate) fn template(file: &Path) -> Result<String, Failure> {
    let text = read_whole(file)?;
    let body = front_matter::body(&text).trim();
    if body.is_empty() {
        return Err(Failure::new(format!("{} holds no prompt", file.display())).hint("write one in it"));
    }
    if body.contains('\0') {
        return Err(Failure::new(format!("{} is not text", file.display())).hint("save it as UTF-8"));
    }
    Ok(body.to_owned())
}
