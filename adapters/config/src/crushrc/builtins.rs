//! Turns the call of a builtin, such as `provider add local --base-url URL`, into changes of the config.
//!
//! An error never quotes a value, because the value may be an API key.

use crush_domain::extension::hook::HookEvent;
use crush_domain::settings::Storage;
use serde_json::Value;

use super::change::{Action, Change, to_layer};
use super::expansions::WrittenExpansions;
use super::table::{self, Flag, Form};
use super::words::{self, Words};
use crate::hooks;
use crate::json::{self, Object};
use crate::schema::validate;

/// The result of one call.
#[derive(Default)]
pub(super) struct Effect {
    pub changes: Vec<Change>,
    /// What the builtin writes to its stdout.
    pub printed: String,
    pub warning: Option<String>,
}

impl From<Vec<Change>> for Effect {
    fn from(changes: Vec<Change>) -> Self {
        Self { changes, ..Self::default() }
    }
}

/// The builtins of one run of a crushrc.
pub(super) struct Builtins {
    /// The models that lower layers chose, and everything that this script has set so far.
    config: Object,
    expansions: WrittenExpansions,
}

impl Builtins {
    pub(super) fn new(config: Object) -> Self {
        Self { config, expansions: WrittenExpansions::default() }
    }

    /// Notes the text of a script that is about to run, which shows which dollar signs its author wrote.
    pub(super) fn note_script(&mut self, text: &str) {
        self.expansions.add_script(text);
    }

    /// Runs one call, whose first word is the name of the builtin.
    pub(super) fn call(&mut self, words: &[String]) -> Result<Effect, String> {
        let Some((builtin, arguments)) = words.split_first() else { return Ok(Effect::default()) };
        let effect = self.parse(builtin, &mut Words::new(arguments)).map_err(|cause| format!("{builtin}: {cause}"))?;
        for change in &effect.changes {
            change.apply(&mut self.config);
        }
        Ok(effect)
    }

    fn parse(&self, builtin: &str, words: &mut Words<'_>) -> Result<Effect, String> {
        let effect = match builtin {
            "provider" => self.named_entry("providers", table::PROVIDER, words)?,
            "mcp" => self.named_entry("mcp", table::MCP, words)?,
            "lsp" => self.named_entry("lsp", table::LSP, words)?,
            "model" => self.model(words)?,
            "hook" => self.hook(words)?,
            "permissions" => permissions(words)?,
            _ => self.option(words)?,
        };
        validate::check(&to_layer(&effect.changes)).map_err(|invalid| invalid.message())?;
        Ok(effect)
    }

    /// Parses `add NAME [FLAGS]` or `remove NAME`, for a provider, an MCP server or a language server.
    fn named_entry(&self, section: &str, flags: &[Flag], words: &mut Words<'_>) -> Result<Effect, String> {
        let verb = words.take_one_of("subcommand", &["add", "remove", "rm"])?;
        let base = [section, words.take_positional(verb, "a name")?];
        if verb != "add" {
            expect_no_more(words)?;
            return Ok(vec![Change::new(&base, "", Action::Remove)].into());
        }
        let mut changes = vec![Change::new(&base, "", Action::Ensure)];
        changes.extend(self.flags(&base, flags, words)?);
        Ok(changes.into())
    }

    /// Parses `model VERB PROVIDER/MODEL [FLAGS]`. `model large` and `model small` alone print the present choice.
    fn model(&self, words: &mut Words<'_>) -> Result<Effect, String> {
        let verb = words.take_one_of("subcommand", &["add", "remove", "rm", "large", "small"])?;
        let is_slot = matches!(verb, "large" | "small");
        if is_slot && words.is_empty() {
            return Ok(Effect { printed: self.chosen_model_line(verb).unwrap_or_default(), ..Effect::default() });
        }
        let name = words.take_positional(verb, "PROVIDER/MODEL")?;
        let (provider, id) = name.split_once('/').unwrap_or_default();
        if provider.is_empty() || id.is_empty() {
            return Err(format!("{verb} needs PROVIDER/MODEL"));
        }

        if is_slot {
            let base = ["models", verb];
            let mut changes = vec![
                Change::new(&base, "provider", Action::Set(provider.into())),
                Change::new(&base, "model", Action::Set(id.into())),
            ];
            changes.extend(self.flags(&base, table::SLOT, words)?);
            return Ok(changes.into());
        }

        // Adding a model replaces any earlier one with its id.
        let base = ["providers", provider];
        let mut changes = vec![Change::new(&base, "models", Action::RemoveItems("id".into(), id.into()))];
        if verb == "add" {
            let mut model = Object::from_iter([("id".into(), id.into())]);
            model.extend(to_layer(&self.flags(&[], table::MODEL, words)?));
            changes.push(Change::new(&base, "models", Action::Append(model.into())));
        } else {
            expect_no_more(words)?;
        }
        Ok(changes.into())
    }

    fn chosen_model_line(&self, slot: &str) -> Option<String> {
        let chosen = json::at(&self.config, &["models", slot])?;
        Some(format!("{}/{}\n", chosen["provider"].as_str()?, chosen["model"].as_str()?))
    }

    /// Parses `hook add EVENT FLAGS` or `hook remove EVENT [--name NAME]`.
    fn hook(&self, words: &mut Words<'_>) -> Result<Effect, String> {
        let verb = words.take_one_of("subcommand", &["add", "remove", "rm"])?;
        let is_addition = verb == "add";
        let event_name = words.take_positional(verb, "an event")?;
        let flags = if is_addition { table::HOOK } else { table::HOOK_REMOVAL };
        let hook = to_layer(&self.flags(&[], flags, words)?);
        let event = match HookEvent::parse(event_name) {
            Ok(event) => event,
            Err(problem) if is_addition && HookEvent::may_mean_a_guard(event_name) => return Err(problem),
            Err(problem) => return Ok(Effect { warning: Some(problem), ..Effect::default() }),
        };
        hooks::validate(&hook, event)?;
        let action = if is_addition {
            Action::Append(hook.into())
        } else if let Some(Value::String(name)) = hook.get("name") {
            Action::RemoveItems("name".into(), name.clone())
        } else {
            Action::Remove
        };
        Ok(vec![Change::new(&["hooks"], &event.to_string(), action)].into())
    }

    /// Parses `option KEY VALUE`, `option ui KEY VALUE` or `option reset LIST`.
    fn option(&self, words: &mut Words<'_>) -> Result<Effect, String> {
        let mut names = words::names_of(table::OPTION);
        names.extend(["reset", "ui"]);
        let name = words.take_one_of("key", &names)?;
        let option = match name {
            "reset" => {
                let lists: Vec<_> = table::OPTION.iter().copied().filter(|option| option.form == Form::Item).collect();
                words.take_flag("list", &lists)?
            }
            "ui" => words.take_flag("key", table::UI)?,
            _ => words::find_flag("key", name, table::OPTION)?,
        };
        let changes = match name {
            "reset" => vec![Change::new(&[], option.key, Action::Remove)],
            _ => self.option_values(option, words)?,
        };
        check_storage(&changes)?;

        let mut effect = Effect::from(changes);
        if !words.is_empty() {
            let warning = format!("option {}: surplus words are ignored; quote a value with spaces", option.name);
            effect.warning = Some(warning);
        }
        Ok(effect)
    }

    /// Parses the value of an option. A list takes every remaining word as an item.
    fn option_values(&self, option: Flag, words: &mut Words<'_>) -> Result<Vec<Change>, String> {
        let needs_text = matches!(option.form, Form::Text | Form::Choice | Form::Item);
        let mut changes = Vec::new();
        loop {
            if needs_text && words.peek() == Some("") {
                return Err(format!("{} requires a value that is not empty", option.name));
            }
            changes.extend(self.flag_value(&[], option, words)?);
            if option.form != Form::Item || words.is_empty() {
                return Ok(changes);
            }
        }
    }

    /// Parses the remaining words as flags, each of which sets a key below `base`.
    fn flags(&self, base: &[&str], flags: &[Flag], words: &mut Words<'_>) -> Result<Vec<Change>, String> {
        let mut changes = Vec::new();
        let mut arguments = Vec::new();
        let mut previous = "the name";
        let mut sets_command = false;
        while let Some(word) = words.peek() {
            if !word.starts_with('-') {
                return Err(unexpected_word_after(previous));
            }
            if let Some((name, _)) = word.split_once('=') {
                let flag = words::find_flag("flag", name, flags)?;
                return Err(format!("write {} and its value as two words, without =", flag.name));
            }
            let flag = words.take_flag("flag", flags)?;
            previous = flag.name;
            sets_command |= flag.name == "--command";
            for change in self.flag_value(base, flag, words)? {
                match change.action {
                    Action::Append(argument) if flag.form == Form::Argument => arguments.push(argument),
                    _ => changes.push(change),
                }
            }
        }
        // New arguments follow those that this script gave for the same command, and replace those of a lower layer.
        if !arguments.is_empty() {
            let earlier = if sets_command { &[] } else { json::items_at(&self.config, &[base, &["args"]].concat()) };
            changes.push(Change::new(base, "args", Action::Set([earlier, &arguments].concat().into())));
        }
        Ok(changes)
    }

    /// Parses the value that follows one flag.
    fn flag_value(&self, base: &[&str], flag: Flag, words: &mut Words<'_>) -> Result<Vec<Change>, String> {
        let expects = |what: &str| format!("{} expects {what}", flag.name);
        let word = if matches!(flag.form, Form::Switch | Form::Negated) {
            words.take_unless_flag().filter(|word| !word.is_empty()).unwrap_or("true")
        } else {
            words.take().ok_or_else(|| format!("{} requires a value", flag.name))?
        };
        let action = match flag.form {
            Form::Text => Action::Set(word.into()),
            Form::Template => Action::Set(self.expansions.template(word).into()),
            Form::Choice => Action::Set(word.to_lowercase().into()),
            Form::Integer => Action::Set(word.trim().parse::<i64>().map_err(|_| expects("an integer"))?.into()),
            Form::Number => Action::Set(parse_number(word).ok_or_else(|| expects("a number"))?.into()),
            Form::Fraction => match parse_number(word) {
                Some(number) if (0.0..=1.0).contains(&number) => Action::Set(number.into()),
                _ => return Err(expects("a number from 0 to 1")),
            },
            Form::Duration => match word.parse::<u64>() {
                Ok(nanoseconds) => Action::Set(nanoseconds.into()),
                Err(_) => Action::Set(word.into()),
            },
            Form::Boolean | Form::Switch | Form::Negated => {
                let is_on = parse_boolean(word).ok_or_else(|| expects("true or false"))?;
                let stored = if flag.form == Form::Negated { !is_on } else { is_on };
                Action::Set(stored.into())
            }
            Form::Item => Action::Append(word.into()),
            Form::Argument => Action::Append(self.expansions.template(word).into()),
            Form::Json => Action::Set(serde_json::from_str(word).map_err(|_| expects("valid JSON"))?),
            Form::Members => {
                let members: Object = serde_json::from_str(word).map_err(|_| expects("a JSON object"))?;
                return Ok(members.into_iter().map(|(name, value)| set_member(base, flag, name, value)).collect());
            }
            Form::Pair | Form::TextPair => return Ok(vec![self.pair(base, flag, word, words)?]),
        };
        Ok(vec![Change::new(base, flag.key, action)])
    }

    /// Parses a name and its value, as in `--header Accept json`. No name holds a space, so `first_word` may give both.
    fn pair(&self, base: &[&str], flag: Flag, first_word: &str, words: &mut Words<'_>) -> Result<Change, String> {
        let (name, value) = match first_word.split_once(' ') {
            Some(both) => both,
            None => (first_word, words.take().ok_or_else(|| format!("{} requires a key and value", flag.name))?),
        };
        let value = if flag.form == Form::TextPair { value.to_owned() } else { self.expansions.template(value) };
        Ok(set_member(base, flag, name.trim_end_matches(':').into(), value.into()))
    }
}

/// Parses `permissions allow|ask|deny RULE...`.
fn permissions(words: &mut Words<'_>) -> Result<Effect, String> {
    let list = words.take_flag("subcommand", table::PERMISSIONS)?;
    if words.is_empty() {
        return Err(format!("{} needs a tool or a rule", list.name));
    }
    let mut changes = Vec::new();
    while let Some(rule) = words.take() {
        changes.push(Change::new(&[], list.key, Action::Append(rule.into())));
    }
    Ok(changes.into())
}

/// A change that sets one member of the flag's object. `name` is not split at its dots.
fn set_member(base: &[&str], flag: Flag, name: String, value: Value) -> Change {
    let mut change = Change::new(base, flag.key, Action::Set(value));
    change.path.push(name);
    change
}

/// Checks `options.storage` now, while the line is known. A reference can be checked only once it is expanded.
fn check_storage(changes: &[Change]) -> Result<(), String> {
    if let Some(Value::String(storage)) = json::at(&to_layer(changes), &["options", "storage"])
        && !storage.starts_with('$')
        && Storage::parse(storage).is_err()
    {
        return Err("storage expects sqlite, memory or a postgres:// URL".into());
    }
    Ok(())
}

/// Fails if anything follows the name in a call that takes no flags.
fn expect_no_more(words: &Words<'_>) -> Result<(), String> {
    if words.is_empty() { Ok(()) } else { Err(unexpected_word_after("the name")) }
}

fn unexpected_word_after(previous: &str) -> String {
    format!("unexpected word after {previous}; quote a value that holds spaces")
}

fn parse_number(word: &str) -> Option<f64> {
    word.trim().parse::<f64>().ok().filter(|number| number.is_finite())
}

fn parse_boolean(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "true" | "1" | "yes" => Some(true),
        "false" | "0" | "no" => Some(false),
        _ => None,
    }
}
