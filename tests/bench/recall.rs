//! Measures indexing and searching a million messages with recall, and what recall adds to a turn.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crush_domain::session::message::{Message, MessageId, Part, Role, ToolResult};
use crush_domain::session::{Session, SessionId};
use crush_ports::store::{Change, SessionStore};
use crush_store::SqliteStore;
use fastrand::Rng;
use serde_json::json;

use crate::kit::{ModelServer, Reply};
use crate::{program, report, words};

const PROJECTS: usize = 10;
const SESSIONS: usize = 500;
const MESSAGES: usize = 200;

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn main() {
    let temp = tempfile::tempdir().unwrap();
    let home = temp.path().canonicalize().unwrap();
    store_sessions(&home).await;
    std::thread::sleep(Duration::from_secs(2));
    measure_turns(&home);
    std::thread::sleep(Duration::from_secs(2));
    measure_searches(&home);
}

/// Times a turn with recall off and on. Nothing is indexed yet, and the turn's failing command starts the indexing.
fn measure_turns(home: &Path) {
    for is_on in [false, true] {
        let mut starts = Vec::new();
        let mut finishes = Vec::new();
        for _ in 0..21 {
            let _ = fs::remove_dir_all(home.join(".cache"));
            // Flush the removal now, or the next start would wait for the disk.
            rustix::fs::sync();
            let model = ModelServer::start(vec![
                Reply::call("bash", json!({"command": "echo error: broken; false"})),
                Reply::text("Done."),
            ]);
            let provider = json!({"base_url": model.url(), "models": [{"id": "one", "context_window": 100_000}]});
            let options = json!({"disable_default_providers": true, "recall": is_on});
            fs::write(
                home.join("crush.json"),
                json!({"providers": {"chat": provider}, "options": options}).to_string(),
            )
            .unwrap();
            let mut crush = Command::new(program());
            let started = Instant::now();
            crush.args(["run", "-q", "--no-stdin", "go"]).current_dir(home.join("project-0")).env_clear();
            crush.env("HOME", home).env("CRUSH_GLOBAL_CONFIG", home).env("PATH", "/usr/bin:/bin");
            let mut child = crush.stdout(Stdio::null()).spawn().unwrap();
            model.wait_for_requests(1);
            let start = started.elapsed();
            assert!(child.wait().unwrap().success());
            starts.push(start);
            finishes.push(started.elapsed() - start);
        }
        println!("recall {}, {} messages not indexed", if is_on { "on" } else { "off" }, SESSIONS * MESSAGES);
        report("  start to the first request", starts);
        report("  from there, through a failed command, to the exit", finishes);
    }
}

/// Fills every project's database with sessions of random words.
async fn store_sessions(home: &Path) {
    let mut rng = Rng::with_seed(2);
    for project in (0..PROJECTS).map(|n| home.join(format!("project-{n}"))) {
        let data_dir = project.join(".crush");
        fs::create_dir_all(&data_dir).unwrap();
        crush_store::register_project(&home.join(".local/share/crush"), &project, &data_dir).unwrap();
        let store = SqliteStore::open(&data_dir, &project);
        for _ in 0..SESSIONS {
            let id = rng.u64(..).to_string();
            let message = |n: usize| {
                let (role, part) = match n % 10 {
                    0 => (Role::User, Part::Text(words(&mut rng, 15))),
                    1 | 3 | 5 | 7 | 9 => (Role::Assistant, Part::Text(words(&mut rng, 25))),
                    _ => (
                        Role::Tool,
                        Part::ToolResult(ToolResult { content: words(&mut rng, 100), ..ToolResult::default() }),
                    ),
                };
                Change::Message(Arc::new(Message::new(MessageId(format!("{id}-{n}")), role, vec![part], 0)))
            };
            store
                .create(Session::new(SessionId(id.clone()), "A session", 0), (0..MESSAGES).map(message).collect())
                .await
                .unwrap();
        }
    }
}

/// Times the first search, which builds the index, and then queries for common and rare words.
fn measure_searches(home: &Path) {
    let search = |query: &str| {
        let mut crush = Command::new(program());
        let started = Instant::now();
        crush.arg("recall").args(query.split(' ')).current_dir(home.join("project-0")).env_clear().env("HOME", home);
        let output = crush.output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
        started.elapsed()
    };
    let indexing = search("w1");
    let bytes = home.join(".cache/crush/recall-1.db").metadata().unwrap().len();
    println!("{} messages: indexed in {indexing:.0?}, into {} MiB", PROJECTS * SESSIONS * MESSAGES, bytes >> 20);
    for query in [
        "w40000",
        "w500",
        "w1",
        "w1 w2",
        "w30 w40",
        "w1 w40000",
        "w3 w50 w700",
        "w20 w25 w30 w35",
        "w1 w2 w3 w4 w5 w6",
        "w1 --here",
        "w1 w2 --here",
    ] {
        report(&format!("  crush recall {query}"), (0..21).map(|_| search(query)).collect());
    }
}
