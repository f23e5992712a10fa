//! Prompts on their way to the engine, and back from it.

use std::collections::VecDeque;

use crush_domain::extension::command::Invocation;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Command, Prompt, Query, QueuedPrompt, TrustRequest};
use tokio::time::Instant;

use super::App;
use super::chat::CANCEL_WINDOW;
use crate::dialog::{Models, Trust};
use crate::keys::AppCommand;

#[derive(Default)]
pub(super) struct Outbox {
    /// Held until it is known where they go.
    pub prompts: VecDeque<Prompt>,
    pub awaiting: Option<Awaiting>,
    /// What the user was last asked to trust.
    trust_asked: Option<TrustRequest>,
    /// When the cancel key was pressed once for the prompt that is being sent.
    cancel_pressed_at: Option<Instant>,
}

impl Outbox {
    /// Whether the engine has a prompt that it has not yet taken, as while its hooks run.
    pub(super) fn is_sending(&self) -> bool {
        matches!(self.awaiting, Some(Awaiting::FirstPrompt | Awaiting::Prompt))
    }
}

/// What must come before the next prompt can go out.
#[derive(PartialEq)]
pub(super) enum Awaiting {
    Session,
    /// The session that a prompt is making.
    FirstPrompt,
    Prompt,
    Trust,
}

impl App {
    /// Sends typed text, which may name a custom command.
    pub(super) fn dispatch(&mut self, prompt: Prompt) {
        match Invocation::parse(std::slice::from_ref(&prompt.text)) {
            Some(invocation) => {
                self.composer.chips.add(prompt.attachments);
                self.ask(Query::Invoke { invocation });
            }
            None => self.post(prompt),
        }
    }

    pub(super) fn post(&mut self, prompt: Prompt) {
        if self.model().is_none() {
            // The files that were refused may hold the key, so the user gets another chance.
            self.outbox.trust_asked = None;
        }
        self.chat.iter_mut().for_each(|chat| chat.transcript.follow_bottom());
        self.outbox.prompts.push_back(prompt);
    }

    /// Asks for trust if it has come to matter, and sends the next prompt if nothing holds it.
    pub(super) fn send_next(&mut self) {
        let Some(workspace) = &self.workspace else { return };
        if let Some(request) = &workspace.untrusted
            && self.outbox.trust_asked.as_ref() != Some(request)
            && (!self.outbox.prompts.is_empty() || workspace.model.is_err())
        {
            self.outbox.trust_asked = Some(request.clone());
            // The welcome cannot be dismissed and would hide the prompt. It comes back if there is still no model.
            if self.dialogs.get_mut::<Models>().is_some_and(|models| models.welcome.is_some()) {
                self.dialogs.close::<Models>();
            }
            self.dialogs.open_prompt(Trust::new(request, &self.base_dirs));
        }
        if !self.onboard()
            && self.outbox.awaiting.is_none()
            && !self.attaching.is_loading()
            && let Some(prompt) = self.outbox.prompts.pop_front()
        {
            self.start_turn(Command::Prompt { session: self.session_id(), prompt: prompt.clone() }, prompt);
        }
    }

    /// `typed` goes back to the editor if `command` fails.
    pub(super) fn start_turn(&mut self, command: Command, typed: Prompt) {
        self.outbox.awaiting = Some(if self.chat.is_some() { Awaiting::Prompt } else { Awaiting::FirstPrompt });
        self.command_then(command, |app, result| match result {
            Ok(()) => drop(app.outbox.awaiting.take_if(|awaiting| *awaiting == Awaiting::Prompt)),
            Err(failure) => {
                app.outbox.prompts.push_front(typed);
                app.give_up(failure);
            }
        });
    }

    /// A second press gives up the prompt, which then goes back to the editor.
    pub(super) fn press_cancel_for_prompt(&mut self) {
        if !self.outbox.is_sending() {
            return;
        }
        let first_press = self.outbox.cancel_pressed_at.take();
        if first_press.is_some_and(|at| at.elapsed() < CANCEL_WINDOW) {
            return self.send_at_once(Command::CancelPrompts);
        }
        self.outbox.cancel_pressed_at = Some(Instant::now());
        self.info(&format!("Press {} again to cancel.", self.keys.key_for(AppCommand::Cancel)));
    }

    pub(super) fn open_session(&mut self, session: SessionId) {
        self.outbox.awaiting = Some(Awaiting::Session);
        self.command_then(Command::OpenSession { session }, |app, result| {
            result.unwrap_or_else(|failure| app.give_up(failure))
        });
    }

    pub(super) fn grant_trust(&mut self) {
        self.outbox.awaiting.get_or_insert(Awaiting::Trust);
        self.command_then(Command::Trust, |app, result| match result {
            Ok(()) => drop(app.outbox.awaiting.take_if(|awaiting| *awaiting == Awaiting::Trust)),
            Err(failure) => app.give_up(failure),
        });
    }

    /// What held the prompts has failed, so they go back to the editor.
    fn give_up(&mut self, failure: Failure) {
        self.outbox.awaiting = None;
        let held: Vec<_> = self.outbox.prompts.drain(..).collect();
        self.restore_prompts(held);
        self.fail(failure);
    }

    pub(super) fn restore_prompts(&mut self, prompts: Vec<Prompt>) {
        prompts.into_iter().rev().for_each(|prompt| self.restore_draft(prompt));
    }

    pub(crate) fn withdraw(&mut self, QueuedPrompt { id, prompt, .. }: QueuedPrompt, is_to_be_edited: bool) {
        let Some(session) = self.session_id() else { return };
        self.command_then(Command::Withdraw { session, prompt: id }, move |app, result| match result {
            Ok(()) if is_to_be_edited => app.restore_draft(prompt),
            Ok(()) => {}
            Err(failure) => app.warn(&failure.message),
        });
    }

    /// Says so if it is not.
    pub(super) fn is_idle(&mut self) -> bool {
        let busy = self.turn().is_some() || self.outbox.awaiting.is_some() || !self.outbox.prompts.is_empty();
        if busy {
            self.warn("This session is still working. Wait for it, or cancel it first.");
        }
        !busy
    }
}
