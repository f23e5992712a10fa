//! A stress test in which twenty agents and a user share one folder, with seeded commands, edits, kills and undos.
//!
//! Every write adds a line that no other write has. The system decides how they interleave, so the test asserts only
//! what must hold in any order.

use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::{bash, write};
use crate::kit::{Machine, ModelServer, Ran, Reply, eventually, is_running};

const AGENTS: usize = 20;
const TURNS: usize = 3;
/// Every agent edits this file, and the user appends to it.
const SHARED: &str = "shared.txt";

/// A line that was written to a file. Its text is unique in the whole test.
#[derive(Debug, Clone)]
struct Line {
    file: String,
    text: String,
}

/// The writes that one agent expects to find, or not to find, at the end.
#[derive(Default)]
struct Outcome {
    /// These writes were reported as done and have not been undone.
    kept: Vec<Line>,
    undone: Vec<Line>,
    /// This text holds the user's lines that an undo removed and that redo could not put back, because the file had
    /// changed again.
    replaced_copies: String,
}

/// What an agent does in one turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Command,
    Write,
    Edit,
    KilledCommand,
}

/// One session with its own scripted model, working in the shared folder.
struct Agent<'a> {
    machine: &'a Machine,
    model: &'a ModelServer,
    name: String,
    session: String,
    outcome: Outcome,
}

impl Agent<'_> {
    fn start(&self, calls: Vec<Reply>, flags: &[&str]) -> std::process::Child {
        self.model.clear_script();
        for reply in calls.into_iter().chain([Reply::text("Done.")]) {
            self.model.push(reply);
        }
        self.machine.spawn(&[&["run", "--yolo", "-m", &format!("{}/one", self.name)], flags, &["go"]].concat())
    }

    fn create_session(&mut self) {
        let ran = Ran::of(self.start(Vec::new(), &["--output-format", "json"])).exits(0);
        self.session = serde_json::from_str::<Value>(&ran.stdout).unwrap()["session_id"].as_str().unwrap().to_owned();
    }

    /// Makes one random change, perhaps undoes it, and records what must be on disk at the end.
    fn take_turn(&mut self, number: usize, rng: &mut Rng) {
        let action = rng.choice([Action::Command, Action::Write, Action::Edit, Action::KilledCommand]).unwrap();
        let name = format!("{}-{number}", self.name);
        let file = if action == Action::Edit { SHARED.to_owned() } else { format!("work/{name}") };
        let line = Line { file, text: format!("<{name}>") };
        let pid_file = format!("../{name}.pid");
        let append = format!("echo '{}' >> {}", line.text, line.file);
        let marker = format!("[{}]", self.name);
        let calls = match action {
            Action::Command => vec![bash(&format!("{append}; sleep 0.{:02}", rng.u8(..20)))],
            Action::KilledCommand => vec![bash(&format!("{append}; echo $$ > {pid_file}; exec sleep 60"))],
            Action::Write => vec![write(&line.file, &line.text)],
            Action::Edit => {
                let edit =
                    json!({"file_path": SHARED, "old_string": marker, "new_string": line.text.clone() + &marker});
                vec![Reply::call("view", json!({"file_path": SHARED})).and_call("edit", edit)]
            }
        };
        let mut run = self.start(calls, &["--session", &self.session]);
        if action == Action::KilledCommand {
            assert!(eventually(|| self.machine.read(&pid_file).ends_with('\n')));
            run.kill().unwrap();
            run.wait().unwrap();
            self.undo(&line, true);
            assert!(!is_running(&self.machine.project.join(pid_file)));
            return;
        }
        Ran::of(run).exits(0);
        let request = self.model.requests().pop().unwrap();
        let result = request.body["messages"].as_array().unwrap().last().unwrap()["content"].to_string();
        let is_reported = action != Action::Edit || result.contains("Changed shared.txt");
        let is_undone = if rng.bool() { Some(self.undo(&line, rng.bool())) } else { None };
        assert!(action != Action::Write || is_undone != Some(false), "nobody else has touched {}", line.file);
        if is_undone == Some(true) {
            self.outcome.undone.push(line);
        } else if is_reported {
            self.outcome.kept.push(line);
        }
    }

    /// Runs undo or redo again until no other writer interrupts it. Returns its report, or `None` if it refuses.
    fn rewind(&self, action: &str, mut skips_conflicts: bool, was_interrupted: &mut bool) -> Option<Value> {
        loop {
            let mut args = vec!["session", action, &self.session, "--json"];
            if skips_conflicts {
                args.push("--skip-conflicts");
            }
            let ran = self.machine.crush(&args);
            if ran.code == Some(0) {
                return Some(serde_json::from_str(&ran.stdout).unwrap());
            }
            if !skips_conflicts && ran.stderr.contains("nothing was done, since these have changed") {
                return None;
            }
            ran.exits(1).says("another program has just changed");
            *was_interrupted = true;
            skips_conflicts = true;
        }
    }

    /// Undoes the last turn, and redoes it if that took a write of the user's too. Returns whether the turn's own line
    /// is gone.
    fn undo(&mut self, own: &Line, skips_conflicts: bool) -> bool {
        let mut needs_redo = false;
        let Some(undone) = self.rewind("undo", skips_conflicts, &mut needs_redo) else { return false };
        let mut has_own = false;
        for file in undone["files"].as_array().unwrap() {
            let path = file["path"].as_str().unwrap();
            if path == own.file {
                has_own = true;
                continue;
            }
            // Undo may take another file only if the user saved it while a command ran, and it must then name that
            // command.
            assert!(path == SHARED || path.starts_with("user/"), "{} took another's work: {undone}", self.name);
            assert!(file["command"].as_str().is_some_and(|command| command.contains(&own.text)), "{undone}");
            needs_redo = true;
        }
        if !needs_redo {
            return has_own;
        }
        let redone = self.rewind("redo", true, &mut needs_redo).unwrap();
        let lists_file =
            |report: &Value, path: &str| report["files"].as_array().unwrap().iter().any(|file| file["path"] == path);
        if lists_file(&undone, SHARED) && !lists_file(&redone, SHARED) {
            let copy = self.machine.read(&format!("{}/{SHARED}", undone["replaced"].as_str().unwrap()));
            self.outcome.replaced_copies += &copy;
            return own.file == SHARED;
        }
        false
    }
}

/// Appends lines to files at random moments until the agents have finished, and returns those lines.
fn act_as_user(machine: &Machine, rng: &mut Rng, is_finished: &AtomicBool) -> Vec<Line> {
    let mut saved = Vec::new();
    while !is_finished.load(Ordering::Relaxed) {
        let text = format!("<user-{}>", saved.len());
        let file = if rng.u8(..4) == 0 { SHARED.to_owned() } else { format!("user/{}", saved.len()) };
        // Without the lock, the line could go to a file that has been replaced between the open and the write.
        let lock = crush_files::lock_folder(machine.project.join(&file).parent().unwrap()).unwrap();
        let mut opened = fs::OpenOptions::new().create(true).append(true).open(machine.project.join(&file)).unwrap();
        opened.write_all(format!("{text}\n").as_bytes()).unwrap();
        drop(lock);
        saved.push(Line { file, text });
        std::thread::sleep(Duration::from_millis(rng.u64(20..300)));
    }
    saved
}

#[test]
fn no_reported_write_is_missing_and_no_undo_removes_anothers_work() {
    let seed = std::env::var("CRUSH_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let machine = &Machine::new(Vec::new());
    let models: Vec<_> = (0..AGENTS).map(|number| (format!("agent{number}"), ModelServer::start(Vec::new()))).collect();
    let mut providers = Map::new();
    for (name, model) in &models {
        let provider = json!({"base_url": model.url(), "models": [{"id": "one", "context_window": 100_000}]});
        providers.insert(name.clone(), provider);
    }
    machine.configure(json!({"providers": providers}));
    machine.write(SHARED, models.iter().map(|(name, _)| format!("[{name}]\n")).collect::<String>());
    machine.write("work/.keep", "");
    machine.write("user/.keep", "");
    machine.commit();

    let is_finished = &AtomicBool::new(false);
    let (outcomes, saved) = std::thread::scope(|scope| {
        let mut user_rng = rng.fork();
        let user = scope.spawn(move || act_as_user(machine, &mut user_rng, is_finished));
        let mut agents = Vec::new();
        for (name, model) in &models {
            let mut rng = rng.fork();
            agents.push(scope.spawn(move || {
                let mut agent =
                    Agent { machine, model, name: name.clone(), session: String::new(), outcome: Outcome::default() };
                agent.create_session();
                for number in 0..TURNS {
                    // Pauses let some commands run alone, and such a command can be blamed for the user's saves.
                    std::thread::sleep(Duration::from_millis(rng.u64(..1500)));
                    agent.take_turn(number, &mut rng);
                }
                agent.outcome
            }));
        }
        let outcomes: Vec<_> = agents.into_iter().map(|agent| agent.join()).collect();
        is_finished.store(true, Ordering::Relaxed);
        (outcomes.into_iter().map(Result::unwrap).collect::<Vec<_>>(), user.join().unwrap())
    });

    let is_on_disk = |line: &Line| machine.read(&line.file).contains(&line.text);
    for outcome in &outcomes {
        for line in &outcome.kept {
            assert!(is_on_disk(line), "{line:?} is missing");
        }
        for line in &outcome.undone {
            assert!(!is_on_disk(line), "{line:?} was undone");
        }
    }
    for line in &saved {
        assert!(
            is_on_disk(line) || outcomes.iter().any(|outcome| outcome.replaced_copies.contains(&line.text)),
            "{line:?} is missing"
        );
    }
    assert!(outcomes.iter().any(|outcome| !outcome.undone.is_empty()));
}
