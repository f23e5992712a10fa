//! Prompts on their way to the engine. They go out one at a time, and only once it is known which session gets them.

use std::collections::VecDeque;

use crush_domain::session::SessionId;
use crush_ports::protocol::{Command, Prompt, TrustRequest, WorkspaceView};

use crate::effect::{ChatEffect, Purpose};
use crate::state::{CancelKey, Press};

/// Holds the prompts that the user has sent until the engine can take them.
#[derive(Default)]
pub(super) struct Outbox {
    prompts: VecDeque<Prompt>,
    awaiting: Option<Awaiting>,
    /// The files that the user was last asked to trust, so that a refusal is not followed by the same question.
    trust_asked: Option<TrustRequest>,
    cancel_key: CancelKey,
}

/// What must happen before the next prompt can go out.
#[derive(Clone, Copy, PartialEq)]
enum Awaiting {
    /// An existing session is opening.
    Session,
    /// A prompt was sent without a session, and the engine is making one for it.
    FirstPrompt,
    /// The engine has not yet accepted the last prompt.
    Prompt,
    /// The engine is loading the files that the user has trusted.
    Trust,
}

impl Outbox {
    pub(super) fn push(&mut self, prompt: Prompt) {
        self.prompts.push_back(prompt);
    }

    /// Returns the held prompts, followed by `draft`, as one prompt.
    pub(super) fn joined_with(&self, draft: &Prompt) -> Prompt {
        let mut texts = Vec::new();
        let mut attachments = Vec::new();
        for prompt in self.prompts.iter().chain([draft]) {
            if !prompt.text.is_empty() {
                texts.push(prompt.text.as_str());
            }
            attachments.extend_from_slice(&prompt.attachments);
        }
        Prompt::new(texts.join("\n"), attachments)
    }

    /// Returns a prompt that is still here, counting back from the newest, which is 1.
    pub(super) fn recent_prompt_mut(&mut self, age: usize) -> Option<&mut Prompt> {
        let index = self.prompts.len().checked_sub(age)?;
        self.prompts.get_mut(index)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.prompts.is_empty()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.awaiting.is_some() || !self.is_empty()
    }

    /// Whether the engine has been given a prompt that it has not yet accepted, as while the prompt's hooks run.
    pub(super) fn is_sending(&self) -> bool {
        matches!(self.awaiting, Some(Awaiting::FirstPrompt | Awaiting::Prompt))
    }

    /// Whether any prompt has yet to reach the engine, or to be accepted by it.
    pub(super) fn has_prompts(&self) -> bool {
        self.is_sending() || !self.is_empty()
    }

    pub(super) fn is_opening_session(&self) -> bool {
        self.awaiting == Some(Awaiting::Session)
    }

    pub(super) fn is_granting_trust(&self) -> bool {
        self.awaiting == Some(Awaiting::Trust)
    }

    /// Returns the effect that sends the oldest prompt, unless there is none or it has to wait.
    pub(super) fn send_next(&mut self, session: Option<&SessionId>) -> Option<ChatEffect> {
        if self.awaiting.is_some() {
            return None;
        }
        let prompt = self.prompts.pop_front()?;
        let command = Command::Prompt { session: session.cloned(), prompt: prompt.clone() };
        Some(self.start_turn(session, command, prompt))
    }

    /// Returns the effect that runs what the user typed after a `!` as a shell command.
    pub(super) fn run_shell(&mut self, session: Option<&SessionId>, typed: Prompt) -> ChatEffect {
        let command = typed.text[1..].trim_start().to_owned();
        self.start_turn(session, Command::RunShell { session: session.cloned(), command }, typed)
    }

    fn start_turn(&mut self, session: Option<&SessionId>, command: Command, typed: Prompt) -> ChatEffect {
        self.awaiting = Some(if session.is_some() { Awaiting::Prompt } else { Awaiting::FirstPrompt });
        ChatEffect::Command { command, purpose: Purpose::StartTurn { typed } }
    }

    /// A first prompt is not finished by this, because the next one must wait until the new session has opened.
    pub(super) fn prompt_accepted(&mut self) {
        self.stop_awaiting(Awaiting::Prompt);
    }

    pub(super) fn open_session(&mut self, session: SessionId) -> ChatEffect {
        self.awaiting = Some(Awaiting::Session);
        ChatEffect::Command { command: Command::OpenSession { session }, purpose: Purpose::OpenSession }
    }

    pub(super) fn session_opened(&mut self) {
        self.stop_awaiting(Awaiting::Session);
        self.stop_awaiting(Awaiting::FirstPrompt);
    }

    /// Returns the files to ask about, once, when they have come to matter: a prompt is waiting, or there is no model
    /// without them.
    pub(super) fn take_trust_request<'a>(&mut self, workspace: &'a WorkspaceView) -> Option<&'a TrustRequest> {
        let request = workspace.untrusted.as_ref()?;
        let matters = !self.is_empty() || workspace.model.is_err();
        if !matters || self.trust_asked.as_ref() == Some(request) {
            return None;
        }
        self.trust_asked = Some(request.clone());
        Some(request)
    }

    pub(super) fn ask_for_trust_again(&mut self) {
        self.trust_asked = None;
    }

    pub(super) fn grant_trust(&mut self) -> ChatEffect {
        if self.awaiting.is_none() {
            self.awaiting = Some(Awaiting::Trust);
        }
        ChatEffect::Command { command: Command::Trust, purpose: Purpose::Trust }
    }

    pub(super) fn trust_granted(&mut self) {
        self.stop_awaiting(Awaiting::Trust);
    }

    /// Returns all of the held prompts, oldest first, after what they were waiting for has failed.
    pub(super) fn give_up(&mut self) -> Vec<Prompt> {
        self.awaiting = None;
        self.prompts.drain(..).collect()
    }

    /// Counts a press of the cancel key against the prompt that is being sent.
    pub(super) fn press_cancel(&mut self) -> Press {
        self.cancel_key.press()
    }

    fn stop_awaiting(&mut self, done: Awaiting) {
        if self.awaiting == Some(done) {
            self.awaiting = None;
        }
    }
}
