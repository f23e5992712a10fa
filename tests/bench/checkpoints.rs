//! Measures how long a checkpoint takes in large trees, with and without git.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use crush_checkpoint::DiskCheckpoints;
use crush_domain::project::checkpoint::{StepId, WriteScope};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_domain::settings::Settings;
use crush_ports::checkpoints::{CallReport, Checkpoints, Coverage, NewStep};
use fastrand::Rng;

use crate::{report, words};

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn main() {
    let temp = tempfile::tempdir().unwrap();
    let home = temp.path().canonicalize().unwrap();
    for (files, is_repository) in [(1000, false), (50_000, false), (200_000, true)] {
        checkpoints(&home, files, is_repository).await;
    }
    first_with_line_ending_conversion(&home).await;
}

/// Measures the first checkpoint of the repository that [`checkpoints`] has left, once git may convert every file.
async fn first_with_line_ending_conversion(home: &Path) {
    let root = home.join("tree-200000");
    fs::write(root.join(".gitattributes"), "* text=auto\n").unwrap();
    let store = DiskCheckpoints::new(settings_for(&root), &home.join("other-checkpoints"), Vec::new());
    let started = Instant::now();
    assert_eq!(store.begin(command_step(0), Default::default()).await, Ok(Coverage::Whole));
    println!("  with `* text=auto`: the first checkpoint {:.2?}", started.elapsed());
}

fn settings_for(root: &Path) -> Arc<Settings> {
    let env = [("PATH", "/usr/bin:/bin")].into_iter().collect();
    Arc::new(Settings { env, ..Settings::new(root) })
}

fn command_step(number: usize) -> NewStep {
    let id = StepId { session: SessionId("s".into()), reply: MessageId(number.to_string()), call: "c".into() };
    NewStep { id, summary: "edit".into(), scope: WriteScope::WORKSPACE, planned_contents: Vec::new() }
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
    // Flush the tree now, or the first checkpoint would wait for the disk.
    rustix::fs::sync();
    let settings = settings_for(&root);
    let open = || DiskCheckpoints::new(settings.clone(), &home.join("checkpoints"), Vec::new());
    let session = SessionId("s".into());
    let mut store = open();
    let mut befores = Vec::new();
    let mut afters = Vec::new();
    for number in 0..52 {
        if number == 1 {
            // Reopen the store to measure the first checkpoint of a later process.
            store = open();
        }
        let step = command_step(number);
        let id = step.id.clone();
        let started = Instant::now();
        assert_eq!(store.begin(step, Default::default()).await, Ok(Coverage::Whole));
        befores.push(started.elapsed());
        fs::write(root.join(source_path(rng.usize(..files))), words(&mut rng, 600)).unwrap();
        let started = Instant::now();
        store.finish(id, CallReport::default()).await.unwrap();
        afters.push(started.elapsed());
    }
    for step in store.steps(&session).await.unwrap() {
        assert_eq!(step.changes.len(), 1);
        let before = step.changes[0].before.content().unwrap();
        assert!(store.content(before, usize::MAX).await.unwrap().is_some());
    }
    let kind = if is_repository { "files in git" } else { "files" };
    println!("{files} {kind}: the first checkpoint {:.2?}, a later process's first {:.2?}", befores[0], befores[1]);
    report("  before a command", befores.split_off(2));
    report("  after one file has changed", afters);
}
