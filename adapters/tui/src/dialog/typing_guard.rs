//! Keeps keys that were meant for the editor from answering a dialog that has just appeared.

use std::time::Duration;

use tokio::time::Instant;

use crate::input::Input;

const PAUSE: Duration = Duration::from_millis(425);
const LONGEST: Duration = Duration::from_millis(1500);

pub(crate) struct TypingGuard {
    lifts_at: Instant,
    latest: Instant,
}

impl TypingGuard {
    pub(crate) fn new(active: bool) -> Self {
        let now = Instant::now();
        Self { lifts_at: if active { now + PAUSE } else { now }, latest: now + LONGEST }
    }

    pub(crate) fn ignores(&mut self, input: &Input) -> bool {
        let now = Instant::now();
        let ignores = now < self.lifts_at && !matches!(input, Input::Wheel(_));
        if ignores {
            self.lifts_at = (now + PAUSE).min(self.latest);
        }
        ignores
    }
}
