//! Finds and reads plugins.
//!
//! A plugin is either a set of crushrc scripts, as in Crush 1.0, or a [`Package`]: a folder of hooks, servers and
//! Markdown files, in Claude Code's format or that of Agent Plugins. [`installed`] and [`claude_installs`] find them.
//! Opening a package gives its parts as they are written, which is what [`review`] shows to the user. Translating it
//! gives a [`Plugin`], whose files are merged like those of any other agent.

mod agent_format;
mod claude_format;
pub(crate) mod claude_installs;
mod hooks;
pub(crate) mod installed;
pub(crate) mod names;
mod package;
mod placeholders;
pub(crate) mod review;
mod servers;
pub(crate) mod state;
mod translate;
pub(crate) mod tree;

use serde_json::Value;

pub(crate) use self::claude_format::{MANIFEST as CLAUDE_MANIFEST, has_components};
pub(crate) use self::hooks::{may_hold_guard, sets_guard};
pub(crate) use self::package::{Package, has_manifest};
pub(crate) use self::translate::{Plugin, Surroundings, translate};
use crate::json::Object;

/// The value of a key, whatever the case of its letters. It is null if the key is missing.
pub(crate) fn field<'a>(object: &'a Object, key: &str) -> &'a Value {
    object.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map_or(&Value::Null, |(_, value)| value)
}

/// Does what [`field`] does, for a value that may not be an object.
pub(crate) fn field_of<'a>(value: &'a Value, key: &str) -> &'a Value {
    value.as_object().map_or(&Value::Null, |object| field(object, key))
}
