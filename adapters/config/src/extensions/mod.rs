//! Skills and custom commands on disk.

use std::path::PathBuf;

use crush_domain::settings::Environment;
use crush_domain::skill::Skills;
use crush_ports::extensions::Extensions;

use crate::Config;
use crate::places::Places;
use crate::trust::Gate;

/// `configured` is `options.skills_paths`, expanded, and `disabled` is `options.disabled_skills`.
pub(crate) fn skills(
    _places: &Places,
    _env: &Environment,
    _configured: &[PathBuf],
    _disabled: &[String],
    _gate: &mut Gate,
    _warnings: &mut Vec<String>,
) -> Skills {
    Skills::default()
}

impl Extensions for Config {}
