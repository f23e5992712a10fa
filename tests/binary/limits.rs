//! Input just past a limit of `docs/limits.md` is refused by name, within a cap on memory and CPU time.

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Reply};

const MIB: usize = 1 << 20;
const CRUSHRC: &str = "../home/.config/crush/crushrc";

/// The cap counts the untouched pages of stacks too.
fn capped(script: Vec<Reply>) -> Machine {
    let mut machine = Machine::new(script);
    let script = format!(
        "ulimit -d {}; ulimit -t 20; exec '{}' \"$@\" <\"${{INPUT:-/dev/null}}\"",
        1 << 20,
        machine.program.display()
    );
    machine.install("capped", &script);
    machine.program = machine.home.join("bin/capped");
    machine
}

#[test]
fn of_prompts() {
    let mut machine = capped(Vec::new());
    machine.write("attached", "a".repeat(5 * MIB + 1));
    machine.crush(&["run", "-f", "attached", "hi"]).says("5 MiB");
    machine.crush(&["recall", &"a".repeat(4097)]).says("4096");
    machine.write("piped", "a".repeat(32 * MIB + 1));
    machine.set("INPUT", "piped");
    machine.crush(&["run"]).says("32 MiB");
    assert!(machine.model.requests().is_empty());
}

#[test]
fn of_config() {
    let many_files = "for n in {1..128}; do echo : > $n; source $n; done";
    for (file, content, named) in [
        ("../home/.local/share/crush/crush.json", format!("{{}}{}", " ".repeat(8 * MIB - 1)), "8 MiB"),
        (CRUSHRC, "for n in {0..10000}; do option debug false; done".into(), "10000"),
        (CRUSHRC, many_files.into(), "128"),
        (CRUSHRC, "(( ++depth > 33 )) || source crushrc".into(), "32"),
        (CRUSHRC, "f() { (( $1 > 100 )) || f $(($1 + 1)); }; f 1".into(), "without end"),
    ] {
        let machine = capped(Vec::new());
        machine.write(file, content);
        machine.crush(&["run", "hi"]).exits(1).says(named);
    }
}

#[test]
fn of_extensions_and_context() {
    let skill = format!("---\nname: a\ndescription: {}\n---\n", "a".repeat(64 << 10));
    let brackets = json!({"env": {"A": "${HOME}".repeat(17)}}).to_string();
    for (file, content, named) in [
        ("../home/.agents/skills/a/SKILL.md", skill, "64 KiB"),
        ("../home/.local/share/crush/crush.json", brackets, "16 brackets"),
        ("AGENTS.md", "a".repeat(100_001), "AGENTS.md"),
    ] {
        let machine = capped(vec![Reply::text("Hi.")]);
        machine.write(file, content);
        machine.crush(&["run", "hi"]).exits(0).says(named);
    }
    let machine = capped(vec![Reply::text("Hi.")]);
    machine.write("../home/.config/crush/commands/long.md", "a".repeat(MIB + 1));
    machine.crush(&["run", "/user:long"]).says("1 MiB");
    for n in 0..=200 {
        machine.write(
            &format!("../home/.config/crush/agents/a{n}.md"),
            format!("---\nname: a{n}\ndescription: b\n---\nc"),
        );
    }
    machine.crush(&["run", "hi"]).exits(0).says("200 agents");
}

#[test]
fn of_replies() {
    let calls = (0..1024).fold(Reply::call("ls", "{}"), |reply, _| reply.and_call("ls", "{}"));
    for (reply, named) in [(Reply::text("a".repeat(16 * MIB + 1)), "16 MiB"), (calls, "1024")] {
        capped(vec![reply]).crush(&["run", "hi"]).exits(1).says(named);
    }
}

#[test]
fn of_tools() {
    let many = |count, item: Value| vec![item; count];
    let patch = |body: String| json!({"input": format!("*** Begin Patch\n{body}*** End Patch")});
    let edit = json!({"old_string": "", "new_string": "b"});
    let cases = [
        ("view", json!({"file_path": "a".repeat(4097)}), "4096"),
        ("view", json!({"file_path": "link-0"}), "symbolic links"),
        ("view", json!({"file_path": "wide.gif"}), "8000"),
        ("edit", json!({"file_path": "large", "old_string": "a", "new_string": "b"}), "32 MiB"),
        ("multiedit", json!({"file_path": "new", "edits": many(1001, edit)}), "1000"),
        ("apply_patch", patch((0..501).map(|n| format!("*** Add File: {n}\n+a\n")).collect()), "500 files"),
        ("apply_patch", patch(format!("*** Update File: a\n{}", "@@\n+a\n".repeat(2001))), "2000 hunks"),
        ("glob", json!({"pattern": format!("*{}", "a".repeat(2000))}), "2000"),
        ("glob", json!({"pattern": "many/*"}), "Cut at 100"),
        ("grep", json!({"pattern": "a", "path": "many"}), "Cut at 100"),
        ("grep", json!({"pattern": "b", "path": "large"}), "16 MiB"),
        ("grep", json!({"pattern": r"\w{5000}"}), "size limit"),
        ("todos", json!({"todos": many(201, json!({"content": "a", "status": "pending", "active_form": "b"}))}), "200"),
        ("bash", json!({"command": "#".repeat(120_001)}), "120000"),
        ("bash", json!({"command": "yes | head -c 30001"}), "1 bytes left out"),
        ("fetch", json!({"url": format!("http://a.invalid/{}", "a".repeat(16 << 10))}), "16 KiB"),
    ];
    let unrefused = |(tool, input, named): (&str, Value, &str)| {
        let machine = capped(vec![Reply::call(tool, input), Reply::text("Done.")]);
        machine.write("wide.gif", [&b"GIF89a"[..], &8001_u16.to_le_bytes(), &[1, 0, 0, 0, 0, b';']].concat());
        machine.write("large", if named.ends_with("MiB") { "a".repeat(32 * MIB + 1) } else { String::new() });
        (0..=100).for_each(|n| machine.write(&format!("many/{n}"), "a"));
        (0..=40).for_each(|n| {
            std::os::unix::fs::symlink(format!("link-{}", n + 1), machine.project.join(format!("link-{n}"))).unwrap()
        });
        machine.crush(&["run", "-qy", "go"]).exits(0);
        let result = machine.results().remove(0);
        (!result.contains(named)).then(|| format!("no {named:?} from {tool}: {result:.500}"))
    };
    assert_eq!(cases.into_iter().filter_map(unrefused).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn of_nesting_in_a_command() {
    let nested = |depth| format!("echo {}a{}", "$(echo ".repeat(depth), ")".repeat(depth));
    for (depth, status) in [(4, 0), (17, 3)] {
        let machine = capped(vec![bash(&nested(depth)), Reply::text("Done.")]);
        machine.crush(&["run", "--allow", "bash(echo *)", "go"]).exits(status);
    }
}
