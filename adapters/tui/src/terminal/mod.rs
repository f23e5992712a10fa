//! The real terminal: its modes, its input, and putting it back as it was.

mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod screen;
pub(crate) mod sequences;

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{mem, panic, thread};

use crossterm::event::{self, DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange};
use crossterm::style::Print;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use crush_domain::failure::Failure;
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use tokio::sync::mpsc;

use self::output::Output;
pub(crate) use self::output::with_basic_colors;
use self::platform::{Stop, TerminalSignals, Waiter, report_mouse};
pub(crate) use self::screen::Screen;
use self::sequences::{DISTINCT_KEYS, PLAIN_KEYS, QUESTIONS, RESTORE_TITLE, SAVE_TITLE};
use crate::input::{Burst, Input};
use crate::{Colors, Options};

/// Crossterm does not even look with a timeout of zero.
const GLANCE: Duration = Duration::from_micros(50);
/// The longest pause between the pieces of one paste.
const PASTE_GAP: Duration = Duration::from_millis(10);
/// The same for the terminal's answer, whose rest would otherwise be typed into the editor.
const ANSWER_GAP: Duration = Duration::from_millis(300);

pub(crate) struct Tty {
    colors: Colors,
    has_progress_bar: bool,
    /// `None` while another program has the terminal.
    guard: Option<RawModeGuard>,
    signals: TerminalSignals,
    /// Given out before any new input.
    pub typed_ahead: Vec<Input>,
}

struct RawModeGuard {
    /// Taken only to be dropped.
    terminal: Option<Terminal<CrosstermBackend<Output>>>,
    inputs: mpsc::Receiver<io::Result<Vec<Input>>>,
    _stop: Stop,
    _modes: Modes,
}

impl Tty {
    pub(crate) fn matches_options(&self, options: &Options) -> bool {
        (self.colors, self.has_progress_bar) == (options.colors, options.has_progress_bar)
    }

    /// Waits for no answer of the terminal's, and keeps what was typed before.
    pub(crate) fn open(options: &Options) -> Result<Self, Failure> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Failure::new("the interactive interface needs a terminal on stdin and stdout")
                .hint("use `crush run` in scripts and pipes"));
        }
        let &Options { colors, has_progress_bar, .. } = options;
        let open = || {
            let mut tty = Self {
                colors,
                has_progress_bar,
                signals: TerminalSignals::listen()?,
                guard: None,
                typed_ahead: Vec::new(),
            };
            tty.resume().map(|()| tty)
        };
        open().map_err(|error| Failure::new(format!("cannot set up the terminal: {error}")))
    }
}

impl RawModeGuard {
    fn take(colors: Colors, has_progress_bar: bool) -> io::Result<Self> {
        let modes = Modes::enter(has_progress_bar)?;
        let (waiter, stop) = Waiter::new()?;
        let (sender, inputs) = mpsc::channel(64);
        thread::Builder::new().name("input".into()).spawn(move || {
            while let Some(burst) = read_burst(&waiter).transpose() {
                let lost = burst.is_err();
                if sender.blocking_send(burst).is_err() || lost {
                    break;
                }
            }
        })?;
        let terminal = Terminal::new(CrosstermBackend::new(Output::new(colors)))?;
        Ok(Self { terminal: Some(terminal), inputs, _stop: stop, _modes: modes })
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
        self.guard = Some(RawModeGuard::take(self.colors, self.has_progress_bar)?);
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
            inputs = guard.inputs.recv() => inputs.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into())),
            was_taken = self.signals.next() => {
                if was_taken? {
                    self.release();
                    self.resume()?;
                }
                Ok(Vec::new())
            }
        }
    }
}

impl Drop for RawModeGuard {
    fn drop(&mut self) {
        // Ratatui's own drop prints this failure, and printing to a lost terminal panics.
        if let Some(mut terminal) = self.terminal.take()
            && terminal.show_cursor().is_err()
        {
            mem::forget(terminal);
        }
    }
}

/// Sleeps until there is input; `None` once stopped.
fn read_burst(waiter: &Waiter) -> io::Result<Option<Vec<Input>>> {
    if !waiter.wait()? {
        return Ok(None);
    }
    let mut burst = Burst::default();
    let gap = |burst: &Burst| match (burst.is_in_answer(), burst.may_go_on()) {
        (true, _) => ANSWER_GAP,
        (_, true) => PASTE_GAP,
        _ => GLANCE,
    };
    while event::poll(GLANCE)? || event::poll(gap(&burst))? {
        burst.push(event::read()?);
    }
    Ok(Some(burst.finish()))
}

/// Holds the terminal in raw mode on the alternate screen.
struct Modes {
    has_progress_bar: bool,
    /// The latest panic's message, empty before one; `None` once the terminal is restored.
    held_panic: Arc<Mutex<Option<String>>>,
}

impl Modes {
    fn enter(has_progress_bar: bool) -> io::Result<Self> {
        crossterm::terminal::enable_raw_mode()?;
        let modes = Self { has_progress_bar, held_panic: Arc::new(Mutex::new(Some(String::new()))) };
        // A hook cannot tell whether its panic will be caught, so it only takes note. One that
        // unwinds as far as this guard is printed then.
        let (held, usual_hook) = (Arc::clone(&modes.held_panic), panic::take_hook());
        panic::set_hook(Box::new(move |panic| match &mut *held.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(message) => {
                *message = panic.to_string();
                tracing::error!("{message}");
            }
            None => usual_hook(panic),
        }));
        queue!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, EnableFocusChange, Print(DISTINCT_KEYS))?;
        execute!(io::stdout(), report_mouse(true), Print(SAVE_TITLE), Print(QUESTIONS))?;
        Ok(modes)
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        // Each of these fails only when there is no terminal left to restore.
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            Print(PLAIN_KEYS),
            report_mouse(false),
            Print(RESTORE_TITLE),
            Print(if self.has_progress_bar { sequences::progress(false) } else { "" }),
            DisableFocusChange,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = crossterm::terminal::disable_raw_mode();
        let held = self.held_panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(message) = held.filter(|_| thread::panicking()) {
            let _ = execute!(io::stderr(), Print(format!("crush {message}\n")));
        }
    }
}
