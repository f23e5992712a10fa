//! A screen in memory, and the user in front of it.

use std::io;
use std::sync::Arc;

use crossterm::event::MouseButton::Left;
use crossterm::event::MouseEventKind::{self, Down, Drag, Up};
use crossterm::event::{Event as TerminalEvent, KeyCode, KeyEvent, KeyModifiers, MouseEvent};
use parking_lot::Mutex;
use ratatui::backend::TestBackend;
use ratatui::buffer::Cell;
use ratatui::{Frame, Terminal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::desktop::FakeDesktop;
use super::wait;
use crate::input::{Burst, Input, key_event};
use crate::terminal::Screen;

/// A terminal of 80 by 24 cells that draws into a buffer.
pub(super) struct FakeScreen {
    pub terminal: Arc<Mutex<Terminal<TestBackend>>>,
    pub inputs: UnboundedReceiver<Vec<Input>>,
    pub written: Arc<Mutex<String>>,
}

impl Screen for FakeScreen {
    fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.lock().draw(paint).unwrap();
        Ok(())
    }

    fn write(&mut self, sequences: &str) -> io::Result<()> {
        self.written.lock().push_str(sequences);
        Ok(())
    }

    fn release(&mut self) {}

    fn suspend(&mut self) -> io::Result<()> {
        self.write("suspended")
    }

    fn resume(&mut self) -> io::Result<()> {
        Ok(())
    }

    async fn input(&mut self) -> io::Result<Vec<Input>> {
        self.inputs.recv().await.ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

/// The user's side of a [`FakeScreen`].
pub(super) struct User {
    pub desktop: FakeDesktop,
    pub terminal: Arc<Mutex<Terminal<TestBackend>>>,
    pub inputs: UnboundedSender<Vec<Input>>,
    pub written: Arc<Mutex<String>>,
}

impl User {
    pub(super) fn new() -> (Self, FakeScreen) {
        let terminal = Arc::new(Mutex::new(Terminal::new(TestBackend::new(80, 24)).unwrap()));
        let (sender, inputs) = unbounded_channel();
        let written = Arc::default();
        let user = Self {
            desktop: FakeDesktop::default(),
            terminal: Arc::clone(&terminal),
            inputs: sender,
            written: Arc::clone(&written),
        };
        (user, FakeScreen { terminal, inputs, written })
    }

    /// Returns the escape sequences written since the last call.
    pub(super) fn written(&self) -> String {
        std::mem::take(&mut self.written.lock())
    }

    /// Sends inputs as they are, and lets the interface handle them.
    pub(super) async fn give(&self, inputs: Vec<Input>) {
        self.inputs.send(inputs).unwrap();
        wait(1).await;
    }

    pub(super) async fn burst_of(&self, events: impl IntoIterator<Item = TerminalEvent>) {
        let mut burst = Burst::default();
        for event in events {
            burst.push(event);
        }
        self.give(burst.finish()).await;
    }

    /// Sends all of `keys` at once, as an unmarked paste or a script does.
    pub(super) async fn burst(&self, keys: &str) {
        self.burst_of(keys.chars().map(|c| TerminalEvent::Key(key_event(c)))).await;
    }

    /// Presses the keys one by one. `\r` is Enter.
    pub(super) async fn keys(&self, keys: &str) {
        for c in keys.chars() {
            self.burst(&c.to_string()).await;
        }
    }

    pub(super) async fn press_with(&self, modifiers: KeyModifiers, code: KeyCode) {
        self.burst_of([TerminalEvent::Key(KeyEvent::new(code, modifiers))]).await;
    }

    pub(super) async fn press(&self, code: KeyCode) {
        self.press_with(KeyModifiers::NONE, code).await;
    }

    pub(super) async fn ctrl(&self, c: char) {
        self.press_with(KeyModifiers::CONTROL, KeyCode::Char(c)).await;
    }

    /// Presses the answer key, which moves the keyboard to the prompt that waits.
    pub(super) async fn turn_to_prompt(&self) {
        self.ctrl('x').await;
    }

    pub(super) async fn paste(&self, text: &str) {
        self.burst_of([TerminalEvent::Paste(text.to_owned())]).await;
    }

    pub(super) async fn resize(&self, width: u16, height: u16) {
        self.terminal.lock().backend_mut().resize(width, height);
        self.give(Vec::new()).await;
    }

    pub(super) fn frames(&self) -> usize {
        self.terminal.lock().get_frame().count()
    }

    pub(super) fn screen(&self) -> String {
        let terminal = self.terminal.lock();
        let buffer = terminal.backend().buffer();
        let rows = buffer.content.chunks(usize::from(buffer.area.width).max(1));
        let text = |row: &[Cell]| row.iter().map(|cell| cell.symbol()).collect::<String>();
        rows.map(|row| format!("{}\n", text(row).trim_end())).collect()
    }

    #[track_caller]
    pub(super) fn sees(&self, text: &str) {
        assert!(self.screen().contains(text), "no {text:?} in:\n{}", self.screen());
    }

    #[track_caller]
    pub(super) fn does_not_see(&self, text: &str) {
        assert!(!self.screen().contains(text), "{text:?} in:\n{}", self.screen());
    }

    /// Returns the column and row of the last place where `text` stands.
    #[track_caller]
    pub(super) fn place_of(&self, text: &str) -> (u16, u16) {
        let screen = self.screen();
        let mut place = None;
        for (row, line) in screen.lines().enumerate() {
            if let Some(offset) = line.find(text) {
                place = Some((line[..offset].chars().count() as u16, row as u16));
            }
        }
        place.unwrap_or_else(|| panic!("no {text:?} in:\n{screen}"))
    }

    pub(super) fn cell_of(&self, text: &str) -> Cell {
        let at = self.place_of(text);
        self.terminal.lock().backend().buffer()[at].clone()
    }

    async fn mouse(&self, steps: &[(MouseEventKind, (u16, u16))]) {
        let mut inputs = Vec::new();
        for &(kind, (column, row)) in steps {
            inputs.push(Input::Mouse(MouseEvent { kind, row, column, modifiers: KeyModifiers::NONE }));
        }
        self.give(inputs).await;
    }

    pub(super) async fn click_on(&self, text: &str) {
        let at = self.place_of(text);
        self.mouse(&[(Down(Left), at), (Up(Left), at)]).await;
    }

    pub(super) async fn drag(&self, from: (u16, u16), to: (u16, u16)) {
        self.mouse(&[(Down(Left), from), (Drag(Left), to), (Up(Left), to)]).await;
    }

    /// Returns the box with this title, without what lies around it.
    pub(super) fn boxed(&self, title: &str) -> String {
        let (inside, top) = self.place_of(&format!(" {title} ─"));
        let rows: Vec<Vec<char>> = self.screen().lines().skip(top.into()).map(|row| row.chars().collect()).collect();
        let left = rows[0][..inside.into()].iter().rposition(|&c| c == '╭').unwrap();
        let right = left + rows[0][left..].iter().position(|&c| c == '╮').unwrap();
        let last = rows.iter().position(|row| row[left] == '╰').unwrap();
        rows[..=last].iter().flat_map(|row| row[left..=right].iter().chain(&['\n'])).collect()
    }

    /// Returns the rows of the editor's box, without its border, its mark and blank rows at the end.
    pub(super) fn draft(&self) -> String {
        let screen = self.screen();
        let rows: Vec<_> = screen.lines().collect();
        let top = rows.iter().rposition(|row| row.starts_with(" ╭")).unwrap();
        let inside = rows[top + 1..].iter().map_while(|row| row.strip_prefix(" │ ")?.rsplit_once('│'));
        let text = inside.map(|(row, _)| row.chars().skip(2).collect::<String>().trim_end().to_owned());
        text.collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    /// Draws at sizes from nothing to large, any of which would show a panic, and ends at the first size.
    pub(super) async fn survives_any_size(&self) {
        for (width, height) in [(20, 5), (1, 1), (0, 0), (5, 30), (200, 3), (160, 50), (80, 24)] {
            self.resize(width, height).await;
        }
    }
}
