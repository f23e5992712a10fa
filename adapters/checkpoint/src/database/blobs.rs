//! Stores file contents, each compressed and kept once under its hash.

use crush_domain::project::checkpoint::{ContentId, Node};
use diesel::prelude::*;

use super::rows::contents;
use crate::disk::{self, Snapshot};
use crate::error::Error;

/// A compressed content and its original size.
pub(super) struct Compressed {
    bytes: usize,
    lz4: Vec<u8>,
}

impl Compressed {
    pub(super) fn of(content: &[u8]) -> Self {
        Self { bytes: content.len(), lz4: lz4_flex::block::compress(content) }
    }
}

/// Reads and writes the `contents` table.
pub(crate) struct BlobStore<'a> {
    connection: &'a mut SqliteConnection,
}

impl<'a> BlobStore<'a> {
    pub(super) fn new(connection: &'a mut SqliteConnection) -> Self {
        Self { connection }
    }

    pub(crate) fn contains(&mut self, id: ContentId) -> Result<bool, Error> {
        Ok(diesel::select(diesel::dsl::exists(contents::table.find(&id[..]))).get_result(self.connection)?)
    }

    /// Keeps a copy of the snapshot's content, and returns its node.
    pub(crate) fn add_snapshot(&mut self, snapshot: &Snapshot) -> Result<Node, Error> {
        if let Some(id) = snapshot.node.content() {
            self.add_content(id, &snapshot.content)?;
        }
        Ok(snapshot.node)
    }

    pub(crate) fn add_content(&mut self, id: ContentId, content: &[u8]) -> Result<(), Error> {
        if self.contains(id)? {
            return Ok(());
        }
        self.insert(id, &Compressed::of(content))
    }

    pub(super) fn insert(&mut self, id: ContentId, compressed: &Compressed) -> Result<(), Error> {
        let row =
            (contents::id.eq(&id[..]), contents::bytes.eq(compressed.bytes as i64), contents::lz4.eq(&compressed.lz4));
        diesel::insert_or_ignore_into(contents::table).values(row).execute(self.connection)?;
        Ok(())
    }

    /// Returns a content, or `None` if it is missing or larger than `max_bytes`. A wrong hash counts as damage to the
    /// database.
    pub(crate) fn content(&mut self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Error> {
        let max_bytes = (max_bytes as u64).min(disk::MAX_NAMED_BYTES).cast_signed();
        let found = contents::table.find(&id[..]).filter(contents::bytes.between(0, max_bytes));
        let row: Option<(i64, Vec<u8>)> =
            found.select((contents::bytes, contents::lz4)).first(self.connection).optional()?;
        let Some((bytes, lz4)) = row else { return Ok(None) };
        match lz4_flex::block::decompress(&lz4, bytes as usize) {
            Ok(content) if disk::id_of(&content) == id => Ok(Some(content)),
            _ => Err(Error::Database("a copy is malformed".into())),
        }
    }
}
