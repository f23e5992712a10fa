//! Escape sequences that draw nothing. Text from outside goes into them only as one clean line.

use crate::widgets::text::shorten;

const MAX_TEXT_CELLS: usize = 200;

/// Buttons, drags and the wheel only. Crossterm's own command also reports every move, which would wake an idle screen.
#[cfg(unix)]
pub(super) const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
#[cfg(unix)]
pub(super) const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1003l\x1b[?1002l\x1b[?1000l";
/// A terminal that cannot tell shift+enter from enter ignores the request. A Windows console tells them apart anyway.
pub(super) const DISTINCT_KEYS: &str = if cfg!(windows) { "" } else { "\x1b[>1u" };
pub(super) const PLAIN_KEYS: &str = if cfg!(windows) { "" } else { "\x1b[<1u" };
pub(super) const SAVE_TITLE: &str = "\x1b[22;0t";
pub(super) const RESTORE_TITLE: &str = "\x1b[23;0t";
/// What its background is, and whether it knows OSC 99. A terminal ignores what it does not know.
pub(super) const QUESTIONS: &str = "\x1b]11;?\x1b\\\x1b]99;i=crush:p=?;\x1b\\";
pub(crate) const BELL: &str = "\x07";

/// Whether moves of the mouse are reported too.
pub(crate) fn hover(is_on: bool) -> &'static str {
    if is_on { "\x1b[?1003h" } else { "\x1b[?1003l\x1b[?1002h" }
}

pub(crate) fn progress(is_busy: bool) -> &'static str {
    if is_busy { "\x1b]9;4;3\x07" } else { "\x1b]9;4;0\x07" }
}

pub(crate) fn title(text: &str) -> String {
    format!("\x1b]2;{}\x07", shorten(text, MAX_TEXT_CELLS))
}

pub(crate) fn notification(title: &str, body: &str, is_rich: bool) -> String {
    let [title, body] = [title, body].map(|text| shorten(text, MAX_TEXT_CELLS).replace(';', ","));
    if is_rich {
        format!("\x1b]99;i=crush:d=0;{title}\x1b\\\x1b]99;i=crush:p=body;{body}\x1b\\")
    } else {
        format!("\x1b]777;notify;{title};{body}\x07")
    }
}

/// Asks tmux to pass `sequences` on to the terminal around it.
pub(crate) fn through_tmux(sequences: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", sequences.replace('\x1b', "\x1b\x1b"))
}
