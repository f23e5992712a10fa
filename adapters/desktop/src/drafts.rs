//! Unsent drafts, one file for each running interface.
//!
//! A process holds a lock on its slot for as long as it lives, so a draft in an unlocked slot is an orphan.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crush_domain::failure::Failure;
use crush_domain::session::Digest;
use crush_files::Visibility;
use crush_ports::desktop::Drafts;
use crush_ports::protocol::Prompt;

/// How many interfaces can keep a draft in one workspace at once.
const SLOTS: usize = 32;

pub(crate) struct DraftFiles {
    folder: PathBuf,
    slot: Mutex<Option<(PathBuf, File)>>,
}

impl DraftFiles {
    pub(crate) fn new(state: &Path, workspace: &Path) -> Self {
        let Digest(name) = Digest::of(workspace.as_os_str().as_encoded_bytes());
        Self { folder: state.join(format!("crush-rs/drafts/{name:016x}")), slot: Mutex::default() }
    }

    /// Locks the first free slot that holds a draft, or the first that holds none.
    fn claim(&self, with_draft: bool) -> Option<(PathBuf, File)> {
        let paths = (0..SLOTS).map(|slot| self.folder.join(format!("{slot}.json")));
        paths.filter(|path| path.exists() == with_draft).find_map(|path| {
            let lock = File::create(path.with_extension("lock")).ok()?;
            lock.try_lock().ok().filter(|()| path.exists() == with_draft).map(|()| (path, lock))
        })
    }

    fn write(&self, draft: &Prompt) -> io::Result<()> {
        let mut slot = self.slot.lock().unwrap_or_else(PoisonError::into_inner);
        if draft.text.trim().is_empty() && draft.attachments.is_empty() {
            return slot.iter().filter(|(path, _)| path.exists()).try_for_each(|(path, _)| fs::remove_file(path));
        }
        if slot.is_none() {
            crush_files::create_private_dir(&self.folder)?;
            *slot = self.claim(false);
        }
        let (path, _) = slot.as_ref().ok_or_else(|| io::Error::other(format!("all {SLOTS} places are taken")))?;
        crush_files::replace(path, &serde_json::to_vec(draft)?, Visibility::OwnerOnly)
    }
}

impl Drafts for DraftFiles {
    fn recover(&self) -> Option<Prompt> {
        let mut slot = self.slot.lock().unwrap_or_else(PoisonError::into_inner);
        let (path, lock) = if slot.is_none() { self.claim(true)? } else { return None };
        let draft = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        // Kept until it is saved over, so that a second crash does not lose it.
        *slot = Some((path, lock));
        draft
    }

    fn save(&self, draft: &Prompt) -> Result<(), Failure> {
        self.write(draft)
            .map_err(|error| Failure::new(format!("cannot keep the draft in {}: {error}", self.folder.display())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_orphaned_draft_is_recovered_and_only_by_one() {
        let state = tempfile::tempdir().unwrap();
        let open = |workspace: &str| DraftFiles::new(state.path(), Path::new(workspace));
        let first = open("/app");
        first.save(&"unsent".into()).unwrap();
        assert_eq!(open("/app").recover(), None);
        // Unlocked rather than dropped, since another test's fork may hold the file for a moment.
        first.slot.lock().unwrap().take().unwrap().1.unlock().unwrap();

        let second = open("/app");
        assert_eq!(
            (open("/other").recover(), second.recover(), open("/app").recover()),
            (None, Some("unsent".into()), None)
        );
        second.save(&Prompt::default()).unwrap();
        assert!(!second.folder.join("0.json").exists());
    }
}
