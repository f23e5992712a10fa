//! Stores the many file contents that a scan finds, in batches.

use std::collections::HashMap;

use crush_domain::project::checkpoint::ContentId;

use super::blobs::Compressed;
use super::shared::SharedDatabase;
use crate::error::Error;

/// A batch is written once it has reached this size.
const BYTES_AT_ONCE: usize = 4 << 20;
/// Each content counts this much extra, so that a batch of tiny files stays short too.
const BYTES_PER_ROW: usize = 1000;

/// Adds many contents in short transactions, so that file tools can write in between. No row names these contents
/// yet, so the caller holds the scan lock, which keeps pruning away.
pub(crate) struct Copier<'a> {
    database: &'a SharedDatabase,
    waiting: HashMap<ContentId, Compressed>,
    waiting_bytes: usize,
}

impl<'a> Copier<'a> {
    pub(crate) fn new(database: &'a SharedDatabase) -> Self {
        Self { database, waiting: HashMap::new(), waiting_bytes: 0 }
    }

    pub(crate) fn add(&mut self, id: ContentId, content: &[u8]) -> Result<(), Error> {
        if self.waiting.contains_key(&id) {
            return Ok(());
        }
        self.waiting.insert(id, Compressed::of(content));
        self.waiting_bytes += content.len() + BYTES_PER_ROW;
        if self.waiting_bytes >= BYTES_AT_ONCE {
            self.flush()?;
        }
        Ok(())
    }

    /// Writes the contents that are waiting. It must be called after the last `add`.
    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        self.waiting_bytes = 0;
        self.database.transaction(|database| {
            for (id, compressed) in self.waiting.drain() {
                database.blobs().insert(id, &compressed)?;
            }
            Ok(())
        })
    }
}
