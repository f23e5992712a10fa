//! The settings of the interface.

use std::collections::BTreeMap;

use crush_domain::environment::Environment;
use crush_domain::settings::preferences::{self, Preferences};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::dirs::Dirs;
use crate::file;
use crate::schema::{Limits, Options};

const MAX_THEMES: usize = 100;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Tui {
    /// No sidebar, however large the window.
    compact_mode: bool,
    diff_mode: Option<DiffMode>,
    /// Leave the terminal's own background unpainted.
    transparent: Option<bool>,
    scrollbar: Scrollbar,
    /// `auto`, a built-in theme, or the name of a file in the `themes` folder of the config.
    theme: String,
    /// For the name of an action, its keys, separated by spaces.
    keys: BTreeMap<String, String>,
    pub completions: Limits,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Notifications {
    #[serde(alias = "")]
    Auto,
    Native,
    Osc,
    Bell,
    Disabled,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum DiffMode {
    #[serde(alias = "")]
    Unified,
    Split,
}

#[derive(Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scrollbar {
    #[default]
    #[serde(alias = "")]
    Default,
    Always,
    Never,
}

pub(crate) fn of(options: &Options, env: &Environment, dirs: &Dirs, warnings: &mut Vec<String>) -> Preferences {
    let Options { tui, notifications, notification_style, disable_notifications, progress, .. } = options;
    let older = notification_style.or(disable_notifications.then_some(Notifications::Disabled));
    Preferences {
        compact: tui.compact_mode,
        diff_mode: tui.diff_mode.map(|mode| match mode {
            DiffMode::Unified => preferences::DiffMode::Unified,
            DiffMode::Split => preferences::DiffMode::Split,
        }),
        transparent: tui.transparent.unwrap_or(env.get("TERM_PROGRAM") == Some("Apple_Terminal")),
        scrollbar: match tui.scrollbar {
            Scrollbar::Default => preferences::Scrollbar::Default,
            Scrollbar::Always => preferences::Scrollbar::Always,
            Scrollbar::Never => preferences::Scrollbar::Never,
        },
        notifications: match notifications.or(older).unwrap_or(Notifications::Auto) {
            Notifications::Auto => preferences::Notifications::Auto,
            Notifications::Native => preferences::Notifications::Native,
            Notifications::Osc => preferences::Notifications::Osc,
            Notifications::Bell => preferences::Notifications::Bell,
            Notifications::Disabled => preferences::Notifications::Disabled,
        },
        progress: progress.unwrap_or(true),
        theme: tui.theme.trim().to_lowercase(),
        themes: themes(dirs, warnings),
        keys: tui
            .keys
            .iter()
            .map(|(action, keys)| (action.clone(), keys.split_whitespace().map(Into::into).collect()))
            .collect(),
    }
}

/// What the keys and colours mean is the interface's to judge.
fn themes(dirs: &Dirs, warnings: &mut Vec<String>) -> BTreeMap<String, BTreeMap<String, String>> {
    let paths = dirs.config.join("themes").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut themes = BTreeMap::new();
    for path in
        paths.filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))).take(MAX_THEMES)
    {
        let plain = |(key, value): (String, Value)| {
            (key.to_lowercase(), value.as_str().map_or_else(|| value.to_string(), Into::into))
        };
        match file::read_json::<BTreeMap<String, Value>>(&path) {
            Ok(colors) => {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
                themes.insert(name, colors.into_iter().map(plain).collect());
            }
            Err(failure) => warnings.push(failure.message),
        }
    }
    themes
}
