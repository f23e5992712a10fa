//! MCP servers: their states, and what the user can do about them.

use crush_domain::settings::integration::DOCKER;
use crush_ports::protocol::{Account, Command, ServerState, ServerView};

use super::App;
use crate::dialog::Menu;
use crate::dialog::picker::Entry;
use crate::widgets::text::{pluralize, shorten};

const MENU_WIDTH: u16 = 73;

impl App {
    pub(super) fn mcp_servers(&self) -> &[ServerView] {
        self.workspace.as_ref().map_or(&[], |workspace| &workspace.mcp_servers)
    }

    pub(super) fn pick_server(&mut self) {
        let entry = |server: &ServerView| {
            let detail = match &server.state {
                ServerState::Ready => pluralize(server.tools, "tool"),
                state => shorten(&state.to_string(), 45),
            };
            Entry::plain(server.name.clone(), &server.name, &detail, false)
        };
        let connect = |app: &mut App, name: String| {
            let news = format!("{name} is connected");
            app.sign_in(Account::Mcp(name), Box::new(move |app| app.succeed(&news)));
        };
        let entries = self.mcp_servers().iter().filter(|it| it.state != ServerState::Disabled).map(entry).collect();
        self.dialogs.open(Menu::new("Sign in, or connect again", entries, connect).with_width(MENU_WIDTH));
    }

    pub(super) fn has_docker(&self) -> bool {
        self.mcp_servers().iter().any(|server| server.name == DOCKER)
    }

    pub(super) fn toggle_docker(&mut self) {
        let enabled = !self.has_docker();
        let news = format!("Docker's MCP catalog is {}", if enabled { "on" } else { "off" });
        self.send_and_tell(Command::SetDockerMcp { enabled }, news);
    }
}
