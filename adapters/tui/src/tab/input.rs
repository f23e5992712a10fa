//! Routes what the user does. An input is offered to the layers from the top down: the keys that always apply, the top
//! dialog, and then the screen. Commands, and the choices made in dialogs, go to the part that they concern.

use crush_domain::permission::Mode;
use crush_domain::settings::preferences::Preference;
use crush_ports::protocol::Command;

use super::availability::{self, Availability};
use super::{Tab, TabRequest};
use crate::dialog::{
    AgentAction, Choice, Help, Images, Initialize, Jobs, Palette, Reaction, Sessions, SignIn, Yolo, menus,
};
use crate::effect::{AppEffect, DialogEffect, Effect};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Scope};
use crate::screen::{STILL_WORKING, ScreenAction};
use crate::state::SessionSummary;

impl Tab {
    pub(crate) fn handle_input(&mut self, input: &Input) {
        if self.is_key_for(input, Scope::Always, AppCommand::Quit) {
            self.requests.push_back(TabRequest::AskToQuit);
        } else if self.is_key_for(input, Scope::Editor, AppCommand::Paste) {
            self.screen.paste_clipboard(&mut self.effects);
        } else if self.is_key_for(input, Scope::Prompt, AppCommand::Answer) && self.dialogs.is_answering() {
            self.dialogs.toggle_answering();
        } else if self.is_key_for(input, Scope::Prompt, AppCommand::Answer) && self.leaves_answer_key_to_others() {
            self.requests.push_back(TabRequest::Run(AppCommand::Answer));
        } else {
            if !self.has_had_input {
                self.has_had_input = true;
                self.screen.prefetch_files(&mut self.effects);
            }
            self.offer_to_layers(input);
        }
        self.start_due_work();
    }

    /// Does what the user has chosen for this session in another tab. If the session is still opening, that waits.
    pub(crate) fn act(&mut self, action: AgentAction) {
        let Some(session) = self.screen.session_id().cloned() else {
            self.action_on_opening = Some(action);
            return;
        };
        match action {
            AgentAction::Open => {}
            AgentAction::Answer if self.is_answering() => {}
            AgentAction::Answer => self.run_command(AppCommand::Answer),
            AgentAction::Apply => self.run_command(AppCommand::Apply),
            AgentAction::Steer(text) => self.send(text.as_str().into()),
            AgentAction::Stop => self.effects.push(AppEffect::SendAtOnce(Command::Cancel { session })),
        }
        self.start_due_work();
    }

    /// Whether the keyboard is on a prompt or a form, or will be once the session has opened.
    pub(crate) fn is_answering(&self) -> bool {
        self.dialogs.is_answering()
            || self.screen.is_answering()
            || matches!(self.action_on_opening, Some(AgentAction::Answer))
    }

    /// Whether the answer key is for another session, because nothing here has a use for it.
    fn leaves_answer_key_to_others(&self) -> bool {
        let has_use = !self.dialogs.is_empty() || self.screen.has_form() || self.screen.has_selected_text();
        !has_use && self.others.iter().any(SessionSummary::is_waiting)
    }

    fn is_key_for(&self, input: &Input, scope: Scope, command: AppCommand) -> bool {
        let Some(key) = input.key() else { return false };
        self.workspace.keys().action(&[scope], key) == Some(Action::Run(command))
    }

    fn offer_to_layers(&mut self, input: &Input) {
        if self.dialogs.is_waiting() {
            let action = self.screen.action_for(input, self.workspace.keys(), &self.dialogs);
            // Starting to work puts off the offer to initialise the project until the next start.
            if action != Some(Action::Run(AppCommand::Answer)) {
                self.dialogs.close::<Initialize>();
            }
        }
        if let Some(reaction) = self.dialogs.handle_input(input) {
            return self.handle_reaction(reaction, input);
        }
        let (screen, mut context) = self.screen_and_context();
        if let Some(action) = screen.handle_input(input, &mut context) {
            self.handle_screen_action(action);
        }
    }

    pub(super) fn handle_screen_action(&mut self, action: ScreenAction) {
        match action {
            ScreenAction::Run(command) => self.run_command(command),
            ScreenAction::AskToQuit => self.requests.push_back(TabRequest::AskToQuit),
            ScreenAction::Race(prompt) => self.requests.push_back(TabRequest::Race(prompt)),
            ScreenAction::Replay(input) => self.handle_input(&input),
        }
    }

    /// Acts on the top dialog's reaction to `input`. A dialog closes before its choice is handled, since that may open
    /// another.
    fn handle_reaction(&mut self, reaction: Reaction, input: &Input) {
        match reaction {
            Reaction::Handled => {}
            Reaction::Close => {
                self.dialogs.close_top();
                self.banner.dismiss();
            }
            Reaction::PassOn => {
                self.dialogs.close_top();
                self.offer_to_layers(input);
            }
            Reaction::Warn(text) => self.banner.warn(text),
            Reaction::Run(effects) => self.effects.push_all(effects),
            Reaction::Submit(effects) => {
                self.dialogs.stop_answering();
                self.banner.dismiss();
                self.effects.push_all(effects);
            }
            Reaction::Stay(choice) => self.handle_choice(choice),
            Reaction::Done(choice) => {
                self.dialogs.close_top();
                self.handle_choice(choice);
            }
        }
    }

    fn handle_choice(&mut self, choice: Choice) {
        match choice {
            Choice::Chat(choice) => {
                let (screen, mut context) = self.screen_and_context();
                screen.handle_choice(choice, &mut context);
            }
            Choice::Command(command) => self.run_command(command),
            Choice::Effect(effect) => self.effects.push(effect),
            Choice::Root(choice) => self.requests.push_back(TabRequest::Choose(choice)),
            Choice::RefuseTrust => {}
            Choice::EnableYolo => self.set_mode(Mode { yolo: true, ..self.workspace.mode() }),
            Choice::Theme(name) => {
                self.workspace.set_theme(name.clone());
                self.save_preference(Preference::Theme(name));
            }
            Choice::Model(choice) => self.model_setup().select(&choice),
            Choice::SignIn { account, next_step } => {
                self.dialogs.open(SignIn::new(account.clone(), next_step));
                self.effects.push(AppEffect::SignIn(account));
            }
        }
    }

    fn availability(&self) -> Availability<'_> {
        Availability {
            workspace: &self.workspace,
            screen: &self.screen,
            others: &self.others,
            has_dialog: !self.dialogs.is_empty(),
            has_external_editor: self.has_external_editor,
        }
    }

    /// Runs a command from a key or the palette, or says why it cannot run now.
    fn run_command(&mut self, command: AppCommand) {
        self.banner.dismiss();
        if let Some(reason) = self.availability().disabled_reason(command) {
            return self.banner.info(reason);
        }
        let screen = &self.screen;
        if availability::must_wait(command, screen) {
            return self.banner.warn(STILL_WORKING);
        }
        let mode = self.workspace.mode();
        let preferences = self.workspace.preferences();
        match command {
            AppCommand::Quit
            | AppCommand::NewSession
            | AppCommand::NewWorktreeSession
            | AppCommand::NextSession
            | AppCommand::PreviousSession
            | AppCommand::CloseSession
            | AppCommand::Agents
            | AppCommand::SendToBackground
            | AppCommand::Race => self.requests.push_back(TabRequest::Run(command)),
            AppCommand::Answer if self.leaves_answer_key_to_others() => {
                self.requests.push_back(TabRequest::Run(command));
            }
            AppCommand::Suspend if self.others.iter().any(SessionSummary::has_turn) => {
                self.banner.warn("Another session is still working, and would stop too.");
            }
            AppCommand::Suspend => self.effects.push(Effect::Suspend),
            AppCommand::Answer if self.dialogs.has_prompt_on_top() => self.dialogs.toggle_answering(),
            AppCommand::Help => self.dialogs.open(Help::new(self.workspace.keys().clone())),
            AppCommand::Palette => {
                self.dialogs.open(Palette::new(self.availability().palette_items(), self.workspace.keys().clone()));
                self.effects.push(DialogEffect::ListCommands);
            }
            AppCommand::Sessions => {
                self.dialogs.open(Sessions::new(screen.session_id().cloned()));
                self.effects.push(DialogEffect::ListSessions);
            }
            AppCommand::Jobs => {
                self.dialogs.open(Jobs::default());
                self.effects.push(DialogEffect::ListJobs);
            }
            AppCommand::PickImage => {
                let base_dirs = self.workspace.base_dirs();
                self.dialogs.open(Images::new(base_dirs.clone()));
                self.effects.push(DialogEffect::ListFolder(base_dirs.cwd.clone().unwrap_or_default()));
            }
            AppCommand::Models => self.model_setup().open_picker(),
            AppCommand::Thinking => self.model_setup().toggle_thinking(),
            AppCommand::Effort => self.model_setup().open_effort_menu(),
            AppCommand::Yolo if mode.yolo => self.set_mode(Mode { yolo: false, ..mode }),
            AppCommand::Yolo => self.dialogs.open(Yolo::new()),
            AppCommand::NextMode => self.set_mode(mode.next()),
            AppCommand::Sidebar => self.save_preference(Preference::Compact(!preferences.compact)),
            AppCommand::Background => self.save_preference(Preference::Transparent(!preferences.transparent)),
            AppCommand::Theme => self.dialogs.open(menus::themes(preferences)),
            AppCommand::Notifications => self.dialogs.open(menus::notification_styles(preferences.notifications)),
            AppCommand::McpServers => self.dialogs.open(menus::mcp_servers(self.workspace.mcp_servers())),
            AppCommand::Docker => self.toggle_docker_mcp(),
            _ => {
                let (screen, mut context) = self.screen_and_context();
                screen.run_command(command, &mut context);
            }
        }
    }

    fn toggle_docker_mcp(&mut self) {
        let enabled = !self.workspace.has_docker_mcp();
        let notice = format!("Docker's MCP catalog is {}", if enabled { "on" } else { "off" });
        self.effects.push(Effect::send_and_tell(Command::SetDockerMcp { enabled }, notice));
    }

    fn set_mode(&mut self, mode: Mode) {
        self.effects.send(Command::SetMode { mode });
    }

    fn save_preference(&mut self, preference: Preference) {
        self.effects.send(Command::SetPreference { preference });
    }
}
