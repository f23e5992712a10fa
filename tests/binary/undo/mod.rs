//! Tests of undo, redo and rewind from the command line.

mod attributes;
mod coverage;
mod crashes;
mod git;
mod git_advice;
mod git_state;
mod merging;
mod other_sessions;
mod reads;
mod storage;
mod stress;
mod subfolders_and_worktrees;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use diesel::connection::{Connection, SimpleConnection};
use serde_json::{Value, json};

use super::{bash, signal};
use crate::kit::{Machine, Reply, eventually, files_in};

/// Returns a model reply that calls the `write` tool.
pub(crate) fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({"file_path": path, "content": content}))
}

/// Runs a turn in which the model takes `steps` and then says "Did {prompt}.", and returns stderr. The first call
/// starts a session, and later calls continue the latest one.
pub(crate) fn turn(machine: &Machine, prompt: &str, steps: impl IntoIterator<Item = Reply>) -> String {
    let is_first = machine.model.requests().is_empty();
    for reply in steps {
        machine.model.push(reply);
    }
    machine.model.push(Reply::text(format!("Did {prompt}.")));
    machine.crush(&["run", "--yolo", if is_first { "-q" } else { "--continue" }, prompt]).exits(0).stderr
}

/// Runs a subcommand of `crush session` that must succeed, and returns its stdout.
fn session_command(machine: &Machine, args: &[&str]) -> String {
    machine.crush(&[&["session"], args].concat()).exits(0).stdout
}

/// Runs `undo` or `redo` with `--json`, and returns its report.
fn json_report(machine: &Machine, args: &[&str]) -> Value {
    serde_json::from_str(&session_command(machine, &[args, &["--json"]].concat())).unwrap()
}

fn exists(machine: &Machine, path: &str) -> bool {
    machine.project.join(path).symlink_metadata().is_ok()
}

/// Returns the prompts of the latest session that have not been undone.
fn prompts(machine: &Machine) -> Vec<String> {
    let all: Vec<Value> = serde_json::from_str(&session_command(machine, &["prompts", "--json"])).unwrap();
    all.iter().map(|prompt| prompt["text"].as_str().unwrap().into()).collect()
}

/// Runs a shell script in the project as the user would, outside Crush.
fn shell(machine: &Machine, script: &str) {
    let status = std::process::Command::new("sh")
        .args(["-ec", script])
        .current_dir(&machine.project)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .status()
        .unwrap();
    assert!(status.success());
}

#[test]
fn every_kind_of_change_is_undone_and_redone() {
    let machine = Machine::new(Vec::new());
    fs::remove_dir(machine.project.join(".git")).unwrap();
    shell(
        &machine,
        r"mkdir -p dir/empty lib bin; echo a > dir/a; : > blank; printf '\0\377' > binary; echo x > bin/run; echo f > flip
        echo o > $(printf 'odd\377'); echo n > 'new
line'; ln -s dir link; echo h > hard; ln hard twin; echo l > Cargo.lock
        for repo in lib gone; do git init -q $repo; echo code > $repo/code; done",
    );
    let before = files_in(&machine.project);
    let script = r"rm -r dir blank odd* new* gone flip; ln -s lib dir; mkdir flip; echo in > flip/in; chmod 500 flip; chmod +x bin/run
        printf '\1' >> binary; ln -sfn nowhere link; echo more | tee -a lib/code Cargo.lock hard; touch fresh";
    turn(&machine, "one", [bash(script), write("deep/er/new.txt", "new\n")]);
    let after = files_in(&machine.project);

    assert!(session_command(&machine, &["undo", "--dry-run"]).contains("-more"));
    assert_eq!(files_in(&machine.project), after);
    session_command(&machine, &["undo"]);
    assert_eq!((files_in(&machine.project), prompts(&machine).len()), (before, 0));
    session_command(&machine, &["redo"]);
    assert_eq!((files_in(&machine.project), prompts(&machine)), (after, vec!["one".into()]));
    machine.crush(&["session", "redo"]).exits(1).says("nothing to redo");
    fs::set_permissions(machine.project.join("flip"), PermissionsExt::from_mode(0o700)).unwrap();
}

#[test]
fn the_users_edits_survive_or_stop_the_undo() {
    let machine = Machine::new(Vec::new());
    turn(&machine, "one", [bash("echo 1 > a; echo 1 > b")]);
    machine.write("a", "mine\n");
    machine.write("between", "mine\n");
    turn(&machine, "two", [bash("echo 2 >> a; echo 2 > b")]);
    machine.write("after", "mine\n");

    let untouched = files_in(&machine.project);
    machine.crush(&["session", "undo", "--to", "1"]).exits(1).says("changed meanwhile: a\nhint: --force");
    assert_eq!((files_in(&machine.project), prompts(&machine).len()), (untouched, 2));
    session_command(&machine, &["undo"]);
    assert_eq!(["a", "b", "between", "after"].map(|name| machine.read(name)), ["mine\n", "1\n", "mine\n", "mine\n"]);

    let report: Value = serde_json::from_str(&session_command(&machine, &["undo", "--force", "--json"])).unwrap();
    assert!(!machine.project.join("a").exists() && !machine.project.join("b").exists());
    assert_eq!(machine.read(report["set_aside"][0].as_str().unwrap()), "mine\n");
    machine.write("b", "in the way\n");
    machine.crush(&["session", "redo"]).exits(1).says("changed meanwhile: b");
}

#[test]
fn files_and_conversation_can_be_undone_separately() {
    let machine = Machine::new(Vec::new());
    let plan = |task: &str| Reply::call("todos", json!({"todos": [{"content": task, "status": "pending"}]}));
    turn(&machine, "one", [write("a", "1"), plan("first task")]);
    turn(&machine, "two", [write("b", "2"), plan("second task")]);

    session_command(&machine, &["undo", "--files-only"]);
    session_command(&machine, &["undo", "--files-only"]);
    assert_eq!((machine.read("a") + &machine.read("b"), prompts(&machine).len()), (String::new(), 2));
    machine.crush(&["session", "undo", "--files-only"]).exits(1).says("nothing to undo");
    session_command(&machine, &["redo"]);
    turn(&machine, "three", [write("c", "3")]);
    assert!(machine.last_sent().contains(r"made for these requests:\n- two"));
    machine.crush(&["session", "redo"]).exits(1).says("a new prompt ends what can be redone");

    session_command(&machine, &["rewind", "--to", "2", "--chat-only"]);
    assert_eq!(["a", "b", "c"].map(|name| machine.read(name)), ["1", "", "3"]);
    assert!(session_command(&machine, &["export", "--format", "json"]).contains(r#""todos":[{"content":"first task""#));
    turn(&machine, "four", []);
    assert!(machine.last_sent().contains("Did one.") && !machine.last_sent().contains("Did two."));
}

#[test]
fn a_hooks_formatting_and_an_mcp_tools_writing_are_part_of_the_step() {
    let machine = Machine::new(Vec::new());
    let writer = r#"while read -r line; do id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p'); case $line in
        *'"initialize"'*) r='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"w","version":"1"}}';;
        *tools/list*) r='{"tools":[{"name":"save","inputSchema":{"type":"object"}}]}';;
        *tools/call*) echo saved > from-mcp; r='{"content":[]}';;
        *) continue;; esac; echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$r}"; done"#;
    machine.write("../server.sh", writer);
    machine.configure(json!({
        "mcp": {"disk": {"type": "stdio", "command": "sh", "args": ["../server.sh"]}},
        "hooks": {"PostToolUse": [{"matcher": "write", "command": "echo formatted >> a"}]},
    }));
    turn(&machine, "one", [write("a", "raw\n"), Reply::call("mcp_disk_save", "{}")]);
    assert_eq!([machine.read("a"), machine.read("from-mcp")], ["raw\nformatted\n", "saved\n"]);
    session_command(&machine, &["undo"]);
    assert_eq!(files_in(&machine.project).len(), 0);
}

#[test]
fn a_step_that_only_reads_makes_no_checkpoint() {
    let machine = Machine::new(Vec::new());
    machine.write("a", "text");
    turn(&machine, "one", [bash("ls && cat a | wc -c"), Reply::call("view", json!({"file_path": "a"}))]);
    assert_eq!(session_command(&machine, &["undo"]).lines().count(), 2, "there is nothing to warn of");
    assert!(!machine.home.join(".local/share/crush/checkpoints").exists());
}

#[test]
fn checkpoints_are_pruned_by_size_and_age_and_can_be_turned_off() {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"options": {"checkpoint_megabytes": 2}}));
    for round in 0..6 {
        turn(&machine, &format!("round {round}"), [bash("head -c 500000 /dev/urandom > noise")]);
    }
    let folder = machine.home.join(".local/share/crush/checkpoints");
    let mut files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let database = files.find(|file| file.extension().is_some_and(|ending| ending == "db")).unwrap();
    assert!(database.metadata().unwrap().len() <= 2 << 20);
    let is_covered = |turn: &str| !session_command(&machine, &["undo", "-n", "--to", turn]).contains("no checkpoint");
    assert_eq!(["6", "1"].map(is_covered), [true, false]);

    let mut db = diesel::SqliteConnection::establish(database.to_str().unwrap()).unwrap();
    db.batch_execute("UPDATE steps SET made_at = 0, expires_at = 0").unwrap();
    drop(db);
    let abandoned = folder.join("abandoned.db");
    fs::copy(&database, &abandoned).unwrap();
    fs::File::open(&abandoned).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    turn(&machine, "later", [bash("touch a")]);
    assert_eq!((["7", "6"].map(is_covered), abandoned.exists()), ([true, false], false));

    fs::write(&database, "not a database, and long enough to be taken for the start of one").unwrap();
    assert!(turn(&machine, "damaged", [bash("touch b"), bash("touch c")]).contains("were damaged"));
    let output = session_command(&machine, &["undo"]);
    assert!(output.contains("deleted b") && output.contains("deleted c"), "{output}");
    machine.configure(json!({"options": {"checkpoints": false}}));
    turn(&machine, "off", [write("d", "d")]);
    machine.crush(&["session", "undo", "--files-only"]).exits(1).says("no checkpoint");
}

#[test]
fn an_undo_that_was_killed_is_completed_by_the_next() {
    let machine = Machine::new(Vec::new());
    for n in 0..600 {
        machine.write(&format!("src/{n:03}"), n.to_string());
    }
    turn(&machine, "one", []);
    let before = files_in(&machine.project);
    turn(&machine, "two", [bash("rm -r src; echo file > src; mkdir -p new/sub; touch new/sub/{1..50}")]);

    // This connection will lock the database before the undo's last step, so that the kill cannot come too late.
    let database = machine.project.join(".crush/crush.db");
    let mut holder = diesel::SqliteConnection::establish(database.to_str().unwrap()).unwrap();
    let mut undo = machine.spawn(&["session", "undo"]);
    while !machine.project.join("src").is_dir() {
        assert_eq!(undo.try_wait().unwrap(), None);
    }
    holder.batch_execute("BEGIN IMMEDIATE").unwrap();
    undo.kill().unwrap();
    undo.wait().unwrap();
    drop(holder);
    if prompts(&machine).len() == 2 {
        session_command(&machine, &["undo"]);
    }
    assert_eq!((files_in(&machine.project), prompts(&machine)), (before, vec!["one".into()]));
}

#[test]
fn a_command_that_a_crash_cut_short_can_be_undone_by_force() {
    let machine = Machine::new(vec![bash("rm a; echo $$ > ../pid; exec sleep 60")]);
    machine.write("a", "precious");
    let mut run = machine.spawn(&["run", "--yolo", "go"]);
    assert!(eventually(|| machine.read("../pid").ends_with('\n')));
    machine.crush(&["session", "undo"]).exits(1).says("is in use by");
    run.kill().unwrap();
    run.wait().unwrap();
    signal(machine.read("../pid").trim().parse().unwrap(), rustix::process::Signal::KILL);
    machine.crush(&["session", "undo"]).exits(1).says("changed meanwhile: a");
    session_command(&machine, &["undo", "--force"]);
    assert_eq!(machine.read("a"), "precious");
}

#[test]
fn an_undone_turn_is_copied_as_undone() {
    let machine = Machine::new(Vec::new());
    turn(&machine, "one", []);
    turn(&machine, "two", []);
    session_command(&machine, &["copy", "--to", "sqlite:../copy"]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    session_command(&machine, &["undo"]);
    assert!(session_command(&machine, &["copy", "--to", "sqlite:../copy"]).contains("1 updated"));
    assert!(!session_command(&machine, &["last", "-D", "../copy"]).contains("Did two."));
    session_command(&machine, &["redo", "-D", "../copy"]);
    assert!(session_command(&machine, &["last", "-D", "../copy"]).contains("Did two."));
}

#[test]
fn forcing_keeps_a_version_that_a_later_turn_removed() {
    let machine = Machine::new(Vec::new());
    machine.write("f", "first");
    turn(&machine, "one", [bash("echo agent > f")]);
    machine.write("f", "mine");
    turn(&machine, "two", [bash("rm f")]);
    let report: Value =
        serde_json::from_str(&session_command(&machine, &["undo", "--to", "1", "-f", "--json"])).unwrap();
    assert_eq!([machine.read("f"), machine.read(report["set_aside"][0].as_str().unwrap())], ["first", "mine"]);
}

#[test]
fn hard_links_and_moved_repositories_come_back() {
    let machine = Machine::new(Vec::new());
    shell(&machine, "echo a > a; echo b > b; echo c > c; ln c twin; git init -q sub; touch sub/code");
    let before = files_in(&machine.project);
    let view = Reply::call("view", json!({"file_path": "c"}));
    turn(&machine, "one", [bash("ln -f a b; mv sub moved"), view, write("c", "through both names")]);
    assert!(!session_command(&machine, &["undo"]).contains("HEAD"));
    assert_eq!(files_in(&machine.project), before);
}

#[test]
fn another_processs_file_tool_is_not_the_commands_work() {
    let machine = Machine::new(vec![bash("touch ours; until test -e theirs; do sleep 0.02; done")]);
    let first = machine.spawn(&["run", "--yolo", "wait"]);
    assert!(eventually(|| machine.project.join("ours").exists()));
    let waiting: Value = serde_json::from_str(&session_command(&machine, &["list", "--json"])).unwrap();
    for reply in [write("theirs", "x"), Reply::text("Done."), Reply::text("Done.")] {
        machine.model.push(reply);
    }
    machine.crush(&["run", "--yolo", "write"]).exits(0);
    crate::kit::Ran::of(first).exits(0);
    session_command(&machine, &["undo", waiting[0]["id"].as_str().unwrap()]);
    assert_eq!(["ours", "theirs"].map(|name| machine.project.join(name).exists()), [false, true]);
}

#[test]
fn folders_that_cannot_be_read_or_written_keep_their_files() {
    let machine = Machine::new(vec![bash("chmod 755 shut; chmod 644 open; echo x > locked/f"), Reply::text("Done.")]);
    shell(
        &machine,
        "mkdir -p shut open/sub locked; for d in shut open/sub locked; do echo mine > $d/f; done; chmod 555 locked",
    );
    let before = files_in(&machine.project);
    shell(&machine, "chmod 0 shut");
    // File modes do not restrict root, so Crush runs as another user.
    let machine = machine.for_an_ordinary_user();
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    machine.crush(&["session", "undo"]).exits(0);
    assert_eq!(machine.project.join("shut").metadata().unwrap().permissions().mode() & 0o777, 0);
    shell(&machine, "chmod 755 shut");
    assert_eq!(files_in(&machine.project), before);
    shell(&machine, "chmod 755 locked");
}

#[test]
fn a_tree_so_large_that_it_is_watched_misses_nothing() {
    let machine = Machine::new(Vec::new());
    for n in 0..5100 {
        machine.write(&format!("d{}/sub/{n}", n / 100), "");
    }
    let before = files_in(&machine.project);
    let commands = [
        "touch warm",
        "echo plain >> d1/sub/100",
        "mkdir -p d2/new/deep; echo a > d2/new/deep/a",
        "echo b >> d2/new/deep/a",
        "mv d3 aside; mv d4 d3",
        "echo moved >> d3/sub/400; chmod 600 aside/sub/300",
        "rm -r d5/sub; mkdir d5/sub",
        "echo again > d5/sub/500",
        "ln d6/sub/600 d7/sub/twin; echo linked >> d7/sub/twin",
        "echo more >> d7/sub/twin",
        "python3 -c 'import mmap; f = open(\"d1/sub/100\", \"r+b\"); mmap.mmap(f.fileno(), 0)[:1] = b\"X\"'",
        "for n in {1..9000}; do echo > d8/sub/800; echo > d8/sub/801; done; echo late > d9/sub/900",
    ];
    turn(&machine, "one", commands.map(bash));
    assert_eq!(machine.read("d1/sub/100"), "Xlain\n");
    machine.crush(&["session", "undo"]).exits(0);
    assert!(files_in(&machine.project) == before, "{}", session_command(&machine, &["redo", "-n"]));
}
