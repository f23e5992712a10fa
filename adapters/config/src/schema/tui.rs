//! The options of the user interface. The enums mirror the domain's, which does not depend on `schemars`.

use std::collections::BTreeMap;

use crush_domain::settings::preferences;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::Limits;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Tui {
    /// No sidebar, however large the window.
    pub compact_mode: bool,
    pub diff_mode: Option<DiffMode>,
    /// Leave the terminal's own background unpainted.
    pub transparent: Option<bool>,
    pub scrollbar: Scrollbar,
    /// `auto`, a built-in theme, or the name of a file in the `themes` folder of the config.
    pub theme: String,
    /// Crush 1.0's name for `theme`.
    pub active_theme: String,
    /// Take the mouse for clicks and scrolling. On unless it is turned off.
    pub mouse: Option<bool>,
    /// What is printed when the interface closes.
    pub exit_banner: ExitBanner,
    /// For the name of an action, its keys, separated by spaces.
    pub keys: BTreeMap<String, String>,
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
pub(crate) enum DiffMode {
    #[serde(alias = "")]
    Unified,
    Split,
}

#[derive(Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scrollbar {
    #[default]
    #[serde(alias = "")]
    Default,
    Always,
    Never,
}

#[derive(Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ExitBanner {
    #[default]
    #[serde(alias = "")]
    Default,
    Compact,
    None,
}

impl From<ExitBanner> for preferences::ExitBanner {
    fn from(configured: ExitBanner) -> Self {
        match configured {
            ExitBanner::Default => Self::Default,
            ExitBanner::Compact => Self::Compact,
            ExitBanner::None => Self::None,
        }
    }
}

impl From<Notifications> for preferences::Notifications {
    fn from(configured: Notifications) -> Self {
        match configured {
            Notifications::Auto => Self::Auto,
            Notifications::Native => Self::Native,
            Notifications::Osc => Self::Osc,
            Notifications::Bell => Self::Bell,
            Notifications::Disabled => Self::Disabled,
        }
    }
}

impl From<DiffMode> for preferences::DiffMode {
    fn from(configured: DiffMode) -> Self {
        match configured {
            DiffMode::Unified => Self::Unified,
            DiffMode::Split => Self::Split,
        }
    }
}

impl From<Scrollbar> for preferences::Scrollbar {
    fn from(configured: Scrollbar) -> Self {
        match configured {
            Scrollbar::Default => Self::Default,
            Scrollbar::Always => Self::Always,
            Scrollbar::Never => Self::Never,
        }
    }
}
