//! The machine that the user sits at: its clipboard, browser, notifications, editor, images and unsent drafts.
//!
//! This crate must never know the engine or the interface. It reads only the environment that it is handed.

mod browser;
mod clipboard;
mod drafts;
mod editor;
mod images;
mod notifier;
mod program;
mod system;

use std::path::Path;
use std::sync::Arc;

use crush_domain::environment::Environment;
use crush_ports::desktop::{Desktop, TextEditor};

pub use self::images::{image, is_image};

/// Does no I/O. Drafts of `workspace` are kept under `state`, the user's state folder.
pub fn local(env: &Environment, state: &Path, workspace: &Path) -> Desktop {
    let programs = program::Programs(Arc::new(env.clone()));
    Desktop {
        notifier: Arc::new(notifier::SystemNotifier(programs.clone())),
        editor: editor(env),
        browser: Arc::new(browser::SystemBrowser(programs.clone())),
        clipboard: Arc::new(clipboard::SystemClipboard(programs)),
        drafts: Arc::new(drafts::DraftFiles::new(state, workspace)),
        files: Arc::new(images::Images),
    }
}

/// `None` if the user has named none.
pub fn editor(env: &Environment) -> Option<Arc<dyn TextEditor>> {
    editor::ExternalEditor::named(&program::Programs(Arc::new(env.clone()))).map(|editor| Arc::new(editor) as _)
}
