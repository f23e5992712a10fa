//! Runs the examples in `docs/` exactly as they are printed there. The example of a CI job is tested in `scripting.rs`.

use std::path::Path;

use super::bash;
use super::crushrc::{USER_CRUSHRC, load};
use super::undo::{turn, write};
use crate::kit::{Machine, Ran, Reply};

/// Returns the fenced code blocks of a page in `docs/`.
fn examples(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(page)).unwrap();
    text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap().1.to_owned()).collect()
}

/// Returns the first code block of `page` that contains `needle`.
fn example(page: &str, needle: &str) -> String {
    examples(page).into_iter().find(|block| block.contains(needle)).unwrap_or_else(|| panic!("no {needle} in {page}"))
}

/// Runs `lines` in bash with `crush` on the `PATH`, and returns their stdout.
fn run_in_shell(machine: &mut Machine, lines: &str) -> String {
    machine.install("crush", &format!("exec '{}' \"$@\"", machine.program.display()));
    Ran::of(machine.launch("bash".as_ref(), &["-ec", lines]).spawn().unwrap()).exits(0).stdout
}

#[tokio::test]
async fn each_piece_of_config_loads_and_sets_something() {
    let pages = "configuration crushrc hooks lsp mcp providers sessions stats tools tui".split(' ');
    let mut loaded = 0;
    for example in pages.flat_map(|page| examples(&format!("{page}.md"))) {
        let file = match example.trim_start_matches("# crushrc\n").split([' ', '\n', ':']).next().unwrap() {
            "provider" | "hook" | "lsp" | "mcp" | "option" => USER_CRUSHRC,
            _ if ["\"providers\"", "\"hooks\""].iter().any(|key| example.contains(key)) => {
                "../home/.config/crush/crush.json"
            }
            _ => continue,
        };
        let machine = Machine::new(Vec::new());
        machine.write(file, &example);
        let config = load(&machine).await;
        assert!(
            config.warnings().iter().all(|warning| warning.ends_with("lists no models")),
            "{:?}",
            config.warnings()
        );
        let name = file.rsplit('/').next().unwrap();
        assert!(config.settings_store().effective().iter().any(|setting| setting.origin.contains(name)), "{example}");
        loaded += 1;
    }
    assert_eq!(loaded, 15);
}

#[test]
fn the_hook_refuses_a_forced_push_and_not_what_it_advises() {
    let machine = Machine::new(Vec::new());
    machine.write("../home/.local/share/crush/crush.json", example("hooks.md", "\"hooks\""));
    machine.write("hooks/no-force-push.sh", example("hooks.md", "exit 2"));
    turn(&machine, "go", [bash("echo push --force"), bash("echo push --force-with-lease")]);
    let results = machine.results();
    assert!(results[0].ends_with("Use --force-with-lease.") && results[1] == "push --force-with-lease", "{results:?}");
}

#[test]
fn the_skill_the_command_and_the_agent_reach_the_model() {
    let mut machine = Machine::new(vec![Reply::text("Fine."); 2]);
    for (file, needle) in [
        ("skills/release/SKILL.md", "name: release"),
        ("commands/review.md", "Review $FILE"),
        ("agents/reviewer.md", "name: reviewer"),
    ] {
        machine.write(&format!("../home/.config/crush/{file}"), example("skills.md", needle));
    }
    machine.commit();
    run_in_shell(&mut machine, &example("skills.md", "crush run"));
    for (request, concern) in machine.model.requests().iter().zip(["rounding errors", "races"]) {
        let wanted = ["Cut a release", "reviewer: Reviews a change", &format!("Review src/cart.rs for {concern}.")];
        assert!(wanted.iter().all(|text| request.raw_body.contains(text)), "{}", request.raw_body);
    }
    assert_eq!(machine.model.requests().len(), 2);
}

#[test]
fn the_commands_of_undo_and_recall_do_as_they_say() {
    let mut machine = Machine::new(Vec::new());
    for (n, prompt) in ["size the connection pool", "build with --frozen", "three", "four"].into_iter().enumerate() {
        turn(&machine, prompt, [write(&n.to_string(), "made")]);
    }
    run_in_shell(&mut machine, &example("undo.md", "session undo"));
    assert_eq!(["0", "1", "2", "3"].map(|name| machine.read(name)), ["made", "made", "", ""]);
    let found = run_in_shell(&mut machine, &example("recall.md", "crush recall"));
    assert!(found.contains("connection pool") && found.contains("--frozen"), "{found}");
}
