//! Regenerates `app/cli/hot-functions.txt` from the functions that a few ordinary sessions run. It needs valgrind and
//! a binary with symbols.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use crate::kit::{Machine, Reply, Terminal};
use crate::samples::{self, PARAGRAPHS, command};

/// How much of each name is kept. A longer prefix is hardly more precise, and goes out of date more often.
const NAME_BYTES: usize = 64;

pub(crate) fn main() {
    let mut listed = BTreeSet::new();
    let mut groups = Vec::new();
    // The functions that more sessions need come first.
    for session in [answering, interactive, working, with_a_crushrc] {
        let mut group = String::new();
        for name in trace(session) {
            if listed.insert(name.clone()) {
                group += &name;
                group.push('\n');
            }
        }
        groups.push(group);
    }
    fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/hot-functions.txt"), groups.join("\n")).unwrap();
    println!("{} names", listed.len());
}

fn script_edit_turn(machine: &Machine) {
    machine.write("notes.txt", "old\n");

    let steps = [
        Reply::call("view", json!({"file_path": "notes.txt"})),
        Reply::call("edit", json!({"file_path": "notes.txt", "old_string": "old", "new_string": "new"})),
        command("cat notes.txt | wc -l".into()),
        Reply::text("Done."),
    ];
    for reply in steps {
        machine.model.push(reply);
    }
}

fn answering(machine: &Machine) {
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-q", "go"]).exits(0);
}

fn working(machine: &Machine) {
    for model in ["chat/one", "claude/two"] {
        script_edit_turn(machine);
        machine.crush(&["run", "-qy", "-m", model, "go"]).exits(0);
    }
}

fn interactive(machine: &Machine) {
    machine.model.push(Reply::text(format!("{PARAGRAPHS}Finis")));
    let mut terminal = Terminal::start(machine, &[]);
    terminal.send("go").shows("Finis");
    crate::kit::signal(terminal.pid(), rustix::process::Signal::TERM);
    terminal.is_gone();
}

fn with_a_crushrc(machine: &Machine) {
    samples::crushrc(&machine.home, "");
    samples::skills(&machine.home, 2);
    machine.crush(&["dirs"]).exits(0);
    machine.crush(&["models"]).exits(0);
}

/// Runs `session` under callgrind, and returns the name patterns of the functions that ran.
fn trace(session: fn(&Machine)) -> BTreeSet<String> {
    let mut machine = samples::machine([]);
    machine.model.clear_script();
    let traces = machine.home.join("traces");
    let program = crate::program();
    fs::create_dir(&traces).unwrap();
    let options = "-q --tool=callgrind --demangle=no --trace-children=yes --trace-children-skip='/usr/*,/bin/*'";
    let script =
        format!("exec valgrind {options} --callgrind-out-file={}/%p '{}' \"$@\"", traces.display(), program.display());
    machine.install("traced", &script);
    machine.program = machine.home.join("bin/traced");
    session(&machine);

    let text: String =
        traces.read_dir().unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let names: BTreeSet<_> = text.lines().filter_map(pattern).collect();
    assert!(!names.is_empty(), "build it with CARGO_PROFILE_DIST_STRIP=false");
    names
}

/// Extracts the start of a Rust function's name from a line of callgrind output, without the hashes that change from
/// build to build.
fn pattern(line: &str) -> Option<String> {
    let name = line.trim_start_matches('c').strip_prefix("fn=(")?.split_once(") ")?.1.split('\'').next()?;
    let mut name = match name.get(..2)? {
        "_Z" => name.rsplit_once("17h")?.0.to_owned(),
        "_R" => {
            let mut pieces = name.split("Cs");
            let first = pieces.next()?.to_owned();
            pieces.fold(first, |name, piece| name + "Cs*" + piece.find('_').map_or("", |end| &piece[end..]))
        }
        _ => return None,
    };
    name.truncate(NAME_BYTES);
    Some(name)
}
