//! Reads the config files and merges them. What one file sets is called a layer.
//!
//! From the lowest priority to the highest, the layers are: plugins that are packages, other agents' files, the
//! machine's file, plugins that are scripts, the user's files, the state file, the project's files
//! from its root down to the workspace, and the file in the project's data directory.

mod foreign;
mod found;
mod json_file;
mod plugins;
mod reader;
mod rules;

pub(crate) use self::found::ConfigFiles;
pub(crate) use self::json_file::JsonFile;
pub(crate) use self::reader::{LayerReader, PROJECT_FILES};
