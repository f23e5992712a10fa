//! Downloads one commit of a repository, and reads its files.
//!
//! The files are read from git's objects and never checked out, so no hook, filter or submodule has a chance to run.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::{secret, text};
use crush_ports::repositories::{Commit, Repositories, TreeFile, TreeFileKind, TreeLimits};
use tempfile::TempDir;
use tokio::process::Command;

use crate::command::HOOK_VARIABLES;

const TIMEOUT: Duration = Duration::from_secs(600);
const MAX_DOWNLOAD_BYTES: u64 = 512 << 20;
const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(200);
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// Any other transport, such as `ext::`, would let a URL name a program.
const PROTOCOLS: &str = "file:git:http:https:ssh";
const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    // The download then stays one pack, whose size is easy to watch.
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];
/// The shell reads the token from the environment when GitHub asks for one, so the token is in no argument or file.
const GITHUB_CREDENTIALS: &str = "credential.https://github.com.helper=\
    !f() { echo username=x-access-token; echo \"password=${GITHUB_TOKEN:-$GH_TOKEN}\"; }; f";

/// Downloads with the user's `git`, and so with their proxies, keys and credential helpers.
pub struct GitDownloader {
    env: Environment,
}

impl GitDownloader {
    pub fn new(env: Environment) -> Self {
        Self { env }
    }
}

#[async_trait]
impl Repositories for GitDownloader {
    async fn fetch(&self, url: &str, reference: Option<&str>) -> Result<Box<dyn Commit>, Failure> {
        let repository = ScratchRepository::create(self.env.clone()).await?;
        let fetched = tokio::select! {
            id = repository.fetch(url, reference.unwrap_or("HEAD")) => id,
            failure = repository.wait_until_too_large() => Err(failure),
        };
        match fetched {
            Ok(id) => Ok(Box::new(FetchedCommit { repository, id })),
            Err(failure) => Err(Failure::new(format!("cannot download {url}: {}", failure.message))
                .hint("check the address and the ref, and that `git clone` can reach it without a prompt")),
        }
    }
}

/// A bare repository in a temporary folder.
struct ScratchRepository {
    folder: TempDir,
    env: Environment,
}

impl ScratchRepository {
    async fn create(env: Environment) -> Result<Self, Failure> {
        let folder = tempfile::tempdir().map_err(|error| Failure::new(format!("cannot make a folder: {error}")))?;
        let repository = Self { folder, env };
        repository.run(&["init", "--quiet", "--bare", "--template="]).await?;
        Ok(repository)
    }

    /// Downloads a commit and returns its hash.
    async fn fetch(&self, url: &str, reference: &str) -> Result<String, Failure> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        let may_be_a_hash = reference.len() >= 7 && reference.chars().all(|c| c.is_ascii_hexdigit());
        let revision = match self.run(&[&fetch[..], &["--depth=1", "--", url, reference]].concat()).await {
            Ok(_) => "FETCH_HEAD",
            // No server hands out a commit by a short hash, and some do not by a full one.
            Err(_) if may_be_a_hash => {
                let everything = ["--", url, "refs/heads/*:refs/all/heads/*", "refs/tags/*:refs/all/tags/*"];
                self.run(&[&fetch[..], &everything].concat()).await?;
                reference
            }
            Err(failure) => return Err(failure),
        };
        match self.run(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")]).await {
            Ok(id) => Ok(id.trim().to_owned()),
            Err(_) => Err(Failure::new(format!("it has no commit {reference}"))),
        }
    }

    async fn wait_until_too_large(&self) -> Failure {
        loop {
            tokio::time::sleep(SIZE_CHECK_INTERVAL).await;
            let Ok(packs) = self.folder.path().join("objects/pack").read_dir() else { continue };
            let bytes: u64 = packs.flatten().filter_map(|pack| pack.metadata().ok()).map(|pack| pack.len()).sum();
            if bytes > MAX_DOWNLOAD_BYTES {
                return Failure::new(format!("it is over {} MiB", MAX_DOWNLOAD_BYTES >> 20));
            }
        }
    }

    async fn run(&self, arguments: &[&str]) -> Result<String, Failure> {
        let output = crush_process::output(self.command(arguments), b"", TIMEOUT, MAX_OUTPUT_BYTES).await;
        let output = output.map_err(cannot_run)?;
        if output.code != 0 {
            return Err(Failure::new(text::one_line(&secret::scrub(&output.stderr.text(), &self.env), 500)));
        }
        if output.stdout.dropped() > 0 {
            return Err(Failure::new("the repository has too many files"));
        }
        Ok(output.stdout.text())
    }

    /// Returns the objects' bytes, each between a line that describes it and a line feed.
    async fn read_objects(&self, entries: &[TreeEntry<'_>]) -> io::Result<Vec<u8>> {
        let mut ids = tempfile::tempfile()?;
        for entry in entries {
            writeln!(ids, "{}", entry.id)?;
        }
        ids.rewind()?;
        let mut command = self.command(&["cat-file", "--batch"]);
        Ok(command.stdin(Stdio::from(ids)).kill_on_drop(true).output().await?.stdout)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let folder = self.folder.path();
        let mut command = Command::new("git");
        command.current_dir(folder).env_clear().envs(self.env.iter());
        for name in HOOK_VARIABLES.into_iter().chain(["GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]) {
            command.env_remove(name);
        }
        command.env("GIT_DIR", folder).env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_LITERAL_PATHSPECS", "1");
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        if ["GITHUB_TOKEN", "GH_TOKEN"].iter().any(|name| self.env.get(name).is_some_and(|token| !token.is_empty())) {
            command.args(["-c", GITHUB_CREDENTIALS]);
        }
        command.args(arguments);
        command
    }
}

struct FetchedCommit {
    repository: ScratchRepository,
    id: String,
}

#[async_trait]
impl Commit for FetchedCommit {
    fn id(&self) -> &str {
        &self.id
    }

    async fn files(&self, folder: &Path, limits: TreeLimits) -> Result<Vec<TreeFile>, Failure> {
        let prefix: String = folder.iter().map(|name| format!("{}/", name.display())).collect();
        let mut arguments = vec!["ls-tree", "-r", "-l", "-z", &self.id];
        if !prefix.is_empty() {
            arguments.extend(["--", &prefix]);
        }
        let listing = self.repository.run(&arguments).await?;
        let entries: Vec<_> = listing.split('\0').filter_map(|line| TreeEntry::parse(line, &prefix)).collect();
        let bytes = entries.iter().fold(0, |sum: u64, entry| sum.saturating_add(entry.size as u64));
        limits.check(entries.len(), bytes)?;

        let objects = self.repository.read_objects(&entries).await.map_err(cannot_run)?;
        let mut rest = &objects[..];
        let mut files = Vec::new();
        for TreeEntry { kind, id, size, path } in entries {
            let header = format!("{id} blob {size}\n");
            let object = rest.strip_prefix(header.as_bytes()).and_then(|body| body.split_at_checked(size + 1));
            let Some((content, following)) = object else {
                return Err(Failure::new("the download is incomplete").hint("try again"));
            };
            files.push(TreeFile { path: path.into(), kind, content: content[..size].to_vec() });
            rest = following;
        }
        Ok(files)
    }
}

/// A file as `git ls-tree` lists it.
struct TreeEntry<'a> {
    kind: TreeFileKind,
    id: &'a str,
    size: usize,
    path: &'a str,
}

impl<'a> TreeEntry<'a> {
    /// Parses a line, and takes `prefix` off its path. It is `None` for a submodule.
    fn parse(line: &'a str, prefix: &str) -> Option<Self> {
        let (fields, path) = line.split_once('\t')?;
        let [mode, "blob", id, size] = fields.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let kind = match mode {
            "120000" => TreeFileKind::Link,
            "100755" => TreeFileKind::Executable,
            _ => TreeFileKind::Plain,
        };
        Some(Self { kind, id, size: size.parse().ok()?, path: path.strip_prefix(prefix)? })
    }
}

fn cannot_run(error: io::Error) -> Failure {
    Failure::new(format!("cannot run git: {error}")).hint("check that git is installed")
}
