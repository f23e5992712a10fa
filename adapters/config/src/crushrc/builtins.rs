//! Turns the call of a builtin, such as `provider add local --base-url URL`, into changes of the config.
//!
//! An error never quotes a value, because the value may be an API key.

use crush_domain::extension::hook::HookEvent;
use crush_domain::settings::Storage;
use serde_json::Value;

use super::change::{Action, Change, to_layer};
use super::expansions::WrittenExpansions;
use super::mistakes::{self, Fallback};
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
    pub warnings: Vec<String>,
}

impl Effect {
    /// Goes on without a setting that has a mistake. Without a fallback, the mistake stops loading.
    fn do_without(&mut self, cause: String, fallback: Option<Fallback>) -> Result<(), String> {
        let Some(Fallback { changes, outcome }) = fallback else { return Err(cause) };
        self.changes.extend(changes);
        self.warnings.push(format!("{cause} ({outcome})"));
        Ok(())
    }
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

    /// Returns the change that gives Crush a variable which the script has exported.
    pub(super) fn export(name: &str, value: &str) -> Change {
        Change::new(&["env", name], "", Action::Set(crate::expand::escape(value).into()))
    }

    /// Runs one call, whose first word is the name of the builtin.
    pub(super) fn call(&mut self, words: &[String]) -> Result<Effect, String> {
        let Some((builtin, arguments)) = words.split_first() else { return Ok(Effect::default()) };
        let mut effect = Effect::default();
        let parsed = match self.parse(builtin, &mut Words::new(arguments)) {
            Ok(parsed) => Ok(parsed),
            Err(cause) => effect.do_without(cause, fallback_for_call(builtin, arguments)).map(|()| effect),
        };
        let mut effect = parsed.map_err(|cause| format!("{builtin}: {cause}"))?;
        for warning in &mut effect.warnings {
            *warning = format!("{builtin}: {warning}");
        }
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
            "tool" => self.tool(words)?,
            "router" => router(words)?,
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
        self.entry(&base, flags, words)
    }

    /// Parses the flags of an entry that is added or updated.
    fn entry(&self, base: &[&str], flags: &[Flag], words: &mut Words<'_>) -> Result<Effect, String> {
        let mut effect = Effect::from(vec![Change::new(base, "", Action::Ensure)]);
        self.lenient_flags(base, flags, words, &mut effect)?;
        Ok(effect)
    }

    /// Parses `tool add NAME FLAGS`, `tool action TOOL NAME FLAGS` or `tool remove NAME`.
    fn tool(&self, words: &mut Words<'_>) -> Result<Effect, String> {
        if words.peek() != Some("action") {
            return self.named_entry("custom_tools", table::TOOL, words);
        }
        words.take();
        let tool = words.take_positional("action", "a tool's name")?;
        let action = words.take_positional("action", "its own name after the tool's")?;
        self.entry(&["custom_tools", tool, "actions", action], table::ACTION, words)
    }

    /// Parses the remaining flags one by one, so that a mistake in one costs only what that one configures.
    fn lenient_flags(
        &self,
        base: &[&str],
        flags: &[Flag],
        words: &mut Words<'_>,
        effect: &mut Effect,
    ) -> Result<(), String> {
        let mut good_words = Vec::new();
        while let Some(name) = words.peek() {
            if let Some(change) = not_built_provider_flag(base, name) {
                words.skip_flag();
                effect.changes.push(change);
                continue;
            }
            let mut rest = words.clone();
            let parsed = self
                .one_flag(base, flags, &mut rest)
                .and_then(|changes| validate::check(&to_layer(&changes)).map_err(|invalid| invalid.message()));
            let Err(cause) = parsed else {
                good_words.extend_from_slice(words.before(&rest));
                *words = rest;
                continue;
            };
            // A flag that is like none of ours may be one of a newer Crush, and is no reason to turn anything off.
            let meant = words::nearest_flag(name, flags);
            let keys = meant.map(|flag| base.iter().copied().chain(flag.key.split('.')).collect::<Vec<_>>());
            let fallback = match keys {
                Some(keys) if !base.is_empty() => mistakes::fallback_for(&keys),
                None if !name.starts_with('-') && !base.is_empty() => {
                    mistakes::fallback_for(&[base, &["args"]].concat())
                }
                _ => Some(mistakes::left_out()),
            };
            effect.do_without(cause, fallback)?;
            words.skip_flag();
        }
        // What turns the entry off must come last, whatever its other flags say.
        let after_ensure = effect.changes.iter().take_while(|change| matches!(change.action, Action::Ensure)).count();
        effect.changes.splice(after_ensure..after_ensure, self.flags(base, flags, &mut Words::new(&good_words))?);
        Ok(())
    }

    /// Parses the next flag with its value.
    fn one_flag(&self, base: &[&str], flags: &[Flag], words: &mut Words<'_>) -> Result<Vec<Change>, String> {
        let flag = next_flag(flags, words, "the name")?;
        let changes = self.flag_value(base, flag, words)?;
        match words.peek() {
            Some(word) if !word.starts_with('-') => Err(unexpected_word_after(flag.name)),
            _ => Ok(changes),
        }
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
            let mut effect = Effect::from(vec![
                Change::new(&base, "provider", Action::Set(provider.into())),
                Change::new(&base, "model", Action::Set(id.into())),
            ]);
            self.lenient_flags(&base, table::SLOT, words, &mut effect)?;
            return Ok(effect);
        }

        // Adding a model replaces any earlier one with its id.
        let base = ["providers", provider];
        let mut changes = vec![Change::new(&base, "models", Action::RemoveItems("id".into(), id.into()))];
        let mut effect = Effect::default();
        if verb == "add" {
            self.lenient_flags(&[], table::MODEL, words, &mut effect)?;
            let mut model = Object::from_iter([("id".into(), id.into())]);
            model.extend(to_layer(&effect.changes));
            changes.push(Change::new(&base, "models", Action::Append(model.into())));
        } else {
            expect_no_more(words)?;
        }
        Ok(Effect { changes, ..effect })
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
            Err(problem) => return Ok(Effect { warnings: vec![problem], ..Effect::default() }),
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
            let warning = format!("{}: surplus words are ignored; quote a value with spaces", option.name);
            effect.warnings.push(warning);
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
        while !words.is_empty() {
            let flag = next_flag(flags, words, previous)?;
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
            Form::Pair | Form::TextPair | Form::PathPair => return Ok(vec![self.pair(base, flag, word, words)?]),
        };
        Ok(vec![Change::new(base, flag.key, action)])
    }

    /// Parses a name and its value, as in `--header Accept json`. No name holds a space, so `first_word` may give both.
    fn pair(&self, base: &[&str], flag: Flag, first_word: &str, words: &mut Words<'_>) -> Result<Change, String> {
        let (name, value) = match first_word.split_once(' ') {
            Some(both) => both,
            None => (first_word, words.take().ok_or_else(|| format!("{} requires a key and value", flag.name))?),
        };
        let value = match flag.form {
            Form::Pair => self.expansions.template(value),
            // The script runs in its own folder.
            Form::PathPair if !value.starts_with('~') => std::path::absolute(value)
                .map_err(|_| format!("{} requires a path", flag.name))?
                .to_string_lossy()
                .into(),
            _ => value.to_owned(),
        };
        Ok(set_member(base, flag, name.trim_end_matches(':').into(), value.into()))
    }
}

/// Parses `permissions allow|ask|deny RULE...`.
fn permissions(words: &mut Words<'_>) -> Result<Effect, String> {
    let list = words.take_flag("subcommand", table::PERMISSIONS)?;
    if words.is_empty() {
        return Err(format!("{} needs a tool or a rule", list.name));
    }
    let mut effect = Effect::default();
    while let Some(rule) = words.take() {
        let change = Change::new(&[], list.key, Action::Append(rule.into()));
        match validate::check(&to_layer([&change])) {
            Ok(_) => effect.changes.push(change),
            Err(invalid) => {
                let keys: Vec<_> = list.key.split('.').collect();
                effect.do_without(invalid.cause, mistakes::fallback_for(&keys))?;
            }
        }
    }
    Ok(effect)
}

/// Parses Crush 1.0's `router`. Routers are not built, so this only records that there is one, for the warning.
fn router(words: &mut Words<'_>) -> Result<Effect, String> {
    let verb = words.take_one_of("subcommand", &["add", "route", "use", "remove", "rm"])?;
    let name = words.take_unless_flag().unwrap_or_default();
    let action = match verb {
        "add" => Action::Set(true.into()),
        "remove" | "rm" if words.is_empty() => Action::Remove,
        _ => return Ok(Effect::default()),
    };
    Ok(vec![Change::new(&["routers", name], "", action)].into())
}

/// Records that a provider has one of Crush 1.0's features that are not built, if `flag` belongs to one.
fn not_built_provider_flag(base: &[&str], flag: &str) -> Option<Change> {
    let (_, key) = table::PROVIDER_GROUPS.iter().find(|(start, _)| flag.starts_with(start))?;
    if base.first() == Some(&"providers") { Some(Change::new(base, key, Action::Set(true.into()))) } else { None }
}

/// What takes the place of a whole call that has a mistake. It is `None` if the call may be meant as a guard.
fn fallback_for_call(builtin: &str, arguments: &[String]) -> Option<Fallback> {
    let first = arguments.first().map_or("", String::as_str);
    let second = arguments.get(1).map_or("", String::as_str);
    match (builtin, first) {
        ("permissions", "allow") | ("hook", "remove" | "rm") => Some(mistakes::left_out()),
        ("hook", "add") if !HookEvent::may_mean_a_guard(second) => Some(mistakes::left_out()),
        ("permissions" | "hook", _) | ("model", "large") => None,
        ("option", "ui") => Some(mistakes::left_out()),
        ("option", _) => match words::nearest_flag(first, table::OPTION) {
            Some(option) => mistakes::fallback_for(&option.key.split('.').collect::<Vec<_>>()),
            None if ["block", "deny", "disallow", "disable", "sandbox"].iter().any(|word| first.contains(word)) => None,
            None => Some(mistakes::left_out()),
        },
        _ => Some(mistakes::left_out()),
    }
}

/// Takes the name of the next flag, which comes after `previous`.
fn next_flag(flags: &[Flag], words: &mut Words<'_>, previous: &str) -> Result<Flag, String> {
    let word = words.peek().unwrap_or_default();
    if !word.starts_with('-') {
        return Err(unexpected_word_after(previous));
    }
    if let Some((name, _)) = word.split_once('=') {
        let flag = words::find_flag("flag", name, flags)?;
        return Err(format!("write {} and its value as two words, without =", flag.name));
    }
    words.take_flag("flag", flags)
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
