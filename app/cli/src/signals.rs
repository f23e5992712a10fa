//! Signals that ask us to end. They are caught so that the session is stored and children are stopped first.

use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use crush_domain::failure::Failure;
use crush_ports::desktop::TextEditor;

use crate::platform::{self, INTERRUPT, Listener};
use crate::status::Status;

/// The Ctrl+C that ended the editor may reach us just after its end.
const AFTER_EDITOR: Duration = Duration::from_millis(500);

pub(crate) struct Signals {
    listeners: Vec<Listener>,
    pub editing: Editing,
}

/// While the user's editor has the terminal, Ctrl+C is meant for it. `None` until that has ended.
#[derive(Clone)]
pub(crate) struct Editing(Arc<Mutex<Option<Instant>>>);

impl Editing {
    pub(crate) fn with(self, editor: Arc<dyn TextEditor>) -> Arc<dyn TextEditor> {
        Arc::new(Watched { editing: self, editor })
    }

    fn lasts_until(&self, end: Option<Instant>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = end;
    }

    fn is_on(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_none_or(|end| Instant::now() < end)
    }
}

struct Watched {
    editing: Editing,
    editor: Arc<dyn TextEditor>,
}

impl TextEditor for Watched {
    fn edit(&self, text: &str) -> Result<String, Failure> {
        self.editing.lasts_until(None);
        let edited = self.editor.edit(text);
        self.editing.lasts_until(Some(Instant::now() + AFTER_EDITOR));
        edited
    }
}

impl Signals {
    pub(crate) fn listen() -> Result<Self, Failure> {
        let listeners =
            platform::requests_to_end().map_err(|error| Failure::new(format!("cannot listen for signals: {error}")))?;
        Ok(Self { listeners, editing: Editing(Arc::new(Mutex::new(Some(Instant::now())))) })
    }

    /// Does `work`, or drops it when a signal comes first.
    pub(crate) async fn or_interrupted(
        mut self,
        work: impl Future<Output = Result<Status, Failure>>,
    ) -> Result<Status, Failure> {
        let signalled = std::future::poll_fn(|context| {
            for (number, poll) in &mut self.listeners {
                while let Poll::Ready(Some(())) = poll(context) {
                    if *number != INTERRUPT || !self.editing.is_on() {
                        return Poll::Ready(*number);
                    }
                }
            }
            Poll::Pending
        });
        tokio::select! {
            biased;
            number = signalled => Ok(Status::Signalled(number)),
            status = work => status,
        }
    }
}
