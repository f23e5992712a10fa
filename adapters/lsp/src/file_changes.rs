//! Finds the files that commands and editors have changed, since few servers watch the disk themselves.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crush_domain::settings::Settings;
use crush_walk::{Next, Walker};
use tower_lsp::lsp_types::{FileChangeType, FileEvent, Url};

const MAX_FILES: usize = 50_000;

/// The workspace's files at one moment, apart from those that are ignored.
#[derive(Default)]
pub(crate) struct DiskSnapshot {
    files: HashMap<PathBuf, FileStamp>,
}

/// What shows that a file has changed, without reading it.
#[derive(PartialEq)]
struct FileStamp {
    modified: Option<SystemTime>,
    length: u64,
}

impl DiskSnapshot {
    pub(crate) async fn take(settings: Arc<Settings>) -> Self {
        tokio::task::spawn_blocking(move || Self::scan(&settings)).await.unwrap_or_default()
    }

    fn scan(settings: &Settings) -> Self {
        let env = settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let ignore_file = settings.global_ignore_file.as_deref();
        let walker = Walker { workspace: &settings.cwd, ignore_file, env, should_stop: &|| false };
        let mut files = HashMap::new();
        // If the walk fails, the files that it found are still of use.
        let _ = walker.walk(&settings.cwd, &mut |entry| {
            if let Ok(metadata) = entry.path.metadata()
                && metadata.is_file()
            {
                let stamp = FileStamp { modified: metadata.modified().ok(), length: metadata.len() };
                files.insert(entry.path.clone(), stamp);
            }
            if files.len() < MAX_FILES { Next::Continue } else { Next::Stop }
        });
        Self { files }
    }

    /// Returns an event for each file that has been created, changed or deleted since `earlier`.
    pub(crate) fn changes_since(&self, earlier: &Self) -> Vec<FileEvent> {
        let mut events = Vec::new();
        for (path, stamp) in &self.files {
            match earlier.files.get(path) {
                None => push_event(&mut events, path, FileChangeType::CREATED),
                Some(earlier_stamp) if earlier_stamp != stamp => push_event(&mut events, path, FileChangeType::CHANGED),
                Some(_) => {}
            }
        }
        for path in earlier.files.keys() {
            // The disk is asked too, because a file may be missing here only for being ignored or past the limit.
            if !self.files.contains_key(path) && !path.exists() {
                push_event(&mut events, path, FileChangeType::DELETED);
            }
        }
        events
    }
}

fn push_event(events: &mut Vec<FileEvent>, path: &Path, change: FileChangeType) {
    if let Ok(uri) = Url::from_file_path(path) {
        events.push(FileEvent::new(uri, change));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_file_past_the_limit_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        for number in 0..=MAX_FILES {
            std::fs::write(folder.path().join(number.to_string()), "").unwrap();
        }
        let snapshot = DiskSnapshot::take(Arc::new(Settings::new(folder.path()))).await;
        assert_eq!(snapshot.changes_since(&DiskSnapshot::default()).len(), MAX_FILES);
    }
}
