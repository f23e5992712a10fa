//! Starts the process that runs a crushrc, and collects what it reports.

use std::io;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_process::{Output, UNATTENDED};
use crush_script::PROBLEM_MARK;

use super::protocol::{CRUSHRC_ROLE, Request, SourcingPolicy, TIMEOUT};
use super::result::ScriptResult;
use crate::json::Object;
use crate::launch::Launch;

const MAX_REPORT_BYTES: usize = 16 << 20;

/// Runs the crushrc at `path`, whose content is `text`. `lower` is the merged config of the layers below it.
pub(crate) async fn run(
    path: &Path,
    text: &str,
    lower: &Object,
    policy: Option<SourcingPolicy>,
    launch: &Launch,
) -> Result<ScriptResult, Failure> {
    let mut config = Object::new();
    if let Some(models) = lower.get("models") {
        config.insert("models".into(), models.clone());
    }
    let request = Request { path: path.to_owned(), text: text.to_owned(), config, policy };
    let output = check_exit(path, run_child(&request, launch).await)?;

    let mut result = ScriptResult::default();
    for line in output.stdout.text().lines() {
        // A line that is no report is something that the script itself has printed.
        if let Ok(report) = serde_json::from_str(line) {
            result.add_report(report)?;
        }
    }
    let stderr = output.stderr.text();
    let problems: Vec<_> = stderr.lines().filter_map(|line| line.strip_prefix(PROBLEM_MARK)).collect();
    result.check_guards(path, &problems)?;
    for problem in problems {
        result.warn(problem);
    }
    Ok(result)
}

async fn run_child(request: &Request, launch: &Launch) -> io::Result<Output> {
    let program = launch.shell.program.as_ref().ok_or_else(|| io::Error::other("our own binary cannot be found"))?;
    let dir = request.path.parent().unwrap_or(&launch.cwd);
    let mut command = tokio::process::Command::new(program);
    command.arg(CRUSHRC_ROLE).current_dir(dir).env_clear().envs(launch.env.iter()).envs(UNATTENDED);
    command.env("PWD", dir).env("CRUSH_VERSION", env!("CARGO_PKG_VERSION"));
    crush_process::output(command, &serde_json::to_vec(request)?, TIMEOUT, MAX_REPORT_BYTES).await
}

/// Fails unless the child ended normally and all of its reports were kept.
fn check_exit(script: &Path, output: io::Result<Output>) -> Result<Output, Failure> {
    let failure = |cause: String| Failure::new(format!("{}: {cause}", script.display()));
    let output = match output {
        Ok(output) => output,
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            return Err(failure(error.to_string()).hint("look for an endless loop, or a command that waits"));
        }
        Err(error) => return Err(failure(format!("cannot run it: {error}"))),
    };
    if output.stdout.dropped() > 0 {
        return Err(failure(format!("it sets over {} MiB", MAX_REPORT_BYTES >> 20)));
    }
    if output.code != 0 {
        let hint = "look for an `exec`, a `kill` or very deep nesting";
        return Err(failure(format!("its interpreter ended with status {}", output.code)).hint(hint));
    }
    Ok(output)
}
