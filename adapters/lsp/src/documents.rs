//! Keeps a server's copies of files the same as those on disk.

use std::path::{Path, PathBuf};

use crush_domain::session::Digest;
use serde_json::json;
use tokio::time::Instant;

use crate::connection::Connection;
use crate::known;
use crate::positions::{Text, uri};

/// Each is read again before every question.
const MAX_OPEN: usize = 50;

/// The most recently named last.
#[derive(Default)]
pub(crate) struct Documents(Vec<Document>);

#[derive(Clone)]
pub(crate) struct Document {
    pub path: PathBuf,
    pub version: i64,
    pub sent_at: Instant,
    digest: Digest,
}

impl Documents {
    /// Opens `named`, and sends whatever has changed, whoever changed it. Returns `named`, or with none, all.
    pub(crate) fn sync(&mut self, named: &[PathBuf], connection: &Connection) -> Vec<Document> {
        self.0.retain_mut(|document| document.follow_disk(connection));
        for path in named {
            let known = self.0.iter().position(|document| document.path == *path).map(|at| self.0.remove(at));
            self.0.extend(known.or_else(|| Document::open(path, connection)));
        }
        for document in self.0.drain(..self.0.len().saturating_sub(MAX_OPEN.max(named.len()))) {
            document.close(connection);
        }
        self.0.iter().filter(|document| named.is_empty() || named.contains(&document.path)).cloned().collect()
    }
}

impl Document {
    fn open(path: &Path, connection: &Connection) -> Option<Self> {
        let text = Text::read(path)?;
        let item = json!({"uri": uri(path), "languageId": known::language(path), "version": 1, "text": text.shown()});
        connection.notify("textDocument/didOpen", json!({"textDocument": item}));
        connection.notify("textDocument/didSave", json!({"textDocument": {"uri": uri(path)}}));
        Some(Self {
            path: path.into(),
            version: 1,
            sent_at: Instant::now(),
            digest: Digest::of(text.shown().as_bytes()),
        })
    }

    /// Says whether it is still open.
    fn follow_disk(&mut self, connection: &Connection) -> bool {
        let Some(text) = Text::read(&self.path) else {
            self.close(connection);
            return false;
        };
        let digest = Digest::of(text.shown().as_bytes());
        if digest != self.digest {
            (self.version, self.sent_at, self.digest) = (self.version + 1, Instant::now(), digest);
            let document = json!({"uri": uri(&self.path), "version": self.version});
            let change = json!({"textDocument": document, "contentChanges": [{"text": text.shown()}]});
            connection.notify("textDocument/didChange", change);
            connection.notify("textDocument/didSave", json!({"textDocument": {"uri": uri(&self.path)}}));
        }
        true
    }

    fn close(&self, connection: &Connection) {
        connection.notify("textDocument/didClose", json!({"textDocument": {"uri": uri(&self.path)}}));
    }
}
