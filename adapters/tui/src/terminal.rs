//! The real terminal: its modes, its input, and putting it back as it was.

use std::io::{self, BufWriter, IsTerminal, PipeReader, PipeWriter, Stdout};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{mem, panic, thread};

use crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, KeyboardEnhancementFlags, PopKeyboardEnhancementFlags,
    PushKeyboardEnhancementFlags,
};
use crossterm::style::Print;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use crush_domain::failure::Failure;
use filedescriptor::{POLLIN, pollfd};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;

use crate::event_loop::Screen;
use crate::input::{Burst, Input};

/// Buttons, drags and the wheel only. Crossterm's own command also reports every move, which would wake an idle screen.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";
/// Crossterm does not even look with a timeout of zero.
const GLANCE: Duration = Duration::from_micros(50);
/// The longest pause between the pieces of one paste.
const PASTE_GAP: Duration = Duration::from_millis(10);

pub(crate) struct Tty {
    /// `None` while another program has the terminal.
    hold: Option<Hold>,
    resizes: Signal,
}

struct Hold {
    /// Taken only to be dropped.
    terminal: Option<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    inputs: mpsc::Receiver<io::Result<Vec<Input>>>,
    /// Closing it ends the reader.
    _stop: PipeWriter,
    _modes: Modes,
}

impl Tty {
    /// Asks the terminal nothing, and keeps what was typed before.
    pub(crate) fn open() -> Result<Self, Failure> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Failure::new("the interactive interface needs a terminal on stdin and stdout")
                .hint("use `crush run` in scripts and pipes"));
        }
        let open = || io::Result::Ok(Self { resizes: signal(SignalKind::window_change())?, hold: Some(Hold::take()?) });
        open().map_err(|error| Failure::new(format!("cannot set up the terminal: {error}")))
    }
}

impl Hold {
    fn take() -> io::Result<Self> {
        let modes = Modes::enter()?;
        let (stop, reader) = io::pipe()?;
        let (sender, inputs) = mpsc::channel(64);
        thread::Builder::new().name("input".into()).spawn(move || {
            while let Some(burst) = read_burst(&stop).transpose() {
                let lost = burst.is_err();
                if sender.blocking_send(burst).is_err() || lost {
                    break;
                }
            }
        })?;
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?;
        Ok(Self { terminal: Some(terminal), inputs, _stop: reader, _modes: modes })
    }
}

impl Screen for Tty {
    fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let Some(terminal) = self.hold.as_mut().and_then(|hold| hold.terminal.as_mut()) else { return Ok(()) };
        queue!(terminal.backend_mut(), BeginSynchronizedUpdate)?;
        terminal.draw(paint)?;
        execute!(terminal.backend_mut(), EndSynchronizedUpdate)
    }

    fn write(&mut self, sequences: &str) -> io::Result<()> {
        execute!(io::stdout(), Print(sequences))
    }

    fn release(&mut self) {
        self.hold = None;
    }

    fn resume(&mut self) -> io::Result<()> {
        self.hold = Some(Hold::take()?);
        Ok(())
    }

    async fn input(&mut self) -> io::Result<Vec<Input>> {
        let Some(hold) = &mut self.hold else { return Err(io::ErrorKind::NotConnected.into()) };
        tokio::select! {
            inputs = hold.inputs.recv() => inputs.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into())),
            _ = self.resizes.recv() => Ok(Vec::new()),
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Ratatui's own drop prints this failure, and printing to a lost terminal panics.
        if let Some(mut terminal) = self.terminal.take()
            && terminal.show_cursor().is_err()
        {
            mem::forget(terminal);
        }
    }
}

/// Sleeps until there is input; `None` once `stop` is closed. Crossterm is only asked for what has
/// arrived, because its own wait cannot be ended and spins on a lost terminal.
fn read_burst(stop: &PipeReader) -> io::Result<Option<Vec<Input>>> {
    let mut watched = [io::stdin().as_raw_fd(), stop.as_raw_fd()].map(|fd| pollfd { fd, events: POLLIN, revents: 0 });
    while let Err(error) = filedescriptor::poll(&mut watched, None) {
        match error {
            filedescriptor::Error::Poll(error) | filedescriptor::Error::Io(error)
                if error.kind() == io::ErrorKind::Interrupted => {}
            error => return Err(io::Error::other(error)),
        }
    }
    if watched[1].revents != 0 {
        return Ok(None);
    }
    if !io::stdin().is_terminal() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut burst = Burst::default();
    while event::poll(GLANCE)? || event::poll(if burst.may_go_on() { PASTE_GAP } else { GLANCE })? {
        burst.push(event::read()?);
    }
    Ok(Some(burst.finish()))
}

/// Holds the terminal in raw mode on the alternate screen.
struct Modes {
    /// The latest panic's message, empty before one; `None` once the terminal is restored.
    held_panic: Arc<Mutex<Option<String>>>,
}

impl Modes {
    fn enter() -> io::Result<Self> {
        crossterm::terminal::enable_raw_mode()?;
        let modes = Self { held_panic: Arc::new(Mutex::new(Some(String::new()))) };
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
        // A terminal that cannot tell shift+enter from enter ignores the request.
        let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        queue!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(MOUSE_ON), keys)?;
        Ok(modes)
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        // Each of these fails only when there is no terminal left to restore.
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            PopKeyboardEnhancementFlags,
            Print(MOUSE_OFF),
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
