//! The client on whose behalf a turn runs: its options, its choice of models and what it has spent.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crush_domain::agents::OutputFormat;
use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::failure::{Failure, Kind};
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::{Mode, Rule};
use crush_domain::secret::Secret;
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_domain::session::message::{Attachment, AttachmentContent, Message, Part};
use crush_domain::settings::Settings;
use crush_domain::turn::limits::{Limits, Spent};
use crush_ports::config::SettingsStore;
use crush_ports::protocol::{AnswerCheck, ClientKind, ClientOptions};
use parking_lot::Mutex;

/// The ways in which front ends differ. This is the only place in the engine that looks at [`ClientKind`].
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ClientBehavior {
    /// Somebody is there to fill in a form or to sign in.
    pub can_answer_questions: bool,
    /// The client exits when its turn ends, so nothing can be left for a later turn.
    pub exits_after_turn: bool,
    /// A model that cannot take the prompt's images, or cannot use tools, is an error and not just a notice.
    pub requires_capable_model: bool,
    /// The setting `run_approval` applies to its turns.
    pub follows_run_approval: bool,
    /// The client is told its total after each request.
    pub reports_spending: bool,
    /// A model that it selects without saving applies to its own turns only.
    pub selects_models_privately: bool,
    /// Its turns use the workspace's model, whichever model the session had.
    pub follows_workspace_model: bool,
    /// The client shows the end of a long session while the rest is read.
    pub shows_session_tail: bool,
    /// The client shows what is left of prepaid credits.
    pub shows_credits: bool,
    /// The client stays long enough after a turn to update the recall index.
    pub updates_recall_index: bool,
    /// Its idle session starts a turn when a job that the model started ends.
    pub wakes_for_jobs: bool,
    /// The client shows one session at a time, so that a new one takes the place of the last.
    pub shows_one_session: bool,
}

impl ClientBehavior {
    pub(crate) fn of(kind: ClientKind) -> Self {
        match kind {
            ClientKind::Person => Self {
                can_answer_questions: true,
                shows_session_tail: true,
                shows_one_session: true,
                shows_credits: true,
                updates_recall_index: true,
                wakes_for_jobs: true,
                ..Self::default()
            },
            ClientKind::Script => Self {
                exits_after_turn: true,
                requires_capable_model: true,
                follows_run_approval: true,
                reports_spending: true,
                selects_models_privately: true,
                ..Self::default()
            },
            ClientKind::Editor => Self { selects_models_privately: true, ..Self::default() },
            ClientKind::RaceEntry => Self { selects_models_privately: true, reports_spending: true, ..Self::default() },
            ClientKind::Program { has_a_user } => {
                Self { can_answer_questions: has_a_user, follows_workspace_model: true, ..Self::default() }
            }
        }
    }
}

/// The mode of the clients that have none of their own.
pub(crate) struct WorkspaceMode(Mutex<Mode>);

impl WorkspaceMode {
    pub(crate) fn new(mode: Mode) -> Self {
        Self(Mutex::new(mode))
    }

    pub(crate) fn get(&self) -> Mode {
        *self.0.lock()
    }
}

/// Whose mode a change applied to.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ModeOwner {
    Client,
    Workspace,
}

pub(crate) struct ClientContext {
    options: ClientOptions,
    behavior: ClientBehavior,
    workspace_settings: Arc<dyn SettingsStore>,
    workspace_mode: Arc<WorkspaceMode>,
    own_mode: Mutex<Option<Mode>>,
    has_prompted: AtomicBool,
    own_settings: Mutex<Option<DerivedSettings>>,
    large_model: Mutex<Option<ModelRef>>,
    small_model: Mutex<Option<ModelRef>>,
    spent: Mutex<Spent>,
    /// The latest undo that the client has previewed.
    previewed: Mutex<Option<UndoPreview>>,
}

/// A client's settings, which are kept for as long as the workspace's do not change.
struct DerivedSettings {
    source: Arc<Settings>,
    derived: Arc<Settings>,
}

/// The state of a session at the time that an undo of it was previewed.
pub(crate) struct UndoPreview {
    pub session: SessionId,
    pub last_message: Option<MessageId>,
}

impl ClientContext {
    pub(crate) fn new(options: ClientOptions, settings: Arc<dyn SettingsStore>, mode: Arc<WorkspaceMode>) -> Self {
        Self {
            behavior: ClientBehavior::of(options.client_kind),
            own_mode: Mutex::new(options.overrides.mode),
            has_prompted: AtomicBool::new(options.overrides.replaces_a_session),
            options,
            workspace_settings: settings,
            workspace_mode: mode,
            own_settings: Mutex::default(),
            large_model: Mutex::default(),
            small_model: Mutex::default(),
            spent: Mutex::default(),
            previewed: Mutex::default(),
        }
    }

    pub(crate) fn behavior(&self) -> ClientBehavior {
        self.behavior
    }

    /// The mode that the user has selected, which is the one that a front end shows.
    pub(crate) fn selected_mode(&self) -> Mode {
        self.own_mode.lock().unwrap_or_else(|| self.workspace_mode.get())
    }

    /// The mode in which the client's calls are judged.
    pub(crate) fn mode(&self) -> Mode {
        let mut mode = self.selected_mode();
        if self.behavior.follows_run_approval && self.workspace_settings.settings().run_approves_all {
            mode.yolo = true;
        }
        mode
    }

    /// Changes the client's own mode if it has one, and else the workspace's.
    pub(crate) fn set_mode(&self, mode: Mode) -> ModeOwner {
        if let Some(own) = self.own_mode.lock().as_mut() {
            *own = mode;
            return ModeOwner::Client;
        }
        *self.workspace_mode.0.lock() = mode;
        ModeOwner::Workspace
    }

    /// The workspace's settings, with this client's rules, variables and system prompt added.
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings_from(self.workspace_settings.settings())
    }

    /// Does what [`Self::settings`] does, for the settings of another workspace.
    pub(crate) fn settings_from(&self, source: Arc<Settings>) -> Arc<Settings> {
        if !self.changes_settings() {
            return source;
        }
        let mut cached = self.own_settings.lock();
        if let Some(cached) = &*cached
            && Arc::ptr_eq(&cached.source, &source)
        {
            return cached.derived.clone();
        }
        let derived = Arc::new(self.derive_settings(&source));
        *cached = Some(DerivedSettings { source, derived: derived.clone() });
        derived
    }

    fn changes_settings(&self) -> bool {
        let ClientOptions { allow, deny, variables, overrides, .. } = &self.options;
        !allow.is_empty()
            || !deny.is_empty()
            || !variables.is_empty()
            || overrides.prompt_overrides != PromptOverrides::default()
    }

    fn derive_settings(&self, source: &Settings) -> Settings {
        let mut settings = source.clone();
        settings.rules.allow.extend_from_slice(&self.options.allow);
        settings.rules.deny.extend_from_slice(&self.options.deny);
        for change in &self.options.variables {
            change.apply(&mut settings);
        }
        let overrides = &self.options.overrides.prompt_overrides;
        if overrides.replacement.is_some() {
            settings.prompt_overrides.replacement.clone_from(&overrides.replacement);
        }
        settings.prompt_overrides.files.extend(overrides.files.clone());
        settings.prompt_overrides.additions.extend_from_slice(&overrides.additions);
        settings
    }

    /// The level of reasoning that the client asks of its main agent.
    pub(crate) fn reasoning_effort(&self) -> Option<&str> {
        self.options.overrides.reasoning_effort.as_deref()
    }

    /// The credentials among the client's own variables, which the workspace does not know.
    pub(crate) fn credentials(&self) -> impl Iterator<Item = Secret> {
        self.options.variables.iter().filter_map(|change| change.credential())
    }

    pub(crate) fn record_prompt(&self) {
        self.has_prompted.store(true, Ordering::Relaxed);
    }

    /// Whether a new session of this client takes the place of one in which it has worked, as after `/new`.
    pub(crate) fn replaces_a_session(&self) -> bool {
        self.behavior().shows_one_session && self.has_prompted.load(Ordering::Relaxed)
    }

    /// The format in which the answer is printed later, if the client's turns start in the background.
    pub(crate) fn background_format(&self) -> Option<OutputFormat> {
        self.options.overrides.background
    }

    pub(crate) fn output_schema(&self) -> Option<&serde_json::Value> {
        self.options.overrides.output_schema.as_ref()
    }

    pub(crate) fn answer_check(&self) -> Option<&dyn AnswerCheck> {
        self.options.answer_check.as_deref()
    }

    /// The warnings about the client's own permission rules.
    pub(crate) fn rule_warnings(&self) -> impl Iterator<Item = String> {
        self.options.allow.iter().chain(&self.options.deny).filter_map(Rule::warning)
    }

    pub(crate) fn limits(&self) -> Limits {
        self.options.overrides.limits
    }

    pub(crate) fn spent(&self) -> Spent {
        *self.spent.lock()
    }

    /// What counts against the client's limits. If it shares its limit on cost, that includes the others' cost.
    pub(crate) fn spent_against_limits(&self) -> Spent {
        match &self.options.shared_cost {
            Some(shared) => Spent { cost: shared.dollars(), unreported_cost: 0.0, ..self.spent() },
            None => self.spent(),
        }
    }

    /// Changes the client's total, and returns the new one.
    pub(crate) fn spend(&self, change: impl FnOnce(&mut Spent)) -> Spent {
        let mut spent = self.spent.lock();
        let cost_before = spent.cost + spent.unreported_cost;
        change(&mut spent);
        if let Some(shared) = &self.options.shared_cost {
            shared.add(spent.cost + spent.unreported_cost - cost_before);
        }
        *spent
    }

    /// Refuses a prompt before anything is paid for it, if the model cannot take it or the client's limit cannot hold.
    pub(crate) fn check_prompt(&self, prompt: &Message, model_name: &ModelRef) -> Result<(), Failure> {
        let settings = self.workspace_settings.settings();
        let (provider, model) = settings.models.lookup(model_name)?;
        if self.behavior.requires_capable_model && !model.supports_attachments && prompt.parts.iter().any(is_image) {
            let failure = Failure::new(format!("{model_name} does not take images"));
            return Err(failure.hint("choose another with --model").of(Kind::Invalid));
        }
        self.limits().check_price(model_name, model, provider.flat_rate)
    }

    pub(crate) fn record_preview(&self, preview: UndoPreview) {
        *self.previewed.lock() = Some(preview);
    }

    /// Returns the client's latest preview if it was of this session, and forgets it.
    pub(crate) fn take_preview(&self, session: &SessionId) -> Option<UndoPreview> {
        self.previewed.lock().take().filter(|preview| preview.session == *session)
    }

    pub(crate) fn select_model(&self, slot: Slot, model: ModelRef) {
        match slot {
            Slot::Large => *self.large_model.lock() = Some(model),
            Slot::Small => *self.small_model.lock() = Some(model),
        }
    }

    /// The model for the client's next turn in a session. `None` leaves the choice to the workspace.
    pub(crate) fn large_model(&self, session_model: Option<ModelRef>) -> Option<ModelRef> {
        if self.behavior.follows_workspace_model {
            return None;
        }
        self.large_model.lock().clone().or(session_model)
    }

    /// The small model that this client has selected, if it has.
    pub(crate) fn small_model(&self) -> Option<ModelRef> {
        self.small_model.lock().clone()
    }
}

fn is_image(part: &Part) -> bool {
    matches!(part, Part::Attachment(Attachment { content: AttachmentContent::Media(_), .. }))
}

#[cfg(test)]
mod tests {
    use crush_domain::permission::Rule;

    use super::*;
    use crate::test_support::{fixed_settings, model, settings};

    fn client(options: ClientOptions, mode: &Arc<WorkspaceMode>) -> ClientContext {
        ClientContext::new(options, fixed_settings(settings()), mode.clone())
    }

    #[test]
    fn a_clients_own_mode_reaches_no_other_client() {
        let workspace_mode = Arc::new(WorkspaceMode::new(Mode::default()));
        let mut options = ClientOptions::from(ClientKind::Person);
        options.overrides.mode = Some(Mode::default());
        let independent = client(options, &workspace_mode);
        let follower = client(ClientKind::Person.into(), &workspace_mode);

        assert_eq!(independent.set_mode(Mode { yolo: true, ..Mode::default() }), ModeOwner::Client);
        assert_eq!(follower.set_mode(Mode { plan: true, ..Mode::default() }), ModeOwner::Workspace);
        assert!(independent.mode().yolo && !independent.mode().plan);
        assert!(workspace_mode.get().plan && !follower.mode().yolo);
    }

    #[test]
    fn a_clients_settings_hold_its_rules_and_are_derived_once() {
        let options = ClientOptions { deny: vec![Rule::parse("bash").unwrap()], ..ClientKind::Script.into() };
        let client = client(options, &Arc::new(WorkspaceMode::new(Mode::default())));
        assert!(client.settings().rules.disabling("bash", "execute").is_some());
        assert!(Arc::ptr_eq(&client.settings(), &client.settings()));
    }

    #[test]
    fn a_program_follows_the_workspaces_model() {
        let mode = Arc::new(WorkspaceMode::new(Mode::default()));
        let program = client(ClientKind::Program { has_a_user: false }.into(), &mode);
        assert_eq!(program.large_model(Some(model("big"))), None);
        assert_eq!(client(ClientKind::Person.into(), &mode).large_model(Some(model("big"))), Some(model("big")));
    }
}
