//! Builds the preferences of the user interface from `options` and the user's theme files.

use std::collections::BTreeMap;

use crush_domain::environment::Environment;
use crush_domain::settings::preferences::{Notifications, Preferences};
use serde_json::Value;

use crate::dirs::Dirs;
use crate::file;
use crate::schema::Options;

const MAX_THEMES: usize = 100;

/// A theme's colours, by the name of what they colour. The user interface checks both.
type Theme = BTreeMap<String, String>;

/// The preferences, without the user's themes.
pub(super) fn from_options(options: &Options, env: &Environment) -> Preferences {
    let tui = &options.tui;
    let mut keys = BTreeMap::new();
    for (action, bound) in &tui.keys {
        keys.insert(action.clone(), bound.split_whitespace().map(Into::into).collect());
    }
    Preferences {
        compact: tui.compact_mode,
        diff_mode: tui.diff_mode.map(Into::into),
        transparent: tui.transparent.unwrap_or(env.get("TERM_PROGRAM") == Some("Apple_Terminal")),
        scrollbar: tui.scrollbar.into(),
        notifications: notifications(options),
        progress: options.progress.unwrap_or(true),
        theme: if tui.theme.is_empty() { &tui.active_theme } else { &tui.theme }.trim().to_lowercase(),
        mouse: tui.mouse.unwrap_or(true),
        exit_banner: tui.exit_banner.into(),
        themes: BTreeMap::new(),
        keys,
    }
}

/// `options.notifications` outranks its two older forms.
fn notifications(options: &Options) -> Notifications {
    match options.notifications.or(options.notification_style) {
        Some(style) => style.into(),
        None if options.disable_notifications => Notifications::Disabled,
        None => Notifications::Auto,
    }
}

/// Reads the files in the user's `themes` folder. A theme is named after its file.
pub(super) fn read_themes(dirs: &Dirs, warnings: &mut Vec<String>) -> BTreeMap<String, Theme> {
    let mut paths = file::list(&dirs.config.join("themes"));
    paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")));
    paths.truncate(MAX_THEMES);

    let mut themes = BTreeMap::new();
    for path in paths {
        match file::read_json(&path) {
            Ok(colors) => {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
                themes.insert(name, to_theme(colors));
            }
            Err(failure) => warnings.push(failure.message),
        }
    }
    themes
}

fn to_theme(colors: BTreeMap<String, Value>) -> Theme {
    let mut theme = Theme::new();
    for (name, color) in colors {
        let color = match color {
            Value::String(text) => text,
            other => other.to_string(),
        };
        theme.insert(name.to_lowercase(), color);
    }
    theme
}
