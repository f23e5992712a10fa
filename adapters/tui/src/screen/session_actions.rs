//! What the user can ask the engine to do to an open session: review, summarise, rewind or fork it, and take prompts
//! out of its queue.

use std::sync::Arc;

use crush_domain::project::undo::{self, Scope, UndoRequest};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Message, MessageId};
use crush_ports::protocol::{Command, Prompt, QueuedPrompt};

use super::conversation::Conversation;
use crate::dialog::{Queue, SessionChoice, Stack, menus};
use crate::effect::{ChatEffect, Effect, Effects, Purpose};
use crate::keys::AppCommand;
use crate::state::SessionState;

/// What the user is told after a worktree has been applied.
pub(crate) const APPLIED: &str = "Applied to your files. Undo takes this back.";

/// Turns commands and choices into effects. It only reads the session, which changes when the engine's events arrive.
pub(super) struct SessionActions<'a> {
    state: &'a SessionState,
    messages: &'a [Arc<Message>],
}

impl<'a> SessionActions<'a> {
    pub(super) fn new(conversation: &'a Conversation) -> Self {
        Self { state: &conversation.state, messages: conversation.transcript.messages() }
    }

    pub(super) fn run_command(&self, command: AppCommand, dialogs: &mut Stack, effects: &mut Effects) {
        match command {
            AppCommand::Summarize => effects.send(Command::Compact { session: self.id(), focus: String::new() }),
            AppCommand::MoveToBackground => effects.send(Command::MoveToBackground { session: self.id() }),
            AppCommand::Context => effects.push(self.effect(ChatEffect::ReviewContext(self.id()))),
            AppCommand::Cost => effects.push(self.effect(ChatEffect::ReviewCost(self.id()))),
            AppCommand::Changes => effects.push(self.effect(ChatEffect::ReviewChanges(self.id()))),
            AppCommand::Apply => effects.push(self.effect(ChatEffect::PreviewApply(self.id()))),
            // The engine picks the latest prompt, since another process may have changed the conversation.
            AppCommand::Undo => effects.push(self.preview(UndoRequest::Rewind { to: None, scope: Scope::Both })),
            AppCommand::Redo => effects.push(self.preview(UndoRequest::Redo)),
            AppCommand::Rewind => dialogs.open(menus::rewind_points(self.prompts())),
            AppCommand::Fork => effects.push(self.fork(None)),
            AppCommand::Queue => dialogs.open(Queue::new(self.state.queue())),
            AppCommand::EditQueued => {
                if let Some(last) = self.state.own_queue().next_back() {
                    effects.push(self.move_to_editor(last.clone()));
                }
            }
            // Each prompt goes before what the editor holds, so the last one is moved first.
            AppCommand::ClearQueue => {
                for queued in self.state.own_queue().rev() {
                    effects.push(self.move_to_editor(queued.clone()));
                }
            }
            _ => {}
        }
    }

    pub(super) fn handle_choice(&self, choice: SessionChoice, effects: &mut Effects) {
        effects.push(match choice {
            SessionChoice::PreviewRewind(to) => self.preview(UndoRequest::Rewind { to: Some(to), scope: Scope::Both }),
            SessionChoice::Rewind { request, force } => self.rewind(request, force),
            SessionChoice::Apply => Effect::send_and_tell(Command::Apply { session: self.id() }, APPLIED.to_owned()),
            SessionChoice::Fork { before } => self.fork(before),
            SessionChoice::EditQueued(queued) => self.move_to_editor(queued),
            SessionChoice::WithdrawQueued(prompt) => self.withdraw(prompt, None),
        });
    }

    fn preview(&self, request: UndoRequest) -> Effect {
        self.effect(ChatEffect::PreviewRewind { session: self.id(), request })
    }

    fn rewind(&self, request: UndoRequest, force: bool) -> Effect {
        let purpose = match &request {
            UndoRequest::Redo => Purpose::Rewind { removed_prompt: None, notice: "Brought back" },
            UndoRequest::Rewind { scope: Scope::Files, .. } => {
                Purpose::Rewind { removed_prompt: None, notice: "The files are as they were. Redo reverses this." }
            }
            UndoRequest::Rewind { to, .. } => {
                Purpose::Rewind { removed_prompt: self.prompt(to.as_ref()), notice: "Taken back. Redo reverses this." }
            }
        };
        self.effect(ChatEffect::Command { command: Command::Rewind { session: self.id(), request, force }, purpose })
    }

    /// Copies the conversation before a prompt, or all of it, into a new session.
    fn fork(&self, before: Option<MessageId>) -> Effect {
        let removed_prompt = self.prompt(before.as_ref());
        self.effect(ChatEffect::Command {
            command: Command::Fork { session: self.id(), before },
            purpose: Purpose::Rewind { removed_prompt, notice: "This is a fork. The files are as they were." },
        })
    }

    fn move_to_editor(&self, queued: QueuedPrompt) -> Effect {
        self.withdraw(queued.id, Some(queued.prompt))
    }

    fn withdraw(&self, prompt: MessageId, to_edit: Option<Prompt>) -> Effect {
        let command = Command::Withdraw { session: self.id(), prompt };
        self.effect(ChatEffect::Command { command, purpose: Purpose::Withdraw { to_edit } })
    }

    /// Returns the user's prompts, each of which is a point that the session can go back to.
    fn prompts(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().map(Arc::as_ref).filter(|message| undo::is_prompt(message))
    }

    fn prompt(&self, id: Option<&MessageId>) -> Option<Prompt> {
        let id = id?;
        self.prompts().find(|prompt| prompt.id == *id && prompt.typed().is_some()).map(Prompt::from)
    }

    fn id(&self) -> SessionId {
        self.state.id().clone()
    }

    fn effect(&self, effect: ChatEffect) -> Effect {
        Effect::Chat { session: Some(self.id()), effect }
    }
}
