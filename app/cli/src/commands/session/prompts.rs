//! `crush session prompts` numbers a session's prompts from 1. `undo` and `fork` take those numbers.

use std::num::NonZeroUsize;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::undo;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::text::one_line;
use crush_ports::store::StoredSession;
use crush_report::time;
use serde_json::{Value, json};

use super::project::StoredProject;
use crate::args::OptionalSession;
use crate::output::{self, Status};

const MAX_PROMPT_CHARS: usize = 100;

pub(super) async fn list(project: &StoredProject, args: OptionalSession) -> Result<Status, Failure> {
    let stored = project.load(args.id.as_deref()).await?;
    let numbered = prompts_of(&stored).zip(1_usize..);
    if args.format.json {
        return output::json(&numbered.map(|(prompt, number)| to_json(prompt, number)).collect()).await;
    }
    let lines = numbered.map(|(prompt, number)| format!("{number:>3}  {}", one_line(prompt.text(), MAX_PROMPT_CHARS)));
    output::page(&output::lines(lines)).await
}

/// Returns the id of the prompt with this number, or `None` if no number is given.
pub(super) fn find(stored: &StoredSession, number: Option<NonZeroUsize>) -> Result<Option<MessageId>, Failure> {
    let Some(number) = number else { return Ok(None) };
    let Some(prompt) = prompts_of(stored).nth(number.get() - 1) else {
        let failure = Failure::new(format!("the session has no prompt {number}"));
        return Err(failure.hint("`crush session prompts` lists them"));
    };
    Ok(Some(prompt.id.clone()))
}

fn prompts_of(stored: &StoredSession) -> impl Iterator<Item = &Arc<Message>> {
    stored.messages.iter().filter(|message| undo::is_prompt(message))
}

fn to_json(prompt: &Message, number: usize) -> Value {
    json!({"number": number, "id": prompt.id, "created": time::rfc_3339(prompt.created_at), "text": prompt.text()})
}
