//! Tests of prompts, config and instructions that were saved in an encoding other than UTF-8.

use std::fs::File;

use crate::kit::{Machine, Ran, Reply};

const WINDOWS_1252: &[u8] = b"Gr\xfc\xdfe";

#[test]
fn input_that_is_not_utf8_is_refused_by_name() {
    let machine = Machine::new(Vec::new());
    machine.write("letter.txt", WINDOWS_1252);
    let stdin = File::open(machine.project.join("letter.txt")).unwrap();
    Ran::of(machine.command(&["run", "hi"]).stdin(stdin).spawn().unwrap()).exits(1).says("stdin is not valid UTF-8");
    for flag in ["-f", "--system-prompt-file"] {
        machine.crush(&["run", flag, "letter.txt", "hi"]).exits(2).says("letter.txt: it is not valid UTF-8");
    }
    machine.write(".crush/commands/greet.md", WINDOWS_1252);
    machine.crush(&["run", "/project:greet"]).exits(2).says("greet.md: it is not valid UTF-8");
    machine.write("crush.json", [b"{\"options\": {\"disabled_tools\": [\"view(", WINDOWS_1252, b")\"]}}"].concat());
    machine.crush(&["run", "hi"]).exits(1).says("crush.json: it is not valid UTF-8");
    assert!(machine.model.requests().is_empty());
}

#[test]
fn instructions_that_are_not_utf8_are_left_out_and_named() {
    let machine =
        Machine::new(vec![Reply::call("view", serde_json::json!({"file_path": "sub/a"})), Reply::text("Hi.")]);
    let files = ["AGENTS.md", "sub/CLAUDE.md", ".env", ".agents/skills/greet/SKILL.md"];
    for file in files {
        machine.write(file, [b"---\ndescription: ", WINDOWS_1252, b"\n---\n"].concat());
    }
    machine.write("sub/a", "text");
    let ran = machine.crush(&["run", "hi"]).exits(0);
    for file in files {
        assert!(ran.stderr.lines().any(|line| line.contains(file) && line.contains("UTF-8")), "{file}: {ran:#?}");
    }
    assert!(!machine.last_sent().contains('\u{fffd}'));
}

#[test]
fn utf16_with_a_bom_and_a_character_across_the_size_limit_are_text() {
    let machine = Machine::new(vec![Reply::text("Hi.")]);
    machine.write("AGENTS.md", "\u{feff}Grüße".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    machine.write("CRUSH.md", format!("x{}", "é".repeat(60_000)));
    assert!(!machine.crush(&["run", "hi"]).exits(0).stderr.contains("UTF-8"));
    assert!(machine.last_sent().contains("Grüße") && machine.last_sent().contains("xéé"));
}
