//! Chooses the theme from the user's preferences and the terminal's background, and has code coloured as it comes
//! into view.

use std::time::Duration;

use crush_domain::settings::preferences::Preferences;
use crush_domain::text::nearest;
use ratatui::buffer::Buffer;

use crate::dialog::menus::theme_names;
use crate::effect::{Effect, Effects, RootResult};
use crate::options::{Colors, Options};
use crate::theme::{ColorScheme, Theme, is_light};
use crate::widgets::syntax::HighlightedCode;

/// How long the terminal has to report its background. None is painted until then, so that no wrong one flashes.
const BACKGROUND_QUERY_TIMEOUT: Duration = Duration::from_millis(150);

/// The theme in use, and what it was chosen from.
pub(super) struct Appearance {
    theme: Theme,
    colors: Colors,
    /// Whether the terminal's background is light. It is `None` while the terminal may still answer.
    is_on_light: Option<bool>,
    /// What the environment suggests, for a terminal that does not answer.
    seems_light: bool,
    /// The theme that is selected in the theme menu, which is shown before it is chosen.
    preview: Option<String>,
    is_highlighting: bool,
}

impl Appearance {
    pub(super) fn new(options: &Options) -> Self {
        let is_transparent = true;
        Self {
            theme: Theme::new(&ColorScheme::default_for(options.seems_light), options.colors, is_transparent),
            colors: options.colors,
            is_on_light: None,
            seems_light: options.seems_light,
            preview: None,
            is_highlighting: false,
        }
    }

    /// Returns the timer after which [`Self::guess_background`] is due.
    pub(super) fn background_query_timeout() -> Effect {
        Effect::after(BACKGROUND_QUERY_TIMEOUT, RootResult::BackgroundQueryTimedOut)
    }

    pub(super) fn set_background(&mut self, color: u32, preferences: &Preferences) {
        self.is_on_light = Some(is_light(color));
        self.update_theme(preferences);
    }

    /// Goes by the environment if the terminal has not reported its background.
    pub(super) fn guess_background(&mut self, preferences: &Preferences) {
        self.is_on_light = self.is_on_light.or(Some(self.seems_light));
        self.update_theme(preferences);
    }

    /// Shows the theme of this name, or with `None` goes back to the preferred one.
    pub(super) fn preview_theme(&mut self, name: Option<&str>, preferences: &Preferences) {
        if name != self.preview.as_deref() {
            self.preview = name.map(str::to_owned);
            self.update_theme(preferences);
        }
    }

    /// Builds the theme again, and returns warnings about what is wrong with it.
    pub(super) fn update_theme(&mut self, preferences: &Preferences) -> Vec<String> {
        let name = self.preview.as_ref().unwrap_or(&preferences.theme).trim().to_lowercase();
        let is_on_light = self.is_on_light.unwrap_or(self.seems_light);
        let mut problems = Vec::new();
        let user_theme = preferences.themes.iter().find(|(theme_name, _)| theme_name.to_lowercase() == name);
        let scheme = if let Some((_, file)) = user_theme {
            ColorScheme::from_file(file, is_on_light, &mut problems)
        } else if let Some(scheme) = ColorScheme::built_in(&name, is_on_light) {
            scheme
        } else {
            problems.push(unknown_theme(&name, preferences));
            ColorScheme::default_for(is_on_light)
        };
        let is_transparent = preferences.transparent || self.is_on_light.is_none();
        self.theme = Theme::new(&scheme, self.colors, is_transparent);
        problems.iter().map(|problem| format!("theme \"{name}\": {problem}")).collect()
    }

    /// Turns the roles in which a frame was drawn into the theme's colours.
    pub(super) fn apply_theme(&self, buffer: &mut Buffer) {
        self.theme.apply(buffer);
    }

    /// Colours more of the code that the last frame showed plain. If some remains, the next frame asks again.
    pub(super) fn highlight(&mut self, uncolored: Vec<HighlightedCode>, effects: &mut Effects) {
        if uncolored.is_empty() || self.is_highlighting || self.colors == Colors::None {
            return;
        }
        self.is_highlighting = true;
        effects.push(Effect::Highlight(uncolored));
    }

    pub(super) fn highlighting_finished(&mut self) {
        self.is_highlighting = false;
    }
}

fn unknown_theme(name: &str, preferences: &Preferences) -> String {
    let names = theme_names(preferences);
    match nearest(name, names.iter().copied()) {
        Some(meant) => format!("there is no such theme; did you mean \"{meant}\"?"),
        None => format!("there is no such theme; use one of {}", names.join(", ")),
    }
}
