//! Runs the interface on a pseudo-terminal and records when each piece of its output arrives.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, PtySize};
use serde_json::json;

use crate::program;

/// A pause longer than the minimum time between two frames of a stream, so that the next frame is not delayed.
pub(crate) const QUIET: Duration = Duration::from_millis(53);

/// A running interface and its emulated screen. The process is killed on drop.
pub(crate) struct Interface {
    child: Box<dyn Child + Send + Sync>,
    pub(crate) keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    screen: vt100::Parser,
    pub(crate) started: Instant,
}

impl Interface {
    /// Launches the interface and waits until it shows the model's name.
    pub(crate) fn start(project: &Path, model: &TcpListener, args: &[&str]) -> Self {
        let mut interface = Self::launch(project, model, args);
        interface.shown_at("scripted");
        interface
    }

    /// Starts the process without waiting for its first frame.
    pub(crate) fn launch(project: &Path, model: &TcpListener, args: &[&str]) -> Self {
        let home = project.with_file_name("home");
        let url = format!("http://{}/v1", model.local_addr().unwrap());
        let provider = json!({"base_url": url, "api_key": "key", "models": [{"id": "scripted"}]});
        let config = json!({"providers": {"local": provider}, "options": {"disable_default_providers": true}});
        for (path, text) in
            [(home.join(".config/crush/crush.json"), config.to_string()), (project.join(".crush/init"), String::new())]
        {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let mut command = CommandBuilder::new(program());
        command.args(args);
        command.cwd(project);
        command.env_clear();
        command.env("HOME", &home);
        command.env("PATH", "/usr/bin:/bin");
        command.env("COLORTERM", "truecolor");

        let pty =
            portable_pty::native_pty_system().openpty(PtySize { rows: 50, cols: 160, ..PtySize::default() }).unwrap();
        let mut reader = pty.master.try_clone_reader().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(read @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send((Instant::now(), buffer[..read].to_vec()));
            }
        });
        let started = Instant::now();
        let child = pty.slave.spawn_command(command).unwrap();
        let keyboard = pty.master.take_writer().unwrap();
        let screen = vt100::Parser::new(50.try_into().unwrap(), 160.try_into().unwrap(), 0);
        Self { child, keyboard, output, screen, started }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Reads output until `text` is on the screen, and returns when that output arrived.
    pub(crate) fn shown_at(&mut self, text: &str) -> Instant {
        loop {
            let waited = self.output.recv_timeout(Duration::from_secs(30));
            let (at, bytes) = waited.unwrap_or_else(|_| panic!("no {text:?} in:\n{}", self.screen.screen().contents()));
            self.screen.process(&bytes);
            if self.screen.screen().contents().contains(text) {
                return at;
            }
        }
    }

    pub(crate) fn shows(&self, text: &str) -> bool {
        self.screen.screen().contents().contains(text)
    }

    /// Reads output until none has come for `quiet`, and returns the current time.
    pub(crate) fn wait_for_quiet(&mut self, quiet: Duration) -> Instant {
        while let Ok((_, bytes)) = self.output.recv_timeout(quiet) {
            self.screen.process(&bytes);
        }
        Instant::now()
    }

    /// Reads output for this long.
    pub(crate) fn read_for(&mut self, time: Duration) {
        let end = Instant::now() + time;
        while let Ok((_, bytes)) = self.output.recv_timeout(end.saturating_duration_since(Instant::now())) {
            self.screen.process(&bytes);
        }
    }

    /// Presses `keys` and measures how long it takes for `shown` to appear.
    pub(crate) fn time_keys(&mut self, keys: &str, shown: &str) -> Duration {
        let start = self.wait_for_quiet(QUIET);
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.shown_at(shown) - start
    }
}

impl Drop for Interface {
    fn drop(&mut self) {
        self.child.kill().unwrap();
    }
}
