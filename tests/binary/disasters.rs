//! Tests that no data is lost through kills at random moments, full disks, or locked and damaged databases. The random
//! numbers are seeded, and `CRUSH_TEST_KILLS` sets the number of kills.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sql_types::Text;
use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Mounts, Ran, Reply};

const LINES: usize = 2000;
const ROUNDS_PER_SESSION: usize = 8;

/// Returns the content of the test file. It is large enough to take several writes, and every line is the same.
fn ledger(word: &str) -> String {
    format!("{}\n", [word; 20].join(".")).repeat(LINES)
}

#[track_caller]
fn assert_ledger_is_complete(file: &Path) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text == ledger("old") || text == ledger("new"), "the file is half written, with {} bytes", text.len());
}

/// Scripts the model to change the ledger from "old" to "new" and back `passes` times, with a command in between.
fn script_ledger_edits(machine: &Machine, round: usize, passes: usize) {
    let edit = |from, to| {
        let old = [from; 20].join(".");
        let new = [to; 20].join(".");
        Reply::call("edit", json!({"file_path": "ledger", "old_string": old, "new_string": new, "replace_all": true}))
    };
    machine.model.clear_script();
    for pass in 0..passes {
        machine.model.push(Reply::call("view", json!({"file_path": "ledger", "offset": pass, "limit": 1})));
        machine.model.push(edit("old", "new"));
        machine.model.push(bash(&format!("echo {round}.{pass} | tee trace")));
        machine.model.push(edit("new", "old"));
    }
    machine.model.push(Reply::text("Done."));
}

/// Checks that each request from `first` on contains the whole conversation of the request before it.
#[track_caller]
pub(super) fn assert_nothing_was_lost(machine: &Machine, first: usize) {
    let requests = machine.model.requests().split_off(first);
    let sent: Vec<_> = requests.iter().map(|request| &request.body["messages"].as_array().unwrap()[1..]).collect();
    for pair in sent.windows(2) {
        let (last, earlier) = pair[0].split_last().unwrap();
        assert!(pair[1].starts_with(earlier), "{:?} does not start with {earlier:?}", pair[1]);
        // A prompt that got no answer is joined with the next one, so the last message may have grown.
        let before = last["content"].as_str().unwrap();
        let after = pair[1][earlier.len()]["content"].as_str().unwrap();
        assert!(after.starts_with(before), "{before:?} became {after:?}");
    }
}

fn connect(file: &Path) -> SqliteConnection {
    SqliteConnection::establish(file.to_str().unwrap()).unwrap()
}

#[track_caller]
fn assert_passes_integrity_check(file: &Path) {
    let check = diesel::dsl::sql::<Text>("integrity_check FROM pragma_integrity_check");
    assert_eq!(diesel::select(check).load::<String>(&mut connect(file)).unwrap(), ["ok"]);
}

fn with_a_ledger() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"options": {"disable_auto_summarize": true}}));
    machine.write("ledger", ledger("old"));
    machine
}

#[test]
fn kills_at_random_moments_lose_nothing() {
    let kills = std::env::var("CRUSH_TEST_KILLS").map_or(24, |count| count.parse::<usize>().unwrap());
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..kills.div_ceil(ROUNDS_PER_SESSION) {
        let machine = with_a_ledger();
        let started = Instant::now();
        script_ledger_edits(&machine, 0, 1);
        machine.crush(&["run", "-qy", "start"]).exits(0);
        let whole_run = started.elapsed();
        for round in 1..=ROUNDS_PER_SESSION {
            script_ledger_edits(&machine, round, 50);
            let mut child = machine.spawn(&["run", "-qyC", &format!("<prompt {round}>")]);
            std::thread::sleep(whole_run.mul_f64(random.f64()));
            child.kill().unwrap();
            assert_eq!(Ran::of(child).code, None);
            assert_ledger_is_complete(&machine.project.join("ledger"));
            // The killed process's last request may still be on its way to the model server.
            std::thread::sleep(Duration::from_millis(20));
        }
        script_ledger_edits(&machine, 0, 1);
        machine.crush(&["run", "-qyC", "still there?"]).exits(0);
        assert_nothing_was_lost(&machine, 0);
        assert_passes_integrity_check(&machine.project.join(".crush/crush.db"));
        machine.crush(&["session", "undo"]).exits(0);
        assert_ledger_is_complete(&machine.project.join("ledger"));
    }
}

#[test]
fn a_disk_that_fills_at_a_random_moment_loses_nothing() {
    let mut machine = with_a_ledger();
    let project = machine.project.clone();
    let mounts =
        Mounts::enter(&mut machine, &format!("mount -t tmpfs -o size=16m none '{}'", project.display()), &project);
    let inside = |name| mounts.path(&project.join(name));
    fs::write(inside("ledger"), ledger("old")).unwrap();
    machine.set("CRUSH_GLOBAL_DATA", project.join(".crush/state").display().to_string());
    script_ledger_edits(&machine, 0, 1);
    machine.crush(&["run", "-qy", "start"]).exits(0);

    let mut random = fastrand::Rng::with_seed(4);
    let mut refusals = 0;
    for round in 1..=12 {
        let mut filler = fs::File::create(inside("ballast")).unwrap();
        while filler.write_all(&[0; 4096]).is_ok() {}
        filler.set_len(filler.metadata().unwrap().len() - random.u64(..1 << (8 + round))).unwrap();
        script_ledger_edits(&machine, round, 1);
        let ran = machine.crush(&["run", "-qyC", &format!("<prompt {round}>")]);
        if ran.code != Some(0) {
            refusals += 1;
            ran.exits(1).says("crush.db").says("free space");
        }
        assert_ledger_is_complete(&inside("ledger"));
    }
    assert!(refusals > 0);
    fs::remove_file(inside("ballast")).unwrap();
    script_ledger_edits(&machine, 0, 1);
    machine.crush(&["run", "-qyC", "still there?"]).exits(0);
    assert_nothing_was_lost(&machine, 0);
    fs::copy(inside(".crush/crush.db"), machine.home.join("copy.db")).unwrap();
    assert_passes_integrity_check(&machine.home.join("copy.db"));
}

#[test]
fn a_read_only_data_folder_is_reported_and_works_again_once_it_is_writable() {
    let machine = Machine::new(vec![Reply::text("One."), Reply::text("Two.")]).for_an_ordinary_user();
    machine.crush(&["run", "first"]).exits(0);
    let set_modes = |folder, file| {
        for (name, mode) in [(".crush", folder), (".crush/crush.db", file)] {
            fs::set_permissions(machine.project.join(name), PermissionsExt::from_mode(mode)).unwrap();
        }
    };
    for (folder, file) in [(0o500, 0o600), (0o700, 0o400), (0o500, 0o400)] {
        set_modes(folder, file);
        machine.crush(&["run", "-C", "refused"]).exits(1).says("crush.db").says("permissions");
    }
    set_modes(0o700, 0o600);
    machine.crush(&["run", "-C", "second"]).exits(0);
    assert_eq!(machine.model.requests().len(), 2);
    assert_nothing_was_lost(&machine, 0);
}

#[test]
fn a_locked_database_is_waited_for_and_then_reported() {
    let machine = Machine::new(vec![Reply::text("One."), Reply::text("Two.")]);
    machine.crush(&["run", "first"]).exits(0);
    let mut holder = connect(&machine.project.join(".crush/crush.db"));
    holder.batch_execute("BEGIN EXCLUSIVE").unwrap();
    machine.crush(&["run", "-C", "refused"]).exits(1).says("crush.db").says("close that program");
    let waiting = machine.spawn(&["run", "-C", "second"]);
    std::thread::sleep(Duration::from_millis(300));
    drop(holder);
    Ran::of(waiting).exits(0);
    assert_nothing_was_lost(&machine, 0);
}

#[test]
fn a_database_damaged_at_random_is_used_or_named_and_never_replaced() {
    let machine = with_a_ledger();
    script_ledger_edits(&machine, 0, 1);
    machine.crush(&["run", "-qy", "start"]).exits(0);
    let file = machine.project.join(".crush/crush.db");
    let intact = fs::read(&file).unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    let mut refusals = 0;
    for page in (0..40).map(|n| n * 4096 % intact.len()) {
        for ending in ["db-wal", "db-shm"] {
            // SQLite may already have removed the file.
            let _ = fs::remove_file(file.with_extension(ending));
        }
        fs::write(&file, &intact).unwrap();
        let noise: Vec<_> = (0..random.usize(1..200)).map(|_| random.u8(..)).collect();
        let damaged = fs::OpenOptions::new().write(true).open(&file).unwrap();
        damaged.write_all_at(&noise, (page + [0, 8, 3800][random.usize(..3)]) as u64).unwrap();
        machine.model.clear_script();
        machine.model.push(Reply::text("Here."));
        let ran = machine.crush(&["run", "-qC", "still there?"]);
        if ran.code != Some(0) {
            refusals += 1;
            ran.exits(1).says("crush.db").says("move it aside");
        }
        let now = file.metadata().unwrap();
        assert!(now.ino() == damaged.metadata().unwrap().ino() && now.len() >= intact.len() as u64);
    }
    assert!(refusals > 0);
}

#[test]
fn a_stream_that_is_cut_at_a_random_byte_runs_and_stores_its_call_once() {
    let mut random = fastrand::Rng::with_seed(6);
    for (model, path) in [("chat/one", "/chat/completions"), ("claude/two", "/v1/messages")] {
        let reply = Reply::text("Adding.").and_call("bash", json!({"command": "echo once >> tally"}));
        let http = String::from_utf8(reply.to_http(path, 1)).unwrap();
        let events = http[http.find("\r\n\r\n").unwrap() + 4..].split_once("\r\n").unwrap().1;
        let before_its_end = events.rfind("tally").unwrap();
        for _ in 0..3 {
            let cut = Reply::raw(200, "text/event-stream", &events[..random.usize(..before_its_end)]).then_cut();
            let machine = Machine::new(vec![cut, reply.clone(), Reply::text("Done.")]);
            machine.crush(&["run", "-qy", "-m", model, "go"]).exits(0);
            let stored: Value = serde_json::from_str(&machine.crush(&["session", "last", "--json"]).stdout).unwrap();
            assert_eq!(
                (&*machine.read("tally"), stored["messages"].to_string().matches("Adding.").count()),
                ("once\n", 1)
            );
        }
    }
}

#[test]
fn searching_the_data_folder_leaves_the_database_locked() {
    let machine = Machine::new(Vec::new());
    let list_sessions = bash(&format!("'{}' session list", machine.program.display()));
    let script = [
        Reply::call("grep", json!({"pattern": "a", "path": ".crush"})),
        list_sessions,
        bash("echo kept"),
        Reply::hang(),
    ];
    for reply in script {
        machine.model.push(reply);
    }
    let mut child = machine.spawn(&["run", "-qy", "go"]);
    machine.model.wait_for_requests(4);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(machine.crush(&["session", "last", "--json"]).exits(0).stdout.contains(r#""content":"kept"#));
}
