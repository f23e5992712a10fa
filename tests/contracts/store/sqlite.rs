//! Tests that apply only to the SQLite store: compatibility with Go Crush, use by several processes, and old or
//! damaged databases.

use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crush_store::SqliteStore;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use serde_json::{Value, json};

use super::*;

pub(super) fn open(data_dir: &Path) -> SqliteStore {
    SqliteStore::open(data_dir, Path::new("/project/app"))
}

/// Opens the database directly, as another program would.
fn connect(data_dir: &Path) -> SqliteConnection {
    SqliteConnection::establish(data_dir.join("crush.db").to_str().unwrap()).unwrap()
}

/// Runs a query that has one text column. `query` is the SQL after `SELECT`.
fn column(data_dir: &Path, query: &str) -> Vec<String> {
    diesel::select(diesel::dsl::sql::<diesel::sql_types::Text>(query)).load(&mut connect(data_dir)).unwrap()
}

/// Creates a database with the session `s` and its message `first`, closes it, and runs `sql` on it directly.
async fn database_after(sql: &str) -> tempfile::TempDir {
    let temp = tempfile::tempdir().unwrap();
    create(&open(temp.path()), "s", vec![say("first")]).await;
    connect(temp.path()).batch_execute(sql).unwrap();
    temp
}

/// A query for the applied migrations, which should always give [`GO_VERSIONS`].
const VERSIONS: &str = "group_concat(version_id, ' ') FROM goose_db_version";
const GO_VERSIONS: &str =
    "0 20250424200609 20250515105448 20250624000000 20250627000000 20250810000000 20250812000000 20260127000000";

/// Copies a database that Go Crush wrote into a temporary folder.
fn go_database() -> tempfile::TempDir {
    let fixture = crate::kit::test_data("compat/fixtures/go-crush-0.46.1.db");
    let temp = tempfile::tempdir().unwrap();
    fs::write(temp.path().join("crush.db"), fs::read(fixture).unwrap()).unwrap();
    temp
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn go_crushs_sessions_load_and_go_on_without_a_row_rewritten() {
    let temp = go_database();
    let rows = || column(temp.path(), "concat_ws('|', rowid, id, parts, updated_at) FROM messages ORDER BY rowid");
    let before = rows();
    let store = open(temp.path());

    let sessions = store.list().await.unwrap();
    let summary: Vec<_> =
        sessions.iter().map(|session| (session.title.as_str(), session.message_count, session.todos.len())).collect();
    assert_eq!(summary, [("Add release notes", 9, 1), ("Fix the greeting typo", 8, 0)]);
    let typo = &sessions[1].id;
    let stored = load(&store, &typo.0).await;
    let asked = &stored.messages[0];
    let step = &stored.messages[1];
    assert_eq!((asked.text(), &asked.finish, &asked.model), ("Fix the typo in greet.sh and run it.", &None, &None));
    assert_eq!(step.model, Some(ModelRef::new("mock", "mock-large")));
    assert_eq!(
        step.reasoning().next().unwrap().signature,
        Some(ReasoningSignature::Signature("bW9jay1zaWduYXR1cmU=".into()))
    );
    assert_eq!(step.finish.as_ref().unwrap().reason, FinishReason::ToolUse);
    let calls: Vec<_> =
        stored.messages.iter().flat_map(|message| message.tool_calls()).map(|call| &call.name).collect();
    assert_eq!(calls, ["view", "edit", "bash"]);
    assert!(stored.messages[6].tool_results().next().unwrap().content.starts_with("hello world"));
    assert!(stored.seen.is_empty());

    store.commit(typo, vec![say("more")]).await.unwrap();
    assert_eq!(load(&store, &typo.0).await.messages[8].text(), "more");
    assert_eq!(rows()[..before.len()], before);
    assert_eq!(column(temp.path(), VERSIONS), [GO_VERSIONS]);
}

#[tokio::test]
#[ignore = "needs CRUSH_TEST_DATA"]
async fn a_new_database_has_the_shape_of_go_crushs() {
    let theirs = go_database();
    let ours = database_after("").await;
    for query in [
        "concat_ws(' ', type, name, tbl_name) FROM sqlite_schema WHERE tbl_name NOT LIKE 'crush_rs%' ORDER BY 1",
        "concat_ws(' ', s.name, cid, c.name, c.type, c.\"notnull\", dflt_value, pk)
            FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.name NOT LIKE 'crush_rs%' ORDER BY 1",
    ] {
        assert_eq!(column(ours.path(), query), column(theirs.path(), query));
    }
}

#[tokio::test]
async fn rows_are_written_as_go_crush_reads_them() {
    let temp = tempfile::tempdir().unwrap();
    create(&open(temp.path()), "s", every_kind_of_message().into_iter().map(Change::Message).collect()).await;
    let parts = column(temp.path(), "parts FROM messages ORDER BY rowid");
    let parts: Vec<Value> = parts.iter().map(|json| serde_json::from_str(json).unwrap()).collect();
    let binary = json!({"Path": "a.txt", "MIMEType": "text/plain", "Data": "eyLDqSI6IDF9DQo=", "is_text": true});
    assert_eq!(parts[0][1], json!({"type": "binary", "data": binary}));
    assert_eq!(parts[0][4], json!({"type": "finish", "data": {"reason": "stop", "time": 0}}));
    assert_eq!(parts[2][1], parts[0][4]);
    let redacted = json!({"thinking": "", "signature": "", "started_at": 1, "finished_at": 2, "redacted": "opaque"});
    assert_eq!(parts[1][1], json!({"type": "reasoning", "data": redacted}));
    let error = json!({"reason": "error", "time": 7, "message": "what", "details": "next"});
    assert_eq!(parts[5], json!([{"type": "finish", "data": error}]));
    let columns = "json_array(role, model, provider, finished_at) FROM messages ORDER BY rowid LIMIT 2";
    assert_eq!(column(temp.path(), columns), [r#"["user","",null,null]"#, r#"["assistant","large","acme",5]"#]);
    assert_eq!(column(temp.path(), VERSIONS), [GO_VERSIONS]);
    assert_eq!(column(temp.path(), "* FROM pragma_journal_mode"), ["wal"]);
}

#[tokio::test]
async fn reads_and_edits_reach_go_crushs_tables() {
    let temp = tempfile::tempdir().unwrap();
    let store = open(temp.path());
    let seen = |path: &str, at| Change::Seen { path: path.into(), digest: Digest(1), at };
    let edit = |before: &str, after: &str| Change::Edited {
        change: FileChange { path: "/project/app/a".into(), before: before.into(), after: after.into() },
        at: 1,
    };
    create(&store, "s", vec![edit("", "one"), edit("one", "two"), edit("theirs", "three")]).await;
    create(&store, "t", vec![edit("three", "four")]).await;
    let reads = vec![seen("/project/app/src/a", 1), seen("/project/app/src/a", 2), seen("/project/apps/b", 3)];
    store.commit(&id("s"), reads).await.unwrap();

    let history = column(temp.path(), "concat(session_id, version, content) FROM files ORDER BY rowid");
    assert_eq!(history, ["s0", "s1one", "s2two", "s3theirs", "s4three", "t0three", "t5four"]);
    assert_eq!(column(temp.path(), "concat(path, read_at) FROM read_files ORDER BY read_at"), ["src/a2", "../apps/b3"]);
}

#[tokio::test]
async fn a_commit_that_fails_leaves_nothing() {
    let temp = database_after("").await;
    let store = open(temp.path());
    let taken = || vec![say("new"), Change::Title("changed".into()), say("first")];
    store.create(Session::new(id("t"), "t", 1), taken()).await.unwrap_err();
    assert_eq!(listed(&store).await, ["s"]);
    create(&store, "t", Vec::new()).await;
    let before = load(&store, "t").await;
    store.commit(&id("t"), taken()).await.unwrap_err();
    assert_eq!(load(&store, "t").await, before);
}

#[tokio::test]
async fn a_database_of_our_first_format_gains_the_table_of_undone_turns() {
    let older = "DROP TABLE crush_rs_undone; DROP TABLE crush_rs_requests;
        DELETE FROM crush_rs_version WHERE version_id > 1";
    let temp = database_after(older).await;
    let store = open(temp.path());
    assert_eq!(texts(&load(&store, "s").await.messages), ["first"]);
    assert_eq!(store.undos(&id("s")).await.unwrap(), []);
}

#[tokio::test]
async fn a_database_of_our_second_format_gains_the_table_of_requests() {
    let older = "DROP TABLE crush_rs_requests; DELETE FROM crush_rs_version WHERE version_id > 2;
        UPDATE sessions SET cost = 2";
    let temp = database_after(older).await;
    let store = open(temp.path());
    assert_eq!(store.requests(&id("s")).await.unwrap(), []);
    store.commit(&id("s"), vec![cost(0.5)]).await.unwrap();
    assert_eq!((recorded_costs(&store, "s").await, load(&store, "s").await.session.cost), (vec![0.5], 2.5));
    assert_eq!(column(temp.path(), VERSIONS), [GO_VERSIONS]);
}

#[tokio::test]
async fn a_damaged_record_of_a_request_does_not_hide_the_others() {
    let temp = database_after("INSERT INTO crush_rs_requests (session_id, record) VALUES ('s', '{\"at\":')").await;
    let store = open(temp.path());
    store.commit(&id("s"), vec![cost(0.5)]).await.unwrap();
    assert_eq!(recorded_costs(&store, "s").await, [0.5]);
}

#[tokio::test]
async fn an_older_database_is_brought_up_to_date() {
    let temp = database_after(
        "DROP TABLE read_files; DROP TABLE crush_rs_version; DROP TABLE crush_rs_queue; DROP TABLE crush_rs_seen;
        DROP TABLE crush_rs_recency; DROP TABLE crush_rs_undone; DROP TABLE crush_rs_requests;
        ALTER TABLE sessions DROP todos; ALTER TABLE messages DROP is_summary_message;
        ALTER TABLE messages DROP provider; DELETE FROM goose_db_version WHERE version_id > 20250624000000",
    )
    .await;
    let store = open(temp.path());
    let changes = vec![say("second"), Change::Seen { path: "/a".into(), digest: Digest(1), at: 1 }];
    store.commit(&id("s"), changes).await.unwrap();
    assert_eq!(texts(&load(&store, "s").await.messages), ["first", "second"]);
    assert_eq!(column(temp.path(), VERSIONS), [GO_VERSIONS]);
}

#[tokio::test]
async fn newer_schemas_and_broken_rows_do_not_fail_a_load() {
    let temp = database_after(
        r#"INSERT INTO goose_db_version (version_id, is_applied) VALUES (20990101000000, 1);
        CREATE TABLE later (x); ALTER TABLE messages ADD COLUMN mood TEXT;
        DROP TRIGGER update_sessions_updated_at; DROP TRIGGER update_session_message_count_on_insert;
        UPDATE sessions SET todos = '[{', cost = 'free', prompt_tokens = 'many', title = x'ff41', updated_at = 1;
        INSERT INTO sessions (id, title, updated_at, created_at) VALUES (NULL, 'no id', 1, 1);
        INSERT INTO messages (id, session_id, role, parts, created_at, updated_at, is_summary_message) VALUES
            ('z', 's', 'assistant', '[{"type":"hologram","data":{}}, 7, {"type":"text","data":{"text":5}},
                {"data":{"text":"kept","extra":[]},"type":"text"}, {"type":"binary","data":{"Data":null}},
                {"type":"tool_call","data":{"id":"web","provider_executed":true}},
                {"type":"finish","data":{"reason":"novel"}}]', 102, 0, 'no'),
            ('y', 's', 'narrator', 'not json', 102, 0, 0),
            (NULL, 's', 'user', x'00ff', 101.5, 0, 0)"#,
    )
    .await;
    let store = open(temp.path());
    store.commit(&id("s"), vec![say("last")]).await.unwrap();
    let StoredSession { session, messages, .. } = load(&store, "s").await;
    assert_eq!(texts(&messages), ["first", "", "last", "kept", ""]);
    assert_eq!((messages[3].parts.len(), messages[3].finish.as_ref().unwrap().reason), (2, FinishReason::Unknown));
    assert_eq!(messages[4].role, Role::System);
    assert_eq!((session.cost, session.prompt_tokens, session.todos.len(), session.message_count), (0.0, 0, 0, 5));
    assert!(session.updated_at > 1);
    assert_eq!(listed(&store).await, ["s"]);
}

#[tokio::test]
async fn a_damaged_database_is_named_and_left_as_it_is() {
    let temp = database_after("").await;
    let file = temp.path().join("crush.db");
    let whole = fs::read(&file).unwrap();
    for damaged in [&b"These are not the pages of a database.".repeat(50), &whole[..5000]] {
        fs::write(&file, damaged).unwrap();
        let store = open(temp.path());
        let failure = store.list().await.unwrap_err();
        assert!(failure.message.contains(file.to_str().unwrap()), "{failure}");
        assert!(failure.to_string().contains("damaged"), "{failure}");
        assert_eq!(store.commit(&id("s"), Vec::new()).await, Err(failure));
        drop(store);
        assert_eq!(fs::read(&file).unwrap(), damaged);
    }
}

#[tokio::test]
async fn without_shared_memory_a_rollback_journal_is_used() {
    for temp in [tempfile::tempdir().unwrap(), database_after("").await] {
        fs::create_dir(temp.path().join("crush.db-shm")).unwrap();
        for name in ["t", "u"] {
            let store = open(temp.path());
            create(&store, name, vec![say(name)]).await;
            // These reads happen while the store is open, which shows that it holds no lock.
            assert_eq!(column(temp.path(), "id FROM messages ORDER BY rowid DESC LIMIT 1"), [name]);
            assert_eq!(column(temp.path(), "* FROM pragma_journal_mode"), ["delete"]);
        }
    }
}

#[tokio::test]
async fn any_folder_name_will_do_and_closing_finishes_queued_writes() {
    let temp = tempfile::tempdir().unwrap();
    let folder = temp.path().join(std::ffi::OsStr::from_bytes(b"what? 100%20 #caf\xe9"));
    fs::create_dir(&folder).unwrap();
    let store = open(&folder);
    futures_util::FutureExt::now_or_never(store.create(Session::new(id("s"), "s", 1), vec![say("first")]));
    drop(store);
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(files, ["crush.db"]);
    assert_eq!(texts(&load(&open(&folder), "s").await.messages), ["first"]);
}

/// The test starts eight copies of itself. Each waits for its stdin to close, so that they all begin together.
#[tokio::test]
async fn eight_processes_create_one_database_at_once() {
    const FOLDER: &str = "SHARED_DATA_DIR";
    if let Some(folder) = std::env::var_os(FOLDER) {
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        let name = std::process::id().to_string();
        return create(&open(Path::new(&folder)), &name, vec![say(&name)]).await;
    }
    for _ in 0..5 {
        let temp = tempfile::tempdir().unwrap();
        let (gate, gate_writer) = std::io::pipe().unwrap();
        let start = || {
            let mut again = Command::new(std::env::current_exe().unwrap());
            again.args(["--exact", std::thread::current().name().unwrap()]).env_clear().env(FOLDER, temp.path());
            again.stdin(gate.try_clone().unwrap()).stdout(Stdio::piped()).spawn().unwrap()
        };
        let children: Vec<_> = std::iter::repeat_with(start).take(8).collect();
        drop(gate_writer);
        for child in children {
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        }
        assert_eq!(listed(&open(temp.path())).await.len(), 8);
        assert_eq!(column(temp.path(), VERSIONS), [GO_VERSIONS]);
        assert_eq!(column(temp.path(), "* FROM pragma_journal_mode"), ["wal"]);
    }
}
