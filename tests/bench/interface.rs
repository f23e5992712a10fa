//! Times the real binary on a pseudo-terminal: from a key or a streamed delta to the frame that shows it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crush_domain::message::{Finish, FinishReason, Message, MessageId, Part, Role};
use crush_domain::session::{Session, SessionId};
use crush_ports::store::{Change, SessionStore};
use crush_store::SqliteStore;
use portable_pty::{Child, CommandBuilder, PtySize};
use serde_json::json;

use crate::{program, report};

const SAMPLES: usize = 500;
/// Longer than the least time between two frames of a stream, so that none is held back.
const QUIET: Duration = Duration::from_millis(36);
const PARAGRAPHS: &str = "## Totals\n\nThe **cart** sums each `price`:\n\n- once per line\n- times its count\n\n\
    ```rust\nfn total(cart: &Cart) -> u64 {\n    cart.lines().map(Line::price).sum()\n}\n```\n\n\
    | Case | Sum |\n|---|---|\n| empty | 0 |\n\n";

struct Interface {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    screen: vt100::Parser,
}

impl Interface {
    fn start(project: &Path, model: &TcpListener, args: &[&str]) -> Self {
        let (home, url) = (project.with_file_name("home"), format!("http://{}/v1", model.local_addr().unwrap()));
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
        [("HOME", home.to_str().unwrap()), ("PATH", "/usr/bin:/bin"), ("COLORTERM", "truecolor")]
            .into_iter()
            .for_each(|(name, value)| command.env(name, value));

        let pty =
            portable_pty::native_pty_system().openpty(PtySize { rows: 50, cols: 160, ..PtySize::default() }).unwrap();
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(read @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send((Instant::now(), buffer[..read].to_vec()));
            }
        });
        let (child, keyboard) = (pty.slave.spawn_command(command).unwrap(), pty.master.take_writer().unwrap());
        let screen = vt100::Parser::new(50.try_into().unwrap(), 160.try_into().unwrap(), 0);
        let mut interface = Self { child, keyboard, output, screen };
        interface.shown_at("scripted");
        interface
    }

    fn shown_at(&mut self, text: &str) -> Instant {
        loop {
            let waited = self.output.recv_timeout(Duration::from_secs(30));
            let (at, bytes) = waited.unwrap_or_else(|_| panic!("no {text:?} in:\n{}", self.screen.screen().contents()));
            self.screen.process(&bytes);
            if self.screen.screen().contents().contains(text) {
                return at;
            }
        }
    }

    fn rest(&mut self, quiet: Duration) -> Instant {
        while let Ok((_, bytes)) = self.output.recv_timeout(quiet) {
            self.screen.process(&bytes);
        }
        Instant::now()
    }

    fn time_keys(&mut self, keys: &str, shown: &str) -> Duration {
        let start = self.rest(QUIET);
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.shown_at(shown) - start
    }
}

impl Drop for Interface {
    fn drop(&mut self) {
        self.child.kill().unwrap();
    }
}

fn store_session(project: &Path, count: usize) {
    std::fs::create_dir_all(project.join(".crush")).unwrap();
    let message = |n: usize| {
        let (role, text) = if n.is_multiple_of(2) {
            (Role::User, "How is the total worked out?")
        } else {
            (Role::Assistant, PARAGRAPHS)
        };
        let message = Message::new(MessageId(format!("m{n}")), role, vec![Part::Text(text.into())], 1);
        Change::Message(Message { finish: Some(Finish::new(FinishReason::EndTurn, 2)), ..message }.into())
    };
    let store = SqliteStore::open(&project.join(".crush"), project);
    let stored = store.create(Session::new(SessionId("bench".into()), "Totals", 1), (0..count).map(message).collect());
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(stored).unwrap();
}

fn session(project: &Path, messages: usize) {
    store_session(project, messages);
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut interface = Interface::start(project, &model, &["--continue"]);
    interface.rest(Duration::from_secs(1));
    let key = |n: usize| match n % 50 {
        49 => interface.time_keys("\x15", "What next?"),
        typed => interface.time_keys("x", &format!("❯ {}", "x".repeat(typed + 1))),
    };
    report(&format!("key, {messages} messages"), (0..SAMPLES).map(key).collect());

    interface.time_keys("go\r", "Add to the request");
    let (mut stream, _) = model.accept().unwrap();
    let mut request = stream.try_clone().unwrap();
    std::thread::spawn(move || std::io::copy(&mut request, &mut std::io::sink()));
    stream.set_nodelay(true).unwrap();
    interface.rest(QUIET);
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n").unwrap();
    let delta = |n: usize| {
        let text =
            format!("{}word{n}. ", if n.is_multiple_of(40) { format!("\n\n{PARAGRAPHS}") } else { String::new() });
        let event = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}));
        let start = interface.rest(QUIET);
        stream.write_all(event.as_bytes()).unwrap();
        interface.shown_at(&format!("word{n}.")) - start
    };
    report(&format!("delta, {messages} messages"), (0..SAMPLES).map(delta).collect());
}

fn completion(project: &Path) {
    let folder = |n: usize| format!("packages/area-{}/src/part-{}", n / 1000, n / 50);
    fs::create_dir_all(project.join(".git")).unwrap();
    for n in 0..100_000 {
        fs::create_dir_all(project.join(folder(n))).unwrap();
        fs::write(project.join(folder(n)).join(format!("module_{n}.rs")), "").unwrap();
    }
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut interface = Interface::start(project, &model, &[]);
    report("first @, 100,000 files", vec![interface.time_keys("@", "packages/")]);
    let query = |n: usize| {
        interface.time_keys("\x15", "What shall");
        // Each `@` also lists the files again.
        interface.rest(Duration::from_millis(500));
        interface.time_keys(&format!("@module_{}", n * 997), &format!("/module_{}.rs", n * 997))
    };
    report("@ query, 100,000 files", (1..=100).map(query).collect());
    let letter = |_| {
        interface.time_keys("\x15", "What shall");
        interface.rest(Duration::from_millis(500));
        interface.time_keys("@", "packages/");
        interface.time_keys("m", "/module_")
    };
    report("@ letter that all match", (1..=100).map(letter).collect());
}

/// From the start of the process to the echo of a key, with and without servers that never answer, in turn.
fn start(scratch: &Path) {
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let time = |servers: usize| {
        let folder = scratch.join(servers.to_string());
        let slow = (0..servers).map(|n| (format!("slow{n}"), json!({"command": "sleep", "args": ["3"]})));
        let saved = folder.join("home/.local/share/crush");
        fs::create_dir_all(&saved).unwrap();
        fs::write(saved.join("crush.json"), json!({"mcp": slow.collect::<serde_json::Value>()}).to_string()).unwrap();
        std::thread::sleep(QUIET);
        let start = Instant::now();
        let mut interface = Interface::start(&folder.join("project"), &model, &[]);
        interface.keyboard.write_all(b"x").unwrap();
        interface.shown_at("❯ x") - start
    };
    let (none, five) = (0..100).map(|_| (time(0), time(5))).unzip();
    report("start", none);
    report("start, 5 slow MCP servers", five);
}

pub(crate) fn main() {
    let scratch = || tempfile::tempdir().unwrap();
    start(scratch().path());
    for messages in [10, 5000] {
        session(&scratch().path().join("project"), messages);
    }
    completion(&scratch().path().join("project"));
}
