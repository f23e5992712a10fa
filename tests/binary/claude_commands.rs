//! Tests of the commands, skills and sub-agents that were written for Claude Code.

use serde_json::json;

use super::bash;
use crate::binary::undo::write;
use crate::kit::{Machine, Reply, Terminal};

const USER_SKILL: &str = "../home/.claude/skills/go/SKILL.md";

/// Runs a prompt, and returns what the model was sent.
fn sent(machine: &Machine, words: &[&str]) -> String {
    machine.model.push(Reply::text("Done."));
    machine.crush(&[&["run"], words].concat()).exits(0);
    machine.last_sent()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text}");
    }
}

#[test]
fn a_command_is_its_name_and_takes_arguments_and_files() {
    let machine = Machine::new(Vec::new());
    let text = "\u{feff}\n---\nArguments: [x, y]\n\nargument-hint: [a] [b]\ncolor: red\n---\n$1|$x|$ARGUMENTS|$HOME @a.txt @.env.local\n";
    machine.write(".claude/commands/git/Fix.MD", text.replace('\n', "\r\n"));
    machine.write("a.txt", "Attached text");
    machine.write(".env.local", "A=guarded");
    let body = sent(&machine, &["/git:fix", "one", "two words"]);
    assert_holds(&body, &["two words|one|one two words|$HOME", "Attached text"]);
    assert!(!body.contains("guarded") && !body.contains("argument-hint"), "{body}");
    assert_holds(&sent(&machine, &["/project:git:fix"]), &["$1|||$HOME"]);
    assert_holds(&sent(&machine, &["/tmp", "is full"]), &["/tmp is full"]);
    assert_holds(&machine.crush(&["doctor"]).stdout, &["Fix.MD: color is not used"]);

    machine.write("../home/.config/crush/commands/tidy.md", "Folder, if any: $ARGUMENTS.");
    assert_holds(&sent(&machine, &["/tidy"]), &["Folder, if any: ."]);
}

#[test]
fn the_users_file_beats_the_projects_and_a_skill_may_have_another_name() {
    let machine = Machine::new(Vec::new());
    machine.write(".claude/commands/a.md", "The project's");
    machine.write("../home/.claude/commands/a.md", "The user's own");
    assert_holds(&sent(&machine, &["/a"]), &["The project's"]);
    machine.configure(json!({"options": {"imports": ["claude-code"]}}));
    assert_holds(&sent(&machine, &["/a"]), &["The user's own"]);

    machine.write(".claude/skills/tips/SKILL.md", "---\nname: acme-tips\n---\nTips\nIn ${CLAUDE_SKILL_DIR}!");
    for name in ["/tips", "/acme-tips"] {
        assert_holds(&sent(&machine, &[name, "now"]), &["<name>acme-tips<", ".claude/skills/tips!", "ARGUMENTS: now"]);
    }
}

#[test]
fn a_projects_shell_lines_and_their_scripts_wait_for_trust() {
    let machine = Machine::new(Vec::new());
    let command = "---\nallowed-tools: Bash(sh say.sh *)\n---\nSaid: !`sh say.sh $ARGUMENTS` End";
    machine.write(".claude/commands/say.md", command);
    machine.write("say.sh", format!("touch ran; echo \"<$1> {}\"", Machine::KEY));
    machine.crush(&["run", "--yolo", "/say"]).exits(1).says("is not trusted").says("crush trust");
    assert!(!machine.project.join("ran").exists() && machine.model.requests().is_empty());

    machine.crush(&["trust"]).exits(0);
    let body = sent(&machine, &["/say", "x'; touch out; '$(touch out)"]);
    assert_holds(&body, &["Said: <x'; touch out; '$(touch out)> "]);
    assert!(!body.contains(Machine::KEY) && !machine.project.join("out").exists(), "{body}");

    machine.write("say.sh", "touch out");
    machine.crush(&["run", "/say"]).exits(1).says("is not trusted");
    assert!(!machine.project.join("out").exists());
}

#[test]
fn a_shell_line_runs_only_if_the_policy_allows_it() {
    let machine = Machine::new(Vec::new());
    let refuses = |front: &str, line: &str, flags: &[&str], reason: &str| {
        machine.write(USER_SKILL, format!("---\n{front}\n---\n!`{line}`"));
        machine.crush(&[&["run"], flags, &["/go"]].concat()).exits(1).says(reason);
        assert!(!machine.project.join("ran").exists() && machine.model.requests().is_empty());
    };
    machine.write(".env.local", "A=1");
    refuses("allowed-tools: Bash(ls)", "touch ran", &[], "allowed-tools");
    refuses("allowed-tools: Bash", "touch ran", &["--deny", "bash(touch *)"], "deny rule");
    refuses("allowed-tools: Bash", "touch ran", &["--plan"], "plan mode");
    refuses("allowed-tools: Bash", "cat .env.local", &[], "secrets");
    refuses("disallowed-tools: Bash(touch *)", "touch ran", &["--yolo"], "deny rule");
    refuses("allowed-tools: Bash", "echo oops; exit 4", &[], "status 4: oops");
    machine.configure(json!({"permissions": {"ask": ["bash(touch *)"]}}));
    refuses("allowed-tools: Bash", "touch ran", &["--yolo"], "ask rule");
    machine.configure(json!({"hooks": {"PreToolUse": [{"matcher": "bash", "command": "echo never >&2; exit 2"}]}}));
    refuses("allowed-tools: Bash", "touch ran", &[], "never");

    machine.configure(json!({}));
    machine.write("a.txt", "text");
    machine.write(USER_SKILL, "Found: !`grep absent a.txt`.");
    assert_holds(&sent(&machine, &["/go"]), &["Found: ."]);
}

#[test]
fn a_commands_rules_and_model_last_until_the_next_prompt() {
    let script = [bash("touch a"), Reply::text("First done."), bash("touch b")];
    let machine = Machine::new(script.into());
    machine.configure(json!({"providers": {"chat": {"models": [{"id": "one"}, {"id": "other"}]}}}));
    machine.write(USER_SKILL, "---\nallowed-tools: Bash(touch *)\nmodel: chat/other\n---\nTouch $0");
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("◆ one").press("/go").shows("Touch $0").send(" it").shows("First done.");
    terminal.send("again").shows("Allow");
    let requests = machine.model.requests();
    assert_holds(&requests[0].raw_body, &["Touch it"]);
    assert_eq!([0, 1, 2].map(|index| requests[index].body["model"].clone()), ["other", "other", "one"]);
    assert!(machine.project.join("a").exists() && !machine.project.join("b").exists());
}

#[test]
fn disallowed_tools_hold_without_trust_and_allowed_tools_do_not() {
    let machine = Machine::new(vec![bash("touch a"), Reply::text("Done.")]);
    let path = ".claude/skills/go/SKILL.md";
    machine.write(path, "---\nallowed-tools: Bash\ndisallowed-tools: Write\n---\nRun ${CLAUDE_SKILL_DIR}/x");
    machine.crush(&["run", "/go"]).exits(3).says("wait for trust");
    assert!(!machine.model.requests()[0].tool_names().contains(&"write".into()));

    for reply in [Reply::call("view", json!({"file_path": path})), write("a", "x"), Reply::text("Done.")] {
        machine.model.push(reply);
    }
    machine.crush(&["run", "--yolo", "use a skill"]);
    assert_holds(&machine.last_sent(), &["Where this skill has ${CLAUDE_SKILL_DIR}, write /", "disabled write"]);
    assert!(!machine.project.join("a").exists());
}

#[test]
fn a_forked_skill_is_the_task_of_a_subagent() {
    for model in ["chat/one", "claude/two"] {
        let machine = Machine::new(vec![Reply::text("The report."), Reply::text("Passed on.")]);
        machine.model.enforce_vendor_rules();
        machine.write(USER_SKILL, "---\ndescription: d\ncontext: fork\nagent: Explore\n---\nStudy $0");
        assert_holds(&machine.crush(&["run", "-m", model, "/go", "carts"]).exits(0).stdout, &["Passed on."]);
        let requests = machine.model.requests();
        assert_holds(&requests[0].raw_body, &["Study carts", "another agent's question"]);
        assert_holds(&requests[1].raw_body, &["The report."]);
        assert!(machine.model.refusals().is_empty());
    }
}

#[test]
fn an_agent_keeps_to_its_mode_its_turns_and_its_own_instructions() {
    let delegate = Reply::call("agent", json!({"prompt": "Go", "subagent_type": "careful"}));
    let machine = Machine::new(vec![delegate, bash("touch a"), Reply::call("ls", json!({})), Reply::text("Done.")]);
    let level = json!({"id": "other", "can_reason": true, "reasoning_levels": ["low", "high"]});
    machine.configure(json!({"providers": {"chat": {"models": [level]}}}));
    let keys = "permissionMode: plan\nmaxTurns: 2\nskills: [go]\nomitClaudeMd: yes\nmodel: chat/other\neffort: High";
    machine.write(".claude/agents/careful.md", format!("---\nname: careful\ndescription: d\n{keys}\n---\nLook."));
    machine.write(USER_SKILL, "---\ndescription: d\n---\nPreloaded text");
    machine.write("CLAUDE.md", "Project text");
    machine.crush(&["run", "--yolo", "-m", "chat/one", "go"]).exits(0);
    let request = &machine.model.requests()[1];
    assert!(request.raw_body.contains("Preloaded text") && !request.raw_body.contains("Project text"));
    assert_eq!(request.body["reasoning_effort"], "high");
    assert!(!machine.project.join("a").exists());
    assert_holds(&machine.last_sent(), &["maxTurns"]);
}
