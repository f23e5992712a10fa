//! What the user did, told apart from what was pasted into a terminal that does not mark pastes.

use std::mem;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};

/// More characters than this at once were not typed.
const LONGEST_TYPED: usize = 32;
/// Clicks this close in time count as one gesture.
pub(crate) const DOUBLE_CLICK: Duration = Duration::from_millis(400);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Input {
    Key(KeyEvent),
    /// Lines end in `\n`.
    Paste(String),
    /// Rows to scroll by; negative is up.
    Wheel(isize),
    /// Anything else that the mouse does.
    Mouse(MouseEvent),
    /// Never offered to a pane or a dialog.
    Report(Report),
}

/// What the terminal says of itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Report {
    Focus(bool),
    Background(u32),
    /// It takes notifications by OSC 99.
    RichNotifications,
}

impl Report {
    /// Reads the answer to one of the questions that the terminal is asked at the start.
    fn parse(answer: &str) -> Option<Self> {
        if answer.starts_with("99;") {
            return Some(Self::RichNotifications);
        }
        let channels = answer.strip_prefix("11;")?.split_once(':')?.1.split('/').take(3);
        let high_byte = |digits: &str| u32::from_str_radix(digits.repeat(2).get(..2)?, 16).ok();
        channels.map(high_byte).try_fold(0, |color, channel| Some(color << 8 | channel?)).map(Self::Background)
    }
}

impl Input {
    pub(crate) fn key(&self) -> Option<KeyEvent> {
        if let Self::Key(key) = self { Some(*key) } else { None }
    }
}

/// Gathers events that arrive with no pause between them.
#[derive(Default)]
pub(crate) struct Burst {
    inputs: Vec<Input>,
    /// The latest run of keys that stand for characters, with Enter as `\r`.
    run: String,
    /// Whether `run` is the terminal's answer to a question. Crossterm reads one as alt+] and more keys.
    in_answer: bool,
}

impl Burst {
    pub(crate) fn push(&mut self, event: Event) {
        let is = |modifiers, c| event == Event::Key(KeyEvent::new(KeyCode::Char(c), modifiers));
        if is(KeyModifiers::ALT, ']') {
            self.end_run();
            self.in_answer = true;
            return;
        }
        if self.in_answer && (is(KeyModifiers::ALT, '\\') || is(KeyModifiers::CONTROL, 'g')) {
            self.in_answer = false;
            return self.inputs.extend(Report::parse(&mem::take(&mut self.run)).map(Input::Report));
        }
        let input = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => match character(key) {
                Some(c) => return self.run.push(c),
                None => Input::Key(key),
            },
            Event::Paste(text) => paste(&text),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => Input::Wheel(-1),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => Input::Wheel(1),
            Event::Mouse(mouse) => Input::Mouse(mouse),
            Event::FocusGained => Input::Report(Report::Focus(true)),
            Event::FocusLost => Input::Report(Report::Focus(false)),
            _ => return,
        };
        self.end_run();
        self.inputs.push(input);
    }

    /// Whether this may be a paste that is still arriving, and so worth a short wait.
    pub(crate) fn may_go_on(&self) -> bool {
        self.run.len() > LONGEST_TYPED || (self.run.len() > 1 && self.run.contains(['\r', '\t']))
    }

    pub(crate) fn is_in_answer(&self) -> bool {
        self.in_answer
    }

    pub(crate) fn finish(mut self) -> Vec<Input> {
        self.end_run();
        self.inputs
    }

    fn end_run(&mut self) {
        if mem::take(&mut self.in_answer) {
            self.inputs.push(Input::Key(KeyEvent::new(KeyCode::Char(']'), KeyModifiers::ALT)));
        }
        let run = mem::take(&mut self.run);
        // One line and then Enter is how a script sends a prompt.
        let (line, enter) = run.strip_suffix('\r').map_or((run.as_str(), ""), |line| (line, "\r"));
        if line.contains('\r') {
            self.inputs.push(paste(&run));
        } else if line.len() > LONGEST_TYPED || line.trim_matches('\t').contains('\t') {
            self.inputs.push(paste(line));
            self.inputs.extend(enter.chars().map(key_of));
        } else {
            self.inputs.extend(run.chars().map(key_of));
        }
    }
}

fn paste(text: &str) -> Input {
    Input::Paste(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn character(key: KeyEvent) -> Option<char> {
    const ALT_GR: KeyModifiers = KeyModifiers::CONTROL.union(KeyModifiers::ALT);
    match (key.code, key.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Char(c), KeyModifiers::NONE) => Some(c),
        (KeyCode::Char(c), ALT_GR) if !c.is_ascii_alphabetic() => Some(c),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Enter, _) if key.modifiers.is_empty() => Some('\r'),
        (KeyCode::Tab, _) if key.modifiers.is_empty() => Some('\t'),
        _ => None,
    }
}

/// The key press that a terminal reports for the character `c`.
pub(crate) fn key_event(c: char) -> KeyEvent {
    match c {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\n' => KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
        _ => KeyCode::Char(c).into(),
    }
}

fn key_of(c: char) -> Input {
    Input::Key(key_event(c))
}
