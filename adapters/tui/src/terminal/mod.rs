//! The real terminal: its modes, its input, and putting it back as it was.

mod output;
pub(crate) mod sequences;

use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{mem, panic, thread};

use crossterm::event::{
    self, DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange, KeyboardEnhancementFlags,
    PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::style::Print;
use crossterm::terminal::{BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use crush_domain::failure::Failure;
use filedescriptor::{POLLIN, pollfd};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use rustix::termios::LocalModes;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;

use self::output::Output;
pub(crate) use self::output::with_basic_colors;
use self::sequences::{MOUSE_OFF, MOUSE_ON, QUESTIONS, RESTORE_TITLE, SAVE_TITLE};
use crate::event_loop::Screen;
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
    hold: Option<Hold>,
    resizes: Signal,
    continuations: Signal,
}

struct Hold {
    /// Taken only to be dropped.
    terminal: Option<Terminal<CrosstermBackend<Output>>>,
    inputs: mpsc::Receiver<io::Result<Vec<Input>>>,
    /// Closing it ends the reader.
    _stop: PipeWriter,
    _modes: Modes,
}

impl Tty {
    /// Waits for no answer of the terminal's, and keeps what was typed before.
    pub(crate) fn open(options: &Options) -> Result<Self, Failure> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Failure::new("the interactive interface needs a terminal on stdin and stdout")
                .hint("use `crush run` in scripts and pipes"));
        }
        let &Options { colors, has_progress_bar, .. } = options;
        let open = || {
            let resizes = signal(SignalKind::window_change())?;
            let continuations = signal(SignalKind::from_raw(rustix::process::Signal::CONT.as_raw()))?;
            let mut tty = Self { colors, has_progress_bar, resizes, continuations, hold: None };
            tty.resume().map(|()| tty)
        };
        open().map_err(|error| Failure::new(format!("cannot set up the terminal: {error}")))
    }
}

impl Hold {
    fn take(colors: Colors, has_progress_bar: bool) -> io::Result<Self> {
        let modes = Modes::enter(has_progress_bar)?;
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
        let terminal = Terminal::new(CrosstermBackend::new(Output::new(colors)))?;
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
        self.hold = Some(Hold::take(self.colors, self.has_progress_bar)?);
        Ok(())
    }

    fn suspend(&mut self) -> io::Result<()> {
        // The whole group, as the terminal itself would, so that the shell also gets back from a wrapper.
        Ok(rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?)
    }

    async fn input(&mut self) -> io::Result<Vec<Input>> {
        let Some(hold) = &mut self.hold else { return Err(io::ErrorKind::NotConnected.into()) };
        tokio::select! {
            inputs = hold.inputs.recv() => inputs.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into())),
            _ = self.resizes.recv() => Ok(Vec::new()),
            _ = self.continuations.recv() => {
                // Stopped from outside, and the shell has had the terminal meanwhile.
                if rustix::termios::tcgetattr(io::stdin())?.local_modes.contains(LocalModes::ICANON) {
                    self.release();
                    self.resume()?;
                }
                Ok(Vec::new())
            }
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
        // A terminal that cannot tell shift+enter from enter ignores the request.
        let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        queue!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, EnableFocusChange, keys)?;
        execute!(io::stdout(), Print(MOUSE_ON), Print(SAVE_TITLE), Print(QUESTIONS))?;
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
