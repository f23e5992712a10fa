//! Lets the user type while the workspace is still opening, such as while a slow crushrc runs.

use std::pin::Pin;
use std::time::Duration;

use crush_domain::failure::Failure;
use tokio::time::{Instant, sleep_until};

use super::{or_never, terminal_lost};
use crate::app::App;
use crate::input::Input;
use crate::keys;
use crate::terminal::Screen;

/// The user's theme is not known yet, so a wait that is shorter than this is not worth a frame.
const FIRST_FRAME_DELAY: Duration = Duration::from_millis(100);

/// Waits for `work`, and returns `None` if the user quits first.
///
/// `app` only shows what is typed, and its effects are not run. The input is also added to `typed`, from which the
/// real interface gets it again. If the startup fails or is given up, dropping `app` saves the text as a draft.
pub(crate) async fn run_during_startup<T>(
    screen: &mut impl Screen,
    mut work: Pin<&mut impl Future<Output = Result<T, Failure>>>,
    mut app: App,
    typed: &mut Vec<Input>,
) -> Result<Option<T>, Failure> {
    let mut draw_at = Some(Instant::now() + FIRST_FRAME_DELAY);
    loop {
        tokio::select! {
            biased;
            result = &mut work => {
                let output = result?;
                app.discard();
                return Ok(Some(output));
            }
            inputs = screen.input() => {
                let inputs = inputs.map_err(terminal_lost)?;
                if inputs.iter().any(keys::is_quit) {
                    return Ok(None);
                }
                for input in &inputs {
                    app.handle_input(input);
                }
                if needs_frame(&inputs) {
                    draw_at = Some(Instant::now());
                }
                typed.extend(inputs);
            }
            () = or_never(draw_at.map(sleep_until)) => {}
        }
        if draw_at.is_some_and(|at| at <= Instant::now()) {
            draw_at = None;
            screen.draw(|frame| app.draw(frame)).map_err(terminal_lost)?;
        }
    }
}

/// A resize, which comes as no input, and anything that the user does need a frame. The terminal's own reports do not.
fn needs_frame(inputs: &[Input]) -> bool {
    inputs.is_empty() || inputs.iter().any(|input| !matches!(input, Input::Report(_)))
}
