//! Tests of skills, custom commands and project initialisation.

use std::os::unix::fs::symlink;

use crush_domain::extension::skill::{Content, Skills};
use serde_json::json;

use crate::kit::{Machine, Ran, Reply, Terminal, eventually};

const CTRL_P: &str = "\x10";

fn write_skill(machine: &Machine, folder: &str, front_matter: &str, body: &str) {
    let name = folder.rsplit('/').next().unwrap();
    machine.write(&format!("{folder}/SKILL.md"), format!("---\nname: {name}\n{front_matter}\n---\n{body}\n"));
}

fn view(path: impl AsRef<std::path::Path>) -> Reply {
    Reply::call("view", json!({"file_path": path.as_ref()}))
}

/// Returns the last message of the last request to the model.
fn last_prompt(machine: &Machine) -> String {
    let request = machine.model.requests().pop().unwrap();
    request.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
}

#[test]
fn every_folder_is_searched_and_the_project_wins() {
    let mut machine = Machine::new(vec![Reply::text("Hi.")]);
    let user = [".config/crush/skills", ".config/agents/skills", ".agents/skills", ".claude/skills", "env", "squid"];
    let project = [".agents/skills", ".crush/skills", ".claude/skills/a/b", ".cursor/skills", "sub/.agents/skills"];
    let folders: Vec<_> = user.map(|dir| format!("../home/{dir}")).into_iter().chain(project.map(Into::into)).collect();
    for (index, folder) in folders.iter().enumerate() {
        write_skill(&machine, &format!("{folder}/s{index}"), "description: Listed", "Never in the prompt");
        write_skill(&machine, &format!("{folder}/jq"), &format!("description: Copy in {folder}"), "");
    }
    write_skill(&machine, ".agents/skills/manual", "description: Hidden\ndisable-model-invocation: true", "");
    write_skill(&machine, ".agents/skills/off", "description: Hidden", "");
    machine.env.push(("CRUSH_SKILLS_DIR", format!("{}/env", machine.home.display())));
    machine.configure(json!({"options": {"skills_paths": ["~/squid"], "disabled_skills": ["off", "crush-hooks"]}}));

    machine.crush(&["run", "--cwd", "sub", "hi"]).exits(0);
    let sent = machine.last_sent();
    assert_eq!(sent.matches("<description>Listed<").count(), folders.len(), "{sent}");
    assert!(sent.matches("<name>jq<").count() == 1 && sent.contains("Copy in sub/.agents/skills"), "{sent}");
    assert!(sent.contains("crush://skills/crush-config/SKILL.md"));
    assert!(["Hidden", "Never in", "crush-hooks"].iter().all(|text| !sent.contains(text)), "{sent}");
}

#[test]
fn a_skill_is_read_whole_without_approval_but_its_links_are_not() {
    let machine = Machine::new(Vec::new());
    let folder = machine.home.join(".agents/skills/long");
    let paragraph = "word ".repeat(600);
    let body = format!("{}{paragraph}the end", "step\n".repeat(300));
    write_skill(&machine, "../home/.agents/skills/long", "description: Long", &body);
    machine.write("../home/.agents/skills/long/more.md", format!("{}last", "line\n".repeat(300)));
    machine.write("../home/private", "my diary");
    symlink(machine.home.join("private"), folder.join("link")).unwrap();
    let on_disk = ["SKILL.md", "more.md", "link", "../../../private"].map(|name| view(folder.join(name)));
    let built_in = ["jq/SKILL.md", "../../etc/passwd"].map(|name| view(format!("crush://skills/{name}")));
    for reply in on_disk.into_iter().chain(built_in) {
        machine.model.push(reply);
    }
    machine.model.push(Reply::text("Done."));

    machine.crush(&["run", "go"]).exits(3);
    let results = machine.results();
    assert!(results[0].contains(&format!("{paragraph}the end")) && results[1].contains("301|last"));
    assert!(!machine.last_sent().contains("my diary"));
    assert!(results[4].contains("name: jq") && results[5].contains("no such built-in skill"), "{results:?}");
}

#[test]
fn an_invalid_skill_is_reported_and_a_symlink_loop_ends() {
    let machine = Machine::new(vec![Reply::text("Hi.")]);
    let published = "\u{feff}\n---\nname: pdf\ndescription: >\n  Fills in\n  forms\nmetadata:\n  a:\n    b: [1]\n\
        argument-hint: [file] [page]\n---\nBody";
    machine.write(".claude/skills/pdf/SKILL.md", published.replace('\n', "\r\n"));
    write_skill(&machine, ".claude/skills/roomy", &format!("notes: {}\ndescription: Far down", "x".repeat(5000)), "");
    write_skill(&machine, ".agents/skills/mute", "license: MIT", "");
    machine.write(".agents/skills/bare/SKILL.md", "# Just prose");
    let skills = machine.project.join(".claude/skills");
    for (target, link) in [("..", "pdf/up"), ("self", "self"), ("../roomy", "pdf/a"), ("../pdf", "roomy/b")] {
        symlink(target, skills.join(link)).unwrap();
    }
    let ran = machine.crush(&["run", "hi"]).exits(0);
    let ran = ran.says("mute/SKILL.md is skipped: its front matter needs a description");
    assert_eq!(ran.says("bare/SKILL.md is skipped: it must start").stderr.matches("skipped").count(), 2);
    assert!(["<description>Fills in forms<", "Far down"].iter().all(|text| machine.last_sent().contains(text)));
}

#[test]
fn a_projects_links_to_elsewhere_wait_for_trust() {
    let machine = Machine::new(Vec::new());
    write_skill(&machine, "../home/far/away", "description: From afar", "Far steps");
    machine.write("../home/notes", "my diary");
    machine.write(".crush/commands/own.md", "Own");
    machine.write(".crush/skills/README", "");
    symlink(machine.home.join("far/away"), machine.project.join(".crush/skills/away")).unwrap();
    symlink(machine.home.join("notes"), machine.project.join(".crush/commands/notes.md")).unwrap();
    let read_skill = || {
        machine.model.push(view(".crush/skills/away/SKILL.md"));
        machine.model.push(Reply::text("Done."));
    };

    read_skill();
    machine.crush(&["run", "hi"]).exits(3).says("crush trust");
    assert!(!machine.last_sent().contains("From afar") && !machine.last_sent().contains("Far steps"));
    machine.crush(&["run", "/project:notes"]).exits(2).says("/project:own");

    machine.crush(&["trust"]).exits(0);
    read_skill();
    machine.crush(&["run", "/project:notes"]).exits(0);
    assert!(["From afar", "Far steps", "my diary"].iter().all(|text| machine.last_sent().contains(text)));
}

#[test]
fn a_run_expands_commands_and_skills() {
    let machine = Machine::new(Vec::new());
    let review = "\u{feff}---\r\ndescription: Review\r\n---\r\nReview $FILE\r\nfor $FILE_KIND.\r\n";
    machine.write("../home/.config/crush/commands/git/review.MD", review);
    machine.write(".crush/commands/sum.md", "---\rdescription: Sum\r---\rSum up.\r");
    machine.write(".crush/commands/huge.md", "x".repeat(2 << 20));
    write_skill(&machine, ".agents/skills/ship", "description: Ship\nuser-invocable: true", "Tag $VERSION");
    write_skill(&machine, ".agents/skills/auto", "description: Auto", "");
    let prompt = |words: &[&str]| {
        machine.model.push(Reply::text("Done."));
        machine.crush(&[&["run"], words].concat()).exits(0);
        last_prompt(&machine)
    };
    assert_eq!(prompt(&["/user:git:review", "a b.rs", "slow", "loops"]), "Review a b.rs\nfor slow loops.");
    assert_eq!(prompt(&["/user:git:review FILE_KIND=bugs a.rs"]), "Review a.rs\nfor bugs.");
    assert_eq!(prompt(&["/etc/hosts", "is odd"]), "/etc/hosts is odd");

    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "/project:ship", "on Friday"]).exits(0);
    assert!(["on Friday", "Tag $VERSION"].iter().all(|text| machine.last_sent().contains(text)));

    machine.model.push(Reply::text("Done."));
    machine.write("log", "piped\n");
    let piped = std::fs::File::open(machine.project.join("log")).unwrap();
    Ran::of(machine.command(&["run", "/project:sum", "briefly"]).stdin(piped).spawn().unwrap()).exits(0);
    assert_eq!(last_prompt(&machine), "piped\n\nSum up.\n\nbriefly");

    let requests = machine.model.requests().len();
    machine.crush(&["run", "/user:git:review", "a.rs"]).exits(2).says("needs a value for FILE_KIND");
    machine.crush(&["run", "/project:auto"]).exits(2).says("no command /project:auto").says("/project:ship");
    machine.crush(&["run", "/project:huge"]).exits(2).says("over 1 MiB");
    assert_eq!(machine.model.requests().len(), requests);
}

#[test]
fn the_palette_sends_a_command_and_attaches_a_skill() {
    let machine = Machine::new(vec![Reply::text("Found it."), Reply::text("Shipped.")]);
    machine.write("../home/.config/crush/commands/deja.md", "---\ndescription: Look back\n---\nRecall $ARGUMENTS");
    write_skill(&machine, "../home/.agents/skills/ship", "description: Ship\nuser-invocable: true", "Tag the release");
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("◆ one").press("/user:deja").shows("Look back").press("\r").shows("ARGUMENTS");
    terminal.send("the flaky test").shows("Found it.");
    assert_eq!(last_prompt(&machine), "Recall the flaky test");
    terminal.press(CTRL_P).shows("Commands").send("user:ship").shows("ship ×").send("today").shows("Shipped.");
    assert!(machine.last_sent().contains("Tag the release"));
}

#[test]
fn initialisation_is_offered_once_and_writes_the_configured_file() {
    let write = Reply::call("write", json!({"file_path": "NOTES.md", "content": "Run make."}));
    let machine = Machine::new(vec![write, Reply::text("Written."), Reply::text("Hi.")]);
    machine.configure(json!({"options": {"initialize_as": "NOTES.md"}}));
    machine.write("main.c", "");
    let mut terminal = Terminal::start_unasked(&machine, &["--yolo"]);
    terminal.shows("Initialize this project?").shows("NOTES.md").answer("y").shows("Written.");
    assert!(machine.last_sent().contains("write NOTES.md") && machine.project.join(".crush/init").exists());
    machine.crush(&["run", "hi"]).exits(0);
    assert!(machine.last_sent().contains("Run make."));
}

#[test]
fn initialisation_is_not_offered_after_a_no_or_where_it_has_no_use() {
    let is_offered = |machine: &Machine| {
        let mut terminal = Terminal::start_unasked(machine, &[]);
        terminal.shows("◆ one").press_after_a_pause("").text().contains("Initialize this project?")
    };
    let machine = Machine::new(Vec::new());
    assert!(!is_offered(&machine), "it is empty");
    machine.write("main.c", "");
    machine.write("claude.md", "Be kind.");
    assert!(!is_offered(&machine), "it has instructions");
    std::fs::remove_file(machine.project.join("claude.md")).unwrap();
    let mut terminal = Terminal::start_unasked(&machine, &[]);
    terminal.shows("Initialize this project?").answer("n");
    assert!(eventually(|| machine.project.join(".crush/init").exists()));
    assert!(!is_offered(&machine), "it has declined");
}

/// Returns the `bash` code blocks of a built-in skill.
fn examples(name: &str) -> Vec<&'static str> {
    let skills = Skills::new(Vec::new(), &[]);
    let skill = skills.all().iter().find(|skill| skill.name == name).unwrap();
    let Content::Builtin(text) = skill.content else { panic!("{name} is not built in") };
    text.split("```bash\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

#[test]
fn the_examples_in_the_built_in_skills_work() {
    let machine = Machine::new(vec![super::bash("git push --force"), Reply::text("Done.")]);
    machine.write("../home/.config/crush/crushrc", examples("crush-config")[0]);
    let ran = machine.crush(&["config"]).exits(0);
    assert!(["coder", "bash(git push *)"].iter().all(|text| ran.stdout.contains(text)), "{ran:#?}");

    let hooks = examples("crush-hooks");
    machine.write("../home/.config/crush/crushrc", hooks[0]);
    machine.write("hooks/no-force.sh", hooks[1]);
    machine.crush(&["run", "push it"]).exits(0);
    assert!(machine.results()[0].contains("Use --force-with-lease."), "{:?}", machine.results());
}
