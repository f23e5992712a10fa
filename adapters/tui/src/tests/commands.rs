//! Tests of the palette, custom commands, skills and the offer to initialise.

use crush_domain::session::message::Part;
use crush_domain::turn::Outcome;

use super::samples::*;
use super::*;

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
    assert_eq!(engine.agents.take_connection().0, crush_ports::agents::Target::NewSession { replaces_a_session: true });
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
    message.parts.push(Part::Attachment(markdown_file("hook:SessionStart")));
    let (user, _engine) = chat(vec![message]).await;
    user.sees("┃ Hello\n  ┃ SessionStart hook: Ship it.\n");
}

#[tokio::test(start_paused = true)]
async fn the_offer_to_initialise_takes_either_answer() {
    let study = Command::Prompt { session: None, prompt: "Study it".into() };
    for (key, commands) in
        [("\r", vec![Command::EndInitializationOffers, study]), ("n", vec![Command::EndInitializationOffers])]
    {
        let (user, engine) = start_in_new_project(options()).await;
        insta::allow_duplicates!(insta::assert_snapshot!("initialize", user.screen()));
        user.turn_to_prompt().await;
        user.keys(key).await;
        assert_eq!(engine.commands(), commands);
    }
}

#[tokio::test(start_paused = true)]
async fn the_offer_gives_way_to_typing_and_to_a_named_session() {
    for (pause, text) in [(0, "you there"), (60_000, "yes or no")] {
        let (user, engine) = start_in_new_project(options()).await;
        wait(pause).await;
        user.keys(&format!("{text}\r")).await;
        assert_eq!(engine.commands(), [Command::Prompt { session: None, prompt: text.into() }]);
    }
    let (user, _engine) = start_in_new_project(Options { session: Some(session().id), ..options() }).await;
    user.does_not_see("Initialize");
}
