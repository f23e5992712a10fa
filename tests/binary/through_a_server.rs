//! The front ends' own tests once more, with the workspace in a server. `Machine` goes by this module's name.

#![expect(clippy::duplicate_mod, reason = "one suite runs on both transports")]

use super::{bash, broken_project, signal};

#[path = "finishing.rs"]
mod finishing;
#[path = "hooks.rs"]
mod hooks;
#[path = "mcp.rs"]
mod mcp;
#[path = "permissions.rs"]
mod permissions;
#[path = "planning.rs"]
mod planning;
#[path = "run.rs"]
mod run;
#[path = "scripting.rs"]
mod scripting;
#[path = "sessions.rs"]
mod sessions;
#[path = "specialists.rs"]
mod specialists;
#[path = "sub_agents.rs"]
mod sub_agents;
#[path = "tui.rs"]
mod tui;
#[path = "tui_managing.rs"]
mod tui_managing;
#[path = "tui_past.rs"]
mod tui_past;
