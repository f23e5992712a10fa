//! Escape sequences that control the terminal without drawing anything. Text from outside is sanitized and cut to one
//! short line before it goes into a sequence.

use crate::widgets::text::shorten;

/// The text of a title or a notification is cut to this many cells.
const MAX_TEXT_WIDTH: usize = 200;

/// Turns on reports of buttons, drags and the wheel. Crossterm's own command would also report every move of the
/// mouse, which would wake an idle screen.
pub(super) const ENABLE_MOUSE: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
pub(super) const DISABLE_MOUSE: &str = "\x1b[?1006l\x1b[?1003l\x1b[?1002l\x1b[?1000l";
/// Asks the terminal to tell keys such as shift+enter and enter apart. A terminal that cannot do so ignores the
/// request, and a Windows console needs none.
pub(super) const ENABLE_EXTENDED_KEYS: &str = if cfg!(windows) { "" } else { "\x1b[>1u" };
pub(super) const DISABLE_EXTENDED_KEYS: &str = if cfg!(windows) { "" } else { "\x1b[<1u" };
pub(super) const SAVE_TITLE: &str = "\x1b[22;0t";
pub(super) const RESTORE_TITLE: &str = "\x1b[23;0t";
/// Asks the terminal for its background colour, and whether it supports notifications by OSC 99. A terminal ignores a
/// query that it does not know.
pub(super) const STARTUP_QUERIES: &str = "\x1b]11;?\x1b\\\x1b]99;i=crush:p=?;\x1b\\";
const SHOW_PROGRESS: &str = "\x1b]9;4;3\x07";
pub(super) const HIDE_PROGRESS: &str = "\x1b]9;4;0\x07";
pub(crate) const BELL: &str = "\x07";

/// Takes the mouse from the terminal, or gives it back.
pub(crate) fn mouse(is_on: bool) -> &'static str {
    if is_on { ENABLE_MOUSE } else { DISABLE_MOUSE }
}

/// Turns reports of every mouse move on or off. Drags are reported either way.
pub(crate) fn hover(is_on: bool) -> &'static str {
    if is_on { "\x1b[?1003h" } else { "\x1b[?1003l\x1b[?1002h" }
}

/// Shows or hides the terminal's own progress bar.
pub(crate) fn progress(is_busy: bool) -> &'static str {
    if is_busy { SHOW_PROGRESS } else { HIDE_PROGRESS }
}

/// Sets the window's title.
pub(crate) fn title(text: &str) -> String {
    format!("\x1b]2;{}\x07", shorten(text, MAX_TEXT_WIDTH))
}

/// Shows a notification, by OSC 99 if the terminal supports that and by OSC 777 otherwise.
pub(crate) fn notification(title: &str, body: &str, supports_osc_99: bool) -> String {
    let title = notification_field(title);
    let body = notification_field(body);
    if supports_osc_99 {
        format!("\x1b]99;i=crush:d=0;{title}\x1b\\\x1b]99;i=crush:p=body;{body}\x1b\\")
    } else {
        format!("\x1b]777;notify;{title};{body}\x07")
    }
}

/// A semicolon would end the field, so it is replaced.
fn notification_field(text: &str) -> String {
    shorten(text, MAX_TEXT_WIDTH).replace(';', ",")
}

/// Asks tmux to pass `sequences` on to the terminal that it runs in.
pub(crate) fn through_tmux(sequences: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", sequences.replace('\x1b', "\x1b\x1b"))
}
