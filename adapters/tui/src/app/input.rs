//! Routes what the user does. An input is offered to the layers from the top down: the keys that always apply, the top
//! dialog, and then the active screen. Commands, and the choices made in dialogs, go to the part that they concern.

use crush_domain::permission::Mode;
use crush_domain::settings::preferences::Preference;
use crush_ports::protocol::Command;

use super::App;
use super::availability::{self, Availability};
use crate::dialog::{
    Choice, Help, Images, Initialize, Jobs, Models, Palette, Quit, Reaction, Sessions, SignIn, Yolo, menus,
};
use crate::effect::{AppEffect, DialogEffect, Effect};
use crate::input::{Input, Report};
use crate::keys::{Action, AppCommand, Scope};
use crate::screen::{STILL_WORKING, ScreenAction};

impl App {
    pub(crate) fn handle_input(&mut self, input: &Input) {
        if let Input::Report(report) = input {
            self.handle_report(*report);
        } else if self.is_key_for(input, Scope::Always, AppCommand::Quit) {
            self.ask_to_quit();
        } else if self.is_key_for(input, Scope::Editor, AppCommand::Paste) {
            self.screens.active_mut().paste_clipboard(&mut self.effects);
        } else if self.is_key_for(input, Scope::Prompt, AppCommand::Answer) && self.dialogs.is_answering() {
            self.dialogs.toggle_answering();
        } else {
            if !self.has_had_input {
                self.has_had_input = true;
                self.screens.active().prefetch_files(&mut self.effects);
            }
            self.offer_to_layers(input);
        }
        self.start_due_work();
    }

    /// Handles what was typed before the first frame, which cannot have been meant for the welcome dialog.
    pub(crate) fn handle_typed_ahead(&mut self, inputs: &[Input]) {
        if inputs.iter().any(|input| matches!(input, Input::Key(_) | Input::Paste(_))) {
            self.dialogs.make_wait::<Models>();
        }
        for input in inputs {
            self.handle_input(input);
        }
    }

    fn handle_report(&mut self, report: Report) {
        match report {
            Report::Background(color) => self.appearance.set_background(color, self.workspace.preferences()),
            Report::Focus(is_focused) => self.attention.set_focused(is_focused),
            Report::RichNotifications => self.attention.enable_rich_notifications(),
        }
    }

    fn is_key_for(&self, input: &Input, scope: Scope, command: AppCommand) -> bool {
        let Some(key) = input.key() else { return false };
        self.workspace.keys().action(&[scope], key) == Some(Action::Run(command))
    }

    fn offer_to_layers(&mut self, input: &Input) {
        if self.dialogs.is_waiting() {
            let action = self.screens.active().action_for(input, self.workspace.keys(), &self.dialogs);
            // Starting to work puts off the offer to initialise the project until the next start.
            if action != Some(Action::Run(AppCommand::Answer)) {
                self.dialogs.close::<Initialize>();
            }
        }
        if let Some(reaction) = self.dialogs.handle_input(input) {
            return self.handle_reaction(reaction, input);
        }
        let (screen, mut context) = self.active_screen();
        if let Some(action) = screen.handle_input(input, &mut context) {
            self.handle_screen_action(action);
        }
    }

    pub(super) fn handle_screen_action(&mut self, action: ScreenAction) {
        match action {
            ScreenAction::Run(command) => self.run_command(command),
            ScreenAction::AskToQuit => self.ask_to_quit(),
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
                let (screen, mut context) = self.active_screen();
                screen.handle_choice(choice, &mut context);
            }
            Choice::Command(command) => self.run_command(command),
            Choice::Effect(effect) => self.effects.push(effect),
            Choice::Quit => self.has_quit = true,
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
            screen: self.screens.active(),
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
        let screen = self.screens.active();
        if availability::must_wait(command, screen) {
            return self.banner.warn(STILL_WORKING);
        }
        let mode = self.workspace.mode();
        let preferences = self.workspace.preferences();
        match command {
            AppCommand::Quit if screen.owns_turn() => self.ask_to_quit(),
            AppCommand::Quit => self.has_quit = true,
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
                let (screen, mut context) = self.active_screen();
                screen.run_command(command, &mut context);
            }
        }
    }

    /// Asks the user to confirm. Asking again while that question is on top is the confirmation.
    fn ask_to_quit(&mut self) {
        if self.dialogs.top_is::<Quit>() {
            self.has_quit = true;
        }
        let stops_turn = self.screens.active().owns_turn();
        self.dialogs.open(Quit::new(stops_turn, self.workspace.keys().key_for(AppCommand::Quit)));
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
