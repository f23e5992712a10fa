//! Tests of `write`, `edit` and `multiedit`.

use crush_domain::permission::Rules;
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
fn a_write_or_a_broad_edit_needs_the_present_content_to_be_known() {
    let mut project = Project::new();
    let write = json!({"file_path": "a", "content": "new"});
    project.write_file("a", "one");
    project.assert_refused("write", write.clone(), "View it first");
    project.text("view", json!({"file_path": "a"}));
    let call = project
        .plan("edit", json!({"file_path": "a", "old_string": "o", "new_string": "0", "replace_all": true}))
        .unwrap();
    block_on(call.preview(&project.context)).unwrap();
    project.write_file("a", "two");
    assert!(block_on(call.run(&project.context)).unwrap_err().0.contains("changed since"));
    assert!(project.preview("write", write).unwrap_err().0.contains("changed since"));
    assert_eq!(project.read_file("a"), b"two");
}

#[test]
fn an_exact_edit_needs_no_view_shows_its_lines_and_unlocks_nothing() {
    let mut project = Project::new();
    let write = json!({"file_path": "a", "content": "new"});
    project.write_file("a", "a\nb\nc\nd\ne\nf\ng\nh\ni\n");
    let text = project.text("edit", edit("e", "E"));
    assert_eq!(text, "<result>\nChanged a\n2|b\n3|c\n4|d\n5|E\n6|f\n7|g\n8|h\n</result>");
    project.assert_refused("write", write.clone(), "View it first");
    project.assert_refused("edit", edit("\ta", "\tA"), "View it first");
    project.assert_refused("edit", edit("f\nx", "y"), "closest text is:\n6|f");

    project.text("view", json!({"file_path": "a"}));
    project.write_file("a", "one\ntwo\n");
    let edits = json!({"file_path": "a", "edits": [{"old_string": "one", "new_string": "1"}]});
    assert!(project.text("multiedit", edits).contains("\n1|1\n2|two\n"));
    project.assert_refused("write", write.clone(), "changed since");
    project.text("view", json!({"file_path": "a", "limit": 1}));
    project.text("edit", edit("1", "2"));
    project.assert_refused("write", write, "only a part");
}

#[test]
fn an_edit_tells_nothing_of_a_file_that_view_would_not_show() {
    let mut project = Project::new();
    project.settings().rules = Rules::parse(&[], &["view(denied)"]).unwrap();
    project.make_link("link", ".env");
    let edit = |path, old| json!({"file_path": path, "old_string": old, "new_string": "x"});
    let mut files = vec![".env", "link", "denied", "../outside"];
    for file in &files {
        project.write_file(file, "one\nhunter2\n");
        let ToolError(error) = project.preview("edit", edit(*file, "hunter3")).unwrap_err();
        assert!(error.contains("View it first") && !error.contains("hunter"), "{error}");
    }
    assert!(!project.text("edit", edit(files.pop().unwrap(), "one")).contains("hunter"));
    for file in files {
        project.assert_refused("edit", edit(file, "one"), "View it first");
    }
    project.write_file("a", "one");
    project.settings().rules = Rules::parse(&[], &["view"]).unwrap();
    project.assert_refused("edit", edit("a", "one"), "View it first");
}

#[test]
fn no_tool_mixes_encodings() {
    let content = b"# \x90\xdd\x92\xe8\nport\n";
    let mut project = project_with_viewed_file(content);
    let patch = |body| json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch")});
    for (tool, input) in [
        ("edit", edit("port", "番号")),
        ("multiedit", json!({"file_path": "a", "edits": [{"old_string": "port", "new_string": "番号"}]})),
        ("write", json!({"file_path": "a", "content": "番号"})),
        ("apply_patch", patch("*** Update File: a\n@@\n-port\n+番号")),
        ("apply_patch", patch("*** Add File: a\n+番号")),
    ] {
        project.assert_refused(tool, input, "two encodings");
    }
    assert_eq!(project.read_file("a"), content);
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
fn multiedit_applies_all_or_none_and_says_which_failed() {
    let mut project = Project::new();
    let input = |pairs: &[(&str, &str)]| {
        let edits = pairs.iter().map(|(old, new)| json!({"old_string": old, "new_string": new}));
        json!({"file_path": "a", "edits": Value::from_iter(edits)})
    };
    let output = project.run("multiedit", input(&[("", "x\nx\ny\n"), ("y", "2")])).unwrap();
    assert_eq!(output.metadata["edits_applied"], 2);
    assert_eq!(output.metadata["edits_failed"], json!([]));
    let ToolError(error) = project.run("multiedit", input(&[("2", "3"), ("x", "1"), ("zzz", "1")])).unwrap_err();
    assert!(error.starts_with("The file is unchanged.") && !error.contains("Edit 1"), "{error}");
    assert!(error.contains("\nEdit 2 failed: old_string matches 2 places (line 1, 2)"), "{error}");
    assert!(error.contains("\nEdit 3 failed: old_string is not"), "{error}");
    assert_eq!(project.read_file("a"), b"x\nx\n2\n");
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
