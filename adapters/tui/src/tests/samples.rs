//! Sample data for the tests: a workspace, a session, messages, and the requests that a turn can make.

use std::time::{SystemTime, UNIX_EPOCH};

use crush_domain::extension::command::{Invocation, Listed};
use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;
use crush_domain::model::{Model, ModelRef};
use crush_domain::permission::Mode;
use crush_domain::session::message::{
    Attachment, AttachmentContent, Finish, FinishReason, Message, MessageId, Part, Role, ToolCall, ToolResult,
};
use crush_domain::session::{Session, SessionId};
use crush_ports::protocol::{
    Answer, Command, Event, Expansion, ModelList, ModelView, PermissionRequest, Preview, Prompt, QueuedPrompt,
    RequestId, SessionEvent, SessionList, SessionView, TrustRequest, UntrustedFile, WorkspaceView,
};
use serde_json::Value;

fn model(id: &str, name: &str, context_window: u64) -> Model {
    Model { id: id.into(), name: name.into(), context_window, supports_attachments: id == "oak", ..Model::default() }
}

pub(super) fn workspace() -> WorkspaceView {
    let model = Box::new(model("oak", "Oak 2", 200_000));
    WorkspaceView {
        cwd: "/home/me/shop".into(),
        model: Ok(ModelView {
            provider: "forest".into(),
            provider_name: "Forest".into(),
            model,
            reasoning: Default::default(),
        }),
        credits: Default::default(),
        small_model: Some(ModelRef::new("forest", "fern")),
        mode: Mode::default(),
        sandbox: Default::default(),
        preferences: Default::default(),
        skills: Vec::new(),
        mcp_servers: Vec::new(),
        language_servers: Vec::new(),
        warnings: Vec::new(),
        untrusted: None,
    }
}

pub(super) fn models() -> Answer {
    let provider =
        |name: &str, models| Provider { id: name.to_lowercase(), name: name.into(), models, ..Provider::default() };
    let providers = vec![
        provider("Forest", vec![model("oak", "Oak 2", 200_000), model("fern", "Fern", 32_000)]),
        provider("Sea", vec![model("whale", "Whale Pro", 1_048_576), model("krill", "", 0)]),
    ];
    Answer::Models(ModelList { providers, recent: vec![ModelRef::new("sea", "whale"), ModelRef::new("gone", "gone")] })
}

pub(super) fn commands() -> Answer {
    let listed = [("user:deja-vu", ""), ("user:deja", "Search past sessions"), ("project:deploy", "Ship a release")];
    Answer::Commands(
        listed.map(|(id, description)| Listed { id: id.into(), alias: None, description: description.into() }).into(),
    )
}

/// Expands one of the sample [`commands`]: `user:deja` is a template, and `project:deploy` is a skill.
pub(super) fn expansion(invocation: &Invocation) -> Result<Expansion, Failure> {
    match invocation.id.as_str() {
        "user:deja" => Ok(Expansion::Form(invocation.bind("Find $TOPIC since $WHEN"))),
        "project:deploy" => Ok(Expansion::Prompt(with_skill(&invocation.text()))),
        _ if invocation.has_source() => Err(Failure::new("there is no such command")),
        _ => Ok(Expansion::NoCommand),
    }
}

pub(super) fn markdown_file(path: &str) -> Attachment {
    let content = AttachmentContent::Text { mime_type: "text/markdown".into(), text: "Ship it.".into() };
    Attachment { path: path.into(), content }
}

pub(super) fn with_skill(text: &str) -> Prompt {
    Prompt::new(text.into(), vec![markdown_file("/skills/deploy/SKILL.md")])
}

pub(super) fn session() -> Session {
    Session { prompt_tokens: 24_000, cost: 0.137, ..Session::new(SessionId("s".into()), "Fix the cart total", 0) }
}

pub(super) fn sessions() -> Answer {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
    let stored = |id: &str, title, hours: i64| Session::new(SessionId(id.into()), title, now - hours * 3600);
    let sessions =
        vec![stored("s", "Fix the cart total", 2), stored("t", "Add dark mode", 5), stored("u", "Speed up CI", 80)];
    Answer::Sessions(SessionList {
        sessions,
        busy: vec![SessionId("t".into())],
        viewers: [(SessionId("t".into()), 2)].into(),
    })
}

/// Returns the event that opens the sample session.
pub(super) fn opened(messages: Vec<Message>) -> Event {
    let messages = messages.into_iter().map(Into::into).collect();
    let view = SessionView {
        viewers: 1,
        client: 1,
        tag: None,
        session: session(),
        messages,
        model: None,
        activity: None,
        queue: vec![],
        permission: None,
        question: None,
        subagents: Vec::new(),
        is_background: false,
    };
    Event::SessionOpened(Box::new(view))
}

pub(crate) fn prompt(id: &str, text: &str) -> Message {
    Message::new(MessageId(id.into()), Role::User, vec![Part::Text(text.into())], 100)
}

/// Returns an unfinished reply, whose calls have the ids `0`, `1` and so on.
pub(crate) fn reply(id: &str, text: &str, calls: &[(&str, Value)]) -> Message {
    let mut parts = vec![Part::Text(text.into())];
    for (index, (name, input)) in calls.iter().enumerate() {
        parts.push(Part::ToolCall(ToolCall { id: index.to_string(), name: (*name).into(), input: input.to_string() }));
    }
    let model = Some(ModelRef::new("forest", "oak"));
    Message { model, ..Message::new(MessageId(id.into()), Role::Assistant, parts, 100) }
}

pub(super) fn finished(reply: Message, reason: FinishReason, message: &str) -> Message {
    Message { finish: Some(Finish { message: message.into(), ..Finish::new(reason, 112) }), ..reply }
}

pub(super) fn result(id: &str, call: usize, content: &str, metadata: &str) -> Message {
    let result = ToolResult {
        call_id: call.to_string(),
        content: content.into(),
        metadata: metadata.into(),
        ..ToolResult::default()
    };
    Message::new(MessageId(id.into()), Role::Tool, vec![Part::ToolResult(result)], 100)
}

pub(super) fn asks(tool: &str, preview: Preview, rules: &[&str]) -> SessionEvent {
    SessionEvent::PermissionAsked(PermissionRequest {
        id: RequestId("r".into()),
        call_id: "0".into(),
        action: "write".into(),
        input: Default::default(),
        tool: tool.into(),
        reason: "no rule allows it".into(),
        preview,
        rules: rules.iter().map(|&rule| rule.into()).collect(),
        yolo_would_allow: true,
    })
}

pub(super) fn asks_to_run(command: &str, rules: &[&str]) -> SessionEvent {
    let preview =
        Preview::Command { command: command.into(), description: "Run the tests".into(), dir: "/home/me/shop".into() };
    asks("bash", preview, rules)
}

pub(super) fn asks_to_change(before: &str, after: &str) -> SessionEvent {
    let path = "/home/me/shop/src/cart.rs".into();
    asks("edit", Preview::Change { path, before: Some(before.into()), after: after.into() }, &["edit"])
}

pub(super) fn untrusted() -> TrustRequest {
    let file = UntrustedFile {
        path: "/home/me/shop/.env".into(),
        reason: "sets environment variables".into(),
        content: "FOREST_API_KEY\nDATABASE_URL".into(),
    };
    TrustRequest { files: vec![file] }
}

/// Returns lines such as `word 1.`, up to `count`.
pub(super) fn numbered(word: &str, count: usize) -> String {
    (1..=count).map(|n| format!("{word} {n}.\n")).collect()
}

pub(crate) const YOLO: Mode = Mode { yolo: true, accept_edits: false, plan: false };

pub(crate) fn queued(text: &str) -> QueuedPrompt {
    QueuedPrompt { id: MessageId(text.into()), prompt: text.into(), sender: 1 }
}

/// Returns the command that sends `prompt` to the sample session.
pub(super) fn sent(prompt: impl Into<Prompt>) -> Command {
    Command::Prompt { session: Some(session().id), prompt: prompt.into() }
}
