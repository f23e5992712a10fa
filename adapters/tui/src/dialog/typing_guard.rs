//! Keeps keys that were meant for the editor from answering a dialog that has just appeared.

use std::time::Duration;

use crossterm::event::KeyEvent;
use tokio::time::Instant;

use crate::input::Input;

const PAUSE: Duration = Duration::from_millis(425);
/// One key pressed over and over for this long is an answer, and not typing.
const INSISTENCE: Duration = Duration::from_millis(1500);

pub(crate) struct TypingGuard {
    lifts_at: Instant,
    /// The latest key, and since when no other has come.
    repeated: (Option<KeyEvent>, Instant),
}

impl TypingGuard {
    pub(crate) fn new(active: bool) -> Self {
        let now = Instant::now();
        Self { lifts_at: if active { now + PAUSE } else { now }, repeated: (None, now) }
    }

    pub(crate) fn ignores(&mut self, input: &Input) -> bool {
        let now = Instant::now();
        let ignores = now < self.lifts_at && !matches!(input, Input::Wheel(_));
        if ignores {
            if input.key() != self.repeated.0 {
                self.repeated = (input.key(), now);
            }
            self.lifts_at = (now + PAUSE).min(self.repeated.1 + INSISTENCE);
        }
        ignores
    }
}
