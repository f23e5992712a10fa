//! The ports to the machine that the user sits at. A front end calls them itself, since the workspace may be remote.
//!
//! Every call may block, so make it off the thread that draws.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, Media};

use crate::protocol::Prompt;

/// All the desktop ports, which a front end is given together.
#[derive(Clone)]
pub struct Desktop {
    pub notifier: Arc<dyn Notifier>,
    pub clipboard: Arc<dyn Clipboard>,
    pub browser: Arc<dyn Browser>,
    pub drafts: Arc<dyn Drafts>,
    pub files: Arc<dyn LocalFiles>,
    /// The user's text editor, or `None` if they have not named one.
    pub editor: Option<Arc<dyn TextEditor>>,
}

/// Shows the system's own notifications. A front end writes those that a terminal shows by itself.
pub trait Notifier: Send + Sync {
    /// Shows a notification. It fails if the system has no service for them.
    fn notify(&self, title: &str, body: &str) -> Result<(), Failure>;
}

/// The user's web browser.
pub trait Browser: Send + Sync {
    /// Opens a web address, or an HTML file by its absolute path.
    fn open(&self, address: &str) -> Result<(), Failure>;
}

/// The system's clipboard.
pub trait Clipboard: Send + Sync {
    /// Puts text on the clipboard.
    fn copy(&self, text: &str) -> Result<(), Failure>;

    /// Returns the text or the image that is on the clipboard.
    fn paste(&self) -> Result<Pasted, Failure>;
}

/// The content of the clipboard.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pasted {
    /// Plain text.
    Text(String),
    /// An image, such as a screenshot.
    Image(Media),
}

/// Keeps the prompt that the user is typing, so that it survives a crash.
pub trait Drafts: Send + Sync {
    /// Takes the draft that an ended process left in this workspace. No other process gets the same one.
    fn recover(&self) -> Option<Prompt>;

    /// Saves this process's draft. Saving an empty one leaves nothing behind.
    fn save(&self, draft: &Prompt) -> Result<(), Failure>;
}

/// Reads the user's own disk, so that they can pick an image to attach.
pub trait LocalFiles: Send + Sync {
    /// The folders and the images in `folder`, folders first.
    fn list(&self, folder: &Path) -> Result<Vec<LocalEntry>, Failure>;

    /// Loads an image as an attachment, scaled down if providers would refuse its size.
    fn image(&self, path: &Path) -> Result<Attachment, Failure>;

    /// An image scaled to fit in the given number of pixels.
    fn thumbnail(&self, path: &Path, width: u32, height: u32) -> Result<Pixels, Failure>;
}

/// A folder or an image in a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LocalEntry {
    pub path: PathBuf,
    pub is_folder: bool,
}

/// A small image that is ready to draw.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pixels {
    pub width: u32,
    /// The red, green and blue values of each pixel, row by row.
    pub rgb: Vec<[u8; 3]>,
}

/// The external editor in which the user can write a prompt.
pub trait TextEditor: Send + Sync {
    /// Lets the user change `text` in their editor, which has the terminal until it ends.
    fn edit(&self, text: &str) -> Result<String, Failure>;
}
