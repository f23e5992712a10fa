//! Tests of the view of background jobs.

use crush_ports::protocol::JobView;
use insta::assert_snapshot;

use super::*;

#[tokio::test(start_paused = true)]
async fn jobs_are_followed_and_stopped_and_polled_only_while_shown() {
    let jobs = |lines: usize| {
        let job = |id: &str, command: &str, description: &str, exit_code, output| JobView {
            id: id.into(),
            command: command.into(),
            description: description.into(),
            seconds_since_start: 75,
            exit_code,
            output,
        };
        let output = samples::numbered("served", lines) + "10%\r\x1b[32m100%\x1b[m\r\n";
        let serve = job("1", "npm run dev", "Serve the shop", None, output);
        Ok(Answer::Jobs(vec![serve, job("2", "make", "", Some(2), "no rule".into())]))
    };
    let (user, engine) = landing().await;
    engine.answer(Query::Jobs, jobs(40));
    user.ctrl('b').await;
    wait(50).await;
    assert_snapshot!("jobs", user.boxed("Background jobs"));
    user.survives_any_size().await;
    user.keys("g").await;
    engine.answer(Query::Jobs, jobs(90));
    wait(1000).await;
    user.sees("served 1.");
    user.keys("G").await;
    user.sees("served 90.");
    user.keys("xkx").await;
    user.sees("no rule");
    assert_eq!(engine.commands(), [Command::StopJob { id: "1".into() }]);

    user.press(KeyCode::Esc).await;
    assert!(engine.queries().contains(&Query::Jobs));
    wait(5000).await;
    assert_eq!(engine.queries(), []);
}
