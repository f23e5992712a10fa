//! Times the real binary on a pseudo-terminal: from a key or a streamed delta to the frame that shows it.

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::samples::{self, PARAGRAPHS};
use crate::screen::{Interface, QUIET};
use crate::{process, report};

const SAMPLES: usize = 500;

/// Measures opening, idling, typing and streaming in a session that has `messages` messages.
fn session(project: &Path, messages: usize) {
    samples::sessions(project, 1, messages);
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let open = |_| {
        let mut interface = Interface::start(project, &model, &[]);
        interface.time_keys("\x13", "Totals");
        interface.wait_for_quiet(Duration::from_millis(500));
        interface.time_keys("\r", "empty")
    };
    report(&format!("opening {messages} messages"), (0..11).map(open).collect());

    let mut interface = Interface::start(project, &model, &["--continue"]);
    interface.wait_for_quiet(Duration::from_secs(1));
    let before = process::cpu(interface.pid());
    interface.wait_for_quiet(Duration::from_secs(2));
    println!("idle for 2 s: CPU {:.1?}, {}", process::cpu(interface.pid()) - before, process::peak(interface.pid()));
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
    interface.wait_for_quiet(QUIET);
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n").unwrap();
    let delta = |n: usize| {
        let text =
            format!("{}word{n}. ", if n.is_multiple_of(40) { format!("\n\n{PARAGRAPHS}") } else { String::new() });
        let event = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}));
        let start = interface.wait_for_quiet(QUIET);
        stream.write_all(event.as_bytes()).unwrap();
        interface.shown_at(&format!("word{n}.")) - start
    };
    report(&format!("delta, {messages} messages"), (0..SAMPLES).map(delta).collect());

    let before = process::cpu(interface.pid());
    let text = PARAGRAPHS.repeat(60_000 / PARAGRAPHS.len()) + "Finis";
    for piece in text.as_bytes().chunks(24) {
        let delta = json!({"content": str::from_utf8(piece).unwrap()});
        stream.write_all(format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})).as_bytes()).unwrap();
        std::thread::sleep(Duration::from_millis(2));
    }
    interface.shown_at("Finis");
    println!("60 KB in 2,500 deltas: CPU {:.0?}", process::cpu(interface.pid()) - before);
}

/// Measures `@` file completion in a tree of 100,000 files.
fn completion(project: &Path) {
    samples::tree(project, 100_000);
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut interface = Interface::start(project, &model, &[]);
    report("first @, 100,000 files", vec![interface.time_keys("@", "packages/")]);
    let query = |n: usize| {
        interface.time_keys("\x15", "What shall");
        // Each `@` also lists the files again.
        interface.wait_for_quiet(Duration::from_millis(500));
        interface.time_keys(&format!("@module_{}", n * 997), &format!("/module_{}.rs", n * 997))
    };
    report("@ query, 100,000 files", (1..=100).map(query).collect());
    let letter = |_| {
        interface.time_keys("\x15", "What shall");
        interface.wait_for_quiet(Duration::from_millis(500));
        interface.time_keys("@", "packages/");
        interface.time_keys("m", "/module_")
    };
    report("@ letter that all match", (1..=100).map(letter).collect());
}

pub(crate) fn main() {
    let scratch = || tempfile::tempdir().unwrap();

    for messages in [10, 5000] {
        session(&scratch().path().join("project"), messages);
    }
    completion(&scratch().path().join("project"));
}
