//! The input side of a job's pseudo-terminal.

use std::io;
use std::time::Duration;

use crush_domain::text;
use crush_process::Keyboard;
use parking_lot::Mutex;

/// Typing is given up after this long, since the program is then not reading its input.
const TYPING_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_UNFINISHED_BYTES: usize = 16 * 1024;

pub(crate) struct Terminal {
    keyboard: tokio::sync::Mutex<Keyboard>,
    /// What has been typed of a shell command that is not complete yet, such as one whose line ends in a backslash.
    unfinished: Mutex<String>,
}

impl Terminal {
    pub(crate) fn new(keyboard: Keyboard) -> Self {
        Self { keyboard: keyboard.into(), unfinished: Mutex::default() }
    }

    pub(crate) fn unfinished(&self) -> String {
        self.unfinished.lock().clone()
    }

    pub(crate) fn set_unfinished(&self, text: &str) {
        *self.unfinished.lock() = text::tail(text, MAX_UNFINISHED_BYTES).to_owned();
    }

    pub(crate) async fn type_text(&self, text: &str) -> io::Result<()> {
        let typing = async { self.keyboard.lock().await.type_text(text).await };
        match tokio::time::timeout(TYPING_TIMEOUT, typing).await {
            Ok(typed) => typed,
            Err(_) => Err(io::Error::new(io::ErrorKind::TimedOut, "the program is not reading its input")),
        }
    }
}
