//! Reads the MCP servers in Codex's `config.toml`.

use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::json::{items, str_of};
use serde_json::Value;

use super::claude_mcp::CALL_TIMEOUT_FACTOR;
use super::{SourceFile, entries, scalar_text};
use crate::dirs::Dirs;
use crate::expand;
use crate::json::{self, Object};

pub(crate) const PROJECT_FILE: &str = ".codex/config.toml";

/// The folder of the user's own files for Codex.
pub(crate) fn user_folder(env: &Environment, dirs: &Dirs) -> Option<PathBuf> {
    env.path("CODEX_HOME").or_else(|| Some(dirs.home.as_ref()?.join(".codex")))
}

/// Translates a `config.toml`, whose text is in `file`.
pub(crate) fn read(mut file: SourceFile) -> SourceFile {
    let config: Object = match toml::from_str(&file.text) {
        Ok(config) => config,
        Err(error) => {
            // The error's own text quotes the line, which may hold a key.
            let start = error.span().map_or(0, |span| span.start);
            let line = file.text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
            file.warn(&format!("line {line} is not valid TOML ({}), so the file is left out", error.message()));
            return file;
        }
    };
    for (key, written_key, value) in entries(&config) {
        let ("mcp_servers", Value::Object(servers)) = (key.as_str(), value) else {
            file.note_unused(written_key, "Crush takes only the MCP servers from this file");
            continue;
        };
        for (name, entry) in servers {
            match server(name, entry, &mut file) {
                Ok(server) => file.set(&["mcp", name], server),
                Err(reason) => file.warn(&format!("the server {name} is left out: {reason}")),
            }
        }
    }
    file
}

fn server(name: &str, entry: &Value, file: &mut SourceFile) -> Result<Object, String> {
    let mut server = Object::new();
    let mut timeout = None;
    for (key, written_key, value) in entries(entry.as_object().ok_or("it is not a table")?) {
        let wrong_kind = || format!("its {written_key} has a value of the wrong kind");
        let mut set = |path: &[&str], value: Value| json::merge(&mut server, json::nest(path, value));
        match key.as_str() {
            "command" | "args" | "env" | "cwd" => set(&[&key], literal(value).ok_or_else(wrong_kind)?),
            "enabled_tools" | "disabled_tools" => set(&[&key], value.clone()),
            "enabled" => set(&["disabled"], (!value.as_bool().ok_or_else(wrong_kind)?).into()),
            "url" => {
                set(&["url"], literal(value).ok_or_else(wrong_kind)?);
                set(&["type"], "http".into());
            }
            "http_headers" => set(&["headers"], literal(value).ok_or_else(wrong_kind)?),
            "bearer_token_env_var" => {
                let token = reference(value).ok_or_else(wrong_kind)?;
                set(&["headers", "Authorization"], format!("Bearer {token}").into());
            }
            "env_http_headers" => {
                for (header, variable) in value.as_object().ok_or_else(wrong_kind)? {
                    set(&["headers", header], reference(variable).ok_or_else(wrong_kind)?.into());
                }
            }
            "env_vars" => {
                for variable in items(value) {
                    set(&["env", str_of(variable)], reference(variable).ok_or_else(wrong_kind)?.into());
                }
            }
            "startup_timeout_sec" | "tool_timeout_sec" => {
                let seconds = value.as_f64().ok_or_else(wrong_kind)?.ceil() as u64;
                let factor = if key == "tool_timeout_sec" { CALL_TIMEOUT_FACTOR } else { 1 };
                timeout = timeout.max(Some(seconds.div_ceil(factor)));
            }
            _ => file.note_unused(&format!("{written_key} of the server {name}"), "Crush has no such key"),
        }
    }
    if let Some(seconds) = timeout {
        server.insert("timeout".into(), seconds.max(crate::schema::DEFAULT_MCP_TIMEOUT.as_secs()).into());
    }
    if server.contains_key("url") && json::at(&server, &["headers", "Authorization"]).is_none() {
        server.insert("oauth".into(), true.into());
    }
    Ok(server)
}

/// Escapes a text, or each text of a list or a table, since Codex expands nothing.
fn literal(value: &Value) -> Option<Value> {
    let escape = |value: &Value| Some(Value::from(expand::escape(&scalar_text(value)?)));
    match value {
        Value::Array(items) => items.iter().map(escape).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| Some((name, escape(value)?))).collect(),
        text => escape(text),
    }
}

/// The template that stands for the variable which `name` names.
fn reference(name: &Value) -> Option<String> {
    let name = name.as_str().filter(|name| !name.is_empty() && *name == expand::leading_name(name))?;
    Some(format!("${{{name}}}"))
}
