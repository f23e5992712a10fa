//! Has Harbor validate our trajectories, and run whole trials with our agent adapter against the scripted model.

use serde_json::{Value, json};

use super::installed;
use crate::binary::bash;
use crate::binary::storage::with_go_database;
use crate::binary::trajectories::eventful_session;
use crate::kit::{Machine, McpServer, Ran, Reply, files_in};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// A shell, the parser of flags or the one of slash commands would each change or refuse this.
const INSTRUCTION: &str = "/greet --help: write 'hello' to \"greeting\", not $(touch expanded) or `touch expanded`.";

/// Runs one of Harbor's programs without its telemetry, and without the download of a price list.
fn harbor_program(machine: &Machine, program: &str, args: &[&str]) -> Ran {
    let mut command = machine.launch(&installed("harbor/bin").join(program), args);
    command.env("PYTHONPATH", format!("{REPOSITORY}/app/cli/packaging:{REPOSITORY}/tests/interop"));
    command.env("PYTHONDONTWRITEBYTECODE", "1").env("TMPDIR", &machine.home);
    command.env("HARBOR_TELEMETRY", "off").env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    command.env("OPENROUTER_API_KEY", Machine::KEY);
    Ran::of(command.spawn().unwrap())
}

fn validate(machine: &Machine, file: &str) -> Ran {
    harbor_program(machine, "python", &["-m", "harbor.utils.trajectory_validator", file])
}

/// Runs a trial whose task is to write a file, and returns its result. Its logs are in `trials/one`.
fn trial(machine: &Machine, more: &[&str]) -> Value {
    machine.write("task/instruction.md", INSTRUCTION);
    machine.write("task/task.toml", "version = \"1.0\"\n");
    machine.write("task/environment/Dockerfile", "FROM scratch\n");
    let verifier =
        "#!/bin/sh\n[ \"$(ls -A /app)\" = greeting ] && reward=1\necho ${reward:-0} > /logs/verifier/reward.txt\n";
    machine.write("task/tests/test.sh", verifier);
    let model = json!({
        "id": "acme/one",
        "context_window": 100_000,
        "cost_per_1m_in": 1000,
        "can_reason": true,
        "reasoning_levels": ["low", "high"],
    });
    machine.write("mine.json", json!({"providers": {"openrouter": {"models": [model]}}}).to_string());

    let line = "trial start --path task --trials-dir trials --trial-name one --agent harbor_agent:CrushRs \
        --env harbor_environment:LocalEnvironment --model openrouter/acme/one --agent-kwarg config=mine.json";
    let binary = format!("binary={}", machine.program.display());
    let url = machine.model.url();
    let mut args: Vec<_> = line.split_whitespace().collect();
    args.extend(["--agent-kwarg", &binary, "--base-url", &url]);
    args.extend(more);
    let ran = harbor_program(machine, "harbor", &args);
    machine.read("trials/one/result.json").parse().unwrap_or_else(|_| panic!("{ran:#?}"))
}

#[test]
#[ignore = "needs Harbor"]
fn its_validator_accepts_our_trajectories() {
    let machine = eventful_session();
    machine.crush(&["session", "export", "--format", "atif", "-o", "file.json"]).exits(0);
    machine.write("stdout.json", machine.crush(&["session", "export", "--format", "atif"]).exits(0).stdout);
    validate(&machine, "file.json").exits(0);
    validate(&machine, "stdout.json").exits(0);

    std::fs::remove_dir_all(machine.project.join("file.images")).unwrap();
    validate(&machine, "file.json").exits(1);

    // The database of Go Crush is among the data that is not part of the project.
    if std::env::var_os("CRUSH_TEST_DATA").is_some() {
        let machine = Machine::new(Vec::new());
        with_go_database(&machine);
        machine.crush(&["session", "export", "--format", "atif", "-o", "go.json"]).exits(0);
        validate(&machine, "go.json").exits(0);
    }
}

#[test]
#[ignore = "needs Harbor"]
fn a_trial_is_solved_and_counted_and_its_logs_hold_no_key() {
    let work = bash("echo hello > greeting; echo $OPENROUTER_API_KEY").usage(1000, 10);
    let machine = Machine::new(vec![work, Reply::text("Done.").usage(2000, 20)]);
    let server = McpServer::start(&machine, "http", &[]);
    machine.write("servers.json", json!({"mcpServers": {"kit": server.config}}).to_string());
    machine.write("skills/polite/SKILL.md", "---\nname: polite\ndescription: Greets a quokka.\n---\nBow.");
    let more = ["--effort", "high", "--skill", "skills/polite", "--agent-kwarg", "disable_web_search=true"];
    let result = trial(&machine, &[&more[..], &["--mcp-config", "servers.json"]].concat());

    assert_eq!(result["exception_info"], Value::Null);
    assert_eq!(result["verifier_result"]["rewards"]["reward"], 1.0);
    assert_eq!(result["agent_info"]["version"], env!("CARGO_PKG_VERSION"));
    let counted = &result["agent_result"];
    assert_eq!(
        json!([counted["n_input_tokens"], counted["n_output_tokens"], counted["cost_usd"]]),
        json!([3000, 30, 3.0])
    );
    validate(&machine, "trials/one/agent/trajectory.json").exits(0);

    let request = &machine.model.requests()[0];
    let trajectory: Value = machine.read("trials/one/agent/trajectory.json").parse().unwrap();
    assert_eq!(trajectory["steps"][1]["message"], INSTRUCTION);
    assert_eq!(request.header("authorization").unwrap(), format!("Bearer {}", Machine::KEY));
    assert_eq!(request.body["reasoning"]["effort"], "high");
    assert!(request.raw_body.contains("Greets a quokka.") && request.raw_body.contains("mcp_kit_"));
    assert!(!request.tool_names().contains(&"fetch".to_owned()));
    // Harbor replaces a key that reached a log with a mark of its own, so neither may be there.
    for (path, content) in files_in(&machine.project.join("trials")) {
        assert!(!content.contains(Machine::KEY) && !content.contains("[REDACTED]"), "{path:?}: {content}");
    }
}

#[test]
#[ignore = "needs Harbor"]
fn a_limit_is_no_exception_but_a_providers_error_is() {
    let machine = Machine::new(vec![bash("echo hello > greeting").usage(1000, 10)]);
    let result = trial(&machine, &["--agent-kwarg", "max_steps=1"]);
    assert_eq!(result["exception_info"], Value::Null);
    assert_eq!(result["agent_result"]["metadata"]["stop_reason"], "max_steps");
    assert_eq!(result["verifier_result"]["rewards"]["reward"], 1.0);

    let machine = Machine::new(vec![Reply::error(400, "the quokka is asleep")]);
    let result = trial(&machine, &[]);
    let message = result["exception_info"]["exception_message"].as_str().unwrap();
    assert!(message.contains("the quokka is asleep") && !message.contains(Machine::KEY), "{message}");
}

#[test]
#[ignore = "needs Harbor"]
fn a_trial_whose_time_is_up_is_stopped_and_keeps_its_trajectory() {
    let machine = Machine::new(vec![bash("echo hello > greeting").usage(1000, 10), Reply::hang()]);
    let result = trial(&machine, &["--agent-timeout", "15"]);
    assert_eq!(result["exception_info"]["exception_type"], "AgentTimeoutError");
    assert_eq!(result["agent_result"]["metadata"]["stop_reason"], "interrupted");
    assert_eq!(result["agent_result"]["n_input_tokens"], 1000);
}
