//! Notices what commands did to the checkouts of `--worktree`, which have no copy here.
//!
//! Other sessions work in them all the time, so they are not scanned around each command. Undo compares their files'
//! times with those of the commands instead.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::StepId;
use crush_domain::settings::Settings;
use crush_domain::worktree;
use crush_files::Checkout;

use crate::database::SharedDatabase;
use crate::error::Error;
use crate::file_stat::{CLOCK_TICK, FileStat, Time};
use crate::{disk, git};

/// Returns the worktrees of the checkout that holds `folder`, each by its entry in `.crush/worktrees`.
pub(super) fn list(folder: &Path) -> Vec<PathBuf> {
    let Some(checkout) = Checkout::containing(folder) else { return Vec::new() };
    let parent = worktree::folder_inside(&checkout.top);
    let paths = disk::names(&parent).into_iter().flatten().map(|name| parent.join(name));
    paths.filter(|path| path.join(".git").is_file()).collect()
}

/// Returns the worktrees in which something last changed while one of these steps' commands ran.
pub(crate) fn changed_worktrees(
    database: &SharedDatabase,
    settings: &Settings,
    steps: &[StepId],
) -> Result<Vec<PathBuf>, Error> {
    let mut worktrees = BTreeSet::new();
    let mut periods = Vec::new();
    for step in steps {
        for run in database.with(|database| database.steps().command_times(step))? {
            worktrees.extend(list(&run.root));
            periods.push(run.began_at - CLOCK_TICK..=run.ended_at);
        }
    }
    Ok(worktrees.into_iter().filter(|top| has_changed_during(top, &periods, settings)).collect())
}

fn has_changed_during(top: &Path, periods: &[RangeInclusive<Time>], settings: &Settings) -> bool {
    let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let listing = git::in_folder(top, settings).output(&arguments, Vec::new(), &|| false).unwrap_or_default();
    let files: Vec<_> = listing.split(|byte| *byte == 0).map(|name| crush_files::path_of(name.to_vec())).collect();
    // A file that has been removed shows in the time of its folder.
    let paths: HashSet<_> = files.iter().flat_map(|file| file.ancestors()).collect();
    let mut times = paths.into_iter().filter_map(|path| FileStat::at(&top.join(path))).map(|stat| stat.changed_at);
    times.any(|time| periods.iter().any(|period| period.contains(&time)))
}
