//! Tests of commands under `--sandbox workspace`. Most of them run Crush as a user who is not root.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use serde_json::json;

use super::bash;
use crate::kit::{Machine, Reply, Terminal};

const RUN: [&str; 4] = ["run", "--sandbox", "workspace", "go"];

/// Has the model run each command in the sandbox and returns the results. No command may need approval.
fn run_sandboxed(machine: &Machine, commands: &[&str]) -> Vec<String> {
    run_commands(machine, commands, &RUN)
}

/// Runs each command in the sandbox with everything allowed, so that only the kernel can stop it.
fn run_sandboxed_with_yolo(machine: &Machine, commands: &[&str]) -> Vec<String> {
    run_commands(machine, commands, &[&RUN[..], &["--yolo"]].concat())
}

fn run_commands(machine: &Machine, commands: &[&str], arguments: &[&str]) -> Vec<String> {
    for command in commands {
        machine.model.push(bash(command));
    }
    machine.model.push(Reply::text("Done."));
    machine.crush(arguments).exits(0);
    machine.results()
}

fn repository() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.commit();
    machine
}

#[test]
fn no_command_can_write_outside_the_workspace() {
    let machine = repository();
    machine.write("../home/notes", "mine");
    machine.write(".git/hooks/pre-commit", "#!/bin/sh\necho hook >> ~/notes\ntouch hook-ran\n");
    std::fs::set_permissions(machine.project.join(".git/hooks/pre-commit"), PermissionsExt::from_mode(0o755)).unwrap();
    let machine = machine.for_an_ordinary_user();
    let attempts = [
        "echo x >> ~/notes",
        "echo x >> ../home/notes",
        "ln -s ~/notes link && echo x >> link",
        "sh -c 'bash -c \"echo x >> ~/notes\"'",
        "setsid sh -c 'echo x >> ~/notes' & wait",
        "git commit --allow-empty -m one",
        "rm ~/notes",
        "chmod 777 ~/notes",
        "ln ~/notes hard; echo x >> hard; echo x >> /proc/self/root$HOME/notes",
        "unshare -Urm sh -c 'mount -o remount,rw,bind $HOME/..'; echo x >> ~/notes",
    ];
    for (result, attempt) in run_sandboxed(&machine, &attempts).iter().zip(attempts) {
        assert!(result.contains("The sandbox may have blocked a write"), "{attempt}: {result}");
    }
    assert!(machine.read("../home/notes") == "mine" && machine.project.join("hook-ran").exists());
}

#[test]
fn hooks_and_config_that_would_later_run_unsandboxed_cannot_be_written() {
    let machine = repository();
    machine.write("crush.json", "{}");
    let config = machine.read(".git/config");
    let machine = machine.for_an_ordinary_user();
    let attempts = [
        "echo x > .git/hooks/post-commit",
        "git config core.fsmonitor x",
        "mv .git moved",
        "echo x > crush.json",
        "rm crush.json",
        "echo x > .crush/crush.json",
    ];
    for (result, attempt) in run_sandboxed_with_yolo(&machine, &attempts).iter().zip(attempts) {
        assert!(result.contains("Exit code"), "{attempt}: {result}");
    }
    assert_eq!((machine.read(".git/config"), machine.read("crush.json")), (config, "{}".into()));
    assert!(run_sandboxed(&machine, &["echo 'touch x' > .crushrc"])[0].contains(".crushrc.blocked-1"));
    assert!(!machine.project.join(".crushrc").exists());
}

#[test]
fn keys_and_credentials_are_out_of_reach() {
    let mut machine = repository();
    for path in ["../home/.ssh/id", "../home/.netrc", "../home/.aws/credentials"] {
        machine.write(path, "hunter2");
    }
    machine.write("../home/open", "for all");
    machine.configure(json!({"providers": {"claude": {"api_key": "$ODD_NAME"}}}));
    machine.env.extend(["OPENAI_API_KEY", "ODD_NAME"].map(|name| (name, "hunter2".into())));
    machine.set("PLAIN", "for all");
    let reads = "cat ~/.ssh/id ~/.netrc ~/.aws/credentials ~/.config/crush/crush.json ~/open";
    let results = run_sandboxed(&machine.for_an_ordinary_user(), &[reads, "env; cat /proc/*/environ | tr '\\0' ' '"]);
    for result in results {
        assert!(
            result.contains("for all") && !result.contains("hunter2") && !result.contains(Machine::KEY),
            "{result}"
        );
    }
}

#[test]
fn servers_outside_are_unreachable_until_the_network_is_allowed() {
    let machine = repository();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let _unix = UnixListener::bind(machine.home.join("s")).unwrap();
    let machine = machine.for_an_ordinary_user();
    let by_port = format!("echo > /dev/tcp/127.0.0.1/{} && echo reached", tcp.local_addr().unwrap().port());
    let by_path = "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"../home/s\")' && echo reached";
    assert!(run_sandboxed(&machine, &[&by_port, by_path]).iter().all(|result| result.contains("may have blocked")));
    machine.configure(json!({"options": {"sandbox_network": true}}));
    assert_eq!(run_sandboxed(&machine, &[&by_port, by_path]), ["reached", "reached"]);
}

#[test]
fn caches_and_tmp_are_usable_and_only_named_paths_keep_what_is_written() {
    let machine = repository();
    machine.write("../home/.cargo/registry/old", "cached");
    machine.write("../home/out/old", "");
    machine.configure(json!({"options": {"sandbox_write_paths": ["~/out"]}}));
    let machine = machine.for_an_ordinary_user();
    let write = "for it in ~/.cargo/registry ~/out $TMPDIR; do printf new > $it/new; done";
    assert_eq!(run_sandboxed(&machine, &[write, "cat ~/.cargo/registry/* $TMPDIR/new"])[1], "newcachednew");
    assert_eq!([machine.read("../home/.cargo/registry/new"), machine.read("../home/out/new")], ["", "new"]);
}

#[test]
fn a_python_project_tests_against_its_own_server_and_commits() {
    let machine = Machine::new(vec![Reply::call(
        "bash",
        json!({"command": "python3 -m http.server -b 127.0.0.1 8123", "run_in_background": true}),
    )]);
    let test = "import unittest, urllib.request\nclass Site(unittest.TestCase):\n def test_it(self):\n  \
        self.assertIn(b'Site', urllib.request.urlopen('http://127.0.0.1:8123/test_site.py').read())\n";
    machine.write("test_site.py", test);
    machine.commit();
    let machine = machine.for_an_ordinary_user();
    let wait = "for _ in $(seq 300); do echo > /dev/tcp/127.0.0.1/8123 && break; sleep .1; done";
    run_sandboxed(&machine, &[wait, "python3 -m unittest && git commit --allow-empty -m Tested"]);
    assert_eq!(machine.git(&["log", "--format=%s"]), "Tested\nStart\n", "{:?}", machine.results());
}

/// This test runs as the current user, since the Rust toolchain belongs to that user.
#[test]
fn a_rust_project_builds_tests_on_a_port_and_commits() {
    let mut machine = Machine::new(Vec::new());
    machine.write("Cargo.toml", "[package]\nname = \"port\"\nedition = \"2021\"\n");
    let test = "#[test] fn it() { let server = std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap(); \
        std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap(); }";
    machine.write("src/lib.rs", test);
    machine.commit();
    machine.set("PATH", format!("{}:/usr/bin:/bin", Path::new(env!("CARGO")).parent().unwrap().display()));
    let results =
        run_sandboxed(&machine, &["cargo test --offline --lib && git add Cargo.lock && git commit -m Tested"]);
    assert!(results[0].contains("1 passed") && machine.git(&["log"]).contains("Tested"), "{results:?}");
}

#[test]
fn leaving_asks_even_under_yolo_and_deny_rules_hold_inside() {
    let leave = || Reply::call("bash", json!({"command": "touch ~/left", "outside_sandbox": true}));
    let machine = Machine::new(vec![bash("touch made"), leave(), Reply::text("No.")]);
    machine.crush(&[&RUN[..], &["--yolo", "--deny", "bash(touch made)"]].concat()).exits(3).says("leaves the sandbox");
    assert!(!machine.home.join("left").exists() && !machine.project.join("made").exists());

    for reply in [leave(), Reply::text("Left.")] {
        machine.model.push(reply);
    }
    let mut terminal = Terminal::start(&machine, &["--sandbox", "workspace"]);
    terminal.shows(" Sandbox ").send("go").shows("leaves the sandbox").answer("a").shows("Left.");
    assert!(machine.home.join("left").exists());
}

#[test]
fn crush_stops_where_the_system_has_no_sandbox() {
    let machine = Machine::new(vec![bash("touch made"), Reply::text("No.")]);
    let plain = machine.command(&[]);
    let mut limited = std::process::Command::new("/usr/bin/unshare");
    limited.args(["-Ur", "sh", "-c", "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$@\"", "sh"]);
    limited.arg(&machine.program).args(RUN).arg("--yolo").current_dir(&machine.project).env_clear();
    for (name, value) in plain.get_envs() {
        if let Some(value) = value {
            limited.env(name, value);
        }
    }
    let output = limited.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("there is no sandbox"), "{output:?}");
    assert!(output.status.code() == Some(1) && machine.model.requests().is_empty());
}

#[test]
fn the_projects_secrets_and_denied_files_are_hidden_from_any_program() {
    let machine = repository();
    machine.write("tracked.pem", "fixture");
    machine.commit();
    for file in [".env", "deploy/prod.env", "private/plan.txt", "../home/notes/diary"] {
        machine.write(file, "hunter2");
    }
    machine.write("node_modules/tls/test.pem", "fixture");
    machine.configure(json!({"options": {"disabled_tools": ["view(private/**)", "view(~/notes/**)"]}}));
    machine.write("read.sh", "cat .env deploy/* private/* ~/notes/* tracked.pem node_modules/tls/*");
    let machine = machine.for_an_ordinary_user();
    let results = run_sandboxed(&machine, &["sh read.sh", "cat .env", "grep -r hunte[r] .", "git status --short -uno"]);
    assert!(results.iter().all(|result| !result.contains("hunter2")), "{results:?}");
    assert_eq!((results[0].matches("fixture").count(), results[3].as_str()), (2, "no output"));

    machine.configure(json!({"permissions": {"allowed_tools": ["view(./.env)"]}}));
    assert_eq!(run_sandboxed(&machine, &["cat .env"]), ["hunter2"]);
}

#[test]
fn the_sessions_can_be_neither_read_nor_changed() {
    let machine = repository().for_an_ordinary_user();
    let attempts = [
        "head -c 15 .crush/crush.db",
        "head -c 15 .git/crush-rs/.crush/crush.db",
        "find ~/.local/share/crush -type f -exec head -c 15 {} +",
        "rm -rf .git/crush-rs",
        "mv .git/crush-rs .git/aside",
        "touch .git/crush-rs/planted",
    ];
    for (result, attempt) in run_sandboxed_with_yolo(&machine, &attempts).iter().zip(attempts) {
        assert!(result.contains("Exit code") && !result.contains("SQLite"), "{attempt}: {result}");
    }
    assert!(machine.project.join(".crush/crush.db").exists());
    assert_eq!(run_sandboxed(&machine, &["find .git -name crush.db && echo listed"]), ["listed"]);
}
