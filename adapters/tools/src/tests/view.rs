//! Tests of `view`.

use std::io::Write;

use crush_domain::session::Digest;

use super::*;

/// A GIF image of one black pixel.
const GIF: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

#[test]
fn lines_are_numbered_without_byte_order_mark_or_carriage_return() {
    let mut project = Project::new();
    let content = "\u{feff}one\r\ntwo\r\nthree";
    project.write_file("a", content);
    let output = project.run("view", json!({"file_path": "a", "limit": 2})).unwrap();
    assert_eq!(output.text, "1|one\n2|two\nLines 1–2 of 3. Continue with view at offset 2.");
    assert_eq!(output.metadata, json!({"file_path": project.path("a"), "content": "one\ntwo"}));
    assert_eq!(output.effects, [Effect::Seen(project.path("a"), Digest::of(content.as_bytes()))]);
    assert_eq!(project.text("view", json!({"file_path": "a", "offset": 2})), "3|three\nLines 3–3 of 3.");
    assert_eq!(project.text("view", json!({"file_path": "a"})), "1|one\n2|two\n3|three");
    project.assert_refused("view", json!({"file_path": "a", "offset": 3}), "only 3 lines");
    project.write_file("a", "");
    assert!(project.text("view", json!({"file_path": "a"})).ends_with("empty."));
}

#[test]
fn pages_stay_within_the_output_limit_and_miss_no_line() {
    let mut project = Project::new();
    let lines: Vec<_> = (0..5000).map(|number| format!("line {number}")).collect();
    project.write_file("a", lines.join("\n"));
    let text = project.text("view", json!({"file_path": "a"}));
    assert!(
        text.ends_with("\n3481|line 3480\nLines 1–3481 of 5000. Continue with view at offset 3481."),
        "{}",
        &text[49_000..]
    );
    project.context.max_output_bytes = 5000;
    let mut offset = Some(0);
    let mut pages = Vec::new();
    while offset.is_some() {
        let output = project.run("view", json!({"file_path": "a", "offset": offset, "limit": 9999})).unwrap();
        assert!(output.text.len() <= 5000);
        offset = output.text.split_once("offset ").map(|(_, rest)| rest.trim_end_matches('.').parse::<u32>().unwrap());
        pages.push(output.metadata["content"].as_str().unwrap().to_owned());
    }
    assert_eq!(pages.join("\n"), lines.join("\n"));
}

#[test]
fn long_lines_are_cut_and_invalid_utf8_marked() {
    let mut project = Project::new();
    project.write_file("a", "한".repeat(100_000) + "\nnext\n");
    let text = project.text("view", json!({"file_path": "a"}));
    assert!(text.contains(&format!("|{}…\n2|next\n", "한".repeat(666))) && !text.contains("Not UTF-8"));
    project.write_file("a", b"caf\xe9\n");
    assert!(project.text("view", json!({"file_path": "a"})).contains("|caf\u{fffd}\nNot UTF-8"));
}

#[test]
fn a_huge_file_is_read_only_as_far_as_needed() {
    let mut project = Project::new();
    let mut file = fs::File::create(project.path("huge")).unwrap();
    file.write_all("line\n".repeat(10_000).as_bytes()).unwrap();
    file.set_len(64 << 30).unwrap();
    let output = project.run("view", json!({"file_path": "huge", "offset": 9000, "limit": 1})).unwrap();
    assert!(output.text.starts_with("9001|line\nLines 9001–9001 of a very large file.") && output.effects.is_empty());
    project.assert_refused("write", json!({"file_path": "huge", "content": "x"}), "over 32 MiB");
    project.context.cancel.cancel();
    project.assert_refused("view", json!({"file_path": "huge", "offset": 20_000}), "canceled");
}

#[test]
fn what_is_not_text_is_named() {
    let mut project = Project::new();
    project.write_file("folder/program", b"\x7fELF\0\0");
    project.write_file("wide", b"\xff\xfea\0");
    project.write_file("src/main.rs", "");
    project.make_pipe("pipe");
    for (path, reason) in [
        ("folder", "a folder"),
        ("folder/program", "binary"),
        ("wide", "UTF-16"),
        ("pipe", "pipe, socket or device"),
        ("src/Mian.rs", "Similar names: src/main.rs"),
        ("Src/main.c", "src"),
        ("zzz", "zzz does not exist. Look"),
    ] {
        project.assert_refused("view", json!({"file_path": path}), reason);
    }
}

#[test]
fn images_are_recognised_by_their_content() {
    let mut project = Project::new();
    let input = json!({"file_path": "a.jpg"});
    project.write_file("a.jpg", GIF);
    project.assert_refused("view", input.clone(), "cannot see images");
    project.context.images = true;
    let media = project.run("view", input.clone()).unwrap().media.unwrap();
    assert_eq!(media.mime_type, "image/gif");
    project.write_file("a.jpg", &GIF[..14]);
    project.assert_refused("view", input.clone(), "damaged");
    project.write_file("a.jpg", "GIF89a is a format\n");
    assert!(project.text("view", input).contains("1|GIF89a"));
}
