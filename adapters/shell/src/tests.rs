//! Tests that drive `bash` and the job tools as the engine does, with real processes.

use std::path::Path;

use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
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
        let settings = Settings { env: [("PATH", "/usr/bin:/bin")].into_iter().collect(), ..Settings::new(dir.path()) };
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
    assert!(output.len() < 31_000);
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
