//! Tests of `write`, `edit` and `multiedit`.

use crush_ports::store::FileChange;

use super::*;

fn project_with_viewed_file(content: impl AsRef<[u8]>) -> Project {
    let mut project = Project::new();
    project.write_file("a", content);
    project.text("view", json!({"file_path": "a"}));
    project
}

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "a", "old_string": old, "new_string": new})
}

#[test]
fn an_edit_is_previewed_made_and_recorded() {
    let mut project = project_with_viewed_file("one\ntwo\n");
    let path = project.path("a");
    let before = "one\ntwo\n".to_owned();
    let after = "one\n2\n3\n".to_owned();
    let preview = Preview::Change { path: path.clone(), before: Some(before.clone()), after: after.clone() };
    assert_eq!(project.preview("edit", edit("two", "2\n3")), Ok(preview));
    assert_eq!(project.read_file("a"), before.as_bytes());

    let output = project.run("edit", edit("two", "2\n3")).unwrap();

    assert_eq!(project.read_file("a"), after.as_bytes());
    assert_eq!(output.text, "<result>\nChanged a\n</result>");
    let diff = output.metadata["diff"].as_str().unwrap();
    assert!(diff.contains("+2\n+3"), "{diff}");
    let metadata = json!({"additions": 2, "removals": 1, "diff": diff, "old_content": before, "new_content": after});
    assert_eq!(output.metadata, metadata);
    assert_eq!(output.effects[1], Effect::Edited(FileChange { path, before, after }));
    assert!(project.text("edit", edit("\tone", "\t1")).contains("re-indented"));
}

#[test]
fn a_change_needs_the_present_content_to_be_known() {
    let mut project = Project::new();
    let write = json!({"file_path": "a", "content": "new"});
    project.write_file("a", "one");
    project.assert_refused("write", write.clone(), "View it first");
    project.text("view", json!({"file_path": "a"}));
    let call = project.plan("edit", edit("o", "0")).unwrap();
    block_on(call.preview(&project.context)).unwrap();
    project.write_file("a", "two");
    assert!(block_on(call.run(&project.context)).unwrap_err().0.contains("changed since"));
    assert!(project.preview("write", write).unwrap_err().0.contains("changed since"));
    assert_eq!(project.read_file("a"), b"two");
}

#[test]
fn folders_are_made_only_by_the_run() {
    let mut project = Project::new();
    let input = json!({"file_path": "new/deep/a", "content": "x\n"});
    assert!(matches!(project.preview("write", input.clone()), Ok(Preview::Change { before: None, .. })));
    assert!(!project.path("new").exists());
    let diff = "--- a/new/deep/a\n+++ b/new/deep/a\n@@ -0,0 +1,1 @@\n+x\n";
    assert_eq!(
        project.run("write", input.clone()).unwrap().metadata,
        json!({"additions": 1, "removals": 0, "diff": diff})
    );
    project.assert_refused("write", input, "change nothing");
    project.text("write", json!({"file_path": "new/__init__.py", "content": ""}));
    assert_eq!(project.read_file("new/__init__.py"), b"");
}

#[test]
fn only_an_empty_old_string_creates() {
    let mut project = Project::new();
    project.assert_refused("edit", edit("x", "y"), "does not exist");
    assert!(project.text("edit", edit("", "x")).contains("Created a"));
    project.assert_refused("edit", edit("", "y"), "has content");
}

#[test]
fn only_text_files_are_written() {
    let mut project = Project::new();
    project.write_file("folder/program", b"\0");
    project.make_pipe("pipe");
    for (path, reason) in
        [("folder", "a folder"), ("new/", "name a file"), ("pipe", "a pipe,"), ("folder/program", "binary")]
    {
        project.assert_refused("write", json!({"file_path": path, "content": "x"}), reason);
    }
}

#[test]
fn a_link_stays_and_invalid_utf8_is_never_recorded_as_text() {
    let mut project = project_with_viewed_file(b"one\r\ntwo\x99");
    project.make_link("link", "a");
    let output =
        project.run("edit", json!({"file_path": "link", "old_string": "one\n", "new_string": "1\n2\n"})).unwrap();
    assert_eq!(project.read_file("a"), b"1\r\n2\r\ntwo\x99");
    assert!(project.path("link").is_symlink());
    assert!(matches!(output.effects[..], [Effect::Seen(..)]));
    assert!(output.metadata["old_content"].is_null() && output.metadata["diff"].is_string());
}

#[test]
fn a_large_file_is_recorded_as_a_diff() {
    let mut project = project_with_viewed_file((1..200_000).map(|number| format!("{number}\n")).collect::<String>());
    let output = project.run("edit", edit("\n5000\n", "\nx\n")).unwrap();
    let diff = "--- a/a\n+++ b/a\n@@ -4997,7 +4997,7 @@\n 4997\n 4998\n 4999\n-5000\n+x\n 5001\n 5002\n 5003\n";
    assert_eq!(output.metadata, json!({"additions": 1, "removals": 1, "diff": diff}));
    assert_eq!(output.effects.len(), 1);
}

#[test]
fn multiedit_says_which_edits_failed() {
    let mut project = Project::new();
    let input = |pairs: &[(&str, &str)]| {
        let edits = pairs.iter().map(|(old, new)| json!({"old_string": old, "new_string": new}));
        json!({"file_path": "a", "edits": Value::from_iter(edits)})
    };
    let output = project.run("multiedit", input(&[("", "x\nx\ny\n"), ("x", "1"), ("y", "2"), ("", "3")])).unwrap();
    assert_eq!(project.read_file("a"), b"x\nx\n2\n");
    assert!(output.text.contains("Applied 2 of 4 edits.\nEdit 2 failed: old_string matches 2 places (line 1, 2)"));
    assert_eq!(output.metadata["edits_applied"], 2);
    assert_eq!(output.metadata["edits_failed"][1]["index"], 4);
    assert_eq!(output.metadata["edits_failed"][1]["edit"]["new_string"], "3");
    project.assert_refused("multiedit", input(&[("zzz", "1")]), "no edit applied.\nEdit 1 failed: old_string is not");
    project.assert_refused("multiedit", input(&[("2", "3"), ("3", "2")]), "undo each other");
    project.assert_refused("multiedit", input(&[]), "between 1 and");
}

#[test]
fn a_canceled_call_writes_nothing() {
    let mut project = project_with_viewed_file("one");
    project.context.cancel.cancel();
    project.assert_refused("edit", edit("one", "two"), "Canceled");
    assert_eq!(project.read_file("a"), b"one");
}
