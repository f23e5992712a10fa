//! Tests of the form that asks what to do with a plan.

use crush_domain::permission::Mode;
use crush_domain::turn::Outcome;

use super::samples::*;
use super::*;

const PLANNING: Mode = Mode { plan: true, yolo: false, accept_edits: false };

async fn offered_a_plan() -> (User, Engine) {
    let (user, engine) = busy_chat().await;
    engine.send(Event::Workspace(WorkspaceView { mode: PLANNING, ..workspace() })).await;
    engine.say(reply("a", "Count the items.", &[])).await;
    engine.tell(SessionEvent::TurnEnded { outcome: Outcome::Done, unsent: Vec::new() }).await;
    user.sees("Carry out this plan?");
    user.turn_to_prompt().await;
    (user, engine)
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_accepted_revised_or_rejected() {
    let accepting_edits = Command::SetMode { mode: Mode { accept_edits: true, ..Mode::default() } };
    for (keys, commands) in [
        ("2", vec![accepting_edits, sent("Carry out the plan.")]),
        ("5shorter\r", vec![sent("shorter")]),
        ("4", Vec::new()),
    ] {
        let (user, engine) = offered_a_plan().await;
        user.keys(keys).await;
        assert_eq!(engine.commands(), commands, "{keys:?}");
        user.does_not_see("Carry out this plan?");
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_to_be_edited_goes_to_the_editor() {
    let (user, engine) = offered_a_plan().await;
    user.keys("3").await;
    assert_eq!(engine.commands(), [Command::SetMode { mode: Mode::default() }]);
    assert_eq!(user.draft(), "Carry out this version of the plan:\n\nCount the items.");
}
