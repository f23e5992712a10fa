//! Temporary files that hold new content until it is complete.
//!
//! A draft lies beside its target, so that a rename can put it in place. A killed process cannot remove its drafts,
//! so each one has a record in a folder of the user's, which the next process reads to clean up.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use tempfile::{NamedTempFile, PersistError};

use crate::platform;

const PREFIX: &str = ".crush-";
const SUFFIX: &str = ".tmp";
/// The longest that a write in place may take. A target that changed later than this after its draft was written has
/// been changed by someone else.
const LONGEST_OVERWRITE: Duration = Duration::from_secs(5);

/// The folder that holds the records of drafts. It is global, as the log is, because every crate writes files.
static RECORDS: OnceLock<PathBuf> = OnceLock::new();

/// Who may read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// An existing file keeps its mode, and a new one gets the mode that the umask allows.
    Normal,
    /// Only the file's owner may read or write it.
    OwnerOnly,
}

/// A new file that is removed unless it is given a name.
pub struct Draft {
    file: NamedTempFile,
    /// The record holds the draft's path, and stays locked for as long as this process has the draft.
    record: Option<NamedTempFile>,
}

/// Creates an empty draft in `folder`, which must be on the same file system as the draft's target.
pub fn draft_in(folder: &Path, visibility: Visibility) -> io::Result<Draft> {
    let mode = match visibility {
        Visibility::OwnerOnly => 0o600,
        Visibility::Normal => 0o666,
    };
    let mut options = platform::no_follow_options(mode);
    options.write(true).create_new(true);
    let mut record = None;
    let file = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, |path| {
        // A write must still work when the folder of records is on a full or read-only disk.
        record = create_record(path).ok();
        options.open(path)
    })?;
    Ok(Draft { file, record })
}

/// Creates and locks the record that tells a later process where a draft is.
fn create_record(draft: &Path) -> io::Result<NamedTempFile> {
    let folder = RECORDS.get().ok_or(io::ErrorKind::NotFound)?;
    platform::create_private_dir(folder)?;
    let mut record = NamedTempFile::new_in(folder)?;
    record.as_file().lock()?;
    record.write_all(draft.as_os_str().as_encoded_bytes())?;
    Ok(record)
}

impl Draft {
    pub fn as_file(&self) -> &File {
        self.file.as_file()
    }

    pub(crate) fn path(&self) -> &Path {
        self.file.path()
    }

    /// Gives the draft this name, replacing any file that has it.
    pub fn persist(self, path: &Path) -> Result<File, PersistError> {
        self.file.persist(path)
    }

    /// Gives the draft this name, unless a file has it.
    pub(crate) fn persist_new(self, path: &Path) -> Result<File, PersistError> {
        self.file.persist_noclobber(path)
    }

    /// Records that the draft's content is about to be written into `target` in place, so that the next process
    /// can finish that write if this one is killed.
    pub(crate) fn record_overwrite(&mut self, target: &Path) {
        if let Some(record) = &mut self.record {
            // If this fails, the next process only removes the draft.
            let _ = record.write_all(&[b"\0", target.as_os_str().as_encoded_bytes()].concat());
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Records this process's drafts in `folder`, and removes the drafts of processes that were killed.
pub fn track_drafts(folder: &Path) {
    RECORDS.get_or_init(|| folder.to_owned());
    let Ok(records) = folder.read_dir() else { return };
    for record in records.flatten() {
        // A record that cannot be dealt with now is tried again at the next start.
        let _ = remove_if_abandoned(&record.path());
    }
}

/// Removes a record and its draft, after finishing any write in place that was cut short. It fails if the record is
/// locked, because its process is then still running.
fn remove_if_abandoned(record: &Path) -> io::Result<()> {
    let mut file = File::open(record)?;
    file.try_lock()?;
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    let mut paths = content.split(|byte| *byte == 0).map(|path| platform::path_of(path.to_vec()));
    let draft = paths.next().unwrap_or_default();
    let name = draft.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with(PREFIX) && name.ends_with(SUFFIX) && draft.is_file() {
        if let Some(target) = paths.next() {
            finish_overwrite(&draft, &target)?;
        }
        fs::remove_file(&draft)?;
    }
    fs::remove_file(record)
}

/// Copies a draft into its target, unless the target has since been removed or changed by someone else.
fn finish_overwrite(draft: &Path, target: &Path) -> io::Result<()> {
    let Ok(metadata) = target.metadata() else { return Ok(()) };
    if metadata.modified()? > draft.metadata()?.modified()? + LONGEST_OVERWRITE {
        return Ok(());
    }
    fs::write(target, fs::read(draft)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_overwrite_is_finished_and_its_draft_removed() {
        let temp = tempfile::tempdir().unwrap();
        let [record, draft, target] = ["record", ".crush-a.tmp", "target"].map(|name| temp.path().join(name));
        fs::write(&draft, "all new").unwrap();
        fs::write(&target, "all old").unwrap();
        fs::write(&record, format!("{}\0{}", draft.display(), target.display())).unwrap();

        remove_if_abandoned(&record).unwrap();

        assert_eq!(fs::read_to_string(&target).unwrap(), "all new");
        assert!(!draft.exists() && !record.exists());
    }

    #[test]
    fn the_draft_of_a_running_process_stays() {
        let temp = tempfile::tempdir().unwrap();
        let [record, draft] = ["record", ".crush-a.tmp"].map(|name| temp.path().join(name));
        fs::write(&draft, "half").unwrap();
        fs::write(&record, draft.to_str().unwrap()).unwrap();
        let owner = File::open(&record).unwrap();
        owner.lock().unwrap();

        assert!(remove_if_abandoned(&record).is_err());
        assert!(draft.exists() && record.exists());
    }
}
