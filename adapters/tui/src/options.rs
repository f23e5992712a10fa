//! How the interface starts, and what the environment says about the terminal.

use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::session::SessionId;

/// A `TERM` that contains one of these has true colour. They are needed because SSH passes on `TERM` but not `COLORTERM`.
const TRUE_COLOR_TERMS: [&str; 6] = ["alacritty", "direct", "foot", "ghostty", "kitty", "wezterm"];

/// How many colours the terminal can show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Colors {
    None,
    /// The sixteen colours that the user's terminal defines.
    Basic,
    /// The palette of 256 colours.
    #[default]
    Indexed,
    True,
}

/// What the interface does first, and what it may expect of the terminal.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The session to open at once.
    pub session: Option<SessionId>,
    /// A prompt to send as soon as there is a model for it.
    pub prompt: Option<String>,
    pub colors: Colors,
    /// The user's home folder, which paths show as `~`.
    pub(crate) home: Option<PathBuf>,
    /// Whether the environment suggests a light background. It counts only if the terminal does not report its own.
    pub(crate) seems_light: bool,
    pub(crate) has_progress_bar: bool,
    /// Whether the system's own notifications would show on another machine, or under another program's name.
    pub(crate) prefers_terminal_notifications: bool,
    pub(crate) is_in_tmux: bool,
}

impl Options {
    pub fn from_env(env: &Environment) -> Self {
        let program = env.get("TERM_PROGRAM").unwrap_or_default().to_lowercase();
        // The variable ends with the number of the background colour, and 7 and 15 are the two whites.
        let background = env.get("COLORFGBG").and_then(|colors| colors.rsplit(';').next());
        Self {
            session: None,
            prompt: None,
            colors: detect_colors(env),
            home: env.path("HOME"),
            seems_light: matches!(background, Some("7" | "15")),
            has_progress_bar: is_set(env, "WT_SESSION") || matches!(program.as_str(), "ghostty" | "iterm.app" | "rio"),
            prefers_terminal_notifications: is_set(env, "SSH_TTY")
                || cfg!(any(target_os = "macos", target_os = "illumos")),
            is_in_tmux: is_set(env, "TMUX"),
        }
    }
}

fn detect_colors(env: &Environment) -> Colors {
    let term = env.get("TERM").unwrap_or_default().to_lowercase();
    if is_set(env, "NO_COLOR") || term == "dumb" {
        return Colors::None;
    }
    let has_true_color = matches!(env.get("COLORTERM"), Some("truecolor" | "24bit"))
        || TRUE_COLOR_TERMS.iter().any(|name| term.contains(name))
        || (cfg!(windows) && term.is_empty());
    if has_true_color {
        Colors::True
    } else if term.contains("256") || is_set(env, "COLORTERM") {
        Colors::Indexed
    } else {
        Colors::Basic
    }
}

/// Whether a variable has a value that is not empty.
fn is_set(env: &Environment, name: &str) -> bool {
    env.path(name).is_some()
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
            for assignment in variables.split(' ') {
                let (name, value) = assignment.split_once('=').unwrap();
                env.set(name, value);
            }
            assert_eq!(Options::from_env(&env).colors, colors, "{variables}");
        }
    }
}
