//! A desktop in memory, which tests fill and inspect.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::message::Attachment;
use crush_ports::desktop::{
    Browser, Clipboard, Desktop, Drafts, LocalEntry, LocalFiles, Notifier, Pasted, Pixels, TextEditor,
};
use crush_ports::protocol::Prompt;
use parking_lot::{Mutex, MutexGuard};

/// What the desktop holds, and what has been done to it.
#[derive(Default)]
pub(super) struct DesktopState {
    pub notifications: Vec<(String, String)>,
    pub lacks_notifier: bool,
    pub opened: Vec<String>,
    pub clipboard: Option<Pasted>,
    /// The saved draft, which is also the one recovered.
    pub draft: Option<Prompt>,
    pub folders: BTreeMap<PathBuf, Vec<LocalEntry>>,
    pub images: BTreeMap<PathBuf, Attachment>,
    /// What the editor adds to a text. `None` at the start means that there is no editor.
    pub editor_adds: Option<String>,
}

/// Implements every desktop port. Its clones share one state.
#[derive(Clone, Default)]
pub(super) struct FakeDesktop(Arc<Mutex<DesktopState>>);

impl FakeDesktop {
    pub(super) fn state(&self) -> MutexGuard<'_, DesktopState> {
        self.0.lock()
    }

    pub(super) fn ports(&self) -> Desktop {
        let fake = Arc::new(self.clone());
        let has_editor = self.state().editor_adds.is_some();
        let editor: Option<Arc<dyn TextEditor>> = if has_editor { Some(fake.clone()) } else { None };
        Desktop {
            notifier: fake.clone(),
            browser: fake.clone(),
            clipboard: fake.clone(),
            drafts: fake.clone(),
            files: fake,
            editor,
        }
    }
}

impl Notifier for FakeDesktop {
    fn notify(&self, title: &str, body: &str) -> Result<(), Failure> {
        if self.state().lacks_notifier {
            return Err(Failure::new("no notification service"));
        }
        self.state().notifications.push((title.to_owned(), body.to_owned()));
        Ok(())
    }
}

impl Browser for FakeDesktop {
    fn open(&self, address: &str) -> Result<(), Failure> {
        self.state().opened.push(address.into());
        Ok(())
    }
}

impl Clipboard for FakeDesktop {
    fn copy(&self, text: &str) -> Result<(), Failure> {
        self.state().clipboard = Some(Pasted::Text(text.to_owned()));
        Ok(())
    }

    fn paste(&self) -> Result<Pasted, Failure> {
        self.state().clipboard.clone().ok_or_else(|| Failure::new("the clipboard is empty"))
    }
}

impl Drafts for FakeDesktop {
    fn recover(&self) -> Option<Prompt> {
        self.state().draft.clone()
    }

    fn save(&self, draft: &Prompt) -> Result<(), Failure> {
        self.state().draft = if *draft == Prompt::default() { None } else { Some(draft.clone()) };
        Ok(())
    }
}

impl LocalFiles for FakeDesktop {
    fn list(&self, folder: &Path) -> Result<Vec<LocalEntry>, Failure> {
        self.state().folders.get(folder).cloned().ok_or_else(|| Failure::new("no such folder"))
    }

    fn image(&self, path: &Path) -> Result<Attachment, Failure> {
        self.state().images.get(path).cloned().ok_or_else(|| Failure::new("no such image"))
    }

    fn thumbnail(&self, path: &Path, width: u32, height: u32) -> Result<Pixels, Failure> {
        self.image(path)?;
        Ok(Pixels { width, rgb: vec![[200, 100, 0]; (width * height) as usize] })
    }
}

impl TextEditor for FakeDesktop {
    fn edit(&self, text: &str) -> Result<String, Failure> {
        self.state()
            .editor_adds
            .as_ref()
            .map(|added| format!("{text}{added}"))
            .ok_or_else(|| Failure::new("the editor failed"))
    }
}
