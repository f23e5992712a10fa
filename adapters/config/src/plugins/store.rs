//! Puts plugins into a `plugins` folder and takes them out. Another process sees all of a plugin or none of it.

use std::fs;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::worktree::in_main_checkout;
use serde::Serialize;
use serde_json::Value;

use super::candidate::Candidate;
use super::copy::{Scratch, cannot_write};
use super::edits::{self, FINGERPRINTS_FILE};
use crate::dirs::{Dirs, real_path};
use crate::launch::Launch;
use crate::sources::plugins::installed::{Content, InstalledPlugin, PACKAGE_FOLDER, PluginsFolder, RECORD_FILE};
use crate::sources::plugins::{Surroundings, translate};
use crate::trust::{self, ProjectRecord, TrustFilter, fingerprint, record};

/// Fails if a link in the project leads its `plugins` folder elsewhere, since a clone could aim that at any folder.
pub(super) fn check_stays_in_project(folder: &Path, dirs: &Dirs) -> Result<(), Failure> {
    if real_path(folder).starts_with(in_main_checkout(dirs.root())) {
        return Ok(());
    }
    Err(Failure::new(format!("{} leads out of the project", folder.display())).hint("remove the link"))
}

/// Installs a candidate, in the place of any plugin of its name.
pub(super) fn put(candidate: &Candidate, folder: &PluginsFolder) -> Result<InstalledPlugin, Failure> {
    let place = folder.path.join(&candidate.name);
    let failed = |error| cannot_write(&place, &error);
    fs::create_dir_all(&folder.path).map_err(failed)?;
    let scratch = Scratch::inside(&folder.path)?;
    let files = Scratch::with_files(&scratch.path, &candidate.files)?;
    let new = scratch.path.join("new");
    if candidate.is_package {
        fs::create_dir(&new).map_err(failed)?;
        fs::rename(&files.path, new.join(PACKAGE_FOLDER)).map_err(failed)?;
    } else {
        fs::rename(&files.path, &new).map_err(failed)?;
    }
    write_json(&new.join(RECORD_FILE), &candidate.record).map_err(failed)?;
    write_json(&new.join(FINGERPRINTS_FILE), &edits::fingerprints(&candidate.files)).map_err(failed)?;

    let _lock = crush_files::lock_folder(&folder.path).map_err(failed)?;
    crush_files::replace_folder(&new, &place).map_err(failed)?;
    folder.plugin_at(&place).ok_or_else(|| Failure::new(format!("{} is gone", place.display())).hint("try again"))
}

fn write_json(path: &Path, value: &impl Serialize) -> std::io::Result<()> {
    fs::write(path, serde_json::to_vec_pretty(value)?)
}

/// Removes a plugin and its data. If the plugin is a link, only the link is removed.
pub(super) fn remove(plugin: &InstalledPlugin, dirs: &Dirs) -> Result<(), Failure> {
    let folder = plugin.path.parent().unwrap_or(&plugin.path);
    if plugin.project_dir.is_some() {
        check_stays_in_project(folder, dirs)?;
        ProjectRecord::update(dirs, |record| {
            record.files.retain(|path, _| !Path::new(path).starts_with(&plugin.path))
        })?;
    }
    let scratch = Scratch::inside(folder)?;
    fs::rename(&plugin.path, scratch.path.join("old")).map_err(|error| cannot_write(&plugin.path, &error))?;
    let data_dir = plugin.data_dir(dirs);
    if data_dir.is_dir() {
        fs::remove_dir_all(&data_dir).map_err(|error| cannot_write(&data_dir, &error))?;
    }
    Ok(())
}

/// Whether a plugin may take effect as it is. The user's own plugins always may.
pub(super) fn is_trusted(plugin: &InstalledPlugin, launch: &Launch, dirs: &Dirs) -> Result<bool, Failure> {
    if plugin.project_dir.is_none() {
        return Ok(true);
    }
    let trust = TrustFilter::new(ProjectRecord::read(dirs)?, launch);
    let Ok(needed) = needed_trust(plugin, launch, dirs) else { return Ok(false) };
    Ok(trust.trusts_all() || needed.iter().all(|(path, hash)| trust.record().files.get(path) == Some(hash)))
}

/// Trusts a project's plugin as it is now, and nothing else of the project.
pub(super) fn trust(plugin: &InstalledPlugin, launch: &Launch, dirs: &Dirs) -> Result<(), Failure> {
    let needed = needed_trust(plugin, launch, dirs)?;
    ProjectRecord::update(dirs, |record| record.files.extend(needed))?;
    Ok(())
}

/// The entries that a project's record needs for the plugin's own files.
fn needed_trust(installed: &InstalledPlugin, launch: &Launch, dirs: &Dirs) -> Result<Vec<(String, String)>, Failure> {
    if let Content::Scripts(scripts) = &installed.content {
        return Ok(scripts.iter().map(|script| (record::key(script), fingerprint::of_file(script))).collect());
    }
    let mut needed = vec![(record::key(&installed.path), trust::plugins::fingerprint_of(installed, dirs)?)];
    let dir = installed.project_dir.as_deref().unwrap_or(&dirs.cwd);
    let surroundings = Surroundings {
        env: &launch.env,
        project_root: dirs.root(),
        project_dir: Some(dir),
        data_dir: installed.data_dir(dirs),
        options: &Value::Null,
    };
    let mut filter = TrustFilter::trusting_all();
    trust::plugins::admit_scripts(&mut filter, &translate(installed.open()?, surroundings), dir, dirs);
    let folder = real_path(&installed.path);
    for script in filter.files().iter().filter(|script| script.shown.path.starts_with(&folder)) {
        needed.push((record::key(&script.shown.path), script.hash.clone()));
    }
    Ok(needed)
}
