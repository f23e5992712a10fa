//! Checks the names and paths that a plugin or a marketplace supplies, before they become part of a path of ours.

use std::path::{Component, Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::text;

use crate::dirs::real_path;

const MAX_NAME_BYTES: usize = 140;

/// Whether `name` can be a folder's name on every system, and cannot be taken for a path or an option.
pub(crate) fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_name_character)
        && !name.contains("..")
        && !name.ends_with('.')
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

pub(crate) fn checked_name(name: &str) -> Result<String, Failure> {
    if is_name(name) {
        return Ok(name.to_owned());
    }
    Err(Failure::new(format!("{:?} cannot be the name of a plugin or a marketplace", text::one_line(name, 80)))
        .hint("use letters, digits, hyphens, underscores and single dots, and start with a letter or a digit"))
}

/// Makes a name from that of a folder or a repository, for a plugin that does not name itself.
pub(crate) fn name_from(text: &str) -> String {
    text.replace(|c| !is_name_character(c), "-").trim_matches(['-', '_', '.']).to_owned()
}

/// Parses a path that must stay below the folder at which it starts.
pub(crate) fn inner_path(written: &str) -> Result<PathBuf, Failure> {
    let mut path = PathBuf::new();
    for component in Path::new(&written.replace('\\', "/")).components() {
        match component {
            Component::CurDir => {}
            Component::Normal(name) => path.push(name),
            _ => return Err(leads_outside(written)),
        }
    }
    Ok(path)
}

/// The real path of an [`inner_path`] in the folder whose real path is `root`. It fails if a link leads out of that
/// folder.
pub(crate) fn locate_in(root: &Path, relative: &Path) -> Result<PathBuf, Failure> {
    let mut path = root.to_owned();
    for name in relative {
        path.push(name);
        // Resolving looks at every folder from the top down, which is too slow to do for each file at each start.
        if path.is_symlink() {
            path = real_path(&path);
        }
    }
    if path.starts_with(root) { Ok(path) } else { Err(leads_outside(&relative.to_string_lossy())) }
}

pub(crate) fn leads_outside(path: &str) -> Failure {
    Failure::new(format!("the path {:?} leads outside its folder", text::one_line(path, 200)))
        .hint("a plugin must hold all of its own files; tell its author")
}
