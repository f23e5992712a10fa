//! Tests that drive `bash` and the job tools as the engine does, with real processes.

use std::path::Path;

use crush_domain::permission::{Access, Word};
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
use crush_ports::output::OutputStore;
use crush_ports::tool::{ToolContext, ToolError};
use serde_json::{Value, json};

use super::*;

/// The shell tools of a temporary workspace.
struct Shell {
    tools: Vec<Arc<dyn Tool>>,
    context: ToolContext,
    dir: tempfile::TempDir,
}

impl Shell {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut settings =
            Settings { env: [("PATH", "/usr/bin:/bin")].into_iter().collect(), ..Settings::new(dir.path()) };
        settings.paths.saved_output = Some(dir.path().join("output/project"));
        Self {
            tools: tools(crush_process::Shell::default()).0,
            context: ToolContext::new(Arc::new(settings), SessionId("s".into())),
            dir,
        }
    }

    async fn call(&self, name: &str, input: Value) -> Result<String, ToolError> {
        let tool = self.tools.iter().find(|tool| tool.spec().name == name).unwrap();
        Ok(tool.plan(input, &self.context)?.run(&self.context).await?.text)
    }

    async fn bash(&self, command: &str) -> String {
        self.call("bash", json!({"command": command})).await.unwrap()
    }
}

/// Whether the process whose id is in `file` is running. A zombie is not.
fn is_running(file: &Path) -> bool {
    let pid = std::fs::read_to_string(file).unwrap();
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[tokio::test]
async fn output_keeps_its_order_and_ends_with_a_failure_code() {
    let shell = Shell::new();
    assert_eq!(shell.bash("echo a; echo b >&2; echo $AGENT; exit 3").await, "a\nb\ncrush\nExit code 3");
    assert_eq!(shell.bash("cat").await, "no output");
    assert_eq!(shell.bash("kill -9 $$").await, "Exit code 137");
}

#[tokio::test]
async fn long_output_keeps_its_ends() {
    let output = Shell::new().bash("seq 300000").await;
    assert!(output.starts_with("1\n2\n") && output.contains("bytes left out") && output.contains("299999\n300000"));
    assert!(output.len() < 6600 && output.contains("All 300000 lines are in /"));
}

#[tokio::test]
async fn short_output_is_plain_text_and_makes_no_file() {
    let shell = Shell::new();
    assert_eq!(shell.bash(r"printf '1%%\r\e[1;31mERROR\e[0m disk full\n'").await, "ERROR disk full");
    assert!(!shell.dir.path().join("output").exists());
}

#[tokio::test]
async fn any_long_result_can_be_saved() {
    let shell = Shell::new();
    let text = format!("{0}API_TOKEN=3f9a3f9a3f9a3f9a3f9a\n{0}", "line\n".repeat(5000));
    let brief = OutputFiles::new(&shell.context.settings).save_and_shorten(text, &shell.context).await;
    let (_, rest) = brief.split_once("All 10001 lines are in ").unwrap();
    let saved = std::fs::read_to_string(rest.split_once(" …]").unwrap().0).unwrap();
    assert!(saved.contains("API_TOKEN=[masked:"));
}

#[tokio::test]
async fn a_wait_is_limited_and_only_new_output_is_returned() {
    let shell = Shell::new();
    let gate = |name: &str| format!("until [ -f {name} ]; do sleep 0.01; done");
    let command = format!("{}; echo one; {}; seq 9000; echo ready; seq 9000; touch c; sleep 600", gate("a"), gate("b"));
    shell.call("bash", json!({"command": command, "run_in_background": true})).await.unwrap();
    let read = async |mut input: Value| {
        input["shell_id"] = "001".into();
        shell.call("job_output", input).await
    };
    shell.bash("touch a").await;
    assert!(read(json!({"pattern": "^o.e$"})).await.unwrap().starts_with("Status: running\n\none\n"));
    let again = read(json!({"pattern": "one", "timeout": 1})).await.unwrap();
    assert!(again.contains("no new output") && again.contains("timed out"), "{again}");

    // The line that matches has left memory by the time that the wait begins.
    shell.bash(&format!("touch b; {}", gate("c"))).await;
    let flood = read(json!({"pattern": "ready"})).await.unwrap();
    assert!(flood.starts_with("Status: running\n\n1\n2\n") && flood.contains("pattern matched"), "{flood}");
    assert!(read(json!({"pattern": "("})).await.unwrap_err().0.contains("not a valid regex"));
    shell.tools[0].shut_down().await;
}

#[tokio::test]
async fn typed_input_is_opaque_and_a_split_line_is_joined() {
    let shell = Shell::new();
    shell.call("bash", json!({"command": "printf '> '; cat", "tty": true})).await.unwrap();
    let typed = |text: &str| json!({"shell_id": "001", "command": text});
    shell.call("bash", typed("print(")).await.unwrap();
    shell.call("bash", typed("git pu\\")).await.unwrap();
    let Access::Run(line) = shell.tools[0].plan(typed("sh"), &shell.context).unwrap().access() else { panic!() };
    assert!(line.opaque && !line.only_reads());
    assert!(line.commands.iter().any(|command| command.words.get(1).and_then(Word::literal) == Some("push")));

    assert!(shell.call("bash", typed(&"a".repeat(5000))).await.unwrap_err().0.contains("the limit"));
    shell.call("bash", typed("\u{4}")).await.unwrap();
    shell.call("job_output", json!({"shell_id": "001", "wait": true})).await.unwrap();
    assert!(shell.call("bash", typed("more")).await.unwrap_err().0.contains("has ended"));
}

#[tokio::test]
async fn a_command_leads_a_session_with_no_terminal() {
    assert_eq!(Shell::new().bash("test $(ps -o sess= -p $$) = $$ && ! (: > /dev/tty) 2> /dev/null").await, "no output");
}

#[tokio::test]
async fn a_background_child_outlives_the_call_but_not_the_workspace() {
    let shell = Shell::new();
    let started = "trap '' TERM; timeout 600 sleep 600 & echo $! > pid; echo started";
    assert_eq!(shell.bash(started).await, "started");
    assert!(is_running(&shell.dir.path().join("pid")));
    shell.tools[0].shut_down().await;
    assert!(!is_running(&shell.dir.path().join("pid")));
}

#[tokio::test]
async fn cancelling_ends_the_tree_and_keeps_the_output() {
    let shell = Shell::new();
    let cancel = async {
        while !shell.dir.path().join("ready").exists() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        shell.context.cancel.cancel();
    };
    let command = json!({"command": "echo so far; sleep 600 & echo $! > pid; touch ready; wait"});
    let (result, ()) = tokio::join!(shell.call("bash", command), cancel);
    assert_eq!(result.unwrap_err().0, "so far\nCancelled by the user.");
    assert!(!is_running(&shell.dir.path().join("pid")));
}

#[tokio::test]
async fn a_slow_command_becomes_a_job() {
    let shell = Shell::new();
    let slow =
        json!({"command": "until [ -f go ]; do sleep 0.01; done; echo late; exit 2", "auto_background_after": 1});
    assert!(shell.call("bash", slow).await.unwrap().contains("job 001"));
    assert!(shell.call("job_output", json!({"shell_id": "001"})).await.unwrap().starts_with("Status: running"));
    shell.bash("touch go").await;
    let output = shell.call("job_output", json!({"shell_id": "001", "wait": true})).await.unwrap();
    assert_eq!(output, "Status: completed\n\nlate\nExit code 2");

    shell.call("bash", json!({"command": "echo $$ > pid; sleep 600", "run_in_background": true})).await.unwrap();
    shell.call("job_kill", json!({"shell_id": "002"})).await.unwrap();
    assert!(!is_running(&shell.dir.path().join("pid")));
    assert!(shell.call("job_output", json!({"shell_id": "002"})).await.unwrap_err().0.ends_with("[001]"));
}

#[tokio::test]
async fn the_job_after_the_fiftieth_is_refused() {
    let shell = Shell::new();
    let job = json!({"command": "sleep 600", "run_in_background": true});
    tokio::time::pause();
    for _ in 0..50 {
        shell.call("bash", job.clone()).await.unwrap();
    }
    assert!(shell.call("bash", job).await.unwrap_err().0.contains("50 background jobs"));
    tokio::time::resume();
    shell.tools[0].shut_down().await;
}
