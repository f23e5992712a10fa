//! Tests of searching, selecting and copying in the transcript.

use crush_domain::session::message::FinishReason;
use crush_domain::settings::preferences::Scrollbar;
use crush_ports::desktop::Pasted;
use serde_json::json;

use super::samples::*;
use super::*;

fn copied(user: &User) -> String {
    let Some(Pasted::Text(text)) = user.desktop.state().clipboard.take() else { panic!("nothing was copied") };
    text
}

fn listing() -> Vec<Message> {
    vec![reply("a", "", &[("ls", json!({}))]), result("r", 0, &numbered("file", 15), "")]
}

#[tokio::test(start_paused = true)]
async fn a_search_goes_back_through_the_session_and_into_collapsed_output() {
    let filler = (0..200).map(|n| prompt(&n.to_string(), "nothing here"));
    let messages = [reply("p", "Is **File** `14` there?", &[])].into_iter().chain(filler).chain(listing());
    let (user, _engine) = chat(messages.chain([prompt("q", "the end")]).collect()).await;
    user.keys("draft").await;
    user.press(KeyCode::F(3)).await;
    user.keys("FILE 14").await;
    insta::assert_snapshot!("search", user.screen());
    assert_ne!(user.cell_of("file 14.").style(), user.cell_of("file 13.").style());
    user.keys("\r").await;
    user.sees("Is File 14 there?");
    user.press(KeyCode::Down).await;
    user.sees("file 14.");
    user.keys("0").await;
    user.sees("not found");
    user.survives_any_size().await;
    user.press(KeyCode::Esc).await;
    assert_eq!(user.draft(), "draft");
}

#[tokio::test(start_paused = true)]
async fn an_item_is_copied_as_it_was_written_to_both_clipboards() {
    let answer = finished(reply("a", "**Hi**", &[]), FinishReason::EndTurn, "");
    let (user, _engine) = chat(vec![prompt("p", "Hello"), answer]).await;
    user.written();
    user.keys("\tc").await;
    assert_eq!((copied(&user), user.written()), ("**Hi**".into(), "\x1b]52;c;KipIaSoq\x1b\\".into()));
    user.keys("Ky").await;
    assert_eq!(copied(&user), "Hello");
}

#[tokio::test(start_paused = true)]
async fn the_mouse_selects_a_stretch_a_word_or_a_line() {
    let (user, _engine) = chat(vec![prompt("p", "Where is it?"), reply("a", "See src/cart.rs, line 9.", &[])]).await;
    user.drag(user.place_of("e src"), user.place_of("is it")).await;
    assert_eq!(copied(&user), "is it?\n\nSee");
    wait(500).await;
    user.click_on("cart.rs").await;
    for expected in ["src/cart.rs", "See src/cart.rs, line 9."] {
        user.click_on("cart.rs").await;
        assert_eq!(copied(&user), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_click_expands_an_item() {
    let (user, _engine) = chat(listing()).await;
    user.click_on("file 3.").await;
    user.does_not_see("file 15.");
    wait(500).await;
    user.sees("file 15.");
}

#[tokio::test(start_paused = true)]
async fn output_scrolls_sideways() {
    let output = json!({"output": format!("start{}finish", " ".repeat(100))}).to_string();
    let (user, _engine) = chat(vec![reply("a", "", &[("bash", json!({}))]), result("r", 0, "", &output)]).await;
    user.does_not_see("finish");
    user.keys(&format!("\t{}", "L".repeat(30))).await;
    user.sees("finish");
    user.keys(&"H".repeat(30)).await;
    user.sees("start");
}

#[tokio::test(start_paused = true)]
async fn the_scrollbar_shows_as_the_user_likes() {
    for (scrollbar, expected) in
        [(Scrollbar::Default, [true, false]), (Scrollbar::Always, [true; 2]), (Scrollbar::Never, [false; 2])]
    {
        let (user, engine) = with_preferences(Preferences { scrollbar, ..Preferences::default() }).await;
        engine.send(opened(vec![reply("a", &numbered("\nrow", 50), &[])])).await;
        user.give(vec![Input::Wheel(-1)]).await;
        let at_first = user.screen().contains('┃');
        wait(2100).await;
        assert_eq!([at_first, user.screen().contains('┃')], expected, "{scrollbar:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn selected_code_is_copied_as_lines_and_not_as_rows() {
    let code = format!("serve --config {}settings.toml\n  --quiet!", "deep/".repeat(20));
    let (user, _engine) = chat(vec![reply("a", &format!("```sh\n{code}\n```"), &[])]).await;
    user.drag(user.place_of("serve"), user.place_of("!")).await;
    assert_eq!(copied(&user), code);
}
