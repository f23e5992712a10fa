//! What an editor lets the user choose for a session: its mode and its model.

use agent_client_protocol_schema::v1::{self as acp, Error, SessionConfigOptionCategory as Category, SessionUpdate};
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Mode;
use crush_ports::protocol::{Command, FoundModel};

use crate::lock;
use crate::rpc::{failed, invalid};
use crate::session::Session;

const ASK: Mode = Mode { yolo: false, accept_edits: false, plan: false };

/// The later outranks the earlier.
const MODES: [(&str, &str, &str, Mode); 4] = [
    ("ask", "Ask", "Ask before changing files or running commands", ASK),
    (
        "accept-edits",
        "Accept edits",
        "Change files in the workspace without asking",
        Mode { accept_edits: true, ..ASK },
    ),
    ("yolo", "Yolo", "Never ask; deny rules still apply", Mode { yolo: true, ..ASK }),
    ("plan", "Plan", "Only read, and propose a plan", Mode { plan: true, ..ASK }),
];

fn id_of(mode: Mode) -> &'static str {
    let strongest = [true, mode.accept_edits, mode.yolo, mode.plan].iter().rposition(|&is_on| is_on);
    MODES[strongest.unwrap_or(0)].0
}

impl Session {
    pub(crate) fn modes(&self) -> acp::SessionModeState {
        let modes = MODES.map(|(id, name, about, _)| acp::SessionMode::new(id, name).description(about.to_owned()));
        acp::SessionModeState::new(id_of(lock(&self.state).mode), modes.into())
    }

    pub(crate) async fn options(&self) -> Result<Vec<acp::SessionConfigOption>, Error> {
        let providers = self.connection.models().await.map_err(failed)?.providers;
        let models = providers.iter().flat_map(|provider| {
            provider.models.iter().map(|model| {
                let (id, name) = (ModelRef::new(&provider.id, &model.id), model.display_name());
                acp::SessionConfigSelectOption::new(id.to_string(), format!("{name} ({})", provider.name))
            })
        });
        let modes = MODES
            .map(|(id, name, about, _)| acp::SessionConfigSelectOption::new(id, name).description(about.to_owned()));
        let state = lock(&self.state);
        Ok(vec![
            acp::SessionConfigOption::select("mode", "Mode", id_of(state.mode), Vec::from(modes))
                .category(Category::Mode),
            acp::SessionConfigOption::select("model", "Model", state.model.to_string(), models.collect::<Vec<_>>())
                .category(Category::Model),
        ])
    }

    pub(crate) async fn choose(&self, option: &str, value: &str) -> Result<(), Error> {
        match option {
            "mode" => {
                let unknown = || invalid(format_args!("the modes are {}", MODES.map(|mode| mode.0).join(", ")));
                self.set_mode(MODES.iter().find(|mode| mode.0 == value).ok_or_else(unknown)?.3).await
            }
            "model" => {
                let FoundModel { model, small } =
                    self.connection.find_model(Slot::Large, value.into()).await.map_err(invalid)?;
                for (slot, model) in [(Slot::Small, small), (Slot::Large, model.clone())] {
                    self.command(Command::SelectModel { slot, model, session: None, remember: false }).await?;
                }
                lock(&self.state).model = model;
                Ok(())
            }
            _ => Err(invalid("the options are mode and model")),
        }
    }

    /// An editor shows the mode in one of two ways, so both are told.
    pub(crate) async fn set_mode(&self, mode: Mode) -> Result<(), Error> {
        self.command(Command::SetMode { mode }).await?;
        lock(&self.state).mode = mode;
        self.tell([SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(id_of(mode)))]).await;
        self.send_options().await;
        Ok(())
    }

    /// A fallback changes the model unasked.
    pub(crate) async fn note_model(&self, model: ModelRef) {
        if std::mem::replace(&mut lock(&self.state).model, model.clone()) != model {
            self.send_options().await;
        }
    }

    async fn send_options(&self) {
        let options = self.options().await.ok().map(acp::ConfigOptionUpdate::new);
        self.tell(options.map(SessionUpdate::ConfigOptionUpdate)).await;
    }
}
