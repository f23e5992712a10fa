//! Finding a session's checkpoints after its project has been renamed, moved or copied.
//!
//! Nothing in the project identifies its vault, because `git clean` would remove it. A session's id is unique, so
//! its steps are looked for in the other vaults and brought over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::Step;
use crush_domain::session::SessionId;
use crush_domain::settings::Storage;

use super::{Recorder, vault_name};
use crate::error::Error;
use crate::lock;
use crate::vault::{self, Vault};

impl Recorder {
    pub(super) fn import_relocated(&self, session: &SessionId) -> Result<(), Error> {
        let Some(own_file) = &self.vault.file else { return Ok(()) };
        if lock(&self.searched).contains(session) {
            return Ok(());
        }
        for file in vault::others_beside(own_file) {
            // A vault that cannot be read is its own project's concern.
            if vault::has_session(&file, session).unwrap_or(false) {
                self.import_from(&file, session)?;
            }
        }
        lock(&self.searched).push(session.clone());
        Ok(())
    }

    fn import_from(&self, file: &Path, session: &SessionId) -> Result<(), Error> {
        let cwd = &self.settings.cwd;
        let mut other = Vault::open(Some(file), self.retention())?;
        let Some(former) = self.project_of(file, &other.paths_of(session)?) else { return Ok(()) };
        let Some(project) = self.present_name_of(&former) else { return Ok(()) };
        let is_copy = project != former && former.exists();
        // Two checkouts can share a server's sessions, but a session in a project's own database came with its files.
        if is_copy && self.settings.storage != Storage::Sqlite {
            return Ok(());
        }
        let mut steps = other.steps(session, cwd)?;
        self.vault.transaction(|vault| {
            let key = |step: &Step| (step.id.reply.clone(), step.id.call.clone(), step.is_job());
            let present: HashSet<_> = vault.steps(session, cwd)?.iter().map(key).collect();
            for step in steps.iter_mut().filter(|step| !present.contains(&key(step))) {
                step.relocate(&former, project);
                copy_contents(step, &mut other, vault)?;
                vault.adopt(step, cwd)?;
            }
            Ok(())
        })?;
        if !is_copy {
            other.transaction(|other| {
                other.disown(session)?;
                other.forget_unowned()
            })?;
        }
        Ok(())
    }

    /// The folder above one of `paths` whose data directory gave the vault in `file` its name.
    fn project_of(&self, file: &Path, paths: &[PathBuf]) -> Option<PathBuf> {
        let name = file.file_stem()?.to_str()?;
        let data_dir_names = [self.data_dir.file_name()?, self.vault_key.file_name()?];
        let has_named_it = |folder: &&Path| data_dir_names.iter().any(|it| vault_name(&folder.join(it)) == name);
        paths.iter().flat_map(|path| path.ancestors()).find(has_named_it).map(Path::to_owned)
    }

    /// Which folder of this project `former` has become: the one with the data directory, or the checkout's top.
    fn present_name_of<'a>(&'a self, former: &'a Path) -> Option<&'a Path> {
        let folder = self.data_dir.parent()?;
        let top = self.vault_key.parent()?;
        if folder.starts_with(former) {
            // Nothing has moved, but a repository has been made or removed around the folder.
            Some(former)
        } else if former.ends_with(folder.strip_prefix(top).ok()?) {
            Some(folder)
        } else {
            Some(top)
        }
    }
}

fn copy_contents(step: &Step, from: &mut Vault, to: &mut Vault) -> Result<(), Error> {
    for id in step.alterations.iter().flat_map(|it| [it.before.content(), it.after.content()]).flatten() {
        if let Some(content) = from.content(id, usize::MAX)? {
            to.add_content(id, &content)?;
        }
    }
    Ok(())
}
