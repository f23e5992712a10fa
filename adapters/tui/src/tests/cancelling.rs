//! Tests of cancelling a turn while other requests are still waiting for the engine.

use crush_domain::permission::Mode;

use super::samples::*;
use super::*;

fn cancel() -> Command {
    Command::Cancel { session: session().id }
}

#[tokio::test(start_paused = true)]
async fn cancel_skips_the_queue_of_requests() {
    let (user, engine) = busy_chat().await;
    let set_mode = || Command::SetMode { mode: Mode::default().next() };
    let hold = engine.hold_next_reply();
    user.press(KeyCode::BackTab).await;
    user.press(KeyCode::BackTab).await;
    user.press(KeyCode::Esc).await;
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands(), [set_mode(), cancel()]);

    drop(hold);
    wait(1).await;
    assert_eq!(engine.commands(), [set_mode()]);
}

#[tokio::test(start_paused = true)]
async fn a_prompt_that_cancel_overtakes_is_cancelled_too() {
    let (user, engine) = busy_chat().await;
    let hold = engine.hold_next_reply();
    user.press(KeyCode::BackTab).await;
    user.keys("and more\r").await;
    user.press(KeyCode::Esc).await;
    user.press(KeyCode::Esc).await;
    assert_eq!(engine.commands()[1..], [cancel(), Command::CancelPromptHooks]);

    drop(hold);
    wait(1).await;
    assert_eq!(engine.commands(), [sent("and more"), cancel()]);
}
