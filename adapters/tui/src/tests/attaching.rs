//! Tests of mentions, pastes and images.

use crush_domain::session::message::{Attachment, AttachmentContent, Media};
use crush_ports::desktop::{LocalEntry, Pasted};
use crush_ports::protocol::Prompt;
use insta::assert_snapshot;

use super::samples::*;
use super::*;

fn text_file(path: &str, text: &str) -> Attachment {
    let content = AttachmentContent::Text { mime_type: "text/plain".into(), text: text.into() };
    Attachment { path: path.into(), content }
}

fn png() -> Media {
    Media { mime_type: "image/png".into(), base64: "iVBO".into() }
}

fn image(path: &str) -> Attachment {
    Attachment { path: path.into(), content: AttachmentContent::Media(png()) }
}

fn with(text: &str, attachments: &[Attachment]) -> Prompt {
    Prompt::new(text.into(), attachments.to_vec())
}

async fn chat_with_files() -> (User, Engine) {
    let (user, engine) = chat(Vec::new()).await;
    let paths = ["src/", "README.md", "src/cartoon.rs", "src/cart.rs"];
    engine.answer(Query::Files, Ok(Answer::Files(paths.map(String::from).into())));
    for path in paths {
        let answer = Answer::Attach(with("", &[text_file(path, "code")]));
        engine.answer(Query::Attach { session: Some(session().id), path: path.into() }, Ok(answer));
    }
    (user, engine)
}

#[tokio::test(start_paused = true)]
async fn a_mention_is_completed_at_the_cursor_and_attached() {
    let (user, engine) = chat_with_files().await;
    user.keys("see now").await;
    for _ in 0..3 {
        user.press(KeyCode::Left).await;
    }
    user.keys("@cart").await;
    assert_snapshot!("completions", user.screen());
    user.survives_any_size().await;
    user.keys("\t").await;
    user.sees("≡  cart.rs ×");
    user.keys("\r").await;
    assert_eq!(engine.commands(), [sent(with("see src/cart.rs now", &[text_file("src/cart.rs", "code")]))]);
}

#[tokio::test(start_paused = true)]
async fn a_mention_that_is_typed_and_sent_at_once_keeps_its_file() {
    let (user, engine) = chat_with_files().await;
    user.keys("@").await;
    user.burst("read\t\r").await;
    assert_eq!(engine.commands(), [sent(with("README.md", &[text_file("README.md", "code")]))]);
}

#[tokio::test(start_paused = true)]
async fn an_at_sign_that_names_no_file_stays_text() {
    let (user, engine) = chat_with_files().await;
    user.keys("me@src.io\r").await;
    user.keys("ask @zoe\r").await;
    user.keys("@src and\r").await;
    user.keys("@cart").await;
    user.ctrl('n').await;
    user.ctrl('n').await;
    user.press(KeyCode::Esc).await;
    user.keys("\r").await;
    assert_eq!(engine.commands(), ["me@src.io", "ask @zoe", "@src and", "@src/cartoon.rs"].map(sent));
}

#[tokio::test(start_paused = true)]
async fn a_long_paste_is_attached_and_a_huge_one_is_refused() {
    let (user, engine) = chat(Vec::new()).await;
    let line = "x".repeat(100_000);
    let lines = numbered("line", 11);
    for text in [&line, &lines, &line.repeat(100)] {
        user.paste(text).await;
    }
    user.sees("not pasted: an attachment holds at most 5 MiB");
    user.keys("\r").await;
    let attachments = [text_file("paste_1.txt", &line), text_file("paste_2.txt", &lines)];
    assert!(engine.commands() == [sent(with("", &attachments))]);
}

#[tokio::test(start_paused = true)]
async fn images_are_dropped_pasted_and_removed() {
    let (user, engine) = chat(Vec::new()).await;
    user.desktop.state().images.insert("/home/me/my shot.png".into(), image("my shot.png"));
    user.desktop.state().clipboard = Some(Pasted::Image(png()));
    user.paste(r"/home/me/my\ shot.png ").await;
    user.ctrl('v').await;
    user.ctrl('v').await;
    user.keys("\r").await;
    user.sees("Say what to do with the image");
    user.ctrl('r').await;
    user.keys("1").await;
    user.paste("gone.png").await;
    user.keys("\r").await;
    assert_eq!(engine.commands(), [sent(with("gone.png", &[image("my shot.png"), image("paste_2.png")]))]);

    user.ctrl('v').await;
    user.click_on("×").await;
    user.does_not_see("paste_3");
}

#[tokio::test(start_paused = true)]
async fn a_model_that_takes_no_images_is_sent_no_image() {
    let mut workspace = workspace();
    workspace.model.as_mut().unwrap().model.supports_attachments = false;
    let (user, _engine) = start_with(options(), workspace).await;
    user.desktop.state().clipboard = Some(Pasted::Image(png()));
    for key in ['v', 'f'] {
        user.ctrl(key).await;
        user.sees("does not take images");
    }
    user.does_not_see("paste_1");
}

#[tokio::test(start_paused = true)]
async fn an_image_is_picked_from_a_folder() {
    let (user, engine) = chat(Vec::new()).await;
    let entry = |path: &str| LocalEntry { path: path.into(), is_folder: !path.ends_with("png") };
    user.desktop.state().folders.extend([
        ("/home/me/shop".into(), vec![entry("/home/me/shop/art")]),
        ("/home/me/shop/art".into(), vec![entry("/home/me/shop/art/old"), entry("/home/me/shop/art/logo.png")]),
    ]);
    user.desktop.state().images.insert("/home/me/shop/art/logo.png".into(), image("logo.png"));
    user.ctrl('f').await;
    user.keys("lhlj").await;
    assert_snapshot!("images", user.boxed("Attach an image"));
    user.survives_any_size().await;
    user.keys("\rwhat is it?\r").await;
    assert_eq!(engine.commands(), [sent(with("what is it?", &[image("logo.png")]))]);
}
