//! Tests session storage in a real PostgreSQL server.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crush_domain::secret::Secret;
use crush_domain::settings::Settings;
use crush_store::PostgresStore;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::installed;
use crate::binary::{bash, storage};
use crate::kit::signal;
use crate::kit::{Machine, Ran, Reply, eventually, free_port, issue_certificate};

const NOBODY: u32 = 65534;
const PASSWORD: &str = "hunter2-pass";

/// A throwaway server on loopback, which requires a password and TLS.
pub(crate) struct Postgres {
    folder: tempfile::TempDir,
    port: u16,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let server = Self { folder: tempfile::tempdir().unwrap(), port: free_port() };
        let folder = server.folder.path();
        issue_certificate(folder, "localhost");
        std::fs::write(folder.join("password"), PASSWORD).unwrap();
        std::fs::write(folder.join("hba"), "hostssl all all 127.0.0.1/32 scram-sha-256\n").unwrap();
        std::fs::set_permissions(folder.join("key.pem"), PermissionsExt::from_mode(0o600)).unwrap();
        if rustix::process::geteuid().is_root() {
            for path in [folder, &folder.join("key.pem")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        server.run(
            "initdb",
            &["-D", "data", "-U", "ann", "--pwfile", "password", "-E", "UTF8", "--locale", "C", "--no-sync"],
        );
        server.control("start");
        server
    }

    /// Prepares one of PostgreSQL's programs. They refuse to run as root, so root runs them as `nobody`.
    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(installed("postgres/bin").canonicalize().unwrap().join(program));
        command.args(args).current_dir(&self.folder).env_clear();
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run(&self, program: &str, args: &[&str]) {
        let output = self.command(program, args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// Runs `pg_ctl` with `action`. Stopping uses immediate mode, which is as abrupt as a crash.
    fn control(&self, action: &str) {
        let port = self.port;
        let folder = self.folder.path().display();
        let options = format!(
            "-h 127.0.0.1 -p {port} -k '' -c hba_file={folder}/hba -c fsync=off \
             -c ssl=on -c ssl_cert_file={folder}/cert.pem -c ssl_key_file={folder}/key.pem"
        );
        self.run("pg_ctl", &[action, "-w", "-D", "data", "-l", "log", "-m", "immediate", "-o", &options]);
    }

    fn url(&self) -> String {
        format!("postgres://ann:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    pub(crate) fn store(&self, workspace: &str) -> PostgresStore {
        PostgresStore::open(&Secret::new(self.url()), &Settings::new(workspace)).unwrap()
    }

    fn machine(&self, script: Vec<Reply>) -> Machine {
        let machine = Machine::new(script);
        machine.write("../home/.config/crush/crushrc", format!("option storage '{}'\n", self.url()));
        machine
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]).output();
    }
}

/// Starts a turn whose shell command runs until the file `go` exists.
fn start_blocked_turn(machine: &Machine) -> std::process::Child {
    machine.model.push(bash("touch started; until test -e go; do sleep .05; done; echo waited"));
    machine.model.push(Reply::text("Finished."));
    let run = machine.spawn(&["run", "-y", "--debug", "work"]);
    assert!(eventually(|| machine.project.join("started").exists()));
    run
}

/// Returns the role of each message in the latest session.
fn roles(machine: &Machine) -> Value {
    let shown: Value = machine.crush(&["session", "last", "--json"]).exits(0).stdout.parse().unwrap();
    shown["messages"].as_array().unwrap().iter().map(|message| message["role"].clone()).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_turn_outlasts_a_restart_and_keeps_its_claim() {
    let server = Postgres::start();
    let machine = server.machine(Vec::new());
    let run = start_blocked_turn(&machine);
    server.control("stop");
    machine.model.clear_script();
    machine.model.push(Reply::text("Finished.").held());
    machine.write("go", "");
    assert!(eventually(|| machine.read(".crush/logs/crush.log").contains("retrying")));
    assert_eq!(machine.model.requests().len(), 1, "it went on unsaved");
    server.control("start");
    machine.model.wait_for_requests(2);
    machine.crush(&["run", "-C", "intrude"]).exits(1).says(&format!("in use by process {}", run.id()));
    machine.model.release();
    assert_eq!(Ran::of(run).exits(0).stdout, "Finished.\n");
    assert_eq!(roles(&machine), json!(["user", "assistant", "tool", "assistant"]));
    assert!(!machine.project.join(".crush/crush.db").exists());
    assert!(machine.crush(&["stats", "--json"]).exits(0).stdout.contains("\"bash\""));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_stays_away_stops_the_turn() {
    let server = Postgres::start();
    let machine = server.machine(Vec::new());
    let run = start_blocked_turn(&machine);
    server.control("stop");
    machine.write("go", "");
    let ran = Ran::of(run).exits(1).says("Waiting for it").says("lost PostgreSQL at 127.0.0.1");
    assert!(
        machine.model.requests().len() == 1
            && !(ran.stderr + &machine.read(".crush/logs/crush.log")).contains(PASSWORD)
    );
    server.control("start");
    assert_eq!(machine.crush(&["run", "-C", "go on"]).exits(0).stdout, "Finished.\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_process_that_lost_its_session_while_cut_off_writes_no_more() {
    let server = Postgres::start();
    let machine = server.machine(Vec::new());
    let run = start_blocked_turn(&machine);
    signal(run.id(), Signal::STOP);
    server.control("restart");
    let other = machine.crush(&["run", "-C", "take over"]);
    machine.write("go", "");
    signal(run.id(), Signal::CONT);
    other.exits(0);
    Ran::of(run).exits(1).says("took session");
    assert_eq!(roles(&machine), json!(["user", "assistant", "user", "assistant"]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_second_process_is_told_who_has_the_session() {
    storage::a_second_process_is_told_who_has_the_session(&Postgres::start().machine(Vec::new()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn go_crushs_database_goes_there_and_back_row_for_row() {
    let server = Postgres::start();
    let machine = Machine::new(Vec::new());
    let original = storage::with_go_database(&machine);
    let url = server.url();
    let there =
        || machine.crush(&["session", "copy", "--json", "--to", &url]).exits(0).stdout.parse::<Value>().unwrap();
    assert_eq!([there()["added"].take(), there()["unchanged"].take()], [2, 2]);
    for shown in [["session", "list", "--json"], ["session", "last", "--json"]] {
        assert_eq!(
            machine.crush(&[&shown[..], &["--storage", &url]].concat()).stdout,
            machine.crush(&shown).exits(0).stdout
        );
    }
    machine.crush(&["session", "copy", "--storage", &url, "-D", "back", "--to", "sqlite"]).exits(0);
    assert_eq!(storage::content(&machine.project.join("back")), original);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_project_is_recognised_in_any_checkout_and_kept_apart_from_others() {
    let server = Postgres::start();
    let machine = server.machine(vec![Reply::text("Hi."); 8]);
    let script = "git config --global user.email a@example.invalid; git config --global user.name A
        git init -q .; git commit -q --allow-empty -m first; git commit -q --allow-empty -m second; mkdir sub
        cd ..; git clone -q project clone; git clone -q project pushed; git clone -q --depth 1 file://$PWD/project shallow
        git -C pushed remote set-url origin git@example.invalid:a/app.git
        git -C shallow remote set-url origin https://ci:token@example.invalid/a/app
        git init -q other; mkdir plain named; echo 'option project-name app' | tee named/crushrc > shallow/crushrc";
    let mut git = Command::new("sh");
    git.args(["-ec", script]).current_dir(&machine.project).env_clear().env("HOME", &machine.home);
    assert!(git.status().unwrap().success());
    // The runs start together, so that they also race to create the tables and the project.
    let runs: Vec<_> = (0..4).map(|_| machine.spawn(&["run", "hi"])).collect();
    for run in runs {
        Ran::of(run).exits(0);
    }
    let count = |folder: &str| {
        let mut list = machine.command(&["session", "list", "--json", "-c", folder]);
        let listed: Value =
            Ran::of(list.env("CRUSH_TRUST_PROJECT", "1").spawn().unwrap()).exits(0).stdout.parse().unwrap();
        listed.as_array().unwrap().len()
    };
    assert_eq!(
        ["sub", "../clone", "../pushed", "../shallow", "../named", "../other", "../plain"].map(count),
        [4, 4, 4, 4, 4, 0, 0]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_checked_as_far_as_the_url_asks() {
    let server = Postgres::start();
    let machine = Machine::new(Vec::new());
    issue_certificate(&machine.home, "localhost");
    let list = |host: &str, mode: &str, roots: &Path| {
        let url = format!(
            "{}?sslmode={mode}&sslrootcert={}/ca.pem",
            server.url().replace("127.0.0.1", host),
            roots.display()
        );
        machine.crush(&["session", "list", "--storage", &url])
    };
    let ours = server.folder.path();
    let other_ca = &machine.home;
    list("localhost", "verify-full", ours).exits(0);
    list("127.0.0.1", "verify-ca", ours).exits(0);
    list("127.0.0.1", "verify-full", ours).exits(1).says("certificate");
    list("localhost", "require", other_ca).exits(1).says("certificate");
    machine.write("../home/.postgresql/root.crt", std::fs::read(ours.join("ca.pem")).unwrap());
    machine.crush(&["session", "list", "--storage", &format!("{}?sslmode=verify-ca", server.url())]).exits(0);
    list("localhost", "disable", ours).exits(1).says("no encryption");
    let wrong = machine.crush(&["session", "list", "--storage", &server.url().replace(PASSWORD, "wrong-pass")]);
    assert!(!wrong.exits(1).says("password authentication failed").stderr.contains("wrong-pass"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn undo_and_recall_work_across_its_projects() {
    use crate::binary::recall::{hits, session_in};
    let server = Postgres::start();
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"options": {"storage": server.url()}}));
    session_in(&machine, "other", &["aardvark"], vec![Reply::text("Theirs.")]).exits(0);
    session_in(
        &machine,
        "project",
        &["--yolo", "aardvark"],
        vec![crate::binary::bash("touch made"), Reply::text("Ours.")],
    )
    .exits(0);
    let counts = || [hits(&machine, &["aardvark"]).len(), hits(&machine, &["aardvark", "--here"]).len()];
    assert_eq!(counts(), [2, 1]);
    assert!(hits(&machine, &["theirs"])[0]["project"].as_str().unwrap().ends_with("/other"));

    machine.crush(&["session", "undo"]).exits(0);
    assert_eq!((counts(), machine.project.join("made").exists()), ([1, 0], false));
    machine.crush(&["session", "redo"]).exits(0);
    assert_eq!((counts(), machine.project.join("made").exists()), ([2, 1], true));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_bill_is_copied_there_and_back() {
    let server = Postgres::start();
    let url = server.url();
    let machine = Machine::new(vec![Reply::text("Counted.").usage(1234, 5)]);
    machine.crush(&["run", "hello"]).exits(0);
    machine.crush(&["session", "copy", "--to", &url]).exits(0);
    machine.crush(&["session", "copy", "--storage", &url, "--to", "sqlite:../back"]).exits(0);
    let bill = |place: &[&str]| machine.crush(&[&["session", "cost", "--json"], place].concat()).exits(0).stdout;
    let original = bill(&[]);
    assert!(original.contains("\"input_tokens\":1234"), "{original}");
    assert_eq!([bill(&["--storage", &url]), bill(&["--data-dir", "../back"])], [original.as_str(); 2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_of_the_first_format_is_brought_up_to_date() {
    let server = Postgres::start();
    let machine = server.machine(vec![Reply::text("From before.")]);
    machine.crush(&["run", "hello"]).exits(0);
    let older =
        "DROP TABLE crush_undone, crush_checkouts, crush_requests; DELETE FROM crush_versions WHERE version > 1";
    server.run("psql", &[&server.url(), "-c", older]);
    machine.crush(&["session", "undo"]).exits(0);
    machine.crush(&["session", "redo"]).exits(0);
    assert!(machine.crush(&["session", "last"]).exits(0).stdout.contains("From before."));
}
