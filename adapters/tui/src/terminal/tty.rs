//! The [`Screen`] that is backed by the process's real terminal.

use std::io::{self, IsTerminal};
use std::mem;

use crossterm::style::Print;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{execute, queue};
use crush_domain::failure::Failure;
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use super::modes::TerminalModes;
use super::output::FrameWriter;
use super::platform::{self, TerminalSignals};
use super::reader::InputReader;
use super::screen::Screen;
use crate::input::Input;
use crate::options::{Colors, Options};

/// The terminal on stdin and stdout. Dropping this restores it.
pub(crate) struct Tty {
    colors: Colors,
    has_progress_bar: bool,
    /// This is `None` while the terminal is released to another program.
    guard: Option<RawModeGuard>,
    signals: TerminalSignals,
    /// Input that was read earlier. It is returned before any new input.
    pub typed_ahead: Vec<Input>,
}

impl Tty {
    /// Takes over the terminal. It does not wait for the terminal to answer any query, and keys that were typed
    /// beforehand are kept.
    pub(crate) fn open(options: &Options) -> Result<Self, Failure> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Failure::new("the interactive interface needs a terminal on stdin and stdout")
                .hint("use `crush run` in scripts and pipes"));
        }
        Self::set_up(options).map_err(|error| Failure::new(format!("cannot set up the terminal: {error}")))
    }

    fn set_up(options: &Options) -> io::Result<Self> {
        let mut tty = Self {
            colors: options.colors,
            has_progress_bar: options.has_progress_bar,
            guard: None,
            signals: TerminalSignals::listen()?,
            typed_ahead: Vec::new(),
        };
        tty.resume()?;
        Ok(tty)
    }

    /// Whether opening the terminal with `options` would set it up as it is now.
    pub(crate) fn matches_options(&self, options: &Options) -> bool {
        self.colors == options.colors && self.has_progress_bar == options.has_progress_bar
    }
}

impl Screen for Tty {
    fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let Some(terminal) = self.guard.as_mut().and_then(|guard| guard.terminal.as_mut()) else { return Ok(()) };
        queue!(terminal.backend_mut(), BeginSynchronizedUpdate)?;
        terminal.draw(paint)?;
        execute!(terminal.backend_mut(), EndSynchronizedUpdate)
    }

    fn write(&mut self, sequences: &str) -> io::Result<()> {
        execute!(io::stdout(), Print(sequences))
    }

    fn release(&mut self) {
        self.guard = None;
    }

    fn resume(&mut self) -> io::Result<()> {
        self.guard = Some(RawModeGuard::acquire(self.colors, self.has_progress_bar)?);
        Ok(())
    }

    fn suspend(&mut self) -> io::Result<()> {
        platform::suspend()
    }

    async fn input(&mut self) -> io::Result<Vec<Input>> {
        if !self.typed_ahead.is_empty() {
            return Ok(mem::take(&mut self.typed_ahead));
        }
        let Some(guard) = &mut self.guard else { return Err(io::ErrorKind::NotConnected.into()) };
        tokio::select! {
            inputs = guard.reader.next() => inputs,
            lost_raw_mode = self.signals.next() => {
                if lost_raw_mode? {
                    self.release();
                    self.resume()?;
                }
                Ok(Vec::new())
            }
        }
    }
}

/// Everything that exists only while the interface has the terminal. The fields are dropped in order, so drawing and
/// reading stop before the modes are restored.
struct RawModeGuard {
    /// This is `None` only while the guard is being dropped.
    terminal: Option<Terminal<CrosstermBackend<FrameWriter>>>,
    reader: InputReader,
    _modes: TerminalModes,
}

impl RawModeGuard {
    fn acquire(colors: Colors, has_progress_bar: bool) -> io::Result<Self> {
        let modes = TerminalModes::enter(has_progress_bar)?;
        let reader = InputReader::start()?;
        let terminal = Terminal::new(CrosstermBackend::new(FrameWriter::new(colors)))?;
        Ok(Self { terminal: Some(terminal), reader, _modes: modes })
    }
}

impl Drop for RawModeGuard {
    fn drop(&mut self) {
        let Some(mut terminal) = self.terminal.take() else { return };
        // If the cursor cannot be shown, ratatui's own drop prints the error, and printing to a lost terminal panics.
        if terminal.show_cursor().is_err() {
            mem::forget(terminal);
        }
    }
}
