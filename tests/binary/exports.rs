//! Tests of `crush session fork`, `diff` and `export`.

use serde_json::{Value, json};

use super::bash;
use super::undo::{turn, write};
use crate::kit::{Machine, Reply, files_in};

#[test]
fn a_fork_is_independent_and_can_undo_shared_turns() {
    let machine = Machine::new(Vec::new());
    turn(&machine, "one", [write("a", "1")]);
    turn(&machine, "two", []);
    let original = machine.crush(&["session", "last", "--json"]).exits(0).stdout;
    machine.crush(&["session", "fork", "--before", "3"]).exits(1).says("no prompt 3");
    machine.crush(&["session", "fork", "--before", "2"]).exits(0);

    turn(&machine, "three", []);
    assert!(machine.last_sent().contains("Did one.") && !machine.last_sent().contains("Did two."));
    machine.crush(&["session", "undo", "--to", "1"]).exits(0);
    assert!(!machine.project.join("a").exists());
    let id = serde_json::from_str::<Value>(&original).unwrap()["meta"]["id"].as_str().unwrap().to_owned();
    assert_eq!(machine.crush(&["session", "show", &id, "--json"]).exits(0).stdout, original);
}

#[test]
fn the_diff_is_a_patch_of_the_sessions_changes_alone() {
    let machine = Machine::new(Vec::new());
    std::fs::remove_dir(machine.project.join(".git")).unwrap();
    for (name, text) in [("edited", "one\r\ntwo"), ("removed", "old\n"), ("script", "x\n"), ("to link", "y\n")] {
        machine.write(name, text);
    }
    turn(&machine, "one", [bash("printf ' more' >> edited; rm removed; chmod +x script; ln -sf edited 'to link'")]);
    machine.write("mine", "mine\n");
    turn(&machine, "two", [bash("printf '\\0' > zero"), write("odd\n\"name", "new\n"), bash("touch empty")]);
    std::fs::remove_file(machine.project.join("zero")).unwrap();
    let after = files_in(&machine.project);
    let patch = machine.crush(&["session", "diff"]).exits(0).stdout;
    assert!(
        patch.contains("-two\n\\ No newline at end of file\n+two more")
            && !patch.contains("mine")
            && patch.contains("b/zero differ"),
        "{patch}"
    );

    machine.crush(&["session", "undo", "--to", "1", "--files-only"]).exits(0);
    machine.crush(&["session", "diff"]).exits(0).says("changed no files");
    machine.write("../patch", &patch);
    let mut git = std::process::Command::new("git");
    let applied = git.args(["apply", "../patch"]).current_dir(&machine.project).env_clear().output().unwrap();
    assert!(applied.status.success(), "{applied:?}\n{patch}");
    assert_eq!(files_in(&machine.project), after);
}

#[test]
fn without_checkpoints_the_diff_comes_from_the_stored_edits() {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"options": {"checkpoints": false}}));
    turn(&machine, "one", [write("a", "new\n"), bash("touch b")]);
    assert!(machine.crush(&["session", "diff"]).exits(0).says("their changes are missing").stdout.contains("+new"));
}

#[test]
fn exports_escape_html_and_terminal_codes() {
    let attack = "</pre></title><script>alert(1)</script><img src=x onerror=alert(1)>";
    let answer = format!(
        "**Bold** {attack}\n\n<iframe>\n\n[a](javascript:x) ![b](https://example.com/b.png) \x1b[2J\n\n```\nopen"
    );
    let machine = Machine::new(vec![bash(&format!("echo '{attack} ````'")), Reply::text(&answer)]);
    machine.model.set_side_reply(Reply::text(attack));
    machine.crush(&["run", "--yolo", attack]).exits(0);
    let export = |format| machine.crush(&["session", "export", "--format", format]).exits(0).stdout;

    let page = export("html");
    assert!(page.contains("<strong>Bold</strong>") && page.contains("&lt;script&gt;alert(1)"));
    assert_eq!(
        ["<script", "<img", "<iframe", "href=", "<link", "\x1b"].iter().find(|markup| page.contains(**markup)),
        None
    );
    let markdown = export("md");
    let is_html = |event| matches!(event, pulldown_cmark::Event::Html(_) | pulldown_cmark::Event::InlineHtml(_));
    assert!(markdown.contains("## You") && !pulldown_cmark::Parser::new(&markdown).any(is_html), "{markdown}");
    let document: Value = serde_json::from_str(&export("json")).unwrap();
    assert_eq!(document["messages"][3]["parts"][0]["text"], answer);

    turn(&machine, "![a][pixel]", []);
    turn(&machine, "[pixel]: https://example.com/p.png", []);
    let is_image = |event| matches!(event, pulldown_cmark::Event::Start(pulldown_cmark::Tag::Image { .. }));
    assert!(!pulldown_cmark::Parser::new(&export("md")).any(is_image));

    machine.crush(&["session", "export", "-o", "out.HTML"]).exits(0);
    assert!(machine.read("out.HTML").starts_with("<!doctype html>"));
    machine.crush(&["session", "export", "--format", "pdf"]).exits(2);
}
