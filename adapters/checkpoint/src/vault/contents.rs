//! Contents, compressed and kept once under their hashes.

use std::collections::HashMap;

use crush_domain::project::checkpoint::{ContentId, Node};
use diesel::prelude::*;

use super::rows::contents;
use super::{SharedVault, Vault};
use crate::disk::{self, Snapshot};
use crate::error::Error;

const BYTES_AT_ONCE: usize = 4 << 20;

struct Packed {
    bytes: usize,
    lz4: Vec<u8>,
}

impl Packed {
    fn of(content: &[u8]) -> Self {
        Self { bytes: content.len(), lz4: lz4_flex::block::compress(content) }
    }
}

impl Vault {
    pub(crate) fn holds(&mut self, id: ContentId) -> Result<bool, Error> {
        Ok(diesel::select(diesel::dsl::exists(contents::table.find(&id[..]))).get_result(&mut self.db)?)
    }

    /// Keeps a copy of the snapshot's content, and returns its node.
    pub(crate) fn keep(&mut self, snapshot: &Snapshot) -> Result<Node, Error> {
        if let Some(id) = snapshot.node.content() {
            self.add_content(id, &snapshot.content)?;
        }
        Ok(snapshot.node)
    }

    pub(crate) fn add_content(&mut self, id: ContentId, content: &[u8]) -> Result<(), Error> {
        if self.holds(id)? { Ok(()) } else { self.insert(id, &Packed::of(content)) }
    }

    fn insert(&mut self, id: ContentId, packed: &Packed) -> Result<(), Error> {
        let row = (contents::id.eq(&id[..]), contents::bytes.eq(packed.bytes as i64), contents::lz4.eq(&packed.lz4));
        diesel::insert_or_ignore_into(contents::table).values(row).execute(&mut self.db)?;
        Ok(())
    }

    pub(crate) fn content(&mut self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Error> {
        let max_bytes = (max_bytes as u64).min(disk::MAX_NAMED_BYTES).cast_signed();
        let found = contents::table.find(&id[..]).filter(contents::bytes.between(0, max_bytes));
        let row: Option<(i64, Vec<u8>)> =
            found.select((contents::bytes, contents::lz4)).first(&mut self.db).optional()?;
        let Some((bytes, lz4)) = row else { return Ok(None) };
        match lz4_flex::block::decompress(&lz4, bytes as usize) {
            Ok(content) if disk::id_of(&content) == id => Ok(Some(content)),
            _ => Err(Error::Database("a copy is malformed".into())),
        }
    }
}

/// Adds many contents in short transactions, so that file tools can write in between. No row names these contents
/// yet, so the caller holds the scan lock, which keeps pruning away.
pub(crate) struct Copier<'a> {
    vault: &'a SharedVault,
    waiting: HashMap<ContentId, Packed>,
    waiting_bytes: usize,
}

impl<'a> Copier<'a> {
    pub(crate) fn new(vault: &'a SharedVault) -> Self {
        Self { vault, waiting: HashMap::new(), waiting_bytes: 0 }
    }

    pub(crate) fn add(&mut self, id: ContentId, content: &[u8]) -> Result<(), Error> {
        if self.waiting.contains_key(&id) {
            return Ok(());
        }
        self.waiting.insert(id, Packed::of(content));
        self.waiting_bytes += content.len() + 1000;
        if self.waiting_bytes >= BYTES_AT_ONCE { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        self.waiting_bytes = 0;
        self.vault.transaction(|vault| {
            for (id, packed) in self.waiting.drain() {
                vault.insert(id, &packed)?;
            }
            Ok(())
        })
    }
}
