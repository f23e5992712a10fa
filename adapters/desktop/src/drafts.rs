//! Saves unsent drafts to disk, so that they survive a crash.
//!
//! Each workspace has numbered slots, and each running interface saves its draft in one of them. A process keeps its
//! slot locked for as long as it lives, so a draft in an unlocked slot was left by a process that has ended.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::session::Digest;
use crush_files::Visibility;
use crush_ports::desktop::Drafts;
use crush_ports::protocol::Prompt;
use parking_lot::Mutex;

/// This many interfaces can keep a draft in one workspace at once.
const SLOT_COUNT: usize = 32;

/// The drafts of one workspace.
pub(crate) struct DraftFiles {
    folder: PathBuf,
    /// This process's slot. It is claimed when a draft is first recovered or saved.
    slot: Mutex<Option<Slot>>,
}

/// A slot that this process has locked.
struct Slot {
    draft_path: PathBuf,
    /// The slot stays locked while this file is open.
    _lock: File,
}

/// Whether a slot has a draft in it.
#[derive(Clone, Copy, PartialEq)]
enum SlotContent {
    Empty,
    Draft,
}

impl SlotContent {
    fn at(draft_path: &Path) -> Self {
        if draft_path.exists() { Self::Draft } else { Self::Empty }
    }
}

impl DraftFiles {
    pub(crate) fn new(state: &Path, workspace: &Path) -> Self {
        let Digest(hash) = Digest::of(workspace.as_os_str().as_encoded_bytes());
        Self { folder: state.join(format!("crush-rs/drafts/{hash:016x}")), slot: Mutex::default() }
    }

    /// Locks the first slot that has the `wanted` content and that no other process has locked.
    fn claim_slot(&self, wanted: SlotContent) -> Option<Slot> {
        for number in 0..SLOT_COUNT {
            let draft_path = self.folder.join(format!("{number}.json"));
            if SlotContent::at(&draft_path) != wanted {
                continue;
            }
            let Ok(lock) = File::create(draft_path.with_extension("lock")) else { continue };
            if lock.try_lock().is_err() {
                continue;
            }
            // The slot's previous owner may have changed it between the first check and the lock.
            if SlotContent::at(&draft_path) == wanted {
                return Some(Slot { draft_path, _lock: lock });
            }
        }
        None
    }

    fn write(&self, draft: &Prompt) -> io::Result<()> {
        let mut slot = self.slot.lock();
        if slot.is_none() {
            crush_files::create_private_dir(&self.folder)?;
            *slot = self.claim_slot(SlotContent::Empty);
        }
        let Some(slot) = &*slot else { return Err(io::Error::other(format!("all {SLOT_COUNT} places are taken"))) };
        crush_files::replace(&slot.draft_path, &serde_json::to_vec(draft)?, Visibility::OwnerOnly)
    }

    /// Deletes this process's draft, if it has one. The slot stays locked.
    fn delete(&self) -> io::Result<()> {
        match &*self.slot.lock() {
            Some(slot) if slot.draft_path.exists() => fs::remove_file(&slot.draft_path),
            _ => Ok(()),
        }
    }
}

impl Drafts for DraftFiles {
    fn recover(&self) -> Option<Prompt> {
        let mut slot = self.slot.lock();
        if slot.is_some() {
            return None;
        }
        // The file stays until the next save replaces it, so that a second crash does not lose the draft.
        let slot = slot.insert(self.claim_slot(SlotContent::Draft)?);
        let bytes = fs::read(&slot.draft_path).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    fn save(&self, draft: &Prompt) -> Result<(), Failure> {
        let is_empty = draft.text.trim().is_empty() && draft.attachments.is_empty();
        let result = if is_empty { self.delete() } else { self.write(draft) };
        result.map_err(|error| Failure::new(format!("cannot keep the draft in {}: {error}", self.folder.display())))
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
        // Closing the file might not release the lock, because another test's fork can hold it open for a moment.
        let Slot { _lock: lock, .. } = first.slot.lock().take().unwrap();
        lock.unlock().unwrap();

        let second = open("/app");
        assert_eq!(open("/other").recover(), None);
        assert_eq!(second.recover(), Some("unsent".into()));
        assert_eq!(open("/app").recover(), None);
        second.save(&Prompt::default()).unwrap();
        assert!(!second.folder.join("0.json").exists());
    }
}
