//! Tests of combining changes, attributing them and planning an undo.

use super::Node::{Absent, NoCopy};
use super::*;

const FOLDER: Node = Node::Folder { mode: 0o755 };

fn file(version: u8) -> Node {
    Node::File { mode: 0o644, content: [version; 16] }
}

fn path_change(path: &str, before: Node, after: Node) -> PathChange {
    PathChange::new(path, before, after)
}

fn survey(disk: &[(&str, Node)]) -> DiskState {
    DiskState { nodes: disk.iter().map(|(path, node)| (path.into(), *node)).collect(), ..DiskState::default() }
}

/// Plans `wanted`, and returns the written paths, the conflicts and the paths that stay for lack of a copy.
fn plan(wanted: &[PathChange], disk: &[(&str, Node)]) -> [String; 3] {
    let plan = Plan::new(wanted, &survey(disk), OnConflict::Stop);
    let names = |paths: Vec<PathBuf>| paths.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join(" ");
    [
        plan.writes.into_iter().map(|change| change.path).collect(),
        plan.conflicts.into_iter().collect(),
        plan.without_copy,
    ]
    .map(names)
}

#[test]
fn steps_add_up_and_an_edit_between_them_is_doubtful() {
    let steps = [
        path_change("a", file(0), file(1)),
        path_change("b", file(0), file(1)),
        path_change("temp", Absent, file(1)),
        path_change("a", file(1), file(2)),
        path_change("b", file(9), file(2)),
        path_change("temp", file(1), Absent),
    ];
    assert_eq!(intermediate_versions(&steps), [("b".into(), [9; 16])]);
    let doubtful = PathChange { is_doubtful: true, ..path_change("b", file(0), file(2)) };
    assert_eq!(combined(&steps), [path_change("a", file(0), file(2)), doubtful.clone()]);
    assert_eq!(plan(&[doubtful], &[("b", file(0))]), ["b", "b", ""]);
}

#[test]
fn only_what_is_as_it_was_left_is_replaced() {
    let wanted = [path_change("a", file(1), file(0))];
    assert_eq!(plan(&wanted, &[("a", file(1))]), ["a", "", ""]);
    assert_eq!(plan(&wanted, &[("a", file(0))]), ["", "", ""]);
    for changed in [file(2), Absent, FOLDER, NoCopy] {
        assert_eq!(plan(&wanted, &[("a", changed)]), ["a", "a", ""]);
    }
    assert_eq!(plan(&[path_change("big", NoCopy, Absent)], &[("big", NoCopy)]), ["", "", "big"]);
}

#[test]
fn a_folder_that_holds_the_users_file_stays() {
    let disk = [("d", FOLDER), ("d/ours", file(1)), ("d/theirs", NoCopy)];
    let wanted = |folder| [path_change("d", FOLDER, folder), path_change("d/ours", file(1), Absent)];
    assert_eq!(plan(&wanted(Absent), &disk), ["d/ours", "", ""]);
    assert_eq!(plan(&wanted(file(0)), &disk), ["d d/ours", "d", ""]);
    assert_eq!(plan(&wanted(file(0)), &disk[..2]), ["d d/ours", "", ""]);
    assert_eq!(plan(&wanted(file(0)), &[]), ["d", "", ""], "as an interrupted undo leaves it");
}

#[test]
fn a_folders_mode_that_the_user_has_set_stays() {
    let wanted = [path_change("d", Node::Folder { mode: 0o775 }, FOLDER)];
    assert_eq!(plan(&wanted, &[("d", Node::Folder { mode: 0o775 })]), ["d", "", ""]);
    assert_eq!(plan(&wanted, &[("d", Node::Folder { mode: 0o700 })]), ["", "", ""]);
}

#[test]
fn nothing_is_written_through_a_link() {
    assert_eq!(plan(&[path_change("d/a", Absent, file(0))], &[("d", Node::Link([0; 16]))]), ["d/a", "d", ""]);
}

#[test]
fn a_repositorys_records_come_back_only_whole() {
    let gone = [path_change("gone/.git", FOLDER, Absent), path_change("gone/.git/HEAD", file(0), Absent)];
    let others = [
        path_change("kept/.git/HEAD", file(0), file(1)),
        path_change("new/.git", Absent, FOLDER),
        path_change("new/.git/HEAD", Absent, file(0)),
    ];
    assert_eq!(without_git_internals(others.to_vec()), [path_change("new/.git", Absent, NoCopy)]);
    assert_eq!(without_git_internals([&gone[..], &others].concat()), [&gone[..], &others[1..]].concat());
}

#[test]
fn a_change_that_another_session_may_have_made_is_a_conflict_that_can_be_skipped() {
    let shared = PathChange { is_shared: true, ..path_change("shared", file(1), Absent) };
    let wanted = [path_change("own", file(1), file(0)), shared];
    let disk = [("own", file(1)), ("shared", file(1))];
    assert_eq!(plan(&wanted, &disk), ["own shared", "shared", ""]);

    let skipping = Plan::new(&wanted, &survey(&disk), OnConflict::Skip);
    assert_eq!(skipping.writes, wanted[..1]);
    assert!(skipping.conflicts.is_empty() && skipping.skipped.contains(Path::new("shared")));
}

#[test]
fn a_move_goes_back_only_to_a_free_place() {
    let wanted = [path_change("data", Absent, Node::Moved(7)), path_change("old", Node::Moved(7), Absent)];
    let free = Plan::new(&wanted, &survey(&[("old", Node::Moved(7))]), OnConflict::Stop);
    assert_eq!(free.moves, [Move { from: "old".into(), to: "data".into() }]);
    assert!(free.writes.is_empty() && free.conflicts.is_empty());

    assert_eq!(plan(&wanted, &[("data", FOLDER), ("old", Node::Moved(7))]), ["", "data", ""]);
    assert!(Plan::new(&wanted, &survey(&[("data", Node::Moved(7))]), OnConflict::Stop).is_empty());
}

#[test]
fn known_writes_account_for_a_change_only_if_they_lead_from_its_start_to_its_end() {
    let mut writes = KnownWrites::default();
    writes.add("a".into(), KnownWrite { step: 1, before: file(1), after: Some(file(2)) });
    writes.add("a".into(), KnownWrite { step: 2, before: file(2), after: Some(file(3)) });
    writes.add("b".into(), KnownWrite { step: 3, before: file(1), after: None });
    let writer = |path, before, after| writes.writer_of(&path_change(path, file(before), file(after)));

    assert_eq!(writer("a", 1, 3), Writer::Known);
    assert_eq!(writer("a", 0, 3), Writer::Mixed);
    assert_eq!(writer("a", 1, 4), Writer::Mixed);
    assert_eq!(writer("a", 3, 4), Writer::Unknown);
    assert_eq!(writer("b", 1, 2), Writer::Awaited(3));
    assert_eq!(writer("c", 1, 2), Writer::Unknown);
}
