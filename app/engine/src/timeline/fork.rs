//! A new session that starts as a copy of another. The files stay as they are.

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{Step, StepId};
use crush_domain::project::undo::{self, Scope, SessionSnapshot};
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::Change;

use super::Timeline;
use crate::new_id;

impl Timeline {
    /// With the conversation `before` a prompt, or all of it.
    pub async fn fork(
        &self,
        original: &Session,
        messages: &[Arc<Message>],
        before: Option<&MessageId>,
        now: Timestamp,
    ) -> Result<Session, Failure> {
        let length =
            before.map_or(Ok(messages.len()), |before| undo::start(messages, &[], Some(before), Scope::Both))?;
        let (shared, mut bearings) = (&messages[..length], SessionSnapshot::at(original, messages, length));
        let session =
            Session::new(SessionId(new_id()), format!("{} (fork)", original.title.trim_end_matches(" (fork)")), now);
        // Go Crush's tables let no two sessions share an id.
        let ids: HashMap<_, _> = shared.iter().map(|message| (&message.id, MessageId(new_id()))).collect();
        bearings.summary = bearings.summary.and_then(|summary| ids.get(&summary).cloned());
        let copy = |message: &Arc<Message>| {
            Change::Message(Arc::new(Message { id: ids[&message.id].clone(), ..Message::clone(message) }))
        };
        let steps = Self::in_effect(
            self.checkpoints.steps(&original.id).await?,
            shared,
            &self.store.undos(&original.id).await?,
        );
        let renamed = |step: Step| Step {
            id: StepId { session: session.id.clone(), reply: ids[&step.id.reply].clone(), call: step.id.call },
            ..step
        };
        self.checkpoints.adopt(steps.into_iter().map(renamed).collect()).await?;
        self.store
            .create(session.clone(), shared.iter().map(copy).chain([Change::SessionSnapshot(bearings)]).collect())
            .await?;
        Ok(Session { message_count: length as u64, ..session })
    }
}
