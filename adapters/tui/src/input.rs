//! Turns the terminal's events into what the user did. Not every terminal marks a paste, so keys that arrive in one
//! burst are examined to tell a paste from typing. The terminal's answers to our queries arrive as keys too.

use std::mem;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

/// Nobody types more characters than this without a pause.
const MAX_TYPED_BURST: usize = 32;
/// Clicks this close in time count as one gesture.
pub(crate) const DOUBLE_CLICK: Duration = Duration::from_millis(400);

/// Crossterm reads the start of a terminal's answer (an OSC sequence) as this key.
const ANSWER_START: KeyEvent = KeyEvent::new(KeyCode::Char(']'), KeyModifiers::ALT);
/// Crossterm reads the two ways to end an answer, ST and BEL, as these keys.
const ANSWER_ENDS: [KeyEvent; 2] =
    [KeyEvent::new(KeyCode::Char('\\'), KeyModifiers::ALT), KeyEvent::new(KeyCode::Char('g'), KeyModifiers::CONTROL)];

/// One thing that the user or the terminal did.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Input {
    Key(KeyEvent),
    /// Pasted text, whose lines end in `\n`.
    Paste(String),
    /// The wheel scrolls by this many rows. A negative number is up.
    Wheel(isize),
    /// Anything else that the mouse does.
    Mouse(MouseEvent),
    /// A report is never offered to a pane or a dialog.
    Report(Report),
}

/// What the terminal says about itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Report {
    Focus(bool),
    /// The background colour, as `0xRRGGBB`.
    Background(u32),
    /// The terminal takes notifications by OSC 99.
    RichNotifications,
}

impl Report {
    /// Reads the answer to one of the queries that the terminal is sent at the start.
    fn parse(answer: &str) -> Option<Self> {
        if answer.starts_with("99;") {
            return Some(Self::RichNotifications);
        }
        // The background comes as `11;rgb:RRRR/GGGG/BBBB`, with one to four digits for each channel.
        let (_, channels) = answer.strip_prefix("11;")?.split_once(':')?;
        let mut color = 0;
        for digits in channels.split('/').take(3) {
            let high_byte = u32::from_str_radix(digits.repeat(2).get(..2)?, 16).ok()?;
            color = color << 8 | high_byte;
        }
        Some(Self::Background(color))
    }
}

impl Input {
    pub(crate) fn key(&self) -> Option<KeyEvent> {
        if let Self::Key(key) = self { Some(*key) } else { None }
    }

    /// Returns where the left button went down, if that is what happened.
    pub(crate) fn left_click(&self) -> Option<Position> {
        match self {
            Self::Mouse(mouse) if mouse.kind == MouseEventKind::Down(MouseButton::Left) => {
                Some(Position::new(mouse.column, mouse.row))
            }
            _ => None,
        }
    }
}

/// Gathers events that arrive with no pause between them.
#[derive(Default)]
pub(crate) struct Burst {
    inputs: Vec<Input>,
    /// The latest run of keys that stand for characters, with Enter as `\r`.
    run: String,
    /// Whether `run` is the terminal's answer to a query.
    is_in_answer: bool,
}

impl Burst {
    pub(crate) fn push(&mut self, event: Event) {
        let input = match event {
            Event::Key(key) => return self.push_key(key),
            Event::Paste(text) => paste(&text),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => Input::Wheel(-1),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => Input::Wheel(1),
            Event::Mouse(mouse) => Input::Mouse(mouse),
            Event::FocusGained => Input::Report(Report::Focus(true)),
            Event::FocusLost => Input::Report(Report::Focus(false)),
            Event::Resize(..) => return,
        };
        self.end_run();
        self.inputs.push(input);
    }

    fn push_key(&mut self, key: KeyEvent) {
        if key.kind == KeyEventKind::Release {
            return;
        }
        if key == ANSWER_START {
            self.end_run();
            self.is_in_answer = true;
        } else if self.is_in_answer && ANSWER_ENDS.contains(&key) {
            self.is_in_answer = false;
            if let Some(report) = Report::parse(&mem::take(&mut self.run)) {
                self.inputs.push(Input::Report(report));
            }
        } else if let Some(character) = character_of(key) {
            self.run.push(character);
        } else {
            self.end_run();
            self.inputs.push(Input::Key(key));
        }
    }

    /// Whether this may be a paste that is still arriving, and so is worth a short wait.
    pub(crate) fn may_go_on(&self) -> bool {
        self.run.len() > MAX_TYPED_BURST || (self.run.len() > 1 && self.run.contains(['\r', '\t']))
    }

    pub(crate) fn is_in_answer(&self) -> bool {
        self.is_in_answer
    }

    pub(crate) fn finish(mut self) -> Vec<Input> {
        self.end_run();
        self.inputs
    }

    /// Turns the run of characters into a paste, or into the keys that typed it.
    fn end_run(&mut self) {
        // An answer that never ended was the user pressing alt+].
        if self.is_in_answer {
            self.is_in_answer = false;
            self.inputs.push(Input::Key(ANSWER_START));
        }
        let run = mem::take(&mut self.run);
        let line = run.strip_suffix('\r').unwrap_or(&run);
        if line.contains('\r') {
            self.inputs.push(paste(&run));
        } else if line.len() > MAX_TYPED_BURST || line.trim_matches('\t').contains('\t') {
            self.inputs.push(paste(line));
            // One line and then Enter is how a script sends a prompt, so that Enter stays a key.
            if run.ends_with('\r') {
                self.inputs.push(Input::Key(KeyCode::Enter.into()));
            }
        } else {
            self.inputs.extend(run.chars().map(key_event).map(Input::Key));
        }
    }
}

fn paste(text: &str) -> Input {
    Input::Paste(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Returns the character that a key would stand for in a paste.
fn character_of(key: KeyEvent) -> Option<char> {
    const ALT_GR: KeyModifiers = KeyModifiers::CONTROL.union(KeyModifiers::ALT);
    match (key.code, key.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Char(character), KeyModifiers::NONE) => Some(character),
        (KeyCode::Char(character), ALT_GR) if !character.is_ascii_alphabetic() => Some(character),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Enter, _) if key.modifiers.is_empty() => Some('\r'),
        (KeyCode::Tab, _) if key.modifiers.is_empty() => Some('\t'),
        _ => None,
    }
}

/// Returns the key press that a terminal reports for a character.
pub(crate) fn key_event(character: char) -> KeyEvent {
    match character {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\n' => KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
        _ => KeyCode::Char(character).into(),
    }
}
