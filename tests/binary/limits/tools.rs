//! Tests of the limits on tool calls, their hooks and their checkpoints.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::{MIB, capped_machine};
use crate::binary::bash;
use crate::binary::undo::turn;
use crate::kit::{Machine, Reply};

#[test]
fn each_tool_limits_its_input_and_output() {
    let many = |count, item: Value| vec![item; count];
    let patch = |body: String| json!({"input": format!("*** Begin Patch\n{body}*** End Patch")});
    let edit = json!({"old_string": "", "new_string": "b"});
    let cases = [
        ("view", json!({"file_path": "a".repeat(4097)}), "4096"),
        ("view", json!({"file_path": "link-0"}), "symbolic links"),
        ("view", json!({"file_path": "vast.gif"}), "limit"),
        ("view", json!({"file_path": "heavy.gif"}), "50 MiB"),
        ("view", json!({"file_path": "line"}), "aaa…"),
        ("grep", json!({"pattern": "a", "path": "line"}), "aaa…"),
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
        ("bash", json!({"command": "yes | head -c 16001"}), "All 8001 lines are in"),
        ("fetch", json!({"url": format!("http://a.invalid/{}", "a".repeat(16 << 10))}), "16 KiB"),
    ];
    let mut failures = Vec::new();
    for (tool, input, expected) in cases {
        let machine = capped_machine(vec![Reply::call(tool, input), Reply::text("Done.")]);
        machine.write(
            "vast.gif",
            b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;",
        );
        machine.write("large", if expected.ends_with("MiB") { "a".repeat(32 * MIB + 1) } else { String::new() });
        machine.write("heavy.gif", "GIF89a");
        let heavy = File::options().write(true).open(machine.project.join("heavy.gif")).unwrap();
        heavy.set_len(50 * MIB as u64 + 1).unwrap();
        machine.write("line", "a".repeat(2001));
        for n in 0..=100 {
            machine.write(&format!("many/{n}"), "a");
        }
        for n in 0..=40 {
            std::os::unix::fs::symlink(format!("link-{}", n + 1), machine.project.join(format!("link-{n}"))).unwrap();
        }
        machine.crush(&["run", "-qy", "go"]).exits(0);
        let result = machine.results().remove(0);
        if !result.contains(expected) {
            failures.push(format!("no {expected:?} from {tool}: {result:.500}"));
        }
    }
    assert_eq!(failures, [""; 0]);
}

#[test]
fn a_deeply_nested_command_needs_approval() {
    let nested = |depth| format!("echo {}a{}", "$(echo ".repeat(depth), ")".repeat(depth));
    for (depth, status) in [(4, 0), (17, 3)] {
        let machine = capped_machine(vec![bash(&nested(depth)), Reply::text("Done.")]);
        machine.crush(&["run", "--allow", "bash(echo *)", "go"]).exits(status);
    }
}

#[test]
fn the_context_that_a_hook_adds_is_limited() {
    let context = |bytes| format!(r#"printf '{{"context": "%s"}}' "$(head -c {bytes} /dev/zero | tr '\0' x)""#);
    for (bytes, kept) in [(10_000, 10_000..=10_000), (10_001, 9000..=10_000), (MIB, 0..=0)] {
        let machine = capped_machine(Vec::new());
        machine.configure(json!({"hooks": {"PreToolUse": [{"command": context(bytes)}]}}));
        turn(&machine, "go", [bash("echo ran")]);
        let result = machine.results().remove(0);
        assert!(result.contains("ran") && kept.contains(&result.matches('x').count()), "{bytes}: {result:.200}");
    }
}

#[test]
fn fetches_and_downloads_are_limited() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let huge_url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut connection = listener.accept().unwrap().0;

        // The request ends with an empty line.
        for line in BufReader::new(&connection).lines() {
            if line.unwrap().is_empty() {
                break;
            }
        }
        write!(connection, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", 1024 * MIB + 1)
    });
    let machine = capped_machine(Vec::new());
    machine.model.route("/long", [Reply::raw(200, "text/plain", "a".repeat(5 * MIB + 1))]);
    machine.model.route("/deep", [Reply::raw(200, "text/html", "<div>".repeat(1001))]);
    machine.model.route("/loop", [Reply::raw(302, "text/plain", "").header("location", "/loop")]);
    let fetch = |path, offset| Reply::call("fetch", json!({"url": machine.model.origin() + path, "offset": offset}));
    let (calls, expected): (Vec<_>, Vec<_>) = [
        (fetch("/long", 5 * MIB - 1), "over 5 MiB"),
        (fetch("/long", 0), "Give that offset"),
        (fetch("/deep", 0), "1000 elements"),
        (fetch("/loop", 0), "10 times"),
        (Reply::call("download", json!({"url": huge_url, "file_path": "vast"})), "1 GiB"),
    ]
    .into_iter()
    .unzip();
    turn(&machine, "go", calls);
    assert_eq!(machine.results().len(), expected.len());
    for (result, expected) in machine.results().iter().zip(expected) {
        assert!(result.contains(expected) && result.len() <= 50_000, "no {expected:?} in {result:.500}");
    }
}

/// Creates a file of this length that takes no space on the disk.
fn make_sparse(machine: &Machine, name: &str, bytes: usize) {
    File::create(machine.project.join(name)).unwrap().set_len(bytes as u64).unwrap();
}

#[test]
fn a_checkpoint_leaves_out_oversized_files() {
    let machine = capped_machine(Vec::new());
    make_sparse(&machine, "scanned", 16 * MIB + 1);
    make_sparse(&machine, "named", 256 * MIB + 1);
    machine.write("nested/.git/HEAD", "ref: refs/heads/main\n");
    for n in 0..2000 {
        machine.write(&format!("nested/.git/{n}"), "");
    }
    machine.write("nested/kept", "old");
    machine.model.route("/new", [Reply::raw(200, "text/plain", "new")]);
    let download = Reply::call("download", json!({"url": machine.model.origin() + "/new", "file_path": "named"}));
    turn(&machine, "go", [download, bash("printf new > scanned; rm -r nested")]);
    let stdout = machine.crush(&["session", "undo"]).exits(0).stdout;
    assert!(["named", "scanned"].iter().all(|name| stdout.contains(name) && machine.read(name) == "new"), "{stdout}");
    assert!(machine.read("nested/kept") == "old" && !machine.project.join("nested/.git").exists());
}

#[test]
fn a_checkpoint_limits_its_number_of_files() {
    let machine = capped_machine(Vec::new());
    machine.configure(json!({"options": {"checkpoint_megabytes": 2}}));
    for number in 0..1001 {
        machine.write(&format!("many/{number}"), "");
    }
    assert!(turn(&machine, "over", [bash("rm -r many")]).contains("too large to checkpoint, with over 1000 files"));

    machine.write("kept", "old");
    turn(&machine, "goes over", [bash("rm kept; mkdir -p many/more; touch many/{1..1001} many/more/a")]);
    assert!(machine.crush(&["session", "undo"]).exits(0).stdout.contains("left as they are: many/more."));
    assert_eq!(machine.read("kept"), "old");
}
