//! The simple menus: what each one lists, and what picking an entry means.

use crush_domain::model::ModelRef;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::settings::preferences::{Notifications, Preference, Preferences};
use crush_domain::text::one_line;
use crush_ports::protocol::{Account, Command, ModelView, Reasoning, ServerState, ServerView};

use super::menu::Menu;
use super::picker::Entry;
use super::reaction::{AfterSignIn, ChatChoice, Choice, SessionChoice};
use crate::effect::Effect;
use crate::theme::{AUTO, BUILT_IN};
use crate::widgets::text::{pluralize, shorten};

const HISTORY_WIDTH: u16 = 100;
const REWIND_WIDTH: u16 = 72;
const SERVERS_WIDTH: u16 = 73;
const MAX_PROMPT_LENGTH: usize = 300;
const MAX_SERVER_STATE_WIDTH: usize = 45;

/// A value in the theme menu.
#[derive(Clone)]
pub(crate) struct ThemeName(pub String);

/// A value in the menu of reasoning efforts.
#[derive(Clone)]
pub(crate) struct Effort {
    model: ModelRef,
    reasoning: Reasoning,
}

/// Makes the menu of earlier prompts. It opens empty, and gets its [`history_entries`] once they have been fetched.
pub(crate) fn history() -> Menu<String> {
    Menu::new("Prompt history", Vec::new(), |prompt| ChatChoice::EarlierPrompt(prompt).into()).with_width(HISTORY_WIDTH)
}

pub(crate) fn history_entries(prompts: &[String]) -> Vec<Entry<String>> {
    prompts.iter().map(|prompt| Entry::new(prompt.clone(), prompt)).collect()
}

/// Makes the menu of a session's prompts, with the latest first.
pub(crate) fn rewind_points<'a>(prompts: impl Iterator<Item = &'a Message>) -> Menu<MessageId> {
    let mut entries = Vec::new();
    for (index, prompt) in prompts.enumerate() {
        let label = one_line(prompt.text(), MAX_PROMPT_LENGTH);
        entries.push(Entry { detail: (index + 1).to_string(), ..Entry::new(prompt.id.clone(), &label) });
    }
    entries.reverse();
    Menu::new("Rewind to before", entries, |id| SessionChoice::PreviewRewind(id).into()).with_width(REWIND_WIDTH)
}

pub(crate) fn reasoning_efforts(view: &ModelView) -> Menu<Effort> {
    let mut entries = Vec::new();
    for level in &view.model.reasoning_levels {
        let effort = Effort {
            model: ModelRef::new(&view.provider, &view.model.id),
            reasoning: Reasoning { effort: Some(level.clone()), ..view.reasoning },
        };
        let detail = if *level == view.model.default_reasoning_effort { "default" } else { "" };
        let is_current = view.reasoning.effort.as_ref() == Some(level);
        entries.push(Entry { detail: detail.to_owned(), is_current, ..Entry::new(effort, level) });
    }
    Menu::new("Reasoning effort", entries, choose_effort)
}

fn choose_effort(effort: Effort) -> Choice {
    let Effort { model, reasoning } = effort;
    let notice = format!("Reasoning effort is {}", reasoning.effort.as_deref().unwrap_or_default());
    Choice::Effect(Effect::send_and_tell(Command::SetReasoning { model, reasoning }, notice))
}

pub(crate) fn notification_styles(current: Notifications) -> Menu<Notifications> {
    const STYLES: [(Notifications, &str, &str); 5] = [
        (Notifications::Auto, "auto", "whichever reaches you"),
        (Notifications::Native, "native", "the system's own"),
        (Notifications::Osc, "osc", "the terminal's own"),
        (Notifications::Bell, "bell", "a beep"),
        (Notifications::Disabled, "disabled", ""),
    ];
    let mut entries = Vec::new();
    for (style, name, detail) in STYLES {
        entries.push(Entry { detail: detail.to_owned(), is_current: style == current, ..Entry::new(style, name) });
    }
    Menu::new("Notification style", entries, choose_notification_style)
}

fn choose_notification_style(style: Notifications) -> Choice {
    Choice::Effect(Effect::send(Command::SetPreference { preference: Preference::Notifications(style) }))
}

pub(crate) fn themes(preferences: &Preferences) -> Menu<ThemeName> {
    let current = if preferences.theme.is_empty() { AUTO } else { &preferences.theme };
    let mut entries = Vec::new();
    for name in theme_names(preferences) {
        let detail = if name == AUTO { "as the terminal is" } else { "" };
        let is_current = name.eq_ignore_ascii_case(current);
        entries.push(Entry { detail: detail.to_owned(), is_current, ..Entry::new(ThemeName(name.to_owned()), name) });
    }
    Menu::new("Theme", entries, |name| Choice::Theme(name.0))
}

/// Returns the names of the built-in themes, followed by those of the user's own.
pub(crate) fn theme_names(preferences: &Preferences) -> Vec<&str> {
    let user_themes = preferences.themes.keys().map(String::as_str).filter(|name| !BUILT_IN.contains(name));
    BUILT_IN.into_iter().chain(user_themes).collect()
}

/// Makes the menu of MCP servers. Signing in to a server that needs no sign-in connects it again.
pub(crate) fn mcp_servers(servers: &[ServerView]) -> Menu<Account> {
    let mut entries = Vec::new();
    for server in servers {
        let detail = match &server.state {
            ServerState::Disabled => continue,
            ServerState::Ready => pluralize(server.tools, "tool"),
            state => shorten(&state.to_string(), MAX_SERVER_STATE_WIDTH),
        };
        entries.push(Entry { detail, ..Entry::new(Account::Mcp(server.name.clone()), &server.name) });
    }
    Menu::new("Sign in, or connect again", entries, choose_server).with_width(SERVERS_WIDTH)
}

fn choose_server(account: Account) -> Choice {
    let next_step = AfterSignIn::Tell(format!("{} is connected", account.name()));
    Choice::SignIn { account, next_step }
}
