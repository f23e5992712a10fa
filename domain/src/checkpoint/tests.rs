use super::Node::{Absent, Unkept};
use super::*;

const FOLDER: Node = Node::Folder { mode: 0o755 };

fn file(version: u8) -> Node {
    Node::File { mode: 0o644, content: [version; 16] }
}

fn altered(path: &str, before: Node, after: Node) -> Alteration {
    Alteration { path: path.into(), before, after, is_doubtful: false, is_by_name: false }
}

/// The paths that are written, in conflict and beyond reach.
fn plan(wanted: &[Alteration], disk: &[(&str, Node)]) -> [String; 3] {
    let plan = Plan::new(wanted, &disk.iter().map(|(path, node)| (path.into(), *node)).collect(), false);
    let names = |paths: Vec<PathBuf>| paths.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join(" ");
    [plan.writes.into_iter().map(|it| it.path).collect(), plan.conflicts.into_iter().collect(), plan.beyond].map(names)
}

#[test]
fn steps_add_up_and_an_edit_between_them_is_doubtful() {
    let steps = [
        altered("a", file(0), file(1)),
        altered("b", file(0), file(1)),
        altered("temp", Absent, file(1)),
        altered("a", file(1), file(2)),
        altered("b", file(9), file(2)),
        altered("temp", file(1), Absent),
    ];
    assert_eq!(interim(&steps), [("b".into(), [9; 16])]);
    let doubtful = Alteration { is_doubtful: true, ..altered("b", file(0), file(2)) };
    assert_eq!(combined(&steps), [altered("a", file(0), file(2)), doubtful.clone()]);
    assert_eq!(plan(&[doubtful], &[("b", file(0))]), ["b", "b", ""]);
}

#[test]
fn only_what_is_as_it_was_left_is_replaced() {
    let wanted = [altered("a", file(1), file(0))];
    assert_eq!(plan(&wanted, &[("a", file(1))]), ["a", "", ""]);
    assert_eq!(plan(&wanted, &[("a", file(0))]), ["", "", ""]);
    for changed in [file(2), Absent, FOLDER, Unkept] {
        assert_eq!(plan(&wanted, &[("a", changed)]), ["a", "a", ""]);
    }
    assert_eq!(plan(&[altered("big", Unkept, Absent)], &[("big", Unkept)]), ["", "", "big"]);
}

#[test]
fn a_folder_that_holds_the_users_file_stays() {
    let disk = [("d", FOLDER), ("d/ours", file(1)), ("d/theirs", Unkept)];
    let wanted = |folder| [altered("d", FOLDER, folder), altered("d/ours", file(1), Absent)];
    assert_eq!(plan(&wanted(Absent), &disk), ["d/ours", "", ""]);
    assert_eq!(plan(&wanted(file(0)), &disk), ["d d/ours", "d", ""]);
    assert_eq!(plan(&wanted(file(0)), &disk[..2]), ["d d/ours", "", ""]);
    assert_eq!(plan(&wanted(file(0)), &[]), ["d", "", ""], "as an interrupted undo leaves it");
}

#[test]
fn a_folders_mode_that_the_user_has_set_stays() {
    let wanted = [altered("d", Node::Folder { mode: 0o775 }, FOLDER)];
    assert_eq!([0o775, 0o700].map(|mode| plan(&wanted, &[("d", Node::Folder { mode })])), [["d", "", ""], [""; 3]]);
}

#[test]
fn nothing_is_written_through_a_link() {
    assert_eq!(plan(&[altered("d/a", Absent, file(0))], &[("d", Node::Link([0; 16]))]), ["d/a", "d", ""]);
}

#[test]
fn a_repositorys_records_come_back_only_whole() {
    let gone = [altered("gone/.git", FOLDER, Absent), altered("gone/.git/HEAD", file(0), Absent)];
    let others = [
        altered("kept/.git/HEAD", file(0), file(1)),
        altered("new/.git", Absent, FOLDER),
        altered("new/.git/HEAD", Absent, file(0)),
    ];
    assert_eq!(sparing_repositories(others.to_vec()), [altered("new/.git", Absent, Unkept)]);
    assert_eq!(sparing_repositories([&gone[..], &others].concat()), [&gone[..], &others[1..]].concat());
}
