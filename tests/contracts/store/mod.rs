//! Tests that every session store must pass. They run in memory, on SQLite and on PostgreSQL.

mod sqlite;

use std::sync::Arc;

use crush_domain::model::ModelRef;
use crush_domain::model::cost::Usage;
use crush_domain::session::message::{
    Attachment, AttachmentContent, CompactionMark, Finish, FinishReason, Media, Message, MessageId, Part, Reasoning,
    ReasoningSignature, Role, ShellCommand, ToolCall, ToolResult,
};
use crush_domain::session::request::{PrefixBreak, Purpose, RequestRecord};
use crush_domain::session::{Digest, Session, SessionId, Todo, TodoStatus};
use crush_ports::store::{Change, FileChange, SessionStore, StoredSession};

/// Generates a module of the listed tests for each store.
macro_rules! on_every_store {
    ($($case:ident,)*) => {
        mod in_memory {
            $(#[tokio::test]
            async fn $case() {
                super::$case(&crush_store::MemoryStore::new()).await;
            })*
        }
        mod on_sqlite {
            $(#[tokio::test]
            async fn $case() {
                let temp = tempfile::tempdir().unwrap();
                super::$case(&super::sqlite::open(temp.path())).await;
            })*
        }
        mod on_postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $case() {
                let server = crate::interop::Postgres::start();
                super::$case(&server.store("/project/app")).await;
            })*
        }
    };
}

on_every_store! {
    every_kind_of_message_comes_back_whole,
    a_message_is_replaced_where_it_stands,
    a_message_with_an_earlier_time_still_goes_last,
    changes_reach_the_session,
    odd_numbers_do_not_fail_a_commit,
    requests_come_back_whole_and_in_the_order_they_were_recorded,
    the_queue_keeps_its_order_outside_the_conversation,
    the_last_digest_of_a_file_is_kept,
    the_list_follows_changes_within_one_second,
    a_missing_or_repeated_session_changes_nothing,
    deleting_takes_the_descendants_along,
    writes_land_in_the_order_they_were_started,
    recent_prompts_span_top_level_sessions,
    the_session_tail_holds_the_last_messages,
    a_session_has_one_claim_at_a_time,
    reads_and_edits_can_be_looked_up,
    a_rewind_moves_messages_out_and_a_redo_moves_them_back,
}

/// Returns the change that records a request of this cost.
fn cost(cost: f64) -> Change {
    Change::Request(Box::new(RequestRecord { cost, ..RequestRecord::new(0, ModelRef::new("p", "m"), Purpose::Step) }))
}

async fn recorded_costs(store: &dyn SessionStore, name: &str) -> Vec<f64> {
    store.requests(&id(name)).await.unwrap().iter().map(|request| request.cost).collect()
}

fn id(name: &str) -> SessionId {
    SessionId(name.into())
}

fn prompt(name: &str, text: &str, at: i64) -> Arc<Message> {
    Arc::new(Message::new(MessageId(name.into()), Role::User, vec![Part::Text(text.into())], at))
}

/// Returns a change that adds a user message whose id and text are both `name`.
fn say(name: &str) -> Change {
    Change::Message(prompt(name, name, 100))
}

async fn create(store: &dyn SessionStore, name: &str, changes: Vec<Change>) {
    store.create(Session::new(id(name), name, 100), changes).await.unwrap();
}

async fn load(store: &dyn SessionStore, name: &str) -> StoredSession {
    store.load(&id(name)).await.unwrap().unwrap()
}

/// Returns the ids in the session list, and asserts that `latest` agrees with it.
async fn listed(store: &dyn SessionStore) -> Vec<String> {
    let list = store.list().await.unwrap();
    assert_eq!(store.latest().await.unwrap().as_ref(), list.first());
    list.into_iter().map(|session| session.id.0).collect()
}

fn texts(messages: &[Arc<Message>]) -> Vec<&str> {
    messages.iter().map(|message| message.text()).collect()
}

fn every_kind_of_message() -> Vec<Arc<Message>> {
    let image = || Media { mime_type: "image/png".into(), base64: "iVBORw0KGgo=".into() };
    let attach = |path: &str, content| Part::Attachment(Attachment { path: path.into(), content });
    let file =
        |mime_type: &str| AttachmentContent::Text { mime_type: mime_type.into(), text: "{\"é\": 1}\r\n".into() };
    let think = |text: &str, signature| {
        Part::Reasoning(Reasoning { text: text.into(), signature, started_at: 1, finished_at: 2 })
    };
    let plain = |name: &str, role, parts| Message::new(MessageId(name.into()), role, parts, 100);
    let reply = |name: &str, parts, finish| Message {
        model: Some(ModelRef::new("acme", "large")),
        finish,
        ..plain(name, Role::Assistant, parts)
    };
    let asked = vec![
        Part::Text("NUL \0, quote ', 한국어 🙂".into()),
        attach("a.txt", file("text/plain")),
        attach("a.json", file("application/json")),
        attach("a.png", AttachmentContent::Media(image())),
    ];
    let answered = vec![
        think("signed", Some(ReasoningSignature::Signature("sig".into()))),
        think("", Some(ReasoningSignature::Redacted("opaque".into()))),
        think("open", None),
        Part::Text("Looking.".into()),
        Part::ToolCall(ToolCall { id: "c1".into(), name: "view".into(), input: "{\"file_path\": \"a".into() }),
    ];
    let result = ToolResult {
        call_id: "c1".into(),
        name: "view".into(),
        content: "seen".into(),
        media: Some(image()),
        metadata: "{\"n\":1}".into(),
        is_error: true,
    };
    let run = ShellCommand { command: "false".into(), output: "\x1b[31mno".into(), exit_code: -1 };
    let error = Finish { message: "what".into(), details: "next".into(), ..Finish::new(FinishReason::Error, 7) };
    let mut messages = vec![
        plain("asked", Role::User, asked),
        reply(
            "answered",
            answered,
            Some(Finish {
                compaction: CompactionMark { pruned_to: 1, kept_from: Some(0) },
                ..Finish::new(FinishReason::ToolUse, 5)
            }),
        ),
        plain("result", Role::Tool, vec![Part::ToolResult(result)]),
        plain("shell", Role::User, vec![Part::ShellCommand(run)]),
        plain("note", Role::System, vec![Part::Text(String::new())]),
        reply("failed", Vec::new(), Some(error)),
        Message { is_summary: true, ..reply("unfinished", Vec::new(), None) },
    ];
    use FinishReason::{Canceled, ContentFilter, EndTurn, MaxTokens, Unknown};
    for reason in [EndTurn, MaxTokens, Canceled, ContentFilter, Unknown] {
        messages.push(reply(&format!("{reason:?}"), Vec::new(), Some(Finish::new(reason, 9))));
    }
    messages.into_iter().map(Arc::new).collect()
}

async fn every_kind_of_message_comes_back_whole(store: &dyn SessionStore) {
    let messages = every_kind_of_message();
    create(store, "s", messages.iter().cloned().map(Change::Message).collect()).await;
    assert_eq!(load(store, "s").await.messages, messages);
    assert_eq!(store.list().await.unwrap()[0].message_count, messages.len() as u64);
}

async fn a_message_is_replaced_where_it_stands(store: &dyn SessionStore) {
    create(store, "s", vec![say("z"), say("m"), say("a")]).await;
    store.commit(&id("s"), vec![Change::Message(prompt("z", "changed", 500))]).await.unwrap();
    let stored = load(store, "s").await;
    assert_eq!(texts(&stored.messages), ["changed", "m", "a"]);
    assert_eq!(stored.messages[0].created_at, 100);
    assert_eq!(store.list().await.unwrap()[0].message_count, 3);
}

async fn a_message_with_an_earlier_time_still_goes_last(store: &dyn SessionStore) {
    create(store, "s", vec![say("first"), Change::Message(prompt("waited", "waited", 40))]).await;
    assert_eq!(load(store, "s").await.messages, [prompt("first", "first", 100), prompt("waited", "waited", 100)]);
}

async fn changes_reach_the_session(store: &dyn SessionStore) {
    let fresh = Session { cost: 0.25, ..Session::new(id("s"), "New", 100) };
    store.create(fresh.clone(), Vec::new()).await.unwrap();
    assert_eq!(load(store, "s").await.session, fresh);

    let todos = vec![Todo { content: "Test".into(), status: TodoStatus::InProgress, active_form: "Testing".into() }];
    let changes = vec![
        say("m"),
        Change::Title("It's named".into()),
        Change::Tokens { prompt: 900, completion: 90 },
        Change::Tokens { prompt: 10, completion: 2 },
        cost(0.5),
        cost(1.0),
        Change::Todos(todos.clone()),
        Change::Summary(MessageId("m".into())),
    ];
    store.commit(&id("s"), changes).await.unwrap();
    let session = load(store, "s").await.session;
    assert!(session.updated_at > fresh.updated_at);
    let expected = Session {
        title: "It's named".into(),
        message_count: 1,
        prompt_tokens: 10,
        completion_tokens: 2,
        cost: 1.75,
        summary: Some(MessageId("m".into())),
        todos,
        updated_at: session.updated_at,
        ..fresh
    };
    assert_eq!(session, expected);
    assert_eq!(store.list().await.unwrap(), [expected]);

    store.commit(&id("s"), vec![Change::Todos(Vec::new()), Change::TotalCost(0.5)]).await.unwrap();
    assert_eq!(load(store, "s").await.session.cost, 0.5);
    assert_eq!(load(store, "s").await.session.todos, []);
}

async fn odd_numbers_do_not_fail_a_commit(store: &dyn SessionStore) {
    let costs = [1.0, -5.0, f64::NAN, f64::INFINITY].map(cost);
    create(store, "s", costs.into_iter().chain([Change::Tokens { prompt: u64::MAX, completion: 0 }]).collect()).await;
    assert_eq!(load(store, "s").await.session.cost, 1.0);
    assert_eq!(recorded_costs(store, "s").await, [1.0, 0.0, 0.0, 0.0]);
}

async fn requests_come_back_whole_and_in_the_order_they_were_recorded(store: &dyn SessionStore) {
    let step = RequestRecord {
        subagent: Some(id("child")),
        reply: Some(MessageId("b".into())),
        follows: Some(MessageId("a".into())),
        usage: Some(Usage { input: u64::MAX, cache_read: 2, billed: Some(3), ..Usage::default() }),
        cost: 0.25,
        miss_price: 3.5,
        cache_seconds: Some(300),
        prefix_break: Some(PrefixBreak::Pruning),
        ..RequestRecord::new(9, ModelRef::new("p", "NUL \0"), Purpose::Step)
    };
    let title = RequestRecord::new(1, ModelRef::new("p", "small"), Purpose::Title);
    let unpriced = RequestRecord { miss_price: f64::NAN, ..title.clone() };
    create(store, "s", vec![Change::Request(step.clone().into())]).await;
    create(store, "other", vec![cost(1.0)]).await;
    store.commit(&id("s"), vec![Change::Request(unpriced.into())]).await.unwrap();
    assert_eq!(store.requests(&id("s")).await.unwrap(), [step, title]);
    assert_eq!(store.requests(&id("missing")).await.unwrap(), []);
}

async fn the_queue_keeps_its_order_outside_the_conversation(store: &dyn SessionStore) {
    let enqueue = |name, text| Change::Enqueue(prompt(name, text, 100));
    let dequeue = |name: &str| Change::Dequeue(MessageId(name.into()));
    create(store, "s", vec![enqueue("z", "z"), enqueue("m", "m"), enqueue("a", "a"), enqueue("z", "z2")]).await;
    store.commit(&id("s"), vec![dequeue("m"), say("m"), dequeue("never queued")]).await.unwrap();
    let stored = load(store, "s").await;
    assert_eq!(stored.queued, [prompt("z", "z2", 100), prompt("a", "a", 100)]);
    assert_eq!(texts(&stored.messages), ["m"]);
}

async fn the_last_digest_of_a_file_is_kept(store: &dyn SessionStore) {
    use std::os::unix::ffi::OsStrExt;
    let odd = std::path::Path::new(std::ffi::OsStr::from_bytes(b"/project/caf\xe9"));
    let seen = |digest| Change::Seen { path: odd.into(), digest: Digest(digest), at: 1 };
    create(store, "s", vec![seen(1), seen(u64::MAX)]).await;
    create(store, "other", Vec::new()).await;
    assert_eq!(load(store, "s").await.seen, [(odd.into(), Digest(u64::MAX))].into());
    assert!(load(store, "other").await.seen.is_empty());
}

async fn the_list_follows_changes_within_one_second(store: &dyn SessionStore) {
    for name in ["b", "c", "a"] {
        create(store, name, vec![say(name)]).await;
    }
    create(store, "old", Vec::new()).await;
    assert_eq!(listed(store).await, ["a", "c", "b", "old"]);
    for name in ["c", "b", "b"] {
        store.commit(&id(name), vec![cost(1.0)]).await.unwrap();
    }
    let child = Session { parent: Some(id("a")), ..Session::new(id("child"), "", 100) };
    store.create(child, vec![say("child")]).await.unwrap();
    assert_eq!(listed(store).await, ["b", "c", "a", "old"]);
}

async fn a_missing_or_repeated_session_changes_nothing(store: &dyn SessionStore) {
    let missing = store.commit(&id("s"), vec![say("lost")]).await.unwrap_err();
    assert!(missing.message.contains("no longer exists"), "{missing}");
    assert_eq!(store.load(&id("s")).await, Ok(None));

    create(store, "s", vec![say("kept")]).await;
    let repeated = store.create(Session::new(id("s"), "again", 1), vec![say("lost")]).await.unwrap_err();
    assert!(repeated.message.contains("already exists"), "{repeated}");
    let stored = load(store, "s").await;
    assert_eq!((stored.session.title.as_str(), texts(&stored.messages)), ("s", vec!["kept"]));
}

async fn deleting_takes_the_descendants_along(store: &dyn SessionStore) {
    let seen = Change::Seen { path: "/a".into(), digest: Digest(1), at: 1 };
    create(store, "s", vec![say("s"), Change::Enqueue(prompt("q", "q", 1)), seen, cost(1.0)]).await;
    create(store, "other", Vec::new()).await;
    for (name, parent) in [("child", "s"), ("grandchild", "child")] {
        let session = Session { parent: Some(id(parent)), ..Session::new(id(name), "", 100) };
        store.create(session, vec![say(name)]).await.unwrap();
    }
    store.delete(&id("s")).await.unwrap();
    store.delete(&id("s")).await.unwrap();
    assert_eq!(store.load(&id("grandchild")).await, Ok(None));
    assert_eq!(listed(store).await, ["other"]);

    create(store, "s", Vec::new()).await;
    let recreated = load(store, "s").await;
    assert_eq!((recreated.messages.len(), recreated.queued.len(), recreated.seen.len()), (0, 0, 0));
    assert_eq!(store.requests(&id("s")).await.unwrap(), []);
}

async fn writes_land_in_the_order_they_were_started(store: &dyn SessionStore) {
    create(store, "s", Vec::new()).await;
    let session = id("s");
    let names = (0..20).rev().map(|n| n.to_string()).collect::<Vec<_>>();
    let mut writes: Vec<_> = names.iter().map(|name| store.commit(&session, vec![say(name)])).collect();
    for write in &mut writes {
        // The write is polled once and then abandoned, as it is when its caller is cancelled.
        futures_util::FutureExt::now_or_never(write);
    }
    drop(writes);
    assert_eq!(texts(&load(store, "s").await.messages), names);
}

async fn recent_prompts_span_top_level_sessions(store: &dyn SessionStore) {
    let at = |name, time| Change::Message(prompt(name, name, time));
    create(store, "a", vec![at("first", 1), at("second", 2)]).await;
    let reply = Message::new(MessageId("reply".into()), Role::Assistant, Vec::new(), 4);
    create(store, "b", vec![at("third", 3), Change::Message(Arc::new(reply))]).await;
    store
        .create(Session { parent: Some(id("a")), ..Session::new(id("child"), "", 100) }, vec![at("task", 5)])
        .await
        .unwrap();
    let recent = store.recent_prompts(2).await.unwrap();
    assert_eq!(
        recent.iter().map(|(session, prompt)| (&*session.0, prompt.text())).collect::<Vec<_>>(),
        [("b", "third"), ("a", "second")]
    );
}

async fn the_session_tail_holds_the_last_messages(store: &dyn SessionStore) {
    assert_eq!(store.session_tail(&id("s"), 2).await.unwrap(), None);
    create(store, "s", vec![say("first"), say("second"), say("third")]).await;
    create(store, "other", vec![say("fourth")]).await;
    let whole = load(store, "s").await;
    for (count, from) in [(2, 1), (9, 0)] {
        assert_eq!(
            store.session_tail(&id("s"), count).await.unwrap(),
            Some((whole.session.clone(), whole.messages[from..].to_vec()))
        );
    }
}

async fn a_session_has_one_claim_at_a_time(store: &dyn SessionStore) {
    let claim = store.claim(&id("s")).await.unwrap();
    assert_eq!(claim.last_message, None);
    create(store, "s", vec![say("first"), say("last")]).await;
    let refusal = store.claim(&id("s")).await.err().unwrap();
    assert!(refusal.message.contains(&format!("in use by process {} on ", std::process::id())), "{refusal}");
    assert!(store.claim(&id("other")).await.is_ok());

    drop(claim);
    assert_eq!(store.claim(&id("s")).await.unwrap().last_message, Some(MessageId("last".into())));
}

async fn reads_and_edits_can_be_looked_up(store: &dyn SessionStore) {
    let seen = |path: &str, at| Change::Seen { path: path.into(), digest: Digest(1), at };
    let edit = |path: &str, before: &str, after: &str| Change::Edited {
        change: FileChange { path: path.into(), before: before.into(), after: after.into() },
        at: 1,
    };
    let reads = [seen("/project/app/a", 1), seen("/project/app/a", 2), seen("/elsewhere", 3)];
    let edits =
        [edit("/a", "", "one\0"), edit("/b", "x", "y"), edit("/a", "one\0", "two"), edit("/a", "theirs", "three")];
    create(store, "s", reads.into_iter().chain(edits).collect()).await;
    assert_eq!(store.reads(&id("s")).await.unwrap(), [("/elsewhere".into(), 3), ("/project/app/a".into(), 2)]);
    let of_a = store.file_versions(&id("s"), Some("/a".as_ref())).await.unwrap();
    let versions: Vec<_> = of_a.iter().map(|file| (file.version, &*file.content)).collect();
    assert_eq!(versions, [(0, ""), (1, "one\0"), (2, "two"), (3, "theirs"), (4, "three")]);
    assert_eq!(store.file_versions(&id("s"), None).await.unwrap().len(), 7);
}

async fn a_rewind_moves_messages_out_and_a_redo_moves_them_back(store: &dyn SessionStore) {
    use crush_domain::project::undo::{SessionSnapshot, Undo};
    let messages = every_kind_of_message();
    let summary = Change::Summary(messages[1].id.clone());
    create(store, "s", messages.iter().cloned().map(Change::Message).chain([summary, cost(1.0)]).collect()).await;
    let whole = load(store, "s").await;
    let from = Some(messages[1].id.clone());
    let before = SessionSnapshot::of(&whole.session);
    let prompts = vec!["NUL \0".into()];
    let replies = Vec::new();
    let undo = Undo {
        id: "u".into(),
        prompts,
        from,
        anchor: None,
        replies,
        skipped: Vec::new(),
        includes_jobs: false,
        before: before.clone(),
    };

    store
        .commit(
            &id("s"),
            vec![Change::Rewind(undo.clone().into()), Change::SessionSnapshot(SessionSnapshot::default())],
        )
        .await
        .unwrap();
    let StoredSession { session, messages: left, .. } = load(store, "s").await;
    assert_eq!((&left[..], session.summary, store.list().await.unwrap()[0].message_count), (&messages[..1], None, 1));
    assert_eq!(store.claim(&id("s")).await.unwrap().last_message.as_ref(), Some(&messages[0].id));
    assert_eq!(store.undos(&id("s")).await.unwrap(), [undo]);
    assert_eq!(recorded_costs(store, "s").await, [1.0]);

    store.commit(&id("s"), vec![Change::Redo("u".into()), Change::SessionSnapshot(before)]).await.unwrap();
    let again = load(store, "s").await;
    assert_eq!((again.messages, again.session.summary), (whole.messages, whole.session.summary));
    assert_eq!((store.undos(&id("s")).await.unwrap().len(), again.session.message_count), (0, messages.len() as u64));
}
