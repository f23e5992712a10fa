//! Measures one interface in which 20 sessions stream at once, each in a worktree of its own.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::samples::{self, PARAGRAPHS};
use crate::screen::Interface;
use crate::{process, report};

const SESSIONS: usize = 20;
const FILES: usize = 1000;
const KEYS: usize = 500;
const BETWEEN_KEYS: Duration = Duration::from_millis(40);
const BETWEEN_DELTAS: Duration = Duration::from_millis(20);

/// How many replies are streaming.
static STREAMS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let project = scratch.path().join("project");
    make_repository(&project);
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut interface = Interface::start(&project, &model, &["--yolo"]);
    std::thread::spawn(move || {
        for connection in model.incoming().flatten() {
            std::thread::spawn(move || reply(&connection));
        }
    });

    let mut starts = Vec::new();
    for number in 1..=SESSIONS {
        let started = Instant::now();
        interface.keyboard.write_all(b"\x1bw").unwrap();
        interface.shown_at("What shall");
        interface.keyboard.write_all(b"go\r").unwrap();
        while STREAMS.load(Ordering::Relaxed) < number {
            assert!(started.elapsed() < Duration::from_secs(60), "session {number} has not started");
            interface.read_for(Duration::from_millis(5));
        }
        starts.push(started.elapsed());
    }
    report(&format!("a new worktree of {FILES} files, to its first stream"), starts);

    let before = process::cpu(interface.pid());
    let started = Instant::now();
    let key = |number: usize| {
        interface.read_for(BETWEEN_KEYS);
        let (keys, shown) = match number % 50 {
            49 => ("\x15", "Add to the request".to_owned()),
            typed => ("x", format!("❯ {}", "x".repeat(typed + 1))),
        };
        let pressed = Instant::now();
        interface.keyboard.write_all(keys.as_bytes()).unwrap();
        interface.shown_at(&shown) - pressed
    };
    report(&format!("key, {SESSIONS} sessions streaming"), (0..KEYS).map(key).collect());
    assert_eq!(STREAMS.load(Ordering::Relaxed), SESSIONS, "a stream has ended early");
    let load = (process::cpu(interface.pid()) - before).div_duration_f64(started.elapsed());
    println!("{SESSIONS} sessions: {:.0}% of a core, {}", load * 100.0, process::peak(interface.pid()));
}

fn make_repository(project: &Path) {
    samples::tree(project, FILES);
    let commit = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Start"];
    for arguments in [&["init", "-q"][..], &["add", "."], &commit] {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(project).env_clear().env("PATH", "/usr/bin:/bin");
        assert!(git.status().unwrap().success());
    }
}

/// Answers one request. A session first runs a command that writes a file, and then gets a reply that never ends.
fn reply(mut connection: &TcpStream) -> io::Result<()> {
    let request = read_body(connection)?;
    connection.set_nodelay(true)?;
    connection.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")?;
    let mut send =
        |choice: Value| connection.write_all(format!("data: {}\n\n", json!({"choices": [choice]})).as_bytes());
    if request["tools"].is_null() {
        return send(json!({"delta": {"content": "A title"}, "finish_reason": "stop"}));
    }
    if !request["messages"].as_array().unwrap().iter().any(|message| message["role"] == "tool") {
        let function = json!({"name": "bash", "arguments": json!({"command": "echo new > new.txt"}).to_string()});
        let calls = json!([{"index": 0, "id": "call", "function": function}]);
        return send(json!({"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}));
    }
    STREAMS.fetch_add(1, Ordering::Relaxed);
    for word in PARAGRAPHS.split_inclusive(' ').cycle() {
        if send(json!({"delta": {"content": word}})).is_err() {
            break;
        }
        std::thread::sleep(BETWEEN_DELTAS);
    }
    STREAMS.fetch_sub(1, Ordering::Relaxed);
    Ok(())
}

fn read_body(connection: &TcpStream) -> io::Result<Value> {
    let mut reader = BufReader::new(connection);
    let mut length = 0;
    for line in reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse().unwrap();
        }
    }
    Ok(serde_json::from_reader(reader.take(length))?)
}
