//! Tests what a user can do besides prompting: answer questions, withdraw a prompt, summarise, and save a key.

use crush_domain::session::question::Response;
use crush_ports::protocol::{Answer as Reply, EnteredApiKey, Query, QuestionRequest};

use super::*;

const ASK: &str = r#"{"questions": [{"type": "yes_no", "question": "Go on?", "description": ""}]}"#;

fn question_request(event: &SessionEvent) -> Option<QuestionRequest> {
    if let SessionEvent::QuestionAsked(request) = event { Some(request.clone()) } else { None }
}

#[tokio::test(start_paused = true)]
async fn a_question_is_answered_or_its_dismissal_ends_the_turn() {
    let ask = || finished(calls(&[("q", "question", ASK)]), 100);
    let mut rig = Setup::new().open(vec![ask(), ask()]);
    rig.prompt("go").await;
    for responses in [Some(vec![Response { yes: Some(true), ..Response::default() }]), None] {
        let request = rig.until(question_request).await.id;
        rig.send(Command::AnswerQuestions { request, responses }).await;
    }
    assert_eq!(rig.outcome().await, Outcome::Cancelled);
    assert_eq!(rig.texts().await, ["go", "Q: Go on?\nA: yes", "The user dismissed the questions."]);
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_prompt_is_never_sent() {
    let mut rig = Setup::new().open(vec![partial("stalls"), says("done")]);
    rig.prompt("first").await;
    rig.until(|event| matches!(event, SessionEvent::Delta { .. }).then_some(())).await;
    rig.prompt("second").await;
    let withdraw = Command::Withdraw { session: rig.id(), prompt: rig.stored().await.queued[0].id.clone() };
    rig.send(withdraw.clone()).await;
    assert!(rig.client.command(withdraw).await.is_err());
    assert_eq!(rig.outcome().await, Outcome::Done);
    assert_eq!(rig.texts().await, ["first", "done"]);
}

#[tokio::test(start_paused = true)]
async fn a_summary_on_demand_is_a_turn_that_asks_nothing_more() {
    let mut rig = Setup::new().open(vec![says("a long first answer"), says("NOTES"), says("two")]);
    rig.turn("first").await;
    rig.send(Command::Compact { session: rig.id(), focus: String::new() }).await;
    assert_eq!((rig.outcome().await, rig.asked().len()), (Outcome::Done, 2));
    assert!(rig.client.command(Command::Compact { session: rig.id(), focus: String::new() }).await.is_err());
    rig.turn("second").await;
    assert!(rig.asked()[2].history.contains("NOTES") && !rig.asked()[2].history.contains("answer"));
    let prompts = vec!["second".into(), "first".into()];
    assert_eq!(rig.client.query(Query::PromptHistory).await, Ok(Reply::PromptHistory(prompts)));
}

#[tokio::test(start_paused = true)]
async fn only_a_key_that_passes_its_check_is_saved() {
    let mut setup = Setup::new();
    setup.config.expect_endpoint_with_key().returning(|provider, key| {
        Ok(Endpoint { api_key: Some(key.clone()), ..Endpoint::new(provider, ProviderType::OpenaiCompat, "") })
    });
    setup.config.expect_save_key().withf(|_, key| key.expose() == "good").once().returning(|_, _| Ok(()));
    let rig = setup.open(Vec::new());
    let save = |key: &str| Command::SaveKey { provider: "p".into(), key: EnteredApiKey(key.into()), check: true };
    assert_eq!(rig.client.command(save("bad")).await.unwrap_err().message, "the key was rejected: no");
    assert!(!format!("{:?}", save("good")).contains("good"));
    rig.send(save(" good\n")).await;
}
