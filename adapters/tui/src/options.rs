//! How the interface starts, and what the environment says of the terminal.

use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::session::SessionId;

/// SSH passes `TERM` on but not `COLORTERM`.
const TRUE_COLOR_TERMS: [&str; 6] = ["alacritty", "direct", "foot", "ghostty", "kitty", "wezterm"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Colors {
    None,
    /// The sixteen that the user's terminal defines.
    Basic,
    #[default]
    Indexed,
    True,
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The session to open at once.
    pub session: Option<SessionId>,
    /// Sent as soon as it can be.
    pub prompt: Option<String>,
    pub colors: Colors,
    /// Shown as `~` in paths.
    pub(crate) home: Option<PathBuf>,
    /// For a terminal that does not answer when it is asked.
    pub(crate) seems_light: bool,
    pub(crate) has_progress_bar: bool,
    /// The system's own notifications would show on another machine, or under another program's name.
    pub(crate) prefers_terminal_notifications: bool,
    pub(crate) is_in_tmux: bool,
}

impl Options {
    pub fn from_env(env: &Environment) -> Self {
        let has = |name| env.path(name).is_some();
        let [term, program] = ["TERM", "TERM_PROGRAM"].map(|name| env.get(name).unwrap_or_default().to_lowercase());
        let colors = match env.get("COLORTERM") {
            _ if has("NO_COLOR") || term == "dumb" => Colors::None,
            Some("truecolor" | "24bit") => Colors::True,
            _ if TRUE_COLOR_TERMS.iter().any(|name| term.contains(name)) => Colors::True,
            _ if cfg!(windows) && term.is_empty() => Colors::True,
            _ if term.contains("256") || has("COLORTERM") => Colors::Indexed,
            _ => Colors::Basic,
        };
        Self {
            session: None,
            prompt: None,
            colors,
            home: env.path("HOME"),
            seems_light: matches!(env.get("COLORFGBG").and_then(|both| both.rsplit(';').next()), Some("7" | "15")),
            has_progress_bar: has("WT_SESSION") || matches!(&*program, "ghostty" | "iterm.app" | "rio"),
            prefers_terminal_notifications: has("SSH_TTY") || cfg!(any(target_os = "macos", target_os = "illumos")),
            is_in_tmux: has("TMUX"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_tells_how_many_colours_there_are() {
        for (variables, colors) in [
            ("TERM=xterm", Colors::Basic),
            ("TERM=linux NO_COLOR=", Colors::Basic),
            ("TERM=tmux-256color", Colors::Indexed),
            ("TERM=xterm-kitty", Colors::True),
            ("TERM=screen COLORTERM=truecolor", Colors::True),
            ("TERM=xterm-kitty NO_COLOR=1", Colors::None),
        ] {
            let mut env = Environment::default();
            variables.split(' ').filter_map(|pair| pair.split_once('=')).for_each(|(name, value)| env.set(name, value));
            assert_eq!(Options::from_env(&env).colors, colors, "{variables}");
        }
    }
}
