//! Checkpoints in large trees, and recall over a million messages.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crush_checkpoint::DiskCheckpoints;
use crush_domain::checkpoint::{Reach, StepId};
use crush_domain::message::{Message, MessageId, Part, Role, ToolResult};
use crush_domain::session::{Session, SessionId};
use crush_domain::settings::Settings;
use crush_ports::checkpoints::{CallReport, Checkpoints, Coverage, NewStep};
use crush_ports::store::{Change, SessionStore};
use crush_store::SqliteStore;
use fastrand::Rng;
use serde_json::json;

use crate::kit::{ModelServer, Reply};
use crate::{program, report};

const PROJECTS: usize = 10;
const SESSIONS: usize = 500;
const MESSAGES: usize = 200;
const VOCABULARY: f64 = 50_000.0;

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn main() {
    let temp = tempfile::tempdir().unwrap();
    let home = temp.path().canonicalize().unwrap();
    for (files, is_repository) in [(1000, false), (50_000, false), (200_000, true)] {
        checkpoints(&home, files, is_repository).await;
    }
    recall(&home).await;
}

/// Word `n` is about `n` times rarer than the first, as in real text.
fn words(rng: &mut Rng, count: usize) -> String {
    (0..count).map(|_| format!("w{} ", VOCABULARY.powf(rng.f64()) as u32)).collect()
}

fn source_path(number: usize) -> String {
    format!("{}/{}/{number}.rs", number / 500, number / 20)
}

fn write_tree(root: &Path, files: usize, rng: &mut Rng) {
    for number in 0..files {
        let path = root.join(source_path(number));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, words(rng, 600)).unwrap();
    }
}

/// Makes what a clone would leave: packed objects, and an index that matches the files.
fn write_repository(root: &Path, files: usize, rng: &mut Rng) {
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(root).env_clear().env("PATH", "/usr/bin:/bin");
        git
    };
    assert!(git(&["init", "-qb", "main"]).status().unwrap().success());
    let mut import =
        git(&["-c", "core.compression=1", "fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = BufWriter::new(import.stdin.take().unwrap());
    writeln!(stream, "commit refs/heads/main\ncommitter Test <test@example.invalid> 0 +0000\ndata 0").unwrap();
    for number in 0..files {
        let content = words(rng, 600);
        writeln!(stream, "M 100644 inline {}\ndata {}\n{content}", source_path(number), content.len()).unwrap();
    }
    drop(stream);
    assert!(import.wait().unwrap().success());
    assert!(git(&["reset", "-q", "--hard"]).status().unwrap().success());
}

async fn checkpoints(home: &Path, files: usize, is_repository: bool) {
    let root = home.join(format!("tree-{files}"));
    let mut rng = Rng::with_seed(1);
    fs::create_dir_all(root.join("target")).unwrap();
    fs::write(root.join(".gitignore"), "target/\n*.log\n").unwrap();
    if is_repository {
        write_repository(&root, files, &mut rng);
    } else {
        write_tree(&root, files, &mut rng);
    }
    // Otherwise the first checkpoint waits for the disk to take in the tree.
    rustix::fs::sync();
    let env = [("PATH", "/usr/bin:/bin")].into_iter().collect();
    let settings = Arc::new(Settings { env, ..Settings::new(&root) });
    let open = || DiskCheckpoints::new(settings.clone(), &home.join("checkpoints"), Vec::new());
    let session = SessionId("s".into());
    let mut store = open();
    let mut befores = Vec::new();
    let mut afters = Vec::new();
    for number in 0..52 {
        if number == 1 {
            store = open();
        }
        let id = StepId { session: session.clone(), reply: MessageId(number.to_string()), call: "c".into() };
        let step = NewStep { id: id.clone(), summary: "edit".into(), reach: Reach::WORKSPACE };
        let started = Instant::now();
        assert_eq!(store.begin(step, Default::default()).await, Ok(Coverage::Whole));
        befores.push(started.elapsed());
        fs::write(root.join(source_path(rng.usize(..files))), words(&mut rng, 600)).unwrap();
        let started = Instant::now();
        store.finish(id, CallReport::default()).await.unwrap();
        afters.push(started.elapsed());
    }
    for step in store.steps(&session).await.unwrap() {
        assert_eq!(step.alterations.len(), 1);
        let before = step.alterations[0].before.content().unwrap();
        assert!(store.content(before, usize::MAX).await.unwrap().is_some());
    }
    let kind = if is_repository { "files in git" } else { "files" };
    println!("{files} {kind}: the first checkpoint {:.2?}, a later process's first {:.2?}", befores[0], befores[1]);
    report("  before a command", befores.split_off(2));
    report("  after one file has changed", afters);
}

/// In a project of which nothing is indexed, with a command that fails and so sets the indexing off.
fn turns(home: &Path) {
    for is_on in [false, true] {
        let (mut starts, mut rests) = (Vec::new(), Vec::new());
        for _ in 0..21 {
            let _ = fs::remove_dir_all(home.join(".cache"));
            // Otherwise the next start waits for the disk to take in that removal.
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
            let (mut crush, started) = (Command::new(program()), Instant::now());
            crush.args(["run", "-q", "--no-stdin", "go"]).current_dir(home.join("project-0")).env_clear();
            crush.env("HOME", home).env("CRUSH_GLOBAL_CONFIG", home).env("PATH", "/usr/bin:/bin");
            let mut child = crush.stdout(Stdio::null()).spawn().unwrap();
            model.wait_for_requests(1);
            let start = started.elapsed();
            assert!(child.wait().unwrap().success());
            starts.push(start);
            rests.push(started.elapsed() - start);
        }
        println!("recall {}, {} messages not indexed", if is_on { "on" } else { "off" }, SESSIONS * MESSAGES);
        report("  start to the first request", starts);
        report("  from there, through a failed command, to the exit", rests);
    }
}

async fn recall(home: &Path) {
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
    std::thread::sleep(Duration::from_secs(2));
    turns(home);
    std::thread::sleep(Duration::from_secs(2));
    let search = |query: &str| {
        let (mut crush, started) = (Command::new(program()), Instant::now());
        crush.arg("recall").args(query.split(' ')).current_dir(home.join("project-0")).env_clear().env("HOME", home);
        let output = crush.output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
        started.elapsed()
    };
    let (indexing, bytes) = (search("w1"), home.join(".cache/crush/recall-1.db").metadata().unwrap().len());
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
