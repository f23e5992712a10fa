//! Plain copies of the files that an undo replaces or removes.
//!
//! A file that a command seemed to write may be one that the user saved while the command ran, and redo lasts only
//! until the next prompt. Each undo has a folder of such copies. They are hard links into one folder of contents, so
//! that each content is kept once.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_domain::project::checkpoint::{ContentId, Retention};
use crush_files::Visibility;

use super::relative_backup_path;
use crate::database::is_expired;
use crate::disk;

/// The subfolder that holds each content once, under its hash.
const CONTENTS: &str = "contents";

/// A project's folder of plain copies.
pub(crate) struct Replaced {
    folder: PathBuf,
}

/// The copies of one undo.
pub(crate) struct Batch<'a> {
    replaced: &'a Replaced,
    pub folder: PathBuf,
    /// Whether no earlier undo replaced just these versions.
    is_new: bool,
}

impl Replaced {
    pub(crate) fn new(project_folder: &Path) -> Self {
        Self { folder: project_folder.join("replaced") }
    }

    fn content_file(&self, id: ContentId) -> PathBuf {
        self.folder.join(CONTENTS).join(disk::hex(id))
    }

    /// Returns a content if it is among the copies. The user may have edited a copy, so its hash is checked.
    pub(crate) fn content(&self, id: ContentId) -> Option<Vec<u8>> {
        let snapshot = disk::snapshot(&self.content_file(id));
        (snapshot.node.content() == Some(id)).then_some(snapshot.content)
    }

    /// Starts the copies of one undo. Their folder is named after the files, so that undoing and redoing again adds
    /// nothing.
    pub(crate) fn batch(&self, files: &[(&Path, ContentId)]) -> Batch<'_> {
        let mut description = Vec::new();
        for (path, id) in files {
            description.extend_from_slice(path.as_os_str().as_encoded_bytes());
            description.extend_from_slice(id);
        }
        let folder = self.folder.join(&disk::hex(disk::id_of(&description))[..12]);
        Batch { replaced: self, is_new: !folder.exists(), folder }
    }

    /// Removes the oldest batches, apart from `latest`, that have expired or are past the limit.
    pub(crate) fn trim(&self, latest: &Path, retention: Retention) {
        let mut batches: Vec<_> =
            entries(&self.folder).filter(|batch| batch != latest && !batch.ends_with(CONTENTS)).collect();
        batches.sort_by_cached_key(|batch| batch.metadata().and_then(|metadata| metadata.modified()).ok());
        let mut bytes = self.remove_unused_contents();
        for batch in batches {
            if bytes <= retention.replaced_bytes() && !is_expired(&batch, retention) {
                break;
            }
            // What stays is tried again by the next undo.
            let _ = fs::remove_dir_all(batch);
            bytes = self.remove_unused_contents();
        }
    }

    /// Removes the contents that no batch links to, and returns the size of those that stay.
    fn remove_unused_contents(&self) -> u64 {
        let mut bytes = 0;
        for file in entries(&self.folder.join(CONTENTS)) {
            let Ok(metadata) = file.symlink_metadata() else { continue };
            let (_, name_count) = crush_files::inode(&file, &metadata);
            if name_count > 1 {
                bytes += metadata.len();
            } else {
                let _ = fs::remove_file(file);
            }
        }
        bytes
    }
}

impl Batch<'_> {
    /// Keeps a copy of `path`, as a hard link to its content where the file system allows that.
    pub(crate) fn add(&self, path: &Path, workspace: &Path, id: ContentId, content: &[u8]) -> io::Result<()> {
        let shared = self.replaced.content_file(id);
        if self.replaced.content(id).is_none() {
            let contents = self.replaced.folder.join(CONTENTS);
            crush_files::create_private_dir(&contents)?;
            let mut temp_file = crush_files::draft_in(&contents, Visibility::Normal)?;
            temp_file.write_all(content)?;
            temp_file.persist(&shared)?;
        }
        let place = self.folder.join(relative_backup_path(path, workspace));
        if let Some(parent) = place.parent() {
            crush_files::create_private_dir(parent)?;
        }
        let _ = fs::remove_file(&place);
        let linked = fs::hard_link(&shared, &place);
        if linked.is_err() {
            fs::write(&place, content)?;
        }
        if let Ok(folder) = fs::File::open(&self.folder) {
            // The time only decides which batch is removed first.
            let _ = folder.set_modified(SystemTime::now());
        }
        Ok(())
    }

    /// Removes the copies that this batch has added.
    pub(crate) fn discard(&self) {
        if self.is_new {
            let _ = fs::remove_dir_all(&self.folder);
        }
        self.replaced.remove_unused_contents();
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
