//! The machine that the user sits at. A front end drives these ports itself, since the workspace may be remote.
//!
//! Every call may block, so make it off the thread that draws.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, Media};

use crate::protocol::Prompt;

#[derive(Clone)]
pub struct Desktop {
    pub notifier: Arc<dyn Notifier>,
    pub clipboard: Arc<dyn Clipboard>,
    pub browser: Arc<dyn Browser>,
    pub drafts: Arc<dyn Drafts>,
    pub files: Arc<dyn LocalFiles>,
    /// `None` if the user has named no editor.
    pub editor: Option<Arc<dyn TextEditor>>,
}

/// The system's own notifications. Those that a terminal shows are the front end's to write.
pub trait Notifier: Send + Sync {
    /// Fails where there is no such service.
    fn notify(&self, title: &str, body: &str) -> Result<(), Failure>;
}

pub trait Browser: Send + Sync {
    /// Opens a web address, or an HTML file by its absolute path.
    fn open(&self, address: &str) -> Result<(), Failure>;
}

pub trait Clipboard: Send + Sync {
    fn copy(&self, text: &str) -> Result<(), Failure>;

    fn paste(&self) -> Result<Pasted, Failure>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pasted {
    Text(String),
    Image(Media),
}

/// Keeps an unsent draft through a crash.
pub trait Drafts: Send + Sync {
    /// The draft that an ended process left in this workspace. No other process gets the same one.
    fn recover(&self) -> Option<Prompt>;

    /// An empty draft leaves nothing behind.
    fn save(&self, draft: &Prompt) -> Result<(), Failure>;
}

/// For picking images.
pub trait LocalFiles: Send + Sync {
    /// The folders and the images in `folder`, folders first.
    fn list(&self, folder: &Path) -> Result<Vec<LocalEntry>, Failure>;

    /// An image that is ready to send, scaled down if providers would refuse its size.
    fn image(&self, path: &Path) -> Result<Attachment, Failure>;

    /// An image scaled to fit in the given number of pixels.
    fn thumbnail(&self, path: &Path, width: u32, height: u32) -> Result<Pixels, Failure>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LocalEntry {
    pub path: PathBuf,
    pub is_folder: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pixels {
    pub width: u32,
    /// Row by row.
    pub rgb: Vec<[u8; 3]>,
}

pub trait TextEditor: Send + Sync {
    /// Lets the user change `text` in their editor, which has the terminal until it ends.
    fn edit(&self, text: &str) -> Result<String, Failure>;
}
