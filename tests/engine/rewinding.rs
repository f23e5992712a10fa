//! Runs seeded random sequences of agent edits, shell commands, user edits, undos and redos, and checks each undo and
//! redo against a simple model of what it must do.

use std::collections::{BTreeMap, BTreeSet};

use crush_domain::failure::Kind;
use crush_domain::project::undo::{Scope, UndoRequest};
use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::kit::files_in;

/// A snapshot of the project, as [`files_in`] returns it.
type Files = BTreeMap<PathBuf, String>;

const NAMES: [&str; 8] = ["a", "b", "c d", "e", "sub", "sub/x", "sub/y", "deep/er/z"];

/// Returns a shell command that changes one of [`NAMES`]. It may fail, for example when a file stands where a folder
/// is needed.
fn random_command(rng: &mut Rng) -> String {
    let name = rng.choice(NAMES).unwrap();
    let other = rng.choice(NAMES).unwrap();
    let text = rng.u8(..4);
    let parent = format!("mkdir -p \"$(dirname '{name}')\"");
    match rng.u8(..10) {
        0..=3 => format!("{parent} && rm -rf '{name}' && echo {text} > '{name}'"),
        4 => format!("test -L '{name}' || printf '\\0{text}' >> '{name}'"),
        5 => format!("rm -rf '{name}'"),
        6 => format!("test -f '{name}' && chmod {} '{name}'", ["600", "755"][usize::from(text % 2)]),
        7 => format!("{parent} && rm -rf '{name}' && ln -s nowhere/{text} '{name}'"),
        8 => format!("rm -f '{name}'; mkdir -p '{name}'"),
        _ => format!("test -f '{name}' && ! test -e '{other}' && mv '{name}' '{other}'"),
    }
}

/// Returns a model step that either views and writes a file, or runs a shell command.
fn random_step(rng: &mut Rng) -> Answer {
    let file = json!({"file_path": rng.choice(NAMES), "content": rng.u8(..4).to_string()}).to_string();
    let run = json!({"command": random_command(rng)}).to_string();
    let batch =
        if rng.bool() { vec![("a", "view", &*file), ("b", "write", &file)] } else { vec![("a", "bash", &*run)] };
    finished(calls(&batch), 100)
}

/// Returns the paths that differ between two snapshots.
fn differences<'a>(one: &'a Files, other: &'a Files) -> BTreeSet<&'a PathBuf> {
    one.keys().chain(other.keys()).filter(|path| one.get(*path) != other.get(*path)).collect()
}

/// Sends `request`, which should take the files from `from` to `to`, and returns whether it was accepted. A refusal
/// must be due to a conflicting user edit and must change nothing.
async fn rewind_and_check(rig: &Rig, root: &Path, request: UndoRequest, from: &Files, to: &Files) -> bool {
    let now = files_in(root);
    let length = rig.stored().await.messages.len();
    let changed = differences(from, to);
    let outcome = rig.client.command(Command::Rewind { session: rig.id(), request, force: false }).await;
    let after = files_in(root);
    if let Err(failure) = outcome {
        let is_related =
            |theirs: &&PathBuf| changed.iter().any(|ours| ours.starts_with(theirs) || theirs.starts_with(ours));
        assert!(differences(from, &now).iter().any(is_related), "refused for nothing: {failure}");
        assert_eq!((failure.kind, after, rig.stored().await.messages.len()), (Kind::Conflict, now, length));
        return false;
    }
    let is_folder = |entry: Option<&String>| entry.is_some_and(|entry| entry.starts_with("40"));
    let holds_something = |folder: &PathBuf| after.keys().any(|path| path != folder && path.starts_with(folder));
    for path in now.keys().chain(after.keys()).chain(changed.iter().copied()) {
        let expected = if changed.contains(path) { to.get(path) } else { now.get(path) };
        // A folder that the undo would remove has to stay while it still holds other files.
        let is_needed = expected.is_none() && is_folder(after.get(path)) && holds_something(path);
        assert!(after.get(path) == expected || is_needed, "{path:?}\n{from:?}\n{to:?}\n{now:?}\n{after:?}");
        let was_the_users = now.get(path).is_some_and(|entry| Some(entry) != from.get(path));
        assert!(!was_the_users || after.get(path) == now.get(path), "{path:?} was the user's");
    }
    true
}

#[tokio::test]
async fn undo_and_redo_restore_exactly_the_agents_changes_or_touch_nothing() {
    let mut done = 0;
    let mut refused = 0;
    for seed in 0..25 {
        let mut rng = Rng::with_seed(seed);
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        let mut rig = Setup::with_a_shell(&root).open(Vec::new());
        rig.send(Command::SetMode { mode: Mode { yolo: true, ..Mode::default() } }).await;
        // Each entry holds the files before and after one turn.
        let mut turns: Vec<(Files, Files)> = Vec::new();
        let mut undone: Vec<(Files, Files)> = Vec::new();
        for _ in 0..25 {
            match rng.u8(..10) {
                0..=2 => {
                    let mut sh = std::process::Command::new("sh");
                    sh.args(["-c", &random_command(&mut rng)]).current_dir(&root).env_clear().output().unwrap();
                }
                3..=5 if !turns.is_empty() => {
                    let (before, after) = turns.last().unwrap();
                    let request = UndoRequest::Rewind { to: None, scope: Scope::Both };
                    if rewind_and_check(&rig, &root, request, after, before).await {
                        undone.push(turns.pop().unwrap());
                        done += 1;
                    } else {
                        refused += 1;
                    }
                }
                6 | 7 if !undone.is_empty() => {
                    let (before, after) = undone.last().unwrap();
                    if rewind_and_check(&rig, &root, UndoRequest::Redo, before, after).await {
                        turns.push(undone.pop().unwrap());
                        done += 1;
                    } else {
                        refused += 1;
                    }
                }
                _ => {
                    let mut answers = Vec::new();
                    for _ in 0..rng.u8(1..4) {
                        answers.push(random_step(&mut rng));
                    }
                    answers.push(says("done"));
                    rig.script.answers.lock().unwrap().extend(answers);
                    let before = files_in(&root);
                    assert_eq!(rig.turn("go").await, Outcome::Done);
                    turns.push((before, files_in(&root)));
                    undone.clear();
                }
            }
        }
    }
    assert!(done > 100 && refused > 10, "{done} done and {refused} refused show too little");
}
