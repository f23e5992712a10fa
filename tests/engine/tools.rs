//! Tests how the engine runs tool calls: their order, bad input, permission prompts and cancellation.

use std::time::Duration;

use crush_domain::permission::{Access, ResolvedPath};
use crush_ports::protocol::{Decision, PermissionRequest, Preview};
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolOutput, ToolSpec};
use serde_json::Value;

use super::*;

/// Records `+name` when a probe starts and `-name` when it ends.
type Log = Arc<Mutex<Vec<String>>>;

/// A fake tool, named `read` or `write`. It runs for the input's `ms` milliseconds and returns its `say`. If the input
/// has a `path`, the call needs permission to write there.
#[derive(Clone)]
struct Probe {
    name: &'static str,
    input: Value,
    log: Log,
}

impl Tool for Probe {
    fn spec(&self) -> ToolSpec {
        let name = self.name.into();
        let read_only = self.name == "read";
        ToolSpec { name, description: String::new(), parameters: Value::Null, action: self.name, read_only }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(Self { input, ..self.clone() }))
    }
}

#[async_trait]
impl Invocation for Probe {
    fn access(&self) -> Access {
        match self.input["path"].as_str() {
            Some(path) => Access::Write(ResolvedPath::at(path)),
            None => Access::None,
        }
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        Ok(Preview::Read { path: PathBuf::new() })
    }

    async fn run(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let say = self.input["say"].as_str().expect("a tool with a bug");
        self.log.lock().unwrap().push(format!("+{say}"));
        tokio::time::sleep(Duration::from_millis(self.input["ms"].as_u64().unwrap_or_default())).await;
        self.log.lock().unwrap().push(format!("-{say}"));
        Ok(ToolOutput::new(say, Value::Null))
    }
}

fn with_probe_tools(log: &Log) -> Setup {
    let probe = |name| Arc::new(Probe { name, input: Value::Null, log: log.clone() }) as Arc<dyn Tool>;
    Setup { tools: vec![probe("read"), probe("write")], ..Setup::new() }
}

fn step(tool_calls: &[(&str, &str, &str)]) -> Answer {
    finished(calls(tool_calls), 100)
}

fn permission_request(event: &SessionEvent) -> Option<PermissionRequest> {
    if let SessionEvent::PermissionAsked(request) = event { Some(request.clone()) } else { None }
}

#[tokio::test(start_paused = true)]
async fn neighbouring_reads_overlap_and_all_else_keeps_its_order() {
    let log = Log::default();
    let mixed = step(&[
        ("1", "read", r#"{"say": "a", "ms": 20}"#),
        ("2", "read", r#"{"say": "b", "ms": 10}"#),
        ("3", "write", r#"{"say": "c", "ms": 10}"#),
        ("3", "write", r#"{"say": "c", "ms": 10}"#),
        ("4", "read", r#"{"say": "d"}"#),
    ]);
    let mut rig = with_probe_tools(&log).open(vec![mixed, says("done")]);
    rig.turn("go").await;
    assert_eq!(log.lock().unwrap().join(" "), "+a +b -b -a +c -c +d -d");
    assert_eq!(rig.texts().await, ["go", "a", "b", "c", "d", "done"]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_call_is_a_result_and_the_turn_goes_on() {
    let huge = format!(r#"{{"say": "{}\u0000"}}"#, "x".repeat(1_700_000));
    let bad = step(&[("1", "read", r#"{"say": "a"#), ("2", "nope", "{}"), ("3", "read", "{}"), ("4", "read", &huge)]);
    let mut rig = with_probe_tools(&Log::default()).open(vec![bad, says("done")]);
    assert_eq!(rig.turn("go").await, Outcome::Done);
    let texts = rig.texts().await;
    assert_eq!(texts[2], "There is no tool \"nope\". The tools are: read, tool_search, write.");
    assert!(texts[1].contains("not a valid JSON object") && texts[3].contains("crashed"));
    assert!(texts[4].len() < 5200 && texts[4].contains("so ask for less") && !texts[4].contains('\0'));
}

#[tokio::test(start_paused = true)]
async fn a_session_grant_covers_later_calls_and_the_first_answer_wins() {
    let write = |path: &str| step(&[("1", "write", &format!(r#"{{"say": "{path}", "path": "{path}"}}"#))]);
    let mut setup = with_probe_tools(&Log::default());
    setup.config.expect_is_trusted().returning(|path| path.ends_with("crush.json"));
    setup.config.expect_renew_trust().withf(|path| path == Path::new("/app/crush.json")).once().returning(|_| Ok(()));
    setup
        .config
        .expect_always_allow()
        .withf(|rules| rules[0].to_string() == "edit(/etc/c)")
        .once()
        .returning(|_| Ok(()));
    let mut rig =
        setup.open(vec![write("/app/a"), write("/app/b"), write("/etc/c"), write("/app/crush.json"), says("done")]);
    rig.prompt("go").await;
    for decision in [Decision::AllowForSession, Decision::AllowAlways, Decision::AllowOnce] {
        let request = rig.until(permission_request).await.id;
        rig.send(Command::AnswerPermission { request: request.clone(), decision }).await;
        let late = rig.client.command(Command::AnswerPermission { request, decision: Decision::Deny }).await;
        assert_eq!(late.unwrap_err().kind, crush_domain::failure::Kind::Late);
    }
    assert_eq!(rig.outcome().await, Outcome::Done);
    assert_eq!(rig.texts().await, ["go", "/app/a", "/app/b", "/etc/c", "/app/crush.json", "done"]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_closes_a_question_that_a_late_joiner_also_saw() {
    let log = Log::default();
    let mut rig = with_probe_tools(&log)
        .open(vec![step(&[("1", "write", r#"{"say": "a", "path": "/app/a"}"#), ("2", "read", "{}")])]);
    rig.prompt("go").await;
    let request = rig.until(permission_request).await;
    let late = rig.workspace.connect(ClientKind::Person.into(), Subscription::OpenSession);
    late.command(Command::OpenSession { session: rig.id() }).await.unwrap();
    assert!(
        matches!(late.events().await.last(), Some(Event::SessionOpened(view)) if view.permission.as_ref() == Some(&request))
    );

    late.command(Command::Cancel { session: rig.id() }).await.unwrap();
    assert_eq!(rig.outcome().await, Outcome::Cancelled);
    assert!(
        rig.seen.contains(&SessionEvent::PermissionClosed { request: request.id, is_granted: false })
            && log.lock().unwrap().is_empty()
    );
    assert_eq!(rig.texts().await[1..], ["Not run: the user cancelled the turn."; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_ignores_a_cancel_is_left_behind() {
    let mut rig =
        with_probe_tools(&Log::default()).open(vec![step(&[("1", "write", r#"{"say": "a", "ms": 999999}"#)])]);
    rig.prompt("go").await;
    rig.until(|event| matches!(event, SessionEvent::Activity(_)).then_some(())).await;
    rig.send(Command::Cancel { session: rig.id() }).await;
    assert_eq!(rig.outcome().await, Outcome::Cancelled);
    assert!(rig.texts().await[1].starts_with("Cancelled by the user"));
}
