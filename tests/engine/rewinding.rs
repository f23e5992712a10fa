//! Agent edits, shell commands and the user's edits, in seeded orders, against a model of what undo must do.

use std::collections::{BTreeMap, BTreeSet};

use crush_domain::failure::Kind;
use crush_domain::project::undo::{Scope, UndoRequest};
use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::kit::files_in;

type Files = BTreeMap<PathBuf, String>;

const NAMES: [&str; 8] = ["a", "b", "c d", "e", "sub", "sub/x", "sub/y", "deep/er/z"];

/// Any of these may fail, as when a file stands where a folder is needed.
fn random_command(rng: &mut Rng) -> String {
    let (name, other, text) = (rng.choice(NAMES).unwrap(), rng.choice(NAMES).unwrap(), rng.u8(..4));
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

fn differences<'a>(one: &'a Files, other: &'a Files) -> BTreeSet<&'a PathBuf> {
    one.keys().chain(other.keys()).filter(|path| one.get(*path) != other.get(*path)).collect()
}

/// Takes the files from `from` to `to`, and says whether it went through.
async fn rewind_and_check(rig: &Rig, root: &Path, request: UndoRequest, (from, to): (&Files, &Files)) -> bool {
    let (now, length, changed) = (files_in(root), rig.stored().await.messages.len(), differences(from, to));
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
        let is_needed = expected.is_none() && is_folder(after.get(path)) && holds_something(path);
        assert!(after.get(path) == expected || is_needed, "{path:?}\n{from:?}\n{to:?}\n{now:?}\n{after:?}");
        let was_the_users = now.get(path).is_some_and(|entry| Some(entry) != from.get(path));
        assert!(!was_the_users || after.get(path) == now.get(path), "{path:?} was the user's");
    }
    true
}

#[tokio::test]
async fn undo_and_redo_restore_exactly_the_agents_changes_or_touch_nothing() {
    let (mut done, mut refused) = (0, 0);
    for seed in 0..25 {
        let (mut rng, temp) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let root = temp.path().canonicalize().unwrap();
        let mut rig = Setup::with_a_shell(&root).open(Vec::new());
        rig.send(Command::SetMode { mode: Mode { yolo: true, ..Mode::default() } }).await;
        // The files before and after each turn.
        let (mut turns, mut undone): (Vec<(Files, Files)>, Vec<_>) = Default::default();
        for _ in 0..25 {
            let went_through = match rng.u8(..10) {
                0..=2 => {
                    let mut sh = std::process::Command::new("sh");
                    sh.args(["-c", &random_command(&mut rng)]).current_dir(&root).env_clear().output().unwrap();
                    continue;
                }
                3..=5 if !turns.is_empty() => {
                    let (before, after) = turns.last().unwrap();
                    let request = UndoRequest::Rewind { to: None, scope: Scope::Both };
                    rewind_and_check(&rig, &root, request, (after, before)).await.then(|| undone.extend(turns.pop()))
                }
                6 | 7 if !undone.is_empty() => {
                    let (before, after) = undone.last().unwrap();
                    rewind_and_check(&rig, &root, UndoRequest::Redo, (before, after)).await.then(|| turns.extend(undone.pop()))
                }
                _ => {
                    let steps = (0..rng.u8(1..4)).map(|_| {
                        let file =
                            json!({"file_path": rng.choice(NAMES), "content": rng.u8(..4).to_string()}).to_string();
                        let run = json!({"command": random_command(&mut rng)}).to_string();
                        let batch = if rng.bool() {
                            vec![("a", "view", &*file), ("b", "write", &file)]
                        } else {
                            vec![("a", "bash", &*run)]
                        };
                        finished(calls(&batch), 100)
                    });
                    rig.script.answers.lock().unwrap().extend(steps.chain([says("done")]));
                    let before = files_in(&root);
                    assert_eq!(rig.turn("go").await, Outcome::Done);
                    turns.push((before, files_in(&root)));
                    undone.clear();
                    continue;
                }
            };
            *if went_through.is_some() { &mut done } else { &mut refused } += 1;
        }
    }
    assert!(done > 100 && refused > 10, "{done} done and {refused} refused show too little");
}
