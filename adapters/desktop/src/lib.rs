//! The machine that the user sits at: its clipboard, browser, notifications, editor, images and unsent drafts.
//!
//! This crate must never know the engine or the interface. It reads only the environment that it is given.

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

use self::browser::SystemBrowser;
use self::clipboard::SystemClipboard;
use self::drafts::DraftFiles;
use self::editor::ExternalEditor;
use self::images::LocalImages;
pub use self::images::{image, is_image};
use self::notifier::SystemNotifier;
use self::program::ProgramRunner;

/// Builds the desktop of this machine, without doing any I/O. The drafts of `workspace` are kept under `state`, which
/// is the user's state folder.
pub fn local(env: &Environment, state: &Path, workspace: &Path) -> Desktop {
    let runner = ProgramRunner::new(env.clone());
    Desktop {
        notifier: Arc::new(SystemNotifier { runner: runner.clone() }),
        editor: editor(env),
        browser: Arc::new(SystemBrowser { runner: runner.clone() }),
        clipboard: Arc::new(SystemClipboard { runner }),
        drafts: Arc::new(DraftFiles::new(state, workspace)),
        files: Arc::new(LocalImages),
    }
}

/// Returns the editor that `EDITOR` or `VISUAL` names, if either does.
pub fn editor(env: &Environment) -> Option<Arc<dyn TextEditor>> {
    let editor = ExternalEditor::from_env(ProgramRunner::new(env.clone()))?;
    Some(Arc::new(editor))
}
