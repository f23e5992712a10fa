//! Choosing a model and how hard it reasons. On a first start, when there is no model, the model picker is shown as a
//! welcome that cannot be dismissed, and prompts wait until it is done.

use crush_domain::model::{ModelRef, Slot};
use crush_ports::protocol::{Command, ModelView, Reasoning};

use crate::dialog::{Models, SignIn, Stack, Trust, Welcome, menus};
use crate::effect::{DialogEffect, Effect, Effects, ModelChoice};
use crate::screen::ChatScreen;
use crate::state::WorkspaceState;

/// Drives the model dialogs for one screen. The state of a choice that is under way is in the dialogs themselves.
pub(super) struct ModelSetup<'a> {
    workspace: &'a WorkspaceState,
    screen: &'a ChatScreen,
    dialogs: &'a mut Stack,
    effects: &'a mut Effects,
}

/// Whether it is settled which model gets the next prompt.
#[derive(PartialEq)]
pub(super) enum Setup {
    UnderWay,
    Finished,
}

impl<'a> ModelSetup<'a> {
    pub(super) fn new(
        workspace: &'a WorkspaceState,
        screen: &'a ChatScreen,
        dialogs: &'a mut Stack,
        effects: &'a mut Effects,
    ) -> Self {
        Self { workspace, screen, dialogs, effects }
    }

    fn model(&self) -> Option<&'a ModelView> {
        self.screen.model(self.workspace)
    }

    pub(super) fn open_picker(&mut self) {
        let small = self.workspace.view().and_then(|view| view.small_model.clone());
        self.dialogs.open(Models::new(self.model().map(model_ref), small));
        self.effects.push(DialogEffect::ListModels);
    }

    /// Shows the welcome for as long as there is no model, and closes it once there is one.
    pub(super) fn update_welcome(&mut self) -> Setup {
        // The files that are to be trusted, or the session that is opening, may bring a model.
        if self.dialogs.has::<Trust>() || self.screen.may_gain_model() {
            return Setup::UnderWay;
        }
        // Signing in makes the provider's default model usable before the chosen one is set.
        if self.dialogs.has::<SignIn>() && self.dialogs.has::<Models>() {
            return Setup::UnderWay;
        }
        if let Some(welcome) = self.welcome() {
            self.show_welcome(welcome);
            return Setup::UnderWay;
        }
        match self.dialogs.get_mut::<Models>() {
            // Saving a key also makes its provider's default model usable before the chosen one is set.
            Some(picker) if picker.is_welcome() && picker.is_choosing() => return Setup::UnderWay,
            Some(picker) if picker.is_welcome() => self.dialogs.close::<Models>(),
            _ => {}
        }
        Setup::Finished
    }

    /// Returns the welcome, if there is no model.
    fn welcome(&self) -> Option<Welcome> {
        if self.model().is_some() {
            return None;
        }
        let failure = self.workspace.view()?.model.as_ref().err()?;
        Some(Welcome::new(failure, self.workspace.warnings()))
    }

    fn show_welcome(&mut self, welcome: Welcome) {
        if !self.dialogs.has::<Models>() {
            self.open_picker();
            // The user is in the middle of typing, and their next keys are not meant for the picker.
            if self.screen.has_draft_text() {
                self.dialogs.make_wait::<Models>();
            }
        }
        if let Some(picker) = self.dialogs.get_mut::<Models>() {
            picker.set_welcome(welcome);
        }
    }

    /// Selects a model whose provider is ready. The welcome stays until the engine replies, and a picker closes at once.
    pub(super) fn select(&mut self, choice: &ModelChoice) {
        let command = choice.select_command(self.screen.session_id().cloned());
        if let Some(picker) = self.dialogs.get_mut::<Models>()
            && picker.is_welcome()
        {
            picker.start_choosing();
            self.effects.push(DialogEffect::SelectFirstModel(command));
            return;
        }
        self.dialogs.close::<Models>();
        let notice = match choice.slot {
            Slot::Large => format!("Switched to {}", choice.name),
            Slot::Small => format!("{} writes titles", choice.name),
        };
        self.effects.push(Effect::send_and_tell(command, notice));
    }

    pub(super) fn toggle_thinking(&mut self) {
        let Some(view) = self.model() else { return };
        let reasoning = Reasoning { think: !view.reasoning.think, ..view.reasoning.clone() };
        let notice = if reasoning.think { "Thinking is on" } else { "Thinking is off" };
        let command = Command::SetReasoning { model: model_ref(view), reasoning };
        self.effects.push(Effect::send_and_tell(command, notice.to_owned()));
    }

    pub(super) fn open_effort_menu(&mut self) {
        if let Some(view) = self.model() {
            self.dialogs.open(menus::reasoning_efforts(view));
        }
    }
}

fn model_ref(view: &ModelView) -> ModelRef {
    ModelRef::new(&view.provider, &view.model.id)
}
