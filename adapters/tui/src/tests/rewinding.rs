//! Tests of going back over a session: undo, fork, and the reviews of its changes and its context.

use crush_domain::context::compaction::Breakdown;
use crush_domain::project::undo::{Scope, UndoRequest};
use crush_domain::session::message::MessageId;
use crush_ports::protocol::{FileDiff, FileSide, RewindView, SessionChanges};

use super::samples::*;
use super::*;

fn created_file() -> FileDiff {
    FileDiff { path: "a.txt".into(), before: None, after: Some(FileSide { mode: 0, text: Some("first\n".into()) }) }
}

fn prompt_id() -> Option<MessageId> {
    Some(MessageId("p".into()))
}

/// Opens the preview of undoing the session's only prompt.
async fn previewing_undo() -> (User, Engine) {
    let (user, engine) = chat(vec![prompt("p", "Fix the bug")]).await;
    let request = UndoRequest::Rewind { to: None, scope: Scope::Both };
    let view = RewindView {
        prompts: vec!["Fix the bug".into()],
        first_message: prompt_id(),
        files: vec![created_file()],
        ..RewindView::default()
    };
    engine.answer(Query::Rewind { session: session().id, request }, Ok(Answer::Rewind(view)));
    user.press_with(KeyModifiers::ALT, KeyCode::Char('u')).await;
    (user, engine)
}

#[tokio::test(start_paused = true)]
async fn an_undo_takes_back_the_prompt_that_its_preview_showed() {
    for (key, scope, editor_row) in [("\r", Scope::Both, "Fix the bug"), ("f", Scope::Files, "What next?")] {
        let (user, engine) = previewing_undo().await;
        user.sees("Take back 1 turn?");
        user.sees("created a.txt  +1 -0");
        user.keys(key).await;
        let request = UndoRequest::Rewind { to: prompt_id(), scope };
        assert_eq!(engine.commands(), [Command::Rewind { session: session().id, request, force: false }]);
        user.sees("Redo reverses this.");
        assert_eq!(user.draft(), editor_row);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fork_puts_the_prompt_that_it_left_behind_in_the_editor() {
    let (user, engine) = previewing_undo().await;
    user.keys("b").await;
    assert_eq!(engine.commands(), [Command::Fork { session: session().id, before: prompt_id() }]);
    user.sees("This is a fork.");
    assert_eq!(user.draft(), "Fix the bug");
}

#[tokio::test(start_paused = true)]
async fn the_changes_and_the_context_are_shown() {
    let (user, engine) = chat(Vec::new()).await;
    let changes = SessionChanges { files: vec![created_file()], caveats: Vec::new() };
    engine.answer(Query::Changes { session: session().id }, Ok(Answer::Changes(changes)));
    let breakdown = Breakdown { window: 1000, used: 250, parts: vec![("Messages".into(), 250)], left_out: 0 };
    engine.answer(Query::Context { session: session().id }, Ok(Answer::Context(breakdown)));

    user.keys("/changes\r").await;
    user.sees("created a.txt  +1 -0");
    user.press(KeyCode::Esc).await;
    user.keys("/context\r").await;
    user.sees("(25%)");
    user.sees("250  Messages");
}
