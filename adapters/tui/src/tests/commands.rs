//! The palette, custom commands, skills and the offer to initialise.

use crush_domain::extension::command::Listed;
use crush_domain::session::message::{Attachment, AttachmentContent, Part};
use crush_domain::turn::Outcome;
use crush_ports::protocol::Prompt;

use super::samples::*;
use super::*;

fn attachment(path: &str) -> Attachment {
    let content = AttachmentContent::Text { mime_type: "text/markdown".into(), text: "Ship it.".into() };
    Attachment { path: path.into(), content }
}

fn with_skill(text: &str) -> Prompt {
    Prompt { text: text.into(), attachments: vec![attachment("/skills/deploy/SKILL.md")] }
}

pub(super) fn answer(query: Query, offers: bool) -> Result<Answer, Failure> {
    let listed = [("user:deja-vu", ""), ("user:deja", "Search past sessions"), ("project:deploy", "Ship a release")];
    let commands = listed.map(|(id, description)| Listed { id: id.into(), description: description.into() }).into();
    Ok(match query {
        Query::Invoke { invocation } => match &*invocation.id {
            "user:deja" => Answer::Invoke(Expansion::Form(invocation.bind("Find $TOPIC since $WHEN"))),
            "project:deploy" => Answer::Invoke(Expansion::Prompt(with_skill(&invocation.text()))),
            _ => return Err(Failure::new("there is no such command")),
        },
        Query::InitializationOffer => Answer::InitializationOffer(offers.then(|| "AGENTS.md".into())),
        Query::InitializationPrompt => Answer::InitializationPrompt("Study it".into()),
        Query::Commands => Answer::Commands(commands),
        _ => return Err(Failure::new("the test gave no answer")),
    })
}

#[tokio::test(start_paused = true)]
async fn the_palette_has_tabs_and_runs_what_it_lists() {
    let (user, engine) = chat(Vec::new()).await;
    user.keys("a/").await;
    user.ctrl('p').await;
    insta::assert_snapshot!("palette_system", user.screen());
    user.keys("\t").await;
    insta::assert_snapshot!("palette_user", user.screen());
    user.ctrl('l').await;
    user.sees("Large model");
    user.press(KeyCode::Esc).await;
    user.ctrl('p').await;
    user.keys("clear\r").await;
    user.sees("crush-rs");
    user.sees("❯ a/");
    assert_eq!(engine.commands(), [Command::LeaveSession]);
}

#[tokio::test(start_paused = true)]
async fn a_command_is_found_by_its_id_and_asks_for_every_argument() {
    let (user, engine) = chat(Vec::new()).await;
    user.keys("/user:deja\r\rMay\r").await;
    insta::assert_snapshot!("arguments", user.screen());
    user.resize(8, 3).await;
    user.keys("$WHEN\r\r").await;
    assert_eq!(engine.commands(), [sent("Find $WHEN since May")]);
}

#[tokio::test(start_paused = true)]
async fn a_command_may_be_typed_or_pasted_whole_and_other_text_is_kept() {
    let (user, engine) = chat(Vec::new()).await;
    user.burst("/user:deja bugs last May\r").await;
    user.paste("/user:deja WHEN=June tests").await;
    user.keys("\r/etc/hosts is odd\r\r").await;
    let prompts = ["Find bugs since last May", "Find tests since June", "/etc/hosts is odd"];
    assert_eq!(engine.commands(), prompts.map(sent));
    user.keys("/user:nope some words\r").await;
    user.sees("❯ /user:nope some words");
    user.sees("no such command");
}

#[tokio::test(start_paused = true)]
async fn a_skill_stays_with_the_draft_until_it_is_sent_or_removed() {
    let (user, engine) = busy_chat().await;
    user.keys("/deploy\r/deploy\rnow").await;
    insta::assert_snapshot!("skill_chip", user.screen());
    engine.refuse_next(Failure::new("the disk is full"));
    user.keys("\r\r").await;
    assert_eq!(engine.commands(), [sent(with_skill("now")), sent(with_skill("now"))]);
    user.does_not_see("deploy ×");
    engine.tell(SessionEvent::TurnEnded { outcome: Outcome::Cancelled, unsent: vec![with_skill("")] }).await;
    user.keys("\r/deploy\r").await;
    user.ctrl('r').await;
    user.keys("0r\r").await;
    assert_eq!(engine.commands(), [sent(with_skill("")), sent("r")]);
}

#[tokio::test(start_paused = true)]
async fn context_from_a_hook_takes_one_line() {
    let mut message = prompt("p", "Hello");
    message.parts.push(Part::Attachment(attachment("hook:SessionStart")));
    let (user, _engine) = chat(vec![message]).await;
    user.sees("┃ Hello\n  ┃ SessionStart hook: Ship it.\n");
}

#[tokio::test(start_paused = true)]
async fn the_offer_to_initialise_takes_either_answer() {
    let study = Command::Prompt { session: None, prompt: "Study it".into() };
    for (key, commands) in
        [("\r", vec![Command::SettleInitialization, study]), ("n", vec![Command::SettleInitialization])]
    {
        let (user, engine) = launch(options(), workspace(), true).await;
        insta::allow_duplicates!(insta::assert_snapshot!("initialize", user.screen()));
        user.turn_to_prompt().await;
        user.keys(key).await;
        assert_eq!(engine.commands(), commands);
    }
}

#[tokio::test(start_paused = true)]
async fn the_offer_gives_way_to_typing_and_to_a_named_session() {
    for (pause, text) in [(0, "you there"), (60_000, "yes or no")] {
        let (user, engine) = launch(options(), workspace(), true).await;
        wait(pause).await;
        user.keys(&format!("{text}\r")).await;
        assert_eq!(engine.commands(), [Command::Prompt { session: None, prompt: text.into() }]);
    }
    let (user, _engine) = launch(Options { session: Some(session().id), ..options() }, workspace(), true).await;
    user.does_not_see("Initialize");
}
