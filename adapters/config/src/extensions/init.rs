//! What decides whether a project is offered initialisation.

use std::fs::File;
use std::io;
use std::path::Path;

use crush_domain::context::init::{FLAG_NAME, Project};
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use crush_walk::{Next, Walker};

use crate::context::ContextFinder;
use crate::dirs::Dirs;
use crate::trust::TrustFilter;

pub(crate) fn survey(dirs: &Dirs, settings: &Settings, mut trust: TrustFilter) -> Project {
    let was_asked = settings.data_dir.join(FLAG_NAME).symlink_metadata().is_ok();
    // Nothing is read, so a file counts even while it waits for trust.
    trust.trusts_all = true;
    let mut has_context = |dir: &Path| !ContextFinder::new(dirs, &mut trust, &mut Vec::new()).in_folder(dir).is_empty();
    let has_instructions =
        settings.cwd.join(&settings.initialize_as).exists() || dirs.project_dirs().into_iter().any(&mut has_context);
    Project { was_asked, has_instructions, has_content: has_content(settings) }
}

fn has_content(settings: &Settings) -> bool {
    let walker = Walker {
        workspace: &settings.cwd,
        ignore_file: settings.global_ignore_file.as_deref(),
        env: settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect(),
        should_stop: &|| false,
    };
    let mut found = false;
    let walked = walker.walk(&settings.cwd, &mut |entry| {
        found = entry.path != settings.data_dir;
        if found { Next::Stop } else { Next::Prune }
    });
    walked.is_ok() && found
}

pub(crate) fn mark_asked(data_dir: &Path) -> Result<(), Failure> {
    let flag = data_dir.join(FLAG_NAME);
    // Only ever a new file: a cloned project could hold a link of this name.
    match crush_files::create_private_dir(data_dir).and_then(|()| File::create_new(&flag)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(Failure::new(format!("cannot write {}: {error}", flag.display())).hint("check its permissions"))
        }
        _ => Ok(()),
    }
}
