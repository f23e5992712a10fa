//! From the words of a builtin's call to changes of the config.
//!
//! Errors never quote a value, which may be a key.

use std::iter::Peekable;
use std::slice::Iter;

use crush_domain::extension::hook::HookEvent;
use crush_domain::settings::Storage;
use crush_domain::text;
use serde_json::Value;

use super::change::{Action, Change, applied};
use super::expansions::WrittenExpansions;
use super::table::{self, Flag, Form};
use crate::hooks;
use crate::json::{self, Object};

type Words<'a> = Peekable<Iter<'a, String>>;

/// What one call comes to.
#[derive(Default)]
pub(super) struct Effect {
    pub changes: Vec<Change>,
    pub printed: String,
    pub warning: Option<String>,
}

impl From<Vec<Change>> for Effect {
    fn from(changes: Vec<Change>) -> Self {
        Self { changes, ..Self::default() }
    }
}

pub(super) struct Builtins {
    /// The models that lower layers chose, and all that this script has set.
    pub config: Object,
    pub written: WrittenExpansions,
}

impl Builtins {
    pub(super) fn call(&mut self, words: &[String]) -> Result<Effect, String> {
        let Some((builtin, rest)) = words.split_first() else { return Ok(Effect::default()) };
        let words = &mut rest.iter().peekable();
        let effect = match builtin.as_str() {
            "provider" => self.entry("providers", table::PROVIDER, words),
            "mcp" => self.entry("mcp", table::MCP, words),
            "lsp" => self.entry("lsp", table::LSP, words),
            "model" => self.model(words),
            "hook" => self.hook(words),
            "permissions" => permissions(words),
            _ => self.option(words),
        };
        let checked = |effect: Effect| json::check(&applied(&effect.changes)).map(|_| effect).map_err(|e| e.message);
        let effect = effect.and_then(checked).map_err(|cause| format!("{builtin}: {cause}"))?;
        effect.changes.iter().for_each(|change| change.apply(&mut self.config));
        Ok(effect)
    }

    fn entry(&self, section: &str, flags: &[Flag], words: &mut Words<'_>) -> Result<Effect, String> {
        let verb = choose("subcommand", words, &["add", "remove", "rm"])?;
        let base = [section, positional(verb, "a name", words)?];
        if verb != "add" {
            self.flags(&base, &[], words)?;
            return Ok(vec![Change::new(&base, "", Action::Remove)].into());
        }
        let mut changes = self.flags(&base, flags, words)?;
        changes.insert(0, Change::new(&base, "", Action::Ensure));
        Ok(changes.into())
    }

    fn model(&self, words: &mut Words<'_>) -> Result<Effect, String> {
        let verb = choose("subcommand", words, &["add", "remove", "rm", "large", "small"])?;
        let is_slot = matches!(verb, "large" | "small");
        if is_slot && words.peek().is_none() {
            let half = |key| json::at(&self.config, &["models", verb, key])?.as_str();
            let printed = half("provider").zip(half("model")).map(|(provider, model)| format!("{provider}/{model}\n"));
            return Ok(Effect { printed: printed.unwrap_or_default(), ..Effect::default() });
        }
        let halves = positional(verb, "PROVIDER/MODEL", words)?.split_once('/');
        let (provider, id) = halves
            .filter(|(provider, id)| !provider.is_empty() && !id.is_empty())
            .ok_or_else(|| format!("{verb} needs PROVIDER/MODEL"))?;
        if is_slot {
            let set = |key, value: &str| Change::new(&["models", verb], key, Action::Set(value.into()));
            let flags = self.flags(&["models", verb], table::SLOT, words)?;
            return Ok([vec![set("provider", provider), set("model", id)], flags].concat().into());
        }
        let models = |action| Change::new(&["providers", provider], "models", action);
        let mut model = Object::from_iter([("id".into(), id.into())]);
        model.extend(applied(&self.flags(&[], if verb == "add" { table::MODEL } else { &[] }, words)?));
        let mut changes = vec![models(Action::RemoveItems("id".into(), id.into()))];
        changes.extend((verb == "add").then(|| models(Action::Append(model.into()))));
        Ok(changes.into())
    }

    fn hook(&self, words: &mut Words<'_>) -> Result<Effect, String> {
        let verb = choose("subcommand", words, &["add", "remove", "rm"])?;
        let event_name = positional(verb, "an event", words)?;
        let hook = applied(&self.flags(&[], if verb == "add" { table::HOOK } else { table::HOOK_REMOVAL }, words)?);
        let event = match HookEvent::parse(event_name) {
            Ok(event) => event,
            Err(problem) if verb == "add" && HookEvent::may_mean_a_guard(event_name) => return Err(problem),
            Err(problem) => return Ok(Effect { warning: Some(problem), ..Effect::default() }),
        };
        hooks::check(&hook, event)?;
        let action = match hook.get("name").and_then(Value::as_str) {
            _ if verb == "add" => Action::Append(hook.into()),
            Some(name) => Action::RemoveItems("name".into(), name.into()),
            None => Action::Remove,
        };
        Ok(vec![Change::new(&["hooks"], &event.to_string(), action)].into())
    }

    fn option(&self, words: &mut Words<'_>) -> Result<Effect, String> {
        let names: Vec<_> = table::OPTION.iter().map(|flag| flag.0).chain(["reset", "ui"]).collect();
        let lists: Vec<_> = table::OPTION.iter().copied().filter(|flag| flag.2 == Form::Item).collect();
        let name = choose("key", words, &names)?;
        let flag = match name {
            "reset" => choose_flag("list", words, &lists)?,
            "ui" => choose_flag("key", words, table::UI)?,
            _ => choose_flag("key", &mut [name.to_owned()].iter().peekable(), table::OPTION)?,
        };
        let (label, key, form) = flag;
        let mut changes = Vec::new();
        if name == "reset" {
            changes.push(Change::new(&[], key, Action::Remove));
        }
        while name != "reset" && (changes.is_empty() || (form == Form::Item && words.peek().is_some())) {
            if matches!(form, Form::Text | Form::Choice | Form::Item) && words.next_if(|word| word.is_empty()).is_some()
            {
                return Err(format!("{label} requires a value that is not empty"));
            }
            changes.extend(self.value(&[], flag, words)?);
        }
        if let Some(storage) = json::at(&applied(&changes), &["options", "storage"]).and_then(Value::as_str)
            && !storage.starts_with('$')
        {
            Storage::parse(storage).map_err(|_| "storage expects sqlite, memory or a postgres:// URL")?;
        }
        let warning =
            words.next().map(|_| format!("option {label}: surplus words are ignored; quote a value with spaces"));
        Ok(Effect { changes, warning, ..Effect::default() })
    }

    fn flags(&self, base: &[&str], flags: &[Flag], words: &mut Words<'_>) -> Result<Vec<Change>, String> {
        let (mut changes, mut arguments) = (Vec::new(), Vec::new());
        let (mut previous, mut names_command) = ("the name", false);
        while let Some(word) = words.peek() {
            if flags.is_empty() || !word.starts_with('-') {
                return Err(format!("unexpected word after {previous}; quote a value that holds spaces"));
            }
            if let Some((name, _)) = word.split_once('=') {
                let (name, ..) = choose_flag("flag", &mut [name.to_owned()].iter().peekable(), flags)?;
                return Err(format!("write {name} and its value as two words, without ="));
            }
            let flag = choose_flag("flag", words, flags)?;
            (previous, names_command) = (flag.0, names_command || flag.0 == "--command");
            for change in self.value(base, flag, words)? {
                match change.action {
                    Action::Append(argument) if flag.2 == Form::Argument => arguments.push(argument),
                    _ => changes.push(change),
                }
            }
        }
        // Arguments add to this script's own for the same command, and replace those of a lower layer.
        if !arguments.is_empty() {
            let earlier = json::at(&self.config, &[base, &["args"]].concat()).and_then(Value::as_array);
            let all = earlier.filter(|_| !names_command).into_iter().flatten().cloned().chain(arguments);
            changes.push(Change::new(base, "args", Action::Set(all.collect())));
        }
        Ok(changes)
    }

    fn value(&self, base: &[&str], (name, key, form): Flag, words: &mut Words<'_>) -> Result<Vec<Change>, String> {
        let expects = |what: &str| format!("{name} expects {what}");
        let member = |(member, value): (String, Value)| {
            let mut change = Change::new(base, key, Action::Set(value));
            change.path.push(member);
            change
        };
        let word = if matches!(form, Form::Switch | Form::Negated) {
            words.next_if(|word| !word.starts_with("--")).filter(|word| !word.is_empty()).map_or("true", String::as_str)
        } else {
            words.next().ok_or_else(|| format!("{name} requires a value"))?
        };
        let number = || word.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let action = match form {
            Form::Text => Action::Set(word.into()),
            Form::Template => Action::Set(self.written.template(word).into()),
            Form::Choice => Action::Set(word.to_lowercase().into()),
            Form::Integer => Action::Set(word.trim().parse::<i64>().map_err(|_| expects("an integer"))?.into()),
            Form::Number => Action::Set(number().ok_or_else(|| expects("a number"))?.into()),
            Form::Fraction => {
                let fraction = number().filter(|number| (0.0..=1.0).contains(number));
                Action::Set(fraction.ok_or_else(|| expects("a number from 0 to 1"))?.into())
            }
            Form::Duration => Action::Set(word.parse::<u64>().map_or_else(|_| word.into(), Value::from)),
            Form::Boolean | Form::Switch | Form::Negated => {
                let is_on = boolean(word).ok_or_else(|| expects("true or false"))?;
                Action::Set((is_on != (form == Form::Negated)).into())
            }
            Form::Item => Action::Append(word.into()),
            Form::Argument => Action::Append(self.written.template(word).into()),
            Form::Json => Action::Set(serde_json::from_str(word).map_err(|_| expects("valid JSON"))?),
            Form::Members => {
                let members: Object = serde_json::from_str(word).map_err(|_| expects("a JSON object"))?;
                return Ok(members.into_iter().map(member).collect());
            }
            Form::Pair => {
                // No name holds a space, so one word may give both.
                let pair = word.split_once(' ').or_else(|| Some((word, words.next()?)));
                let (name, value) = pair.ok_or_else(|| format!("{name} requires a key and value"))?;
                return Ok(vec![member((name.trim_end_matches(':').into(), self.written.template(value).into()))]);
            }
        };
        Ok(vec![Change::new(base, key, action)])
    }
}

fn permissions(words: &mut Words<'_>) -> Result<Effect, String> {
    let (verb, key, _) = choose_flag("subcommand", words, table::PERMISSIONS)?;
    words.peek().ok_or_else(|| format!("{verb} needs a tool or a rule"))?;
    Ok(words.map(|rule| Change::new(&[], key, Action::Append(rule.as_str().into()))).collect::<Vec<_>>().into())
}

fn positional<'a>(verb: &str, what: &str, words: &mut Words<'a>) -> Result<&'a str, String> {
    let word = words.next().filter(|word| !word.is_empty() && !word.starts_with("--"));
    word.map(String::as_str).ok_or_else(|| format!("{verb} needs {what}"))
}

fn choose(what: &str, words: &mut Words<'_>, names: &[&'static str]) -> Result<&'static str, String> {
    position(what, words, names).map(|index| names[index])
}

fn choose_flag(what: &str, words: &mut Words<'_>, flags: &[Flag]) -> Result<Flag, String> {
    position(what, words, &flags.iter().map(|flag| flag.0).collect::<Vec<_>>()).map(|index| flags[index])
}

fn position(what: &str, words: &mut Words<'_>, names: &[&str]) -> Result<usize, String> {
    let word = words.next().ok_or_else(|| format!("expected a {what}: {}", names.join(", ")))?;
    names.iter().position(|name| name == word).ok_or_else(|| {
        let advice = text::nearest(word, names.iter().copied())
            .map_or_else(|| format!("expected one of {}", names.join(", ")), |near| format!("did you mean {near}?"));
        format!("unknown {what} {}; {advice}", text::one_line(word, 60))
    })
}

fn boolean(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "true" | "1" | "yes" => Some(true),
        "false" | "0" | "no" => Some(false),
        _ => None,
    }
}
