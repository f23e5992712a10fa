//! The values that a package in Claude Code's format refers to: its folders, and the options in its `userConfig`.

use std::path::Path;

use crush_domain::environment::Environment;
use serde_json::Value;

use super::field_of;
use crate::json::Object;
use crate::sources::scalar_text;

/// Names with their values.
pub(super) type Values = Vec<(String, String)>;

pub(super) struct Placeholders {
    folders: Values,
    options: Vec<UserOption>,
}

struct UserOption {
    /// The name between the braces of `${user_config.KEY}`.
    placeholder: String,
    /// The environment variable through which hooks get the option, and with which the user can set it.
    variable: String,
    /// It is `None` for a required option that nothing sets.
    value: Option<String>,
    is_from_environment: bool,
    is_sensitive: bool,
}

impl Placeholders {
    pub(super) fn for_folders(root: &Path, data_dir: &Path) -> Self {
        let folders = [("CLAUDE_PLUGIN_ROOT", root), ("CLAUDE_PLUGIN_DATA", data_dir)];
        let folders = folders.map(|(name, folder)| (name.to_owned(), folder.to_string_lossy().into_owned()));
        Self { folders: folders.into(), options: Vec::new() }
    }

    /// Adds the `declared` options. A variable of `env` outranks a `chosen` value, which outranks the default.
    pub(super) fn add_options(&mut self, declared: &Object, chosen: &Value, env: &Environment) {
        for (key, declaration) in declared {
            let suffix = key.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let variable = format!("CLAUDE_PLUGIN_OPTION_{suffix}");
            let from_environment = env.get(&variable).map(str::to_owned);
            let is_from_environment = from_environment.is_some();
            let mut value = from_environment
                .or_else(|| text_of(&chosen[key]))
                .or_else(|| text_of(field_of(declaration, "default")));
            if *field_of(declaration, "required") != true {
                value.get_or_insert_default();
            }
            let placeholder = format!("user_config.{key}");
            let is_sensitive = *field_of(declaration, "sensitive") == true;
            self.options.push(UserOption { placeholder, variable, value, is_from_environment, is_sensitive });
        }
    }

    pub(super) fn folders(&self) -> &[(String, String)] {
        &self.folders
    }

    /// The variables of the required options that nothing sets.
    pub(super) fn missing(&self) -> impl Iterator<Item = &str> {
        self.options.iter().filter(|option| option.value.is_none()).map(|option| option.variable.as_str())
    }

    /// The variables of the options whose value a command of the config computes, and which is not known yet.
    pub(super) fn computed(&self) -> impl Iterator<Item = &str> {
        self.options.iter().filter(|option| option.is_computed()).map(|option| option.variable.as_str())
    }

    /// The variables that a hook needs besides the user's own.
    pub(super) fn hook_env(&self) -> Values {
        let mut values = self.folders.clone();
        for option in self.options.iter().filter(|option| !option.is_from_environment) {
            values.extend(option.value.clone().map(|value| (option.variable.clone(), value)));
        }
        values
    }

    /// Every placeholder that has a value.
    pub(super) fn all(&self) -> Values {
        self.with_options(|_| true)
    }

    /// The placeholders of Markdown files. Their text goes to the model, so it gets no sensitive option.
    pub(super) fn for_markdown(&self) -> Values {
        self.with_options(|option| !option.is_sensitive)
    }

    fn with_options(&self, is_wanted: impl Fn(&UserOption) -> bool) -> Values {
        let mut values = self.folders.clone();
        for option in self.options.iter().filter(|option| is_wanted(option) && !option.is_computed()) {
            values.extend(option.value.clone().map(|value| (option.placeholder.clone(), value)));
        }
        values
    }

    /// What replaces each placeholder in shell text. A value that a shell could take for code is left to a variable.
    pub(super) fn for_shell(&self) -> Values {
        let mut values = self.folders.clone();
        values.retain(|(_, folder)| folder.chars().all(|c| c.is_alphanumeric() || "/._-+@:".contains(c)));
        values.extend(self.options.iter().map(UserOption::as_reference));
        values
    }

    /// References for the options that belong to the user's environment, so that no setting shows their values.
    pub(super) fn references_to_environment(&self) -> Values {
        let options = self.options.iter().filter(|option| option.is_from_environment || option.value.is_none());
        options.map(UserOption::as_reference).collect()
    }
}

impl UserOption {
    fn is_computed(&self) -> bool {
        self.value.as_ref() == Some(&self.as_reference().1)
    }

    fn as_reference(&self) -> (String, String) {
        (self.placeholder.clone(), format!("${{{}}}", self.variable))
    }
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => Some(items.iter().filter_map(scalar_text).collect::<Vec<_>>().join(",")),
        _ => scalar_text(value),
    }
}

/// Replaces each `${NAME}` whose name is among `values`. What is put in is not searched again.
pub(super) fn substitute(text: &str, values: &[(String, String)]) -> String {
    let mut pieces = text.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((name, rest)) = piece.split_once('}')
            && let Some((_, value)) = values.iter().find(|(known, _)| known == name)
        {
            result += value;
            result += rest;
        } else {
            result += "${";
            result += piece;
        }
    }
    result
}

/// Does what [`substitute`] does, to every text in a JSON value.
pub(super) fn substitute_in(value: &mut Value, values: &[(String, String)]) {
    crate::json::replace_texts(value, &|text| substitute(text, values));
}
