//! The theme in use, and the colouring of code.

use std::time::Duration;

use crush_domain::settings::preferences::Preference;
use crush_domain::text::nearest;

use super::{App, Task};
use crate::Options;
use crate::dialog::Menu;
use crate::dialog::picker::Entry;
use crate::syntax::HighlightedCode;
use crate::theme::{AUTO, BUILT_IN, ColorScheme, Theme, is_light};

/// How long the terminal has to say what its background is. Until then none is painted, so that no wrong one flashes.
const BACKGROUND_WAIT: Duration = Duration::from_millis(150);

pub(super) struct Appearance {
    pub theme: Theme,
    /// `None` while the terminal may still answer.
    is_on_light: Option<bool>,
    /// The theme that is selected in the menu, or on its way to being saved.
    preview: Option<String>,
    is_coloring: bool,
}

#[derive(Clone)]
struct ThemeName(String);

impl Appearance {
    pub(super) fn new(options: &Options) -> Self {
        let theme = Theme::new(&ColorScheme::default_for(options.seems_light), options.colors, true);
        Self { theme, is_on_light: None, preview: None, is_coloring: false }
    }
}

impl App {
    pub(super) fn await_background(&mut self) {
        self.after(BACKGROUND_WAIT, |app| {
            app.appearance.is_on_light.get_or_insert(app.options.seems_light);
            app.restyle();
        });
    }

    pub(super) fn background_told(&mut self, color: u32) {
        self.appearance.is_on_light = Some(is_light(color));
        self.restyle();
    }

    /// Returns what is wrong with the theme.
    pub(super) fn restyle(&mut self) -> Vec<String> {
        let name = self.appearance.preview.as_ref().unwrap_or(&self.preferences.theme).trim().to_lowercase();
        let (on_light, mut faults) = (self.appearance.is_on_light.unwrap_or(self.options.seems_light), Vec::new());
        let own = self.preferences.themes.iter().find(|(own, _)| own.to_lowercase() == name);
        let scheme = own
            .map(|(_, file)| ColorScheme::from_file(file, on_light, &mut faults))
            .or_else(|| ColorScheme::built_in(&name, on_light));
        let scheme = scheme.unwrap_or_else(|| {
            faults.push(match nearest(&name, self.theme_names()) {
                Some(meant) => format!("there is no such theme; did you mean \"{meant}\"?"),
                None => {
                    format!("there is no such theme; use one of {}", self.theme_names().collect::<Vec<_>>().join(", "))
                }
            });
            ColorScheme::default_for(on_light)
        });
        let transparent = self.preferences.transparent || self.appearance.is_on_light.is_none();
        self.appearance.theme = Theme::new(&scheme, self.options.colors, transparent);
        faults.iter().map(|fault| format!("theme \"{name}\": {fault}")).collect()
    }

    fn theme_names(&self) -> impl Iterator<Item = &str> {
        let own = self.preferences.themes.keys().map(String::as_str);
        BUILT_IN.into_iter().chain(own.filter(|name| !BUILT_IN.contains(name)))
    }

    pub(super) fn pick_theme(&mut self) {
        let entry = |name: &str| {
            let detail = if name == AUTO { "as the terminal is" } else { "" };
            let current = if self.preferences.theme.is_empty() { AUTO } else { &self.preferences.theme };
            Entry::plain(ThemeName(name.to_owned()), name, detail, name.eq_ignore_ascii_case(current))
        };
        let choose = |app: &mut App, ThemeName(name)| {
            app.preferences.theme.clone_from(&name);
            app.prefer(Preference::Theme(name));
        };
        self.dialogs.open(Menu::new("Theme", self.theme_names().map(entry).collect(), choose));
    }

    pub(super) fn preview_theme(&mut self) {
        let menu = self.dialogs.get_mut::<Menu<ThemeName>>();
        let selected = menu.and_then(|menu| Some(menu.picker.selected()?.value.0.clone()));
        if selected != self.appearance.preview {
            self.appearance.preview = selected;
            self.restyle();
        }
    }

    /// Colours more of the code that the last frame showed plain. The next frame asks again.
    pub(super) fn color(&mut self, uncolored: Vec<HighlightedCode>) {
        if uncolored.is_empty() || self.appearance.is_coloring || self.options.colors == crate::Colors::None {
            return;
        }
        self.appearance.is_coloring = true;
        self.tasks.push_back(Task::Color(Box::new(move || {
            uncolored.iter().for_each(HighlightedCode::highlight_more);
            Box::new(|app| app.appearance.is_coloring = false)
        })));
    }
}
