//! What an editor lets the user choose for a session: its permission mode and its model.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, Error, SessionConfigOptionCategory as Category, SessionUpdate};
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Mode;
use crush_ports::protocol::{Command, Connection};
use parking_lot::Mutex;

use super::editor::EditorChannel;
use crate::rpc::errors::{from_failure, invalid_params};

/// A permission mode as the editor lists it.
struct ModeChoice {
    id: &'static str,
    name: &'static str,
    description: &'static str,
    mode: Mode,
}

const ASK: ModeChoice = ModeChoice {
    id: "ask",
    name: "Ask",
    description: "Ask before changing files or running commands",
    mode: Mode { yolo: false, accept_edits: false, plan: false },
};
const ACCEPT_EDITS: ModeChoice = ModeChoice {
    id: "accept-edits",
    name: "Accept edits",
    description: "Change files in the workspace without asking",
    mode: Mode { accept_edits: true, ..ASK.mode },
};
const YOLO: ModeChoice = ModeChoice {
    id: "yolo",
    name: "Yolo",
    description: "Never ask; deny rules still apply",
    mode: Mode { yolo: true, ..ASK.mode },
};
const PLAN: ModeChoice = ModeChoice {
    id: "plan",
    name: "Plan",
    description: "Only read, and propose a plan",
    mode: Mode { plan: true, ..ASK.mode },
};
const MODES: [ModeChoice; 4] = [ASK, ACCEPT_EDITS, YOLO, PLAN];

/// Our mode can have several flags on and the editor shows only one choice, so this picks the flag that prevails.
fn mode_id(mode: Mode) -> &'static str {
    if mode.plan {
        PLAN.id
    } else if mode.yolo {
        YOLO.id
    } else if mode.accept_edits {
        ACCEPT_EDITS.id
    } else {
        ASK.id
    }
}

/// A session's current mode and model. It keeps the engine and the editor in step about them.
pub(crate) struct SessionOptions {
    connection: Arc<dyn Connection>,
    editor: EditorChannel,
    mode: Mutex<Mode>,
    model: Mutex<ModelRef>,
}

impl SessionOptions {
    pub(super) fn new(connection: Arc<dyn Connection>, editor: EditorChannel, mode: Mode, model: ModelRef) -> Self {
        Self { connection, editor, mode: Mutex::new(mode), model: Mutex::new(model) }
    }

    pub(super) fn mode(&self) -> Mode {
        *self.mode.lock()
    }

    /// The modes, for an editor that shows them in a picker of their own.
    pub(crate) fn mode_state(&self) -> acp::SessionModeState {
        let modes = MODES
            .map(|choice| acp::SessionMode::new(choice.id, choice.name).description(choice.description.to_owned()));
        acp::SessionModeState::new(mode_id(self.mode()), modes.into())
    }

    /// The modes and the models, for an editor that shows config options.
    pub(crate) async fn config_options(&self) -> Result<Vec<acp::SessionConfigOption>, Error> {
        let mut models = Vec::new();
        for provider in self.connection.models().await.map_err(from_failure)?.providers {
            for model in &provider.models {
                let id = ModelRef::new(&provider.id, &model.id).to_string();
                let name = format!("{} ({})", model.display_name(), provider.name);
                models.push(acp::SessionConfigSelectOption::new(id, name));
            }
        }
        let mut modes = Vec::new();
        for choice in MODES {
            let option = acp::SessionConfigSelectOption::new(choice.id, choice.name);
            modes.push(option.description(choice.description.to_owned()));
        }
        let current_model = self.model.lock().to_string();
        Ok(vec![
            acp::SessionConfigOption::select("mode", "Mode", mode_id(self.mode()), modes).category(Category::Mode),
            acp::SessionConfigOption::select("model", "Model", current_model, models).category(Category::Model),
        ])
    }

    /// Applies the user's choice for one of the config options.
    pub(crate) async fn select(&self, option_id: &str, value: &str) -> Result<(), Error> {
        match option_id {
            "mode" => self.select_mode(value).await,
            "model" => self.select_model(value).await,
            _ => Err(invalid_params("the options are mode and model")),
        }
    }

    pub(crate) async fn select_mode(&self, id: &str) -> Result<(), Error> {
        let Some(choice) = MODES.iter().find(|choice| choice.id == id) else {
            let ids = MODES.map(|choice| choice.id).join(", ");
            return Err(invalid_params(format!("the modes are {ids}")));
        };
        self.set_mode(choice.mode).await
    }

    /// Selects the large model, and the small model that goes with it.
    async fn select_model(&self, name: &str) -> Result<(), Error> {
        let found = self.connection.find_model(Slot::Large, name.into()).await.map_err(invalid_params)?;
        for (slot, model) in [(Slot::Small, found.small), (Slot::Large, found.model.clone())] {
            let select = Command::SelectModel { slot, model, session: None, remember: false };
            self.connection.command(select).await.map_err(from_failure)?;
        }
        self.record_model(found.model);
        Ok(())
    }

    /// Changes the mode. An editor shows the mode either in a picker or as a config option, so both are updated.
    pub(super) async fn set_mode(&self, mode: Mode) -> Result<(), Error> {
        self.connection.command(Command::SetMode { mode }).await.map_err(from_failure)?;
        *self.mode.lock() = mode;
        self.editor.send(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(mode_id(mode)))).await;
        self.send_config_options().await;
        Ok(())
    }

    /// Records the model without an update to the editor, for a request whose response will name it.
    pub(super) fn record_model(&self, model: ModelRef) {
        *self.model.lock() = model;
    }

    /// Tells the editor if the engine has changed the model by itself, as it does when it falls back on another.
    pub(super) async fn handle_model_change(&self, model: ModelRef) {
        let has_changed = *self.model.lock() != model;
        if has_changed {
            self.record_model(model);
            self.send_config_options().await;
        }
    }

    async fn send_config_options(&self) {
        if let Ok(options) = self.config_options().await {
            self.editor.send(SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(options))).await;
        }
    }
}
