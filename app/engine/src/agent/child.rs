//! A sub-agent: a turn in a session of its own, on behalf of one call.

use std::sync::Arc;

use crush_domain::extension::subagent::{self, Step, SubagentSpec};
use crush_domain::model::Slot;
use crush_domain::session::message::{Message, MessageId, Part, Role};
use crush_domain::session::{Session, title};
use crush_domain::turn::Outcome;
use crush_ports::protocol::SessionEvent;
use crush_ports::store::Change;
use crush_ports::tool::{Progress, ToolContext, ToolError, ToolOutput};
use serde_json::json;

use super::Agent;
use crate::live::Live;
use crate::workspace::Shared;
use crate::{lock, new_id};

pub(super) struct Child {
    pub mission: SubagentSpec,
    /// Where the user is asked, and where the cost is added up.
    pub parent: Arc<Live>,
    pub call: String,
    progress: Progress,
}

pub(crate) async fn delegate(
    shared: Arc<Shared>,
    mission: SubagentSpec,
    prompt: String,
    context: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    let parent = shared.live_or_new(&context.session);
    let (own, reply) = {
        let state = parent.state();
        (state.model.clone(), state.messages.iter().rfind(|message| message.role == Role::Assistant).cloned())
    };
    let patron = parent.state().turn.as_ref().map(|turn| turn.patron.clone()).ok_or("The turn has ended.")?;
    let large = shared.large(own).map_err(|failure| failure.message)?.model;
    let small = patron.small(&shared, &large).model;
    let model = match &mission.specialist {
        Some(specialist) => {
            specialist.model(&context.settings.models, &large, &small).map_err(|failure| failure.message)?
        }
        None if mission.slot == Slot::Small => small,
        None => large,
    };
    let id = reply.ok_or("No reply made this call.")?.id.session_for(&context.call);
    let session =
        Session { parent: Some(parent.id.clone()), ..Session::new(id, title::provisional(&prompt), parent.now()) };
    let prompt = Message::new(MessageId(new_id()), Role::User, vec![Part::Text(prompt)], session.created_at);
    let first = vec![Change::Message(Arc::new(prompt))];
    shared.store.create(session.clone(), first.clone()).await.map_err(|failure| failure.message)?;

    let live = shared.live_or_new(&session.id);
    live.state().begin(session.clone(), model);
    live.emit(SessionEvent::Created(session));
    live.state().wants_title = false;
    live.apply(first);
    let child = Child { mission, parent, call: context.call.clone(), progress: context.progress.clone() };
    let agent = Agent {
        shared: shared.clone(),
        live: live.clone(),
        cancel: context.cancel.child_token(),
        patron,
        child: Some(child.into()),
    };
    let outcome = agent.launch(None, None).await.map_err(|error| format!("The sub-agent crashed: {error}"))?;
    lock(&shared.sessions).remove(&live.id);

    let answer = live.state().messages.last().map(|last| last.text().trim().to_owned()).unwrap_or_default();
    match outcome {
        Outcome::Done => Ok(ToolOutput::new(answer, json!({"steps": steps(&live)}))),
        Outcome::Cancelled => Err("Cancelled by the user.".into()),
        Outcome::Denied => Err("The user refused a call of the sub-agent's.".into()),
        Outcome::Stopped(failure) | Outcome::Failed(failure) => {
            Err(format!("The sub-agent did not finish: {}\n{answer}", failure.message).trim_end().into())
        }
    }
}

fn steps(live: &Live) -> Vec<Step> {
    subagent::steps(live.state().messages.iter().map(|message| &**message))
}

impl Agent {
    /// The session that the user sees.
    pub(super) fn root(&self) -> &Arc<Live> {
        self.child.as_ref().map_or(&self.live, |child| &child.parent)
    }

    /// Stores a step. A sub-agent's cost is its parent's too, and its calls show under the one that started it.
    pub(super) async fn commit(&self, changes: Vec<Change>) -> Result<(), crush_domain::failure::Failure> {
        let Some(child) = &self.child else { return self.live.commit(changes).await };
        let costs: Vec<_> = changes.iter().filter(|change| matches!(change, Change::Cost(_))).cloned().collect();
        self.live.commit(changes).await?;
        child.progress.report(steps(&self.live).iter().map(|step| format!("{step}\n")).collect());
        if costs.is_empty() { Ok(()) } else { child.parent.commit(costs).await }
    }
}
