//! Finds the files that commands and editors have changed, since few servers watch the disk themselves.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use crush_domain::settings::Settings;
use crush_walk::{Next, Walker};
use serde_json::{Value, json};

use crate::positions::uri;

const MAX_FILES: usize = 50_000;
const CREATED: u8 = 1;
const CHANGED: u8 = 2;
const DELETED: u8 = 3;

/// Each file's time of change and length.
#[derive(Default)]
pub(crate) struct DiskSnapshot(HashMap<PathBuf, (Option<SystemTime>, u64)>);

impl DiskSnapshot {
    pub(crate) async fn take(settings: Arc<Settings>) -> Self {
        let survey = move || {
            let env = settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
            let ignore_file = settings.global_ignore_file.as_deref();
            let walker = Walker { workspace: &settings.cwd, ignore_file, env, should_stop: &|| false };
            let mut files = HashMap::new();
            let _ = walker.walk(&settings.cwd, &mut |entry| {
                let metadata = entry.path.metadata().ok().filter(|it| it.is_file());
                files.extend(metadata.map(|it| (entry.path.clone(), (it.modified().ok(), it.len()))));
                if files.len() < MAX_FILES { Next::Continue } else { Next::Stop }
            });
            Self(files)
        };
        tokio::task::spawn_blocking(survey).await.unwrap_or_default()
    }

    /// As the protocol's file events.
    pub(crate) fn changes_since(&self, earlier: &Self) -> Vec<Value> {
        let present = self.0.iter().filter_map(|(path, stamp)| match earlier.0.get(path) {
            None => Some((path, CREATED)),
            Some(before) => (before != stamp).then_some((path, CHANGED)),
        });
        let gone = earlier.0.keys().filter(|path| !self.0.contains_key(*path) && !path.exists());
        let all = present.chain(gone.map(|path| (path, DELETED)));
        all.map(|(path, kind)| json!({"uri": uri(path), "type": kind})).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_file_past_the_limit_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        (0..=MAX_FILES).for_each(|n| std::fs::write(folder.path().join(n.to_string()), "").unwrap());
        let survey = DiskSnapshot::take(Arc::new(Settings::new(folder.path()))).await;
        assert_eq!(survey.changes_since(&DiskSnapshot::default()).len(), MAX_FILES);
    }
}
