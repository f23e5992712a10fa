//! Generates the sessions, file trees, skills and config that the benchmarks work on.

use std::fs;
use std::path::Path;

use crush_domain::session::message::{Finish, FinishReason, Message, MessageId, Part, Role};
use crush_domain::session::{Session, SessionId};
use crush_ports::store::{Change, SessionStore};
use crush_store::SqliteStore;
use serde_json::json;

use crate::kit::{Machine, Reply};

/// Markdown with a heading, a list, a code block and a table.
pub(crate) const PARAGRAPHS: &str = "## Totals\n\nThe **cart** sums each `price`:\n\n- once per line\n- times its count\n\n\
    ```rust\nfn total(cart: &Cart) -> u64 {\n    cart.lines().map(Line::price).sum()\n}\n```\n\n\
    | Case | Sum |\n|---|---|\n| empty | 0 |\n\n";

/// Creates a machine whose model, `chat/wide`, has a practically unlimited window. It replies with `steps`, and then
/// with a held "Done.".
pub(crate) fn machine(steps: impl IntoIterator<Item = Reply>) -> Machine {
    let mut machine = Machine::new(steps.into_iter().chain([Reply::text("Done.").held()]).collect());
    machine.program = crate::program();
    let provider = json!({"models": [{"id": "wide", "context_window": 100_000_000}]});
    let large = json!({"provider": "chat", "model": "wide"});
    machine.configure(json!({"providers": {"chat": provider}, "models": {"large": large}}));
    machine.commit();
    machine
}

pub(crate) fn command(line: String) -> Reply {
    Reply::call("bash", json!({"command": line}))
}

/// Stores `count` sessions of `messages` messages each in the project's database.
pub(crate) fn sessions(project: &Path, count: usize, messages: usize) {
    fs::create_dir_all(project.join(".crush")).unwrap();
    let store = SqliteStore::open(&project.join(".crush"), project);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for session in 0..count {
        let message = |n: usize| {
            let (role, text) = if n.is_multiple_of(2) {
                (Role::User, "How is the total worked out?")
            } else {
                (Role::Assistant, PARAGRAPHS)
            };
            let message = Message::new(MessageId(format!("{session}-{n}")), role, vec![Part::Text(text.into())], 1);
            Change::Message(Message { finish: Some(Finish::new(FinishReason::EndTurn, 2)), ..message }.into())
        };
        let session = Session::new(SessionId(format!("bench-{session}")), "Totals", 1);
        runtime.block_on(store.create(session, (0..messages).map(message).collect())).unwrap();
    }
}

/// Writes `files` small source files, 50 to a folder.
pub(crate) fn tree(project: &Path, files: usize) {
    fs::create_dir_all(project.join(".git")).unwrap();
    for n in 0..files {
        let folder = project.join(format!("packages/area-{}/src/part-{}", n / 1000, n / 50));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("module_{n}.rs")), format!("// {n}\n")).unwrap();
    }
}

pub(crate) fn skills(home: &Path, count: usize) {
    for n in 0..count {
        let folder = home.join(format!(".config/crush/skills/skill-{n}"));
        let about = format!(
            "Handles task {n} from start to end. Use it when the user asks for that task, its files or its checks."
        );
        let front =
            format!("---\nname: skill-{n}\nlicense: MIT\nmetadata:\n  version: \"1.{n}\"\ndescription: {about}\n---\n");
        fs::create_dir_all(&folder).unwrap();
        fs::write(
            folder.join("SKILL.md"),
            front + &"A step of the instructions, which matter once the skill is used.\n".repeat(60),
        )
        .unwrap();
    }
}

/// Installs plugins in Claude Code's format, each with a hook, a skill, a command and a sub-agent.
pub(crate) fn plugins(home: &Path, count: usize) {
    let instructions = "A step of the instructions, which matter once the file is used.\n".repeat(60);
    let markdown = format!("---\nname: check\ndescription: Checks a change from start to end.\n---\n{instructions}");
    let hook = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]}}"#;
    for n in 0..count {
        let manifest = format!(r#"{{"name": "plugin-{n}", "version": "1.0.0", "description": "A plugin"}}"#);
        for (path, text) in [
            (".claude-plugin/plugin.json", &*manifest),
            ("hooks/hooks.json", hook),
            ("skills/check/SKILL.md", &markdown),
            ("commands/run.md", &markdown),
            ("agents/check.md", &markdown),
        ] {
            let file = home.join(format!(".config/crush/plugins/plugin-{n}/{path}"));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
    }
}

/// Installs plugins in Crush 1.0's format, each of which declares a tool.
pub(crate) fn script_plugins(home: &Path, count: usize) {
    let folder = home.join(".config/crush/plugins");
    fs::create_dir_all(&folder).unwrap();
    for n in 0..count {
        fs::write(folder.join(format!("{n}.sh")), format!("tool add tool{n} --description Checks --command true\n"))
            .unwrap();
    }
}

/// Writes a `crushrc` of about thirty typical lines, followed by `more`.
pub(crate) fn crushrc(home: &Path, more: &str) {
    let lines = r#"provider add work# --type openai-compat --base-url "http://${MODEL_HOST:-models.invalid}/#/v1"
model add work#/model --name "Model #" --context-window 128000 --price-input 0.#
mcp add spare# --command node --args "$HOME/server#.js" --env NODE_ENV production --disabled true
hook add PreToolUse --name guard# --matcher '^bash$' --command ./guard#.sh
if [[ -d $HOME ]]; then permissions allow "bash(make target# *)"; fi
option context-path "docs/rules#.md"
"#;
    let text: String = (1..=5).map(|n| lines.replace('#', &n.to_string())).collect();
    fs::create_dir_all(home.join(".config/crush")).unwrap();
    fs::write(home.join(".config/crush/crushrc"), text + "model large local/scripted\n" + more).unwrap();
}
