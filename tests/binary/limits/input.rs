//! Tests of the limits on prompts, config, extensions and what a provider sends.

use serde_json::{Value, json};

use super::{MIB, capped_machine};
use crate::kit::Reply;

const CRUSHRC: &str = "../home/.config/crush/crushrc";
const STATE_FILE: &str = "../home/.local/share/crush/crush.json";

#[test]
fn oversized_prompts_and_attachments_are_refused() {
    let mut machine = capped_machine(Vec::new());
    machine.write("attached", "a".repeat(5 * MIB + 1));
    machine.crush(&["run", "-f", "attached", "hi"]).says("5 MiB");
    machine.crush(&["recall", &"a".repeat(4097)]).says("4096");
    machine.write("photo.png", vec![0; 50 * MIB + 1]);
    machine.crush(&["run", "-f", "photo.png", "hi"]).says("50 MiB");
    machine.write("piped", "a".repeat(32 * MIB + 1));
    machine.set("INPUT", "piped");
    machine.crush(&["run"]).says("32 MiB");
    assert!(machine.model.requests().is_empty());
}

#[test]
fn oversized_or_runaway_config_is_refused() {
    let many_files = "for n in {1..128}; do echo : > $n; source $n; done";
    for (file, content, expected) in [
        (STATE_FILE, format!("{{}}{}", " ".repeat(8 * MIB - 1)), "8 MiB"),
        (CRUSHRC, "for n in {0..10000}; do option debug false; done".into(), "10000"),
        (CRUSHRC, many_files.into(), "128"),
        (CRUSHRC, format!("option initialize-as \"$(head -c {} /dev/zero | tr '\\0' a)\"", 16 * MIB), "16 MiB"),
        (CRUSHRC, "(( ++depth > 33 )) || source crushrc".into(), "32"),
        (CRUSHRC, "f() { (( $1 > 100 )) || f $(($1 + 1)); }; f 1".into(), "without end"),
    ] {
        let machine = capped_machine(Vec::new());
        machine.write(file, content);
        machine.crush(&["run", "hi"]).exits(1).says(expected);
    }
}

#[test]
fn oversized_extensions_and_context_files_are_reported() {
    let skill = format!("---\nname: a\ndescription: {}\n---\n", "a".repeat(64 << 10));
    let large_output = json!({"env": {"A": format!("$(head -c {} /dev/zero)", MIB + 1)}}).to_string();
    let brackets = json!({"env": {"A": "${HOME}".repeat(17)}}).to_string();
    for (file, content, expected) in [
        ("../home/.agents/skills/a/SKILL.md", skill, "64 KiB"),
        (STATE_FILE, brackets, "16 brackets"),
        (STATE_FILE, large_output, "over 1 MiB"),
        ("AGENTS.md", "a".repeat(100_001), "AGENTS.md"),
    ] {
        let machine = capped_machine(vec![Reply::text("Hi.")]);
        machine.write(file, content);
        machine.crush(&["run", "hi"]).exits(0).says(expected);
    }
    let machine = capped_machine(vec![Reply::text("Hi.")]);
    machine.write("../home/.config/crush/commands/long.md", "a".repeat(MIB + 1));
    machine.crush(&["run", "/user:long"]).says("1 MiB");
    for n in 0..=200 {
        machine.write(
            &format!("../home/.config/crush/agents/a{n}.md"),
            format!("---\nname: a{n}\ndescription: b\n---\nc"),
        );
    }
    for n in 0..=200 {
        machine.write(&format!(".cursor/rules/{n}.md"), "a");
    }
    for n in 0..20_000 {
        machine.write(&format!("../home/.agents/skills/a/{n}"), "");
    }
    machine.crush(&["run", "hi"]).exits(0).says("200 agents").says("200 context files").says("20000 files");
}

#[test]
fn oversized_replies_are_refused() {
    let mut calls = Reply::call("ls", "{}");
    for _ in 0..1024 {
        calls = calls.and_call("ls", "{}");
    }
    for (reply, expected) in [(Reply::text("a".repeat(16 * MIB + 1)), "16 MiB"), (calls, "1024")] {
        capped_machine(vec![reply]).crush(&["run", "hi"]).exits(1).says(expected);
    }
}

#[test]
fn redirects_catalogs_and_model_lists_are_limited() {
    let machine = capped_machine(Vec::new());
    let path = "/v1/chat/completions";
    let again = Reply::raw(307, "text/plain", "").header("location", path);
    machine.model.route(path, vec![again; 6]);
    machine.crush(&["run", "hi"]).exits(1).says("307");

    machine.write("catalog.json", format!("[]{}", " ".repeat(32 * MIB - 1)));
    machine.crush(&["update-providers", "catalog.json"]).exits(1).says("32 MiB");

    let models: Value = (0..=5000).map(|n| json!({"id": format!("m{n}")})).collect();
    machine.model.route("/v1/models", [Reply::json(json!({"data": models}))]);
    machine.configure(json!({"providers": {"local": {"base_url": machine.model.url()}}}));
    assert_eq!(machine.crush(&["models", "local"]).exits(0).stdout.lines().count(), 5000);
}

#[test]
fn an_oversized_log_entry_is_skipped() {
    let machine = capped_machine(Vec::new());
    let entry = |message: &str| json!({"time": "2026-01-01T00:00:00Z", "level": "INFO", "msg": message});
    let entries = ["first", &"a".repeat(16 * MIB), "last"].map(|message| format!("{}\n", entry(message)));
    machine.write(".crush/logs/crush.log", entries.concat());
    let shown = machine.crush(&["logs"]).exits(0).stdout;
    assert!(shown.contains("first") && shown.contains("last") && shown.lines().count() == 2, "{shown:.500}");
}
