//! Keeps a server's copies of the open files the same as those on disk.

use std::path::{Path, PathBuf};

use crush_domain::session::Digest;
use tokio::time::Instant;
use tower_lsp::lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
};
use tower_lsp::lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, DidSaveTextDocumentParams,
    TextDocumentContentChangeEvent, TextDocumentIdentifier, TextDocumentItem, Url, VersionedTextDocumentIdentifier,
};

use crate::connection::Connection;
use crate::known;
use crate::positions::SourceText;

/// Few files are kept open, because each of them is read again before every question.
const MAX_OPEN: usize = 50;

/// The files that a server has open.
#[derive(Default)]
pub(crate) struct OpenDocuments {
    /// The most recently used document is last.
    documents: Vec<Document>,
}

impl OpenDocuments {
    /// Sends whatever has changed in the open files, whoever changed it, and then opens `paths`.
    ///
    /// Returns the documents of those `paths` that can be read or, if there are no `paths`, all open documents.
    pub(crate) fn sync(&mut self, paths: &[PathBuf], connection: &Connection) -> Vec<Document> {
        for mut document in std::mem::take(&mut self.documents) {
            match SourceText::read(&document.path) {
                Some(text) => {
                    document.update(&text, connection);
                    self.documents.push(document);
                }
                None => document.close(connection),
            }
        }
        for path in paths {
            self.open_or_touch(path, connection);
        }
        let excess = self.documents.len().saturating_sub(MAX_OPEN.max(paths.len()));
        for document in self.documents.drain(..excess) {
            document.close(connection);
        }
        self.documents.iter().filter(|document| paths.is_empty() || paths.contains(&document.path)).cloned().collect()
    }

    /// The open documents, the most recently used first.
    pub(crate) fn most_recent_first(&self) -> Vec<Document> {
        self.documents.iter().rev().cloned().collect()
    }

    /// Makes the file the most recently used document, and opens it first if need be.
    fn open_or_touch(&mut self, path: &Path, connection: &Connection) {
        if let Some(index) = self.documents.iter().position(|document| document.path == path) {
            let document = self.documents.remove(index);
            self.documents.push(document);
        } else if let Some(document) = Document::open(path, connection) {
            self.documents.push(document);
        }
    }
}

/// A file as it was last sent to the server.
#[derive(Clone)]
pub(crate) struct Document {
    pub path: PathBuf,
    pub version: i32,
    pub sent_at: Instant,
    pub uri: Url,
    digest: Digest,
}

impl Document {
    /// Sends the file to the server. Returns `None` if it cannot be read.
    fn open(path: &Path, connection: &Connection) -> Option<Self> {
        let text = SourceText::read(path)?;
        let uri = Url::from_file_path(path).ok()?;
        let version = 1;
        let text_document = TextDocumentItem::new(uri.clone(), known::language(path), version, text.content().into());
        connection.notify::<DidOpenTextDocument>(DidOpenTextDocumentParams { text_document });
        let digest = Digest::of(text.content().as_bytes());
        let document = Self { path: path.into(), version, sent_at: Instant::now(), uri, digest };
        document.notify_saved(connection);
        Some(document)
    }

    /// Sends the whole of `text` as a new version, if it differs from what the server has.
    fn update(&mut self, text: &SourceText, connection: &Connection) {
        let digest = Digest::of(text.content().as_bytes());
        if digest == self.digest {
            return;
        }
        self.version += 1;
        self.sent_at = Instant::now();
        self.digest = digest;
        let change = TextDocumentContentChangeEvent { range: None, range_length: None, text: text.content().into() };
        connection.notify::<DidChangeTextDocument>(DidChangeTextDocumentParams {
            text_document: VersionedTextDocumentIdentifier::new(self.uri.clone(), self.version),
            content_changes: vec![change],
        });
        self.notify_saved(connection);
    }

    /// What we send is always on disk already, and some servers check a file only when it is saved.
    fn notify_saved(&self, connection: &Connection) {
        let text_document = TextDocumentIdentifier::new(self.uri.clone());
        connection.notify::<DidSaveTextDocument>(DidSaveTextDocumentParams { text_document, text: None });
    }

    fn close(self, connection: &Connection) {
        let text_document = TextDocumentIdentifier::new(self.uri);
        connection.notify::<DidCloseTextDocument>(DidCloseTextDocumentParams { text_document });
    }
}
