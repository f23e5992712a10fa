//! What the user did, told apart from what was pasted into a terminal that does not mark pastes.

use std::mem;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};

/// More characters than this at once were not typed.
const LONGEST_TYPED: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Input {
    Key(KeyEvent),
    /// Lines end in `\n`.
    Paste(String),
    /// Rows to scroll by; negative is up.
    Wheel(isize),
    /// A press, a drag, a release or a sideways turn of the wheel.
    Mouse(MouseEvent),
    /// Never offered to a pane or a dialog.
    Report(Report),
}

/// What the terminal says of itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Report {
    Focus(bool),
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
}

impl Burst {
    pub(crate) fn push(&mut self, event: Event) {
        let input = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => match character(key) {
                Some(c) => return self.run.push(c),
                None => Input::Key(key),
            },
            Event::Paste(text) => paste(&text),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => Input::Wheel(-1),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => Input::Wheel(1),
            Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => Input::Mouse(mouse),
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

    pub(crate) fn finish(mut self) -> Vec<Input> {
        self.end_run();
        self.inputs
    }

    fn end_run(&mut self) {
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
