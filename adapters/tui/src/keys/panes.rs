//! The half of the key table that applies while no dialog has the keyboard. The palette lists its entries in this
//! order.

use super::action::Scroll::{Bottom, HalfPages, Lines, Top};
use super::action::{Action as A, AppCommand as C};
use super::binding::{Binding, bind};
use super::scope::Scope as S;

/// Binds a command that the user can rebind under `name`.
const fn run(scope: S, keys: &'static [&'static str], command: C, name: &'static str) -> Binding {
    bind(scope, keys, A::Run(command)).named(name)
}

const fn global(keys: &'static [&'static str], command: C, name: &'static str) -> Binding {
    run(S::Global, keys, command, name)
}

pub(super) const BINDINGS: &[Binding] = &[
    run(S::Prompt, &["ctrl+x"], C::Answer, "answer").help("answer").palette("Answer the Prompt", "permission"),
    global(&["ctrl+p"], C::Palette, "commands").help("commands"),
    global(&["ctrl+n"], C::NewSession, "new_session").palette("New Session", "clear"),
    global(&["ctrl+s"], C::Sessions, "sessions").help("sessions").palette("Sessions", "resume"),
    global(&["ctrl+l", "ctrl+m"], C::Models, "models").help("models").palette("Switch Model", "models"),
    global(&[], C::Summarize, "summarize").palette("Summarize Session", "compact"),
    global(&[], C::Thinking, "toggle_thinking").palette("Thinking Mode", "reasoning"),
    global(&[], C::Effort, "reasoning_effort").palette("Select Reasoning Effort", "thinking"),
    global(&[], C::Sidebar, "toggle_sidebar").palette("Toggle Sidebar", "compact"),
    global(&["ctrl+f"], C::PickImage, "attach_image").palette("Open File Picker", "image attach"),
    global(&["ctrl+o"], C::ExternalEditor, "external_editor").palette("Open External Editor", ""),
    global(&["ctrl+t", "ctrl+space"], C::Pills, "toggle_pills").palette("Toggle", "todos"),
    global(&[], C::Queue, "queue").palette("Edit Queued Prompts", "withdraw"),
    // tmux keeps the first of these for itself.
    global(&["ctrl+b", "alt+j"], C::Jobs, "jobs").palette("Background Jobs", "processes"),
    global(&["alt+/", "f3"], C::Search, "search").palette("Search Transcript", "find"),
    global(&["ctrl+r", "alt+r"], C::SearchHistory, "search_history").palette("Search Prompt History", ""),
    global(&[], C::McpServers, "mcp_servers").palette("MCP Servers", "login reconnect"),
    global(&[], C::Docker, "toggle_docker_mcp").palette("Docker MCP Catalog", ""),
    global(&[], C::Notifications, "notification_style").palette("Notification Style", ""),
    global(&["shift+tab"], C::NextMode, "next_mode").palette("Switch Mode", "accept edits"),
    global(&["ctrl+y"], C::Yolo, "toggle_yolo").palette("Toggle Yolo Mode", ""),
    global(&["ctrl+g"], C::Help, "help").help("more").palette("Toggle Help", "keys"),
    global(&[], C::Initialize, "initialize").palette("Initialize Project", ""),
    global(&[], C::Context, "context").palette("Context Usage", "tokens window"),
    global(&["alt+u"], C::Undo, "undo").palette("Undo Last Turn", "revert"),
    global(&["alt+y"], C::Redo, "redo").palette("Redo", ""),
    global(&[], C::Rewind, "rewind").palette("Rewind to a Prompt", "checkpoint restore"),
    global(&[], C::Fork, "fork").palette("Fork Session", "branch"),
    global(&[], C::Changes, "changes").palette("Review Changes", "diff"),
    global(&[], C::Cost, "cost").palette("Cost", "bill cache"),
    global(&[], C::Theme, "theme").palette("Switch Theme", "colors colours"),
    global(&[], C::Background, "toggle_background").palette("Background Color", "transparent"),
    global(&["ctrl+d"], C::Details, "details"),
    global(&["ctrl+z"], C::Suspend, "suspend"),
    global(&["tab"], C::SwitchFocus, "switch_focus").help("chat"),
    bind(S::Global, &["pgup"], A::Scroll(HalfPages(-2))).named("page_up"),
    bind(S::Global, &["pgdown"], A::Scroll(HalfPages(2))).named("page_down"),
    bind(S::Global, &["ctrl+end"], A::Scroll(Bottom)).named("follow"),
    run(S::Always, &["ctrl+c"], C::Quit, "quit").help("quit").palette("Quit", "exit"),
    run(S::Queued, &["esc"], C::ClearQueue, "clear_queue").help("clear queue"),
    run(S::Queued, &["alt+up"], C::EditQueued, "edit_queued").help("edit queued"),
    run(S::Busy, &["esc"], C::Cancel, "cancel").help("cancel"),
    run(S::Busy, &["alt+z"], C::MoveToBackground, "move_to_background"),
    bind(S::Editor, &["enter"], A::Accept).named("send"),
    bind(S::Editor, &["ctrl+j", "shift+enter", "alt+enter"], A::Newline).named("newline").help("newline"),
    bind(S::Editor, &["up"], A::Previous).named("history_previous"),
    bind(S::Editor, &["down"], A::Next).named("history_next"),
    run(S::Editor, &["ctrl+v", "super+v"], C::Paste, "paste"),
    bind(S::Editor, &["esc"], A::Back),
    bind(S::Chips, &["ctrl+r"], A::Delete).named("detach").help("detach"),
    bind(S::Removing, &["r"], A::DeleteAll).help("remove all, or a digit for one"),
    bind(S::Removing, &["esc"], A::Back).help("keep"),
    bind(S::Completions, &["up"], A::Previous).help("move"),
    bind(S::Completions, &["down"], A::Next).help("move"),
    bind(S::Completions, &["enter", "tab", "ctrl+y"], A::Accept).help("attach"),
    bind(S::Completions, &["ctrl+p"], A::Insert(-1)),
    bind(S::Completions, &["ctrl+n"], A::Insert(1)),
    bind(S::Completions, &["esc"], A::Back).help("close"),
    bind(S::Pills, &["left", "right"], A::Run(C::SwitchPill)).help("to-dos/queue"),
    bind(S::Transcript, &["up", "k", "ctrl+k"], A::Scroll(Lines(-1))).named("scroll_up").help("scroll"),
    bind(S::Transcript, &["down", "j", "ctrl+j"], A::Scroll(Lines(1))).named("scroll_down").help("scroll"),
    bind(S::Transcript, &["K", "shift+up"], A::Previous).named("previous_item").help("select"),
    bind(S::Transcript, &["J", "shift+down"], A::Next).named("next_item").help("select"),
    bind(S::Transcript, &["space"], A::Expand).named("expand").help("expand"),
    bind(S::Transcript, &["c", "y"], A::Copy).named("copy").help("copy"),
    run(S::Transcript, &["/"], C::Search, "chat_search").help("search"),
    run(S::Transcript, &["tab", "esc"], C::SwitchFocus, "leave_chat").help("editor"),
    run(S::Transcript, &["right", "l"], C::FocusSidebar, "focus_sidebar"),
    bind(S::Transcript, &["H", "shift+left"], A::Sideways(-1)).named("scroll_left"),
    bind(S::Transcript, &["L", "shift+right"], A::Sideways(1)).named("scroll_right"),
    bind(S::Transcript, &["u"], A::Scroll(HalfPages(-1))).named("half_page_up"),
    bind(S::Transcript, &["d"], A::Scroll(HalfPages(1))).named("half_page_down"),
    bind(S::Transcript, &["b"], A::Scroll(HalfPages(-2))).named("chat_page_up"),
    bind(S::Transcript, &["f"], A::Scroll(HalfPages(2))).named("chat_page_down"),
    bind(S::Transcript, &["g", "home"], A::Scroll(Top)).named("top"),
    bind(S::Transcript, &["G", "end"], A::Scroll(Bottom)).named("bottom"),
    bind(S::Sidebar, &["up", "k", "ctrl+k"], A::Scroll(Lines(-4))).named("sidebar_up").help("scroll"),
    bind(S::Sidebar, &["down", "j", "ctrl+j"], A::Scroll(Lines(4))).named("sidebar_down").help("scroll"),
    bind(S::Sidebar, &["g", "home"], A::Scroll(Top)).named("sidebar_top"),
    bind(S::Sidebar, &["G", "end"], A::Scroll(Bottom)).named("sidebar_bottom"),
    run(S::Sidebar, &["left", "h"], C::FocusTranscript, "leave_sidebar").help("chat"),
    bind(S::Search, &["enter", "up", "ctrl+p", "f3"], A::Previous).help("earlier"),
    bind(S::Search, &["down", "ctrl+n", "shift+enter"], A::Next).help("later"),
    bind(S::Search, &["esc"], A::Back).help("close"),
];
