//! Tests of the ignore rules, on real folders and with the real git.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use super::*;

/// A temporary home folder with the workspace `project` in it.
struct Home {
    _temp: tempfile::TempDir,
    root: PathBuf,
    workspace: PathBuf,
    /// The `PATH` on which git is looked for.
    path: OsString,
}

impl Home {
    /// Creates the home, with these empty files in the workspace.
    fn with(files: &str) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        let home = Self { _temp: temp, workspace: root.join("project"), root, path: std::env::var_os("PATH").unwrap() };
        for file in files.split_whitespace() {
            home.write(file, "");
        }
        home
    }

    fn write(&self, file: &str, content: &str) {
        let path = self.root.join("project").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn env(&self) -> Vec<(OsString, OsString)> {
        let variables = [("HOME", self.root.as_os_str()), ("PATH", &self.path), ("GIT_CONFIG_NOSYSTEM", "1".as_ref())];
        variables.map(|(name, value)| (name.into(), value.into())).to_vec()
    }

    fn git(&self, line: &str) {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(self.root.join("project")).env_clear().envs(self.env());
        let output = git.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// Walks from `start`, and returns all entries but folders and ignore files, in the order of the walk.
    fn files(&self, start: &str) -> String {
        let start = self.root.join("project").join(start).canonicalize().unwrap();
        let ignore_file = self.root.join("own-ignore");
        let walker = Walker {
            workspace: &self.workspace,
            ignore_file: Some(&ignore_file),
            env: self.env(),
            should_stop: &|| false,
        };
        let mut found = Vec::new();
        let mut visit = |entry: &Entry| {
            let name = entry.path.strip_prefix(&start).unwrap().to_str().unwrap();
            if !entry.kind.is_dir() && !name.ends_with("ignore") {
                found.push(name.to_owned());
            }
            Next::Continue
        };
        assert_eq!(walker.walk(&start, &mut visit).unwrap(), 0);
        found.join(" ")
    }
}

#[test]
fn each_source_overrules_the_one_before() {
    let home = Home::with("sub/a.log");
    assert_eq!(home.files(""), "");
    home.git("init");
    assert_eq!(home.files(""), "sub/a.log");
    let sources = "../.config/git/ignore .git/info/exclude ../own-ignore .gitignore .crushignore sub/.gitignore";
    for (index, file) in sources.split(' ').enumerate() {
        let (rule, expected) = if index % 2 == 0 { ("!a.log", "sub/a.log") } else { ("a.log", "") };
        home.write(file, rule);
        assert_eq!(home.files(""), expected, "{file}");
    }
}

#[test]
fn a_configured_excludes_file_replaces_the_default() {
    let home = Home::with("a b");
    home.write("../.config/git/ignore", "a");
    home.write("../excludes", "b");
    home.write("../.gitconfig", "[core]\n\texcludesFile = ~/excludes\n");
    assert_eq!(home.files(""), "a");
}

#[test]
fn rules_above_the_start_apply_with_or_without_git() {
    let mut home = Home::with("src/a src/b src/c src/deep/a");
    home.write(".gitignore", "\u{feff}/src/a\r\n\r\n[z-a]\r\n");
    home.write(".crushignore", "\u{feff}b\r\n");
    assert_eq!(home.files("src"), "c deep/a");
    home.git("init");
    home.workspace.push("src");
    assert_eq!(home.files("src"), "c deep/a");
}

#[test]
fn built_in_names_are_hidden_only_outside_a_repository() {
    let home = Home::with("Cargo.lock src/bin/new.rs build/x .vscode/tasks");
    assert_eq!(home.files(""), "");
    home.git("init");
    assert_eq!(home.files(""), "Cargo.lock .vscode/tasks build/x src/bin/new.rs");
}

#[test]
fn gits_patterns_never_hide_tracked_files_but_crushignore_does() {
    let mut home = Home::with("a.log b.log private.log out/kept out/new out/deep/kept out/deep/new");
    home.git("init");
    home.git("add a.log private.log out/kept out/deep/kept");
    home.write(".gitignore", "*.log\nout/");
    home.write("../own-ignore", "private.log");
    assert_eq!(home.files(""), "a.log out/kept out/deep/kept");
    home.write(".crushignore", "deep");
    assert_eq!(home.files(""), "a.log out/kept");
    home.path = "/nonexistent".into();
    assert_eq!(home.files(""), "");
}

#[test]
fn tracked_files_are_listed_once_and_only_when_needed() {
    let mut home = Home::with(".git/HEAD a");
    home.write("../programs/git", "#!/bin/sh\necho \"$*\" >> \"$HOME/calls\"\nexit 1\n");
    fs::set_permissions(home.root.join("programs/git"), fs::Permissions::from_mode(0o755)).unwrap();
    home.path = home.root.join("programs").into();
    let listings = |home: &Home| {
        assert_eq!(home.files(""), "a");
        let calls = fs::read_to_string(home.root.join("calls")).unwrap_or_default();
        calls.matches("-c core.fsmonitor=false ls-files -z").count()
    };
    assert_eq!(listings(&home), 0);
    home.write(".gitignore", "*.log");
    home.write("a.log", "");
    home.write("b.log", "");
    assert_eq!(listings(&home), 1);
}

#[test]
fn an_inner_repository_has_its_own_git_rules() {
    let home = Home::with("a inner/a inner/b inner/c inner/bin/run");
    home.git("init");
    home.git("init --separate-git-dir ../store inner");
    home.git("-C inner add bin");
    home.write(".gitignore", "a");
    home.write(".crushignore", "b");
    home.write("../store/info/exclude", "c");
    assert_eq!(home.files(""), "inner/a inner/bin/run");
    assert_eq!(home.files("inner"), "a bin/run");
}

#[test]
fn an_ignored_folder_is_read_when_it_is_named() {
    let home = Home::with("node_modules/p/dist/a.js node_modules/p/key.pem logs/a.log venv/lib/a.py notes/a");
    home.write(".gitignore", "node_modules\ndist\nlogs/*\n");
    home.write(".crushignore", "*.pem");
    home.write("notes/.crushignore", "*");
    home.write("venv/.gitignore", "*");
    assert_eq!(home.files(""), "");
    assert_eq!(home.files("node_modules/p"), "dist/a.js");
    assert_eq!(home.files("logs"), "a.log");
    assert_eq!(home.files("venv"), "lib/a.py");
    assert_eq!(home.files("notes"), "a");
}

#[test]
fn a_home_that_ignores_everything_does_not_empty_a_workspace() {
    let home = Home::with("a a.o");
    home.git("init ..");
    home.write("../.gitignore", "*");
    assert_eq!(home.files(""), "a");
}

#[test]
fn links_are_listed_and_not_followed() {
    let home = Home::with("a ../elsewhere/b");
    symlink("../elsewhere", home.workspace.join("away")).unwrap();
    symlink(".", home.workspace.join("loop")).unwrap();
    assert_eq!(home.files(""), "a away loop");
}
