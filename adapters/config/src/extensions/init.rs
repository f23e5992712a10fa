//! Gathers the facts that decide whether the user is offered to initialise a project, which writes its first context
//! file.

use std::fs::File;
use std::io;
use std::path::Path;

use crush_domain::context::init::{FLAG_NAME, Project};
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_walk::{Next, Walker};

use crate::context::{ContextFinder, ContextPaths};
use crate::dirs::Dirs;
use crate::trust::TrustFilter;

/// Looks at the project. This walks its folders, so it must run off the runtime's thread.
pub(crate) fn survey(dirs: &Dirs, settings: &Settings) -> Project {
    Project {
        was_asked: settings.data_dir.join(FLAG_NAME).symlink_metadata().is_ok(),
        has_instructions: has_instructions(dirs, settings),
        has_content: has_content(settings),
    }
}

fn has_instructions(dirs: &Dirs, settings: &Settings) -> bool {
    if settings.cwd.join(&settings.initialize_as).exists() {
        return true;
    }
    // No file is read here, so one counts even while it waits for trust.
    let mut trust = TrustFilter::trusting_all();
    for dir in dirs.project_dirs() {
        let listing = ContextFinder::new(dirs, &ContextPaths::default(), &mut trust, &mut Vec::new()).in_folder(dir);
        if !listing.files.is_empty() {
            return true;
        }
    }
    false
}

/// Whether the workspace holds anything that is not ignored, apart from Crush's data directory.
fn has_content(settings: &Settings) -> bool {
    let walker = Walker {
        workspace: &settings.cwd,
        ignore_file: settings.global_ignore_file.as_deref(),
        env: settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect(),
        should_stop: &|| false,
    };
    let mut found = false;
    let walked = walker.walk(&settings.cwd, &mut |entry| {
        if entry.path == settings.data_dir {
            return Next::Prune;
        }
        found = true;
        Next::Stop
    });
    walked.is_ok() && found
}

/// Records that the user has been offered to initialise the project, so that they are not asked again.
pub(crate) fn mark_asked(data_dir: &Path) -> Result<(), Failure> {
    let flag = data_dir.join(FLAG_NAME);
    // An existing file is never opened, because a cloned project could hold a link of this name.
    match crush_files::create_private_dir(data_dir).and_then(|()| File::create_new(&flag)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(Failure::new(format!("cannot write {}: {error}", flag.display())).hint("check its permissions"))
        }
        _ => Ok(()),
    }
}
