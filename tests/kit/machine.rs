//! A throwaway home and project in which the real binary runs against a scripted model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};

use super::{ModelServer, Reply};

/// How long [`eventually`] waits. The limit exists only so that a broken test ends.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The user and group id of `nobody`.
const NOBODY: u32 = 65534;

/// A temporary home and project, with the model server that their config points to.
pub(crate) struct Machine {
    pub model: ModelServer,
    /// The program that [`Self::crush`] runs. A test can replace it with a wrapper or another agent.
    pub program: PathBuf,
    /// The program's whole environment, except for `HOME`.
    pub env: Vec<(&'static str, String)>,
    pub home: PathBuf,
    pub project: PathBuf,
    /// The user to run programs as, if it is not the current one.
    user: Option<u32>,
    _temp: tempfile::TempDir,
}

/// The exit code and output of a finished process.
#[derive(Debug)]
pub(crate) struct Ran {
    /// The exit code, or `None` if a signal killed the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Machine {
    /// The API key of both scripted providers.
    pub(crate) const KEY: &str = "sk-test-0123456789";

    /// Creates a machine whose model answers with `script`. The default model is `chat/one`, which uses the Chat
    /// Completions API. `claude/two` reaches the same server through the Messages API.
    pub(crate) fn new(script: Vec<Reply>) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let [home, project] = ["home", "project"].map(|name| temp.path().canonicalize().unwrap().join(name));
        fs::create_dir_all(project.join(".git")).unwrap();
        let program = env!("CARGO_BIN_EXE_crush").into();
        let env = vec![
            ("PATH", "/usr/bin:/bin".into()),
            ("TERM", "xterm-256color".into()),
            ("CRUSH_DISABLE_PROVIDER_AUTO_UPDATE", "1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ];
        let sockets = temp.path().display().to_string();
        let mut machine =
            Self { model: ModelServer::start(script), program, env, home, project, user: None, _temp: temp };
        machine.set("XDG_RUNTIME_DIR", sockets);
        let provider = |kind: &str, id: &str| {
            let model =
                json!({"id": id, "context_window": 100_000, "default_max_tokens": 4000, "supports_attachments": true});
            json!({"type": kind, "base_url": machine.model.url(), "api_key": Self::KEY, "models": [model]})
        };
        let config = json!({
            "providers": {"chat": provider("openai-compat", "one"), "claude": provider("anthropic", "two")},
            "options": {"disable_default_providers": true},
        });
        machine.write("../home/.config/crush/crush.json", config.to_string());
        machine
    }

    /// Creates a machine that uses the provider catalog and configures no provider. Requests to Catwalk and Hyper go
    /// to the scripted server.
    pub(crate) fn with_catalog(script: Vec<Reply>) -> Self {
        let mut machine = Self::new(script);
        machine.write("../home/.config/crush/crush.json", "{}");
        machine.env.extend(["CATWALK_URL", "HYPER_URL"].map(|name| (name, machine.model.origin())));
        machine
    }

    /// Turns on client/server mode. The first client starts the server, which exits when the last client leaves.
    pub(crate) fn use_a_server(&mut self) {
        self.set("CRUSH_CLIENT_SERVER", "1");
        self.set("CRUSH_SERVER_DETACH_GRACE", "0");
        self.set("CRUSH_SERVER_IDLE_TIMEOUT", "0");
    }

    /// Makes file permissions apply when the tests run as root: `nobody` is given the files that exist so far, and
    /// runs the program from then on.
    pub(crate) fn for_an_ordinary_user(mut self) -> Self {
        if rustix::process::geteuid().is_root() {
            let top = self.home.parent().unwrap();
            let owner = format!("{NOBODY}:{NOBODY}");
            let status = Command::new("chown").args(["-R", &owner]).arg(top).status().unwrap();
            assert!(status.success());
            // That user may not be able to reach the build folder.
            let reachable = top.join("crush");
            if fs::hard_link(&self.program, &reachable).is_err() {
                fs::copy(&self.program, &reachable).unwrap();
            }
            self.program = reachable;
            self.user = Some(NOBODY);
        }
        self
    }

    /// Makes the project a real git repository and commits all of its files.
    pub(crate) fn commit(&self) {
        self.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        for arguments in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "--allow-empty", "-qm", "Start"]] {
            self.git(arguments);
        }
    }

    /// Runs git in the project, asserts that it succeeds, and returns its stdout.
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        Ran::of(self.launch("git".as_ref(), arguments).spawn().unwrap()).exits(0).stdout
    }

    /// Sets an environment variable for the program.
    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.env.retain(|(other, _)| *other != name);
        self.env.push((name, value.into()));
    }

    /// Replaces the config file in the data directory, which overrides the user's config.
    pub(crate) fn configure(&self, config: Value) {
        self.write("../home/.local/share/crush/crush.json", config.to_string());
    }

    /// Writes a file, creating its folders. `path` is relative to the project, so `../home/` reaches the home.
    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Puts a shell script first on PATH.
    pub(crate) fn install(&mut self, program: &str, script: &str) {
        self.write(&format!("../home/bin/{program}"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.home.join("bin").join(program), PermissionsExt::from_mode(0o755)).unwrap();
        self.set("PATH", format!("{}/bin:/usr/bin:/bin", self.home.display()));
    }

    /// Reads a file relative to the project. A missing file reads as empty.
    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    /// Returns the project's log, followed by the log of every server that has run.
    pub(crate) fn log(&self) -> String {
        let mut log = self.read(".crush/logs/crush.log");
        if let Ok(servers) = self.home.join(".cache/crush").read_dir() {
            for folder in servers {
                log += &fs::read_to_string(folder.unwrap().path().join("crush.log")).unwrap_or_default();
            }
        }
        log
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        self.launch(&self.program, args)
    }

    /// Prepares a command that runs in the project, with only this machine's environment and with piped output.
    pub(crate) fn launch(&self, program: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.args(args).current_dir(&self.project).env_clear();
        command.env("HOME", &self.home).envs(self.env.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    /// Runs the program to completion.
    pub(crate) fn crush(&self, args: &[&str]) -> Ran {
        Ran::of(self.spawn(args))
    }

    /// Returns the messages of the latest request that offered tools, as JSON text.
    pub(crate) fn last_sent(&self) -> String {
        self.model.requests().last().unwrap().body["messages"].to_string()
    }

    /// Returns the tool results in the latest Chat Completions request.
    pub(crate) fn results(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        let results = request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }
}

impl Ran {
    /// Waits for `child` to exit and collects its output.
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Asserts the exit code.
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that stderr contains `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }
}

/// Polls `condition` until it holds. Returns false if the timeout passes first.
#[must_use]
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + TIMEOUT;
    while Instant::now() < deadline {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    false
}

/// Returns whether the process whose id is in `file` is alive. A zombie counts as dead.
pub(crate) fn is_running(file: &Path) -> bool {
    let pid = fs::read_to_string(file).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap();
}
