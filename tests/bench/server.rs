//! Measures one server under load: 100 sessions stream at once, and two of our own clients watch each.
//!
//! Each delta holds its number and the time at which the model wrote it, so a client can tell
//! whether one is missing or out of order, and how long it took. Memory is read from Linux's `/proc`.

use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crush_domain::session::SessionId;
use crush_domain::session::message::Delta;
use crush_domain::turn::Outcome;
use crush_http::{Address, Build, Client, JoinOutcome, JoinRequest, Remote, RemoteOptions};
use crush_ports::protocol::{ClientKind, Command, Connection, Event, SessionEvent};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const SESSIONS: usize = 100;
const CLIENTS: usize = 200;
const DELTAS: usize = 1000;
const BETWEEN_DELTAS: Duration = Duration::from_millis(20);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn main() {
    let temp = tempfile::tempdir().unwrap();
    let model = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", model.local_addr().unwrap());
    let models = json!([{"id": "one", "context_window": 1_000_000}]);
    let config = json!({"providers": {"chat": {"base_url": url, "models": models}}, "options": {"disable_default_providers": true}});
    std::fs::write(temp.path().join("crush.json"), config.to_string()).unwrap();
    tokio::spawn(async move {
        loop {
            tokio::spawn(reply(model.accept().await.unwrap().0));
        }
    });
    let address = Address::Socket(temp.path().join("socket"));
    let project = temp.path().join("project");
    std::fs::create_dir(&project).unwrap();
    let mut command = tokio::process::Command::new(crate::program());
    command
        .args(["serve", "--host", &address.to_string()])
        .env_clear()
        .env("HOME", temp.path())
        .env("CRUSH_GLOBAL_CONFIG", temp.path());
    let mut server = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    BufReader::new(server.stderr.as_mut().unwrap()).read_line(&mut String::new()).await.unwrap();

    let mut clients = Vec::new();
    let session = |number: usize| SessionId(format!("session-{}", number % SESSIONS));
    for number in 0..CLIENTS {
        let client = join(&address, &project).await;
        if number < SESSIONS {
            client.command(Command::CreateSession { session: session(number), title: "Load".into() }).await.unwrap();
        }
        client.command(Command::OpenSession { session: session(number) }).await.unwrap();
        clients.push(client);
    }
    let prompt = async {
        for (number, client) in clients.iter().enumerate().take(SESSIONS) {
            client.command(Command::Prompt { session: Some(session(number)), prompt: "go".into() }).await.unwrap();
        }
    };
    let watching = join_all(clients.iter().enumerate().map(|(number, client)| watch(client, session(number))));
    let mut delays = tokio::join!(watching, prompt).0.concat();
    delays.sort();
    let peak = crate::process::peak(server.id().unwrap());
    let at = |thousandth: usize| delays[(delays.len() - 1) * thousandth / 1000];
    println!("{SESSIONS} sessions, {CLIENTS} clients, {} deltas received, all in order", delays.len());
    println!("delay: median {:.1?}, 99th percentile {:.1?}, worst {:.1?}", at(500), at(990), at(1000));
    println!("the server: {peak}");
}

async fn join(address: &Address, project: &Path) -> Client {
    let build = Build { version: String::new(), build_id: String::new() };
    let remote = Remote { address: address.clone(), token: None, build, launcher: None, reconnect_timeout: None };
    let options = RemoteOptions {
        client_kind: ClientKind::Person,
        allow: Vec::new(),
        deny: Vec::new(),
        overrides: Default::default(),
    };
    match remote.join(JoinRequest { path: project.into(), ..JoinRequest::default() }, options).await.unwrap() {
        JoinOutcome::Joined(client) => client,
        JoinOutcome::NeedsTrust(_) => unreachable!("the project is empty"),
    }
}

/// Reads events until the turn of session `own` ends, and returns how long each delta took to arrive.
async fn watch(client: &Client, own: SessionId) -> Vec<Duration> {
    let mut delays = Vec::with_capacity(DELTAS);
    loop {
        for event in client.events().await {
            match event {
                Event::Session { event: SessionEvent::Delta { delta: Delta::Text(text), .. }, .. } => {
                    for (number, sent) in text.split_whitespace().map(|word| word.split_once('@').unwrap()) {
                        assert_eq!(number.parse(), Ok(delays.len()), "a delta is lost or out of order");
                        delays.push(START.elapsed() - Duration::from_micros(sent.parse().unwrap()));
                    }
                }
                Event::Session { session, event: SessionEvent::TurnEnded { outcome, .. } } if session == own => {
                    assert_eq!((outcome, delays.len()), (Outcome::Done, DELTAS));
                    return delays;
                }
                Event::Disconnected(failure) => panic!("{failure}"),
                _ => {}
            }
        }
    }
}

/// Acts as the model for one request, sending numbered and timed deltas at a steady pace.
async fn reply(stream: TcpStream) {
    stream.set_nodelay(true).unwrap();
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while stream.read_line(&mut head).await.unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
    stream.read_exact(&mut vec![0; length]).await.unwrap();
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n").await.unwrap();
    let chunk = |choice: Value| format!("data: {}\n\n", json!({"choices": [choice]}));
    let mut pace = tokio::time::interval(BETWEEN_DELTAS);
    for number in 0..DELTAS {
        pace.tick().await;
        let delta = json!({"delta": {"content": format!("{number}@{} ", START.elapsed().as_micros())}});
        stream.write_all(chunk(delta).as_bytes()).await.unwrap();
    }
    stream
        .write_all((chunk(json!({"delta": {}, "finish_reason": "stop"})) + "data: [DONE]\n\n").as_bytes())
        .await
        .unwrap();
}
