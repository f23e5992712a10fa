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

/// Only so that a broken test ends.
const TIMEOUT: Duration = Duration::from_secs(30);
const NOBODY: u32 = 65534;

pub(crate) struct Machine {
    pub model: ModelServer,
    pub program: PathBuf,
    pub env: Vec<(&'static str, String)>,
    pub home: PathBuf,
    pub project: PathBuf,
    user: Option<u32>,
    _temp: tempfile::TempDir,
}

#[derive(Debug)]
pub(crate) struct Ran {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Machine {
    pub(crate) const KEY: &str = "sk-test-0123456789";

    /// The model is `chat/one` over Chat Completions. `claude/two` is the same server over Messages.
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

    /// Has the catalog and no provider of its own. Catwalk and Hyper are the scripted server.
    pub(crate) fn with_catalog(script: Vec<Reply>) -> Self {
        let mut machine = Self::new(script);
        machine.write("../home/.config/crush/crush.json", "{}");
        machine.env.extend(["CATWALK_URL", "HYPER_URL"].map(|name| (name, machine.model.origin())));
        machine
    }

    /// Each client joins one server, which the first starts and which ends with the last.
    pub(crate) fn use_a_server(&mut self) {
        self.set("CRUSH_CLIENT_SERVER", "1");
        self.set("CRUSH_SERVER_DETACH_GRACE", "0");
        self.set("CRUSH_SERVER_IDLE_TIMEOUT", "0");
    }

    /// Where the tests run as root, hands all that is here so far to another user, who then runs the program.
    pub(crate) fn for_an_ordinary_user(mut self) -> Self {
        if rustix::process::geteuid().is_root() {
            let top = self.home.parent().unwrap();
            assert!(
                Command::new("chown").args(["-R", &format!("{NOBODY}:{NOBODY}")]).arg(top).status().unwrap().success()
            );
            // That user may not be able to reach the build folder.
            let reachable = top.join("crush");
            fs::hard_link(&self.program, &reachable)
                .or_else(|_| fs::copy(&self.program, &reachable).map(drop))
                .unwrap();
            (self.program, self.user) = (reachable, Some(NOBODY));
        }
        self
    }

    /// Makes the project a real repository, with all that it holds in one commit.
    pub(crate) fn commit(&self) {
        self.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        for arguments in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "--allow-empty", "-qm", "Start"]] {
            self.git(arguments);
        }
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        Ran::of(self.launch("git".as_ref(), arguments).spawn().unwrap()).exits(0).stdout
    }

    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.env.retain(|(other, _)| *other != name);
        self.env.push((name, value.into()));
    }

    /// Sets the layer above the user's config.
    pub(crate) fn configure(&self, config: Value) {
        self.write("../home/.local/share/crush/crush.json", config.to_string());
    }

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

    /// Empty if the file is missing.
    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    /// The project's log, and that of any server that has run.
    pub(crate) fn log(&self) -> String {
        let servers = self.home.join(".cache/crush").read_dir().into_iter().flatten();
        let logs =
            servers.map(|folder| fs::read_to_string(folder.unwrap().path().join("crush.log")).unwrap_or_default());
        self.read(".crush/logs/crush.log") + &logs.collect::<String>()
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        self.launch(&self.program, args)
    }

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

    pub(crate) fn crush(&self, args: &[&str]) -> Ran {
        Ran::of(self.spawn(args))
    }

    /// The messages of the latest request that offered tools, as JSON text.
    pub(crate) fn last_sent(&self) -> String {
        self.model.requests().last().unwrap().body["messages"].to_string()
    }

    /// The tool results in the latest Chat Completions request.
    pub(crate) fn results(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap();
        let results = request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }
}

impl Ran {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }
}

/// Whether `condition` comes to hold.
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

/// Whether the process whose id is in `file` runs.
pub(crate) fn is_running(file: &Path) -> bool {
    let pid = fs::read_to_string(file).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap();
}
