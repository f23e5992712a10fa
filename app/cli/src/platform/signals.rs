//! Catches the signals that ask the process to exit, so that it can store the session and stop its children first.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use crush_domain::failure::Failure;
use crush_headless::Status;
use crush_ports::desktop::TextEditor;
use parking_lot::Mutex;

use super::{INTERRUPT, SignalListener, system};

/// The Ctrl+C that ended the user's editor may reach us just after the editor has exited, so it is ignored this long.
const EDITOR_GRACE: Duration = Duration::from_millis(500);

/// The signal handlers of the process.
pub(crate) struct Signals {
    listeners: Vec<SignalListener>,
    editor: EditorWatch,
}

impl Signals {
    /// Installs the handlers. A signal that arrives before anything waits for it is not lost.
    pub(crate) fn listen() -> Result<Self, Failure> {
        let listeners = system::listen_for_exit_signals()
            .map_err(|error| Failure::new(format!("cannot listen for signals: {error}")))?;
        Ok(Self { listeners, editor: EditorWatch::default() })
    }

    pub(crate) fn editor_watch(&self) -> EditorWatch {
        self.editor.clone()
    }

    /// Waits for a signal, and returns its number.
    pub(crate) async fn wait(mut self) -> u8 {
        std::future::poll_fn(|context| self.poll_signal(context)).await
    }

    /// Does `work`, or drops it if a signal comes first.
    pub(crate) async fn run_until_signal(
        self,
        work: impl Future<Output = Result<Status, Failure>>,
    ) -> Result<Status, Failure> {
        tokio::select! {
            biased;
            number = self.wait() => Ok(Status::Signalled(number)),
            status = work => status,
        }
    }

    fn poll_signal(&mut self, context: &mut Context<'_>) -> Poll<u8> {
        for listener in &mut self.listeners {
            while let Poll::Ready(Some(())) = (listener.poll)(context) {
                let is_for_the_editor = listener.number == INTERRUPT && self.editor.has_terminal();
                if !is_for_the_editor {
                    return Poll::Ready(listener.number);
                }
            }
        }
        Poll::Pending
    }
}

/// Tracks whether the user's editor has the terminal. While it has, Ctrl+C is meant for the editor and not for us.
#[derive(Clone, Default)]
pub(crate) struct EditorWatch {
    state: Arc<Mutex<EditorState>>,
}

#[derive(Default)]
enum EditorState {
    #[default]
    NeverOpened,
    Open,
    ClosedAt(Instant),
}

impl EditorWatch {
    /// Returns an editor that does the same as `editor`, and reports when it opens and closes.
    pub(crate) fn wrap(&self, editor: Arc<dyn TextEditor>) -> Arc<dyn TextEditor> {
        Arc::new(WatchedEditor { state: self.state.clone(), editor })
    }

    fn has_terminal(&self) -> bool {
        match *self.state.lock() {
            EditorState::NeverOpened => false,
            EditorState::Open => true,
            EditorState::ClosedAt(time) => time.elapsed() < EDITOR_GRACE,
        }
    }
}

struct WatchedEditor {
    state: Arc<Mutex<EditorState>>,
    editor: Arc<dyn TextEditor>,
}

impl TextEditor for WatchedEditor {
    fn edit(&self, text: &str) -> Result<String, Failure> {
        *self.state.lock() = EditorState::Open;
        let edited = self.editor.edit(text);
        *self.state.lock() = EditorState::ClosedAt(Instant::now());
        edited
    }
}
