//! Keeping all that a plan replaces. A file that a command seemed to make may be the user's only copy, moved in
//! from where there is no checkpoint, or saved by the user while the command ran.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::checkpoint::{Node, Plan};
use crush_domain::settings::Settings;
use crush_ports::checkpoints::Salvaged;

use super::{attempt, content, is_really_at};
use crate::error::Error;
use crate::vault::Vault;

pub(super) fn all(plan: &Plan, vault: &mut Vault, settings: &Settings) -> Result<Salvaged, Error> {
    let now = jiff::Zoned::now().strftime("%Y%m%d-%H%M%S%.3f").to_string();
    let [overwritten, replaced] = ["overwritten", "replaced"].map(|name| settings.data_dir.join(name).join(&now));
    remove_expired(&settings.data_dir.join("replaced"), settings);
    let mut salvaged = Salvaged::default();
    for path in plan.conflicts.iter().filter(|path| is_really_at(path)) {
        let moved = place(&overwritten, path, settings).and_then(|place| fs::rename(path, &place).map(|()| place));
        // The data directory may be on another disk.
        let beside = path.with_added_extension(format!("overwritten-{now}"));
        salvaged.set_aside.push(attempt(path, moved.or_else(|_| fs::rename(path, &beside).map(|()| beside)))?);
    }
    for (number, (path, id)) in (1..).zip(&plan.interim) {
        let place =
            attempt(path, place(&overwritten, &path.with_added_extension(format!("between-{number}")), settings))?;
        attempt(&place, fs::write(&place, content(vault, *id)?))?;
        salvaged.set_aside.push(place);
    }
    for it in plan.writes.iter().filter(|it| matches!(it.before, Node::File { .. }) && is_really_at(&it.path)) {
        attempt(&it.path, place(&replaced, &it.path, settings).and_then(|place| fs::copy(&it.path, place)))?;
        salvaged.replaced = Some(replaced.clone());
    }
    Ok(salvaged)
}

fn place(folder: &Path, path: &Path, settings: &Settings) -> io::Result<PathBuf> {
    let parts = path.strip_prefix(&settings.cwd).unwrap_or(path).components();
    let place = folder.join(parts.filter(|part| matches!(part, std::path::Component::Normal(_))).collect::<PathBuf>());
    place.parent().map_or(Ok(()), crush_files::create_private_dir).map(|()| place)
}

fn remove_expired(folder: &Path, settings: &Settings) {
    let age = Duration::from_secs(u64::from(settings.checkpoints.unwrap_or_default().days) * 86_400);
    // A cloned project can bring a link that leads to any of the user's folders.
    let entries = folder.read_dir().ok().filter(|_| !folder.is_symlink() && !settings.data_dir.is_symlink());
    for entry in entries.into_iter().flatten().flatten() {
        if entry.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|idle| idle > age)) {
            // What stays is tried again next time.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
