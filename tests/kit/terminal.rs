//! Runs the real binary on a pseudo-terminal, so that a test can press keys and read the screen as a user would.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{Machine, eventually};

const ROWS: u16 = 40;
const COLUMNS: u16 = 110;
/// A pause that is long enough for the program to handle the keys pressed before it.
const PAUSE: Duration = Duration::from_millis(600);

/// A running program and its emulated screen. The program is killed on drop.
pub(crate) struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    screen: Arc<Mutex<vt100::Parser>>,
    /// Every byte that the program has written, including escape sequences.
    written: Arc<Mutex<Vec<u8>>>,
    pty: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub(crate) const SIZE: (u16, u16) = (COLUMNS, ROWS);

    /// Starts the program in a project where the offer to initialise it has already been declined.
    pub(crate) fn start(machine: &Machine, args: &[&str]) -> Self {
        machine.write(".crush/init", "");
        Self::start_unasked(machine, args)
    }

    /// Starts the program without marking the project, so it may offer to initialise it.
    pub(crate) fn start_unasked(machine: &Machine, args: &[&str]) -> Self {
        let plain = machine.command(args);
        let mut command = CommandBuilder::new(plain.get_program());
        command.args(args);
        command.cwd(&machine.project);
        command.env_clear();
        for (name, value) in plain.get_envs() {
            command.env(name, value.unwrap());
        }

        let pair = portable_pty::native_pty_system()
            .openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() })
            .unwrap();
        let child = pair.slave.spawn_command(command).unwrap();
        let screen = Arc::new(Mutex::new(vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0)));
        let written = Arc::<Mutex<Vec<u8>>>::default();
        let mut output = pair.master.try_clone_reader().unwrap();
        let thread_screen = screen.clone();
        let thread_written = written.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(read @ 1..) = output.read(&mut buffer) {
                thread_written.lock().unwrap().extend(&buffer[..read]);
                thread_screen.lock().unwrap().process(&buffer[..read]);
            }
        });
        Self { child, keyboard: pair.master.take_writer().unwrap(), screen, written, pty: pair.master }
    }

    pub(crate) fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    /// Waits until `text` is on the screen, and panics if it never is.
    #[track_caller]
    pub(crate) fn shows(&mut self, text: &str) -> &mut Self {
        assert!(eventually(|| self.text().contains(text)), "no {text:?} on this screen:\n{}", self.text());
        self
    }

    /// Waits until the program has written this escape sequence.
    #[track_caller]
    pub(crate) fn is_sent(&mut self, sequence: &str) -> &mut Self {
        let has_arrived = || String::from_utf8_lossy(&self.written.lock().unwrap()).contains(sequence);
        assert!(eventually(has_arrived), "{sequence:?} never came to this screen:\n{}", self.text());
        self
    }

    /// Tells the program that its window has a new size. The emulated screen keeps its size.
    pub(crate) fn report_size(&mut self, (cols, rows): (u16, u16)) -> &mut Self {
        self.pty.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub(crate) fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    pub(crate) fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub(crate) fn press_after_a_pause(&mut self, keys: &str) -> &mut Self {
        std::thread::sleep(PAUSE);
        self.press(keys)
    }

    /// Waits for a pending question, focuses it with ctrl+x, and presses `keys`.
    #[track_caller]
    pub(crate) fn answer(&mut self, keys: &str) -> &mut Self {
        self.shows("Press ctrl+x to answer").press("\x18").press(keys)
    }

    /// Waits for the interface to start, then types `prompt` and presses enter.
    #[track_caller]
    pub(crate) fn send(&mut self, prompt: &str) -> &mut Self {
        assert!(eventually(|| self.is_taken_over()), "the interface did not start:\n{}", self.text());
        self.press(prompt).shows(prompt).press("\r")
    }

    /// Returns whether the terminal is in raw mode or on the alternate screen.
    pub(crate) fn is_taken_over(&self) -> bool {
        let is_raw = self.pty.get_termios().is_some_and(|modes| !format!("{:?}", modes.local_flags).contains("ICANON"));
        is_raw || self.screen.lock().unwrap().screen().alternate_screen()
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits for the program to exit, and panics if it never does.
    #[track_caller]
    pub(crate) fn is_gone(&mut self) {
        assert!(eventually(|| self.child.try_wait().unwrap().is_some()), "still running:\n{}", self.text());
    }

    /// Waits for the exit, and checks that the terminal is left as it was found.
    #[track_caller]
    pub(crate) fn exits(&mut self, code: u32) {
        self.is_gone();
        assert_eq!(self.child.wait().unwrap().exit_code(), code, "{}", self.text());
        assert!(eventually(|| !self.is_taken_over()), "the terminal was not restored");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
