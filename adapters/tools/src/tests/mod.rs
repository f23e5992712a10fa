//! Tests that drive the tools as the engine does, on real files. This file holds the fixture and the tests of planning.

mod notebook;
mod search;
mod view;
mod writing;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::permission::{Access, ResolvedPath};
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Effect, Invocation, ToolContext, ToolError, ToolOutput};
use serde_json::{Value, json};

/// A temporary workspace inside a temporary home.
struct Project {
    _temp: tempfile::TempDir,
    home: PathBuf,
    context: ToolContext,
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

impl Project {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        let mut settings = Settings::new(home.join("project"));
        fs::create_dir(&settings.cwd).unwrap();
        settings.env.set("HOME", &home);
        settings.env.set("GIT_CONFIG_NOSYSTEM", "1");
        Self { _temp: temp, home, context: ToolContext::new(Arc::new(settings), SessionId("session".into())) }
    }

    fn settings(&mut self) -> &mut Settings {
        Arc::make_mut(&mut self.context.settings)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.context.settings.cwd.join(name)
    }

    fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read_file(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn make_link(&self, name: &str, target: &str) {
        symlink(target, self.path(name)).unwrap();
    }

    fn make_pipe(&self, name: &str) {
        assert!(std::process::Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }

    /// Plans a call, after repairing its arguments as the engine would.
    fn plan(&self, tool: &str, mut input: Value) -> Result<Box<dyn Invocation>, ToolError> {
        let tool = crate::all(None).into_iter().find(|candidate| candidate.spec().name == tool).unwrap();
        let spec = tool.spec();
        crush_domain::call_repair::repair_arguments(&spec.name, &spec.parameters, input.as_object_mut().unwrap());
        tool.plan(input, &self.context)
    }

    fn preview(&self, tool: &str, input: Value) -> Result<Preview, ToolError> {
        block_on(self.plan(tool, input)?.preview(&self.context))
    }

    /// Runs a call and, as the engine would, remembers which files the model has seen.
    fn run(&mut self, tool: &str, input: Value) -> Result<ToolOutput, ToolError> {
        let output = block_on(self.plan(tool, input)?.run(&self.context))?;
        for effect in &output.effects {
            if let Effect::Seen(path, digest) = effect {
                Arc::make_mut(&mut self.context.seen).insert(path.clone(), *digest);
            }
        }
        Ok(output)
    }

    #[track_caller]
    fn text(&mut self, tool: &str, input: Value) -> String {
        self.run(tool, input).unwrap().text
    }

    #[track_caller]
    fn assert_refused(&mut self, tool: &str, input: Value, reason: &str) {
        let ToolError(error) = self.run(tool, input).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn the_specs_are_small_and_name_their_actions() {
    let specs: Vec<_> = crate::all(None).iter().map(|tool| tool.spec()).collect();
    let actions: Vec<_> = specs.iter().map(|spec| format!("{}:{}", spec.name, spec.action)).collect();
    assert_eq!(
        actions.join(" "),
        "apply_patch:write crush_logs:read edit:write glob:read grep:read ls:list multiedit:write view:read write:write"
    );
    let wire = specs[1..].iter().map(|spec| {
        let function = json!({"name": spec.name, "description": spec.description, "parameters": spec.parameters});
        json!({"type": "function", "function": function})
    });
    let bytes = Value::from_iter(wire).to_string().len();
    assert!(bytes < 3400, "{bytes}");
}

#[test]
fn a_plan_declares_where_its_path_leads() {
    let project = Project::new();
    project.make_link("away", "../elsewhere");
    let access = |tool, input| project.plan(tool, input).unwrap().access();
    let real = |tool, input| match access(tool, input) {
        Access::Read(target) => target.real,
        other => panic!("{other:?}"),
    };
    let target = ResolvedPath { named: project.path("away/new"), real: project.home.join("elsewhere/new") };
    assert_eq!(access("write", json!({"file_path": "away/new", "content": ""})), Access::Write(target));
    assert!(!project.home.join("elsewhere").exists());
    assert_eq!(real("view", json!({"file_path": "~/notes"})), project.home.join("notes"));
    assert_eq!(real("ls", json!({})), project.path(""));
    assert_eq!(real("glob", json!({"pattern": "../*/x"})), project.home);
    assert_eq!(real("glob", json!({"pattern": "~/*", "path": "src"})), project.home);
    assert_eq!(real("glob", json!({"pattern": "away/**"})), project.home.join("elsewhere"));
    assert_eq!(real("glob", json!({"pattern": project.home.join("a/*.rs"), "path": "src"})), project.home.join("a"));
    assert!(project.plan("glob", json!({"pattern": "*/../../x"})).is_err());
}

#[test]
fn a_path_may_differ_in_look_alike_characters_and_is_judged_as_the_real_one() {
    let mut project = Project::new();
    let real = "cafe\u{301}/Note at 9.41\u{202f}PM.txt";
    let typed = "café/Note at 9.41 PM.txt";
    project.write_file(real, "one\n");
    let access = project.plan("view", json!({"file_path": typed})).unwrap().access();
    assert_eq!(access, Access::Read(ResolvedPath::at(project.path(real))));
    let text = project.text("view", json!({"file_path": typed}));
    assert!(text.starts_with("1|one\nThe path was taken as cafe\\u0301/Note at 9.41\\u202fPM.txt,"), "{text}");
    assert!(project.text("glob", json!({"pattern": typed})).starts_with(real));
    project.text("write", json!({"file_path": typed, "content": "two\n"}));
    let patch = format!("*** Begin Patch\n*** Update File: {typed}\n@@\n-two\n+three\n*** End Patch");
    assert!(project.text("apply_patch", json!({"input": patch})).contains("The path was taken as"));
    assert_eq!(project.read_file(real), b"three\n");

    project.write_file("a\u{2013}b", "");
    project.write_file("a\u{2014}b", "");
    project.assert_refused("view", json!({"file_path": "a-b"}), "Similar names: a\\u2013b, a\\u2014b");
}

#[test]
fn a_path_that_moved_after_its_verdict_is_refused() {
    let project = Project::new();
    let call = project.plan("write", json!({"file_path": "folder/new", "content": "x"})).unwrap();
    project.make_link("folder", "..");
    assert!(block_on(call.run(&project.context)).unwrap_err().0.contains("leads elsewhere"));
    assert!(!project.home.join("new").exists());
}

#[test]
fn arguments_are_read_generously() {
    let mut project = Project::new();
    project.write_file("a", "1\n1\n404\n");
    assert!(project.text("view", json!({"file_path": "a", "offset": "2", "limit": null})).starts_with("3|404"));
    assert!(project.text("view", json!({"file_path": "a", "offset": "", "limit": 1.0})).ends_with("offset 1."));
    assert!(project.text("grep", json!({"pattern": 404, "path": null})).contains("3:404"));
    let edits = r#"[{"old_string": "1", "new_string": "2", "replace_all": "True"}]"#;
    project.text("multiedit", json!({"file_path": "a", "edits": edits}));
    assert_eq!(project.read_file("a"), b"2\n2\n404\n");
    assert!(!project.text("ls", json!({"ignore": "a"})).contains("- a"));
    project.assert_refused("view", json!({"file_path": "a", "offset": -1}), "offset");
    project.assert_refused("edit", json!({"file_path": "a", "old_string": "404", "new_string": null}), "new_string");
}
