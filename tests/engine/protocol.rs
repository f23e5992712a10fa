//! Tests prompts, the queue, cancellation, clients that join late, and session titles.

use crush_domain::session::Session;
use crush_domain::session::message::{Message, MessageId, Role};
use crush_ports::store::{Change, Claim, FileVersion, SessionTail};

use super::*;

mockall::mock! {
    Store {}
    #[async_trait]
    impl SessionStore for Store {
        async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure>;
        async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure>;
        async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure>;
        async fn list(&self) -> Result<Vec<Session>, Failure>;
        async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure>;
        async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure>;
        async fn delete(&self, session: &SessionId) -> Result<(), Failure>;
        async fn claim(&self, session: &SessionId) -> Result<Claim, Failure>;
        async fn file_versions<'a>(&self, session: &SessionId, path: Option<&'a Path>) -> Result<Vec<FileVersion>, Failure>;
        async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure>;
        async fn undos(&self, session: &SessionId) -> Result<Vec<crush_domain::project::undo::Undo>, Failure>;
        async fn requests(&self, session: &SessionId) -> Result<Vec<crush_domain::session::request::RequestRecord>, Failure>;
    }
}

/// Returns a mock store that grants one claim on a session.
fn unclaimed_store() -> MockStore {
    let mut store = MockStore::new();
    store.expect_claim().once().returning(|_| Ok(Claim { last_message: None, hold: Box::new(()) }));
    store
}

fn is_delta(event: &SessionEvent) -> Option<()> {
    matches!(event, SessionEvent::Delta { .. }).then_some(())
}

#[tokio::test(start_paused = true)]
async fn a_prompt_that_cannot_be_stored_is_not_sent() {
    let mut store = unclaimed_store();
    store.expect_create().once().returning(|_, _| Err(Failure::new("disk full")));
    let rig = Setup { store: Arc::new(store), ..Setup::new() }.open(Vec::new());
    let refusal = rig.client.command(Command::Prompt { session: None, prompt: "hi".into() }).await;
    assert_eq!(refusal, Err(Failure::new("disk full")));
    assert!(rig.asked().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_step_that_cannot_be_stored_ends_the_turn_and_history_is_never_read_back() {
    let mut store = unclaimed_store();
    store.expect_create().once().returning(|_, _| Ok(()));
    store.expect_commit().returning(|_, _| Err(Failure::new("disk full")));
    store.expect_load().never();
    let answer = finished(calls(&[("a", "todos", r#"{"todos": []}"#)]), 100);
    let mut rig = Setup { store: Arc::new(store), ..Setup::new() }.open(vec![answer]);
    assert_eq!(rig.turn("hi").await, Outcome::Failed(Failure::new("disk full")));
    assert_eq!(rig.asked().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn queued_prompts_join_the_next_step_on_the_newly_chosen_model() {
    let mut rig = Setup::new().open(vec![partial("lost"), says("one"), says("two"), says("three")]);
    rig.prompt("first").await;
    rig.until(is_delta).await;
    rig.prompt("second").await;
    let model = ModelRef::new("p", "other");
    rig.send(Command::SelectModel { slot: Slot::Large, model, session: Some(rig.id()), remember: false }).await;
    assert_eq!(rig.stored().await.queued.len(), 1);

    assert_eq!(rig.outcome().await, Outcome::Done);
    assert_eq!(rig.seen.iter().filter(|event| **event == SessionEvent::TurnStarted).count(), 1);
    rig.turn("third").await;
    assert_eq!(rig.texts().await, ["first", "one", "second", "two", "third", "three"]);
    let asked = rig.asked();
    assert_eq!(asked.iter().map(|asked| &asked.model).collect::<Vec<_>>(), ["big", "big", "other", "other"]);
    assert!(asked[3].history.contains("first") && asked[3].history.contains("second"));
}

#[tokio::test(start_paused = true)]
async fn cancelling_keeps_the_text_drops_the_calls_and_hands_back_the_queue() {
    let mut rig = Setup::new().open(vec![[calls(&[("a", "todos", "{}")]), partial("so far")].concat()]);
    rig.prompt("first").await;
    rig.until(is_delta).await;
    rig.prompt("second").await;
    rig.send(Command::Cancel { session: rig.id() }).await;
    rig.outcome().await;

    assert_eq!(
        rig.seen.last(),
        Some(&SessionEvent::TurnEnded { outcome: Outcome::Cancelled, unsent: vec!["second".into()] })
    );
    let StoredSession { messages, queued, .. } = rig.stored().await;
    assert_eq!((messages[1].text(), messages[1].tool_calls().count(), queued.len()), ("so far", 0, 0));
    assert_eq!(messages[1].finish.as_ref().unwrap().reason, FinishReason::Canceled);
}

#[tokio::test(start_paused = true)]
async fn a_prompt_still_queued_at_exit_is_sent_with_the_next() {
    let mut rig = Setup::new().open(vec![partial("so far")]);
    rig.prompt("first").await;
    rig.until(is_delta).await;
    rig.prompt("second").await;
    rig.workspace.shut_down().await;

    let mut restarted = Setup { store: rig.store.clone(), ..Setup::new() }.open(vec![says("done")]);
    restarted.session = Some(rig.id());
    restarted.send(Command::OpenSession { session: rig.id() }).await;
    restarted.turn("third").await;
    assert_eq!(restarted.texts().await, ["first", "so far", "second", "third", "done"]);
}

#[tokio::test(start_paused = true)]
async fn a_late_joiner_sees_the_reply_so_far_and_the_queue() {
    let mut rig = Setup::new().open(vec![[partial("so "), partial("far")].concat()]);
    rig.prompt("first").await;
    rig.until(is_delta).await;
    rig.prompt("second").await;
    assert!(rig.client.command(Command::DeleteSession { session: rig.id() }).await.is_err());

    let late = rig.workspace.connect(ClientKind::Person.into(), Subscription::OpenSession);
    late.command(Command::OpenSession { session: rig.id() }).await.unwrap();
    let events = late.events().await;
    let [Event::Workspace(_), Event::SessionOpened(view)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(view.messages.iter().map(|message| Message::text(message)).collect::<Vec<_>>(), ["first", "so far"]);
    assert!(view.activity.is_some() && view.queue[0].prompt.text == "second");
    let as_json = serde_json::to_string(&events).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Event>>(&as_json).unwrap(), events);
}

#[tokio::test(start_paused = true)]
async fn the_small_model_names_the_session_and_both_are_paid_for() {
    let mut rig = Setup::new().open(vec![says("hello")]);
    rig.prompt("hi").await;
    let is_settled = |session: &Session| session.title == "Named by little" && session.cost == 20.0;
    rig.until(|event| matches!(event, SessionEvent::Updated(session) if is_settled(session)).then_some(())).await;
    let session = rig.stored().await.session;
    assert!(is_settled(&session) && session.context_tokens() == 110);
}

#[tokio::test(start_paused = true)]
async fn other_sessions_only_mark_a_clients_list_as_changed() {
    let mut rig = Setup::new().open(vec![says("one"), says("two")]);
    let other = rig.workspace.connect(ClientKind::Person.into(), Subscription::OpenSession);
    rig.turn("first").await;
    assert!(matches!(other.events().await[..], [Event::Workspace(_)]));
    other.query(crush_ports::protocol::Query::Sessions).await.unwrap();
    rig.turn("second").await;
    assert_eq!(other.events().await, [Event::SessionsChanged]);
}

#[tokio::test(start_paused = true)]
async fn only_a_person_gets_the_tail_first_and_only_of_a_long_session() {
    let setup = Setup::new();
    let id = |count: usize| SessionId(count.to_string());
    for count in [500, 501] {
        let mut changes = Vec::new();
        for number in 0..count {
            let message_id = MessageId((count * 1000 + number).to_string());
            changes.push(Change::Message(Message::new(message_id, Role::User, Vec::new(), 1).into()));
        }
        setup.store.create(Session::new(id(count), "", 1), changes).await.unwrap();
    }
    let rig = setup.open(Vec::new());
    for (client_kind, count, shown) in
        [(ClientKind::Person, 501, Some(100)), (ClientKind::Person, 500, None), (ClientKind::Script, 501, None)]
    {
        let client = rig.workspace.connect(client_kind.into(), Subscription::OpenSession);
        client.command(Command::OpenSession { session: id(count) }).await.unwrap();
        let events = client.events().await;
        let length =
            |event: &Event| if let Event::SessionTail { messages, .. } = event { Some(messages.len()) } else { None };
        assert_eq!(events.iter().find_map(length), shown);
        assert!(matches!(events.last(), Some(Event::SessionOpened(view)) if view.messages.len() == count));
    }
}

/// The mock panics on any call that is not expected here, which is how a read would be caught.
#[tokio::test(start_paused = true)]
async fn a_step_costs_the_store_two_commits_and_no_read() {
    const STEPS: usize = 20;
    let mut store = unclaimed_store();
    store.expect_create().once().returning(|_, _| Ok(()));
    // The three extra commits store the answer, the title's cost and the title.
    store.expect_commit().times(2 * STEPS + 3).returning(|_, _| Ok(()));
    let step = |n| finished(calls(&[("c", "view", &format!(r#"{{"file_path": "{n}"}}"#))]), 100);
    let mut rig =
        Setup { store: Arc::new(store), ..Setup::new() }.open((0..STEPS).map(step).chain([says("Done.")]).collect());
    assert_eq!(rig.turn("go").await, Outcome::Done);
}
