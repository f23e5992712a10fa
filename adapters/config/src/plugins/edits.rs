//! Notices the changes that the user has made to an installed plugin, so that an update does not discard them.

use std::collections::BTreeMap;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_ports::repositories::TreeFile;

use crate::file;
use crate::sources::plugins::installed::{Content, InstalledPlugin};
use crate::sources::plugins::{names, tree};
use crate::trust::plugins::of_tree_file;

/// The fingerprints are not in the plugin's record, because that is read at every start.
pub(super) const FINGERPRINTS_FILE: &str = ".fingerprints.json";

/// The fingerprint of each file of a plugin, by its path.
pub(super) type Fingerprints = BTreeMap<String, String>;

pub(super) fn fingerprints(files: &[TreeFile]) -> Fingerprints {
    files.iter().map(|file| (file.path.to_string_lossy().into_owned(), of_tree_file(file))).collect()
}

/// The fingerprints that the plugin had when it was installed.
pub(super) fn recorded(plugin: &InstalledPlugin) -> Result<Fingerprints, Failure> {
    file::read_json(&plugin.path.join(FINGERPRINTS_FILE))
}

/// The fingerprint that one of the plugin's files has now. It is `None` if the file is gone.
pub(super) fn present(plugin: &InstalledPlugin, path: &str) -> Option<String> {
    let file = tree::read_file(plugin.files_folder(), &names::inner_path(path).ok()?).ok()?;
    Some(of_tree_file(&file))
}

/// The paths of the files that have been changed or removed, and of the scripts that have been added. A new file in a
/// package does not count, since its programs may leave caches there.
pub(super) fn edited_files(plugin: &InstalledPlugin) -> Result<Vec<String>, Failure> {
    let recorded = recorded(plugin)?;
    let mut paths = known_paths(plugin, &recorded);
    paths.retain(|path| present(plugin, path).as_ref() != recorded.get(path));
    Ok(paths)
}

/// Records the plugin's files as they are now.
pub(super) fn accept(plugin: &InstalledPlugin) -> Result<(), Failure> {
    file::update_json(&plugin.path.join(FINGERPRINTS_FILE), |recorded: &mut Fingerprints| {
        let paths = known_paths(plugin, recorded);
        *recorded = paths.into_iter().filter_map(|path| Some((path.clone(), present(plugin, &path)?))).collect();
    })?;
    Ok(())
}

fn known_paths(plugin: &InstalledPlugin, recorded: &Fingerprints) -> Vec<String> {
    let mut paths: Vec<_> = recorded.keys().cloned().collect();
    if let Content::Scripts(scripts) = &plugin.content {
        let names = scripts.iter().map(|script| script.strip_prefix(&plugin.path).unwrap_or(Path::new("")));
        paths.extend(names.map(|name| name.to_string_lossy().into_owned()));
    }
    paths.sort();
    paths.dedup();
    paths
}
