//! Switches the terminal into the modes that the interface needs, and back again even after a panic.

use std::sync::Arc;
use std::{io, panic, thread};

use crossterm::event::{DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange};
use crossterm::style::Print;
use crossterm::terminal::{EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use parking_lot::Mutex;

use super::platform::{disable_mouse, enable_mouse};
use super::sequences::{
    DISABLE_EXTENDED_KEYS, ENABLE_EXTENDED_KEYS, HIDE_PROGRESS, RESTORE_TITLE, SAVE_TITLE, STARTUP_QUERIES,
};

/// Keeps the terminal in raw mode on the alternate screen until it is dropped.
pub(super) struct TerminalModes {
    has_progress_bar: bool,
    /// The message of the latest panic, which is empty before the first. It is `None` once the terminal is restored.
    panic_message: Arc<Mutex<Option<String>>>,
}

impl TerminalModes {
    pub(super) fn enter(has_progress_bar: bool) -> io::Result<Self> {
        crossterm::terminal::enable_raw_mode()?;
        // The guard is made first, so that it restores the terminal if a later step fails.
        let modes = Self { has_progress_bar, panic_message: Arc::new(Mutex::new(Some(String::new()))) };
        modes.capture_panics();
        let mut stdout = io::stdout();
        queue!(stdout, EnterAlternateScreen, EnableBracketedPaste, EnableFocusChange, Print(ENABLE_EXTENDED_KEYS))?;
        execute!(stdout, enable_mouse(), Print(SAVE_TITLE), Print(STARTUP_QUERIES))?;
        Ok(modes)
    }

    /// Keeps panic messages off the screen. A hook cannot tell whether its panic will be caught, so it only logs and
    /// records the message. If the panic unwinds as far as this guard, the message is printed then.
    fn capture_panics(&self) {
        let panic_message = Arc::clone(&self.panic_message);
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match &mut *panic_message.lock() {
            Some(message) => {
                *message = panic.to_string();
                tracing::error!("{message}");
            }
            None => previous_hook(panic),
        }));
    }
}

impl Drop for TerminalModes {
    fn drop(&mut self) {
        // Errors are ignored, because these calls fail only when there is no terminal left to restore.
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            Print(DISABLE_EXTENDED_KEYS),
            disable_mouse(),
            Print(RESTORE_TITLE),
            Print(if self.has_progress_bar { HIDE_PROGRESS } else { "" }),
            DisableFocusChange,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = crossterm::terminal::disable_raw_mode();
        let panic_message = self.panic_message.lock().take();
        if thread::panicking()
            && let Some(message) = panic_message
        {
            let _ = execute!(io::stderr(), Print(format!("crush {message}\n")));
        }
    }
}
