//! The keys at the top of a Markdown file. A reader takes the keys that it uses, so those that are left are known to
//! have no effect. Errors are clauses that call the file "it", for the caller to put after the file's name.

use serde_json::Value;

use crate::text;

const MAX_QUOTED_CHARS: usize = 80;

/// The front matter of one file. Keys are compared without regard to letter case, hyphens and underscores.
#[derive(Debug, Default)]
pub struct FrontMatter {
    entries: Vec<(String, Value)>,
    unused: Vec<String>,
}

impl FromIterator<(String, Value)> for FrontMatter {
    fn from_iter<T: IntoIterator<Item = (String, Value)>>(entries: T) -> Self {
        Self { entries: entries.into_iter().collect(), unused: Vec::new() }
    }
}

impl FrontMatter {
    /// Takes a key's value, whatever its type. A key without a value counts as absent.
    pub fn take(&mut self, key: &str) -> Result<Option<Value>, String> {
        let mut found: Vec<_> = self.entries.extract_if(.., |(written, _)| is_same_key(written, key)).collect();
        if found.len() > 1 {
            return Err(format!("its front matter has {key} twice; remove one"));
        }
        Ok(found.pop().map(|(_, value)| value).filter(|value| !value.is_null()))
    }

    /// Takes a text. It is `None` if it is blank.
    pub fn take_text(&mut self, key: &str) -> Result<Option<String>, String> {
        let text = self.take(key)?.map(|value| as_text(&value).trim().to_owned());
        Ok(text.filter(|text| !text.is_empty()))
    }

    pub fn take_flag(&mut self, key: &str) -> Result<Option<bool>, String> {
        let Some(text) = self.take_text(key)? else { return Ok(None) };
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(Some(true)),
            "false" | "no" | "off" | "0" => Ok(Some(false)),
            _ => Err(format!("its {key} must be true or false, and not {:?}", text::one_line(&text, MAX_QUOTED_CHARS))),
        }
    }

    /// Takes a list of names or rules, which commas or spaces may separate: `Bash(git add *) Read` is two.
    pub fn take_words(&mut self, key: &str) -> Result<Option<Vec<String>>, String> {
        self.take_list(key, |c| c == ',' || c.is_whitespace())
    }

    /// Takes a list of globs, which commas may separate: `*.{ts,tsx}, docs/**` is two.
    pub fn take_globs(&mut self, key: &str) -> Result<Vec<String>, String> {
        Ok(self.take_list(key, |c| c == ',' || c == '\n')?.unwrap_or_default())
    }

    fn take_list(&mut self, key: &str, is_separator: fn(char) -> bool) -> Result<Option<Vec<String>>, String> {
        let items = match self.take(key)? {
            None => return Ok(None),
            Some(Value::Array(items)) => items,
            Some(value) => vec![value],
        };
        let mut entries = Vec::new();
        for item in items.iter().filter(|item| !item.is_null()) {
            if item.is_object() || item.is_array() {
                return Err(format!("its {key} must be a list of texts; put each in quotes"));
            }
            // A list in brackets arrives as text if it is not valid YAML.
            let text = as_text(item);
            let inner = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&text);
            entries.extend(split(inner, is_separator));
        }
        Ok(Some(entries))
    }

    /// Records that `what`, such as one entry of a list, has no effect.
    pub fn note_unused(&mut self, what: &str, reason: &str) {
        self.unused.push(format!("{} is not used: {reason}", text::one_line(what, 200)));
    }

    /// Records why a key has no effect, if the file has it.
    pub fn ignore(&mut self, key: &str, reason: &str) {
        let found: Vec<_> = self.entries.extract_if(.., |(written, _)| is_same_key(written, key)).collect();
        for (written, _) in found {
            self.note_unused(&written, reason);
        }
    }

    /// Returns a clause for each thing that has no effect, including the keys that nobody has taken.
    pub fn into_unused(mut self) -> Vec<String> {
        for (key, _) in std::mem::take(&mut self.entries) {
            self.note_unused(&key, "Crush has no such key for this kind of file");
        }
        self.unused
    }
}

fn is_same_key(written: &str, key: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(written).eq(letters(key))
}

/// A value as its author meant it to read. YAML takes `argument-hint: [file]` for a list.
fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(as_text).collect::<Vec<_>>().join(", ")),
        _ => value.to_string(),
    }
}

/// Splits a text at the separators that are outside parentheses and braces.
fn split(text: &str, is_separator: fn(char) -> bool) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut depth = 0_usize;
    let mut start = 0;
    for (index, c) in text.char_indices() {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && is_separator(c) => {
                pieces.push(&text[start..index]);
                start = index + c.len_utf8();
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);

    let mut entries: Vec<String> = Vec::new();
    for piece in pieces {
        let piece = piece.trim().trim_matches(['"', '\'']);
        match entries.last_mut() {
            _ if piece.is_empty() => {}
            // `Bash (ls)` must not be read as all of `Bash`.
            Some(tool) if piece.starts_with('(') && is_separator(' ') => tool.push_str(piece),
            _ => entries.push(piece.to_owned()),
        }
    }
    entries
}

#[cfg(test)]
impl FrontMatter {
    pub(crate) fn of(object: Value) -> Self {
        object.as_object().cloned().unwrap_or_default().into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_are_split_outside_brackets() {
        let mut front = FrontMatter::of(json!({
            "Allowed_Tools": "Bash(git add *) Read,Bash (ls, pwd)",
            "paths": ["*.{ts,tsx}, my docs/**", "(app)/*"],
        }));
        assert_eq!(front.take_words("allowed-tools").unwrap().unwrap(), ["Bash(git add *)", "Read", "Bash(ls, pwd)"]);
        assert_eq!(front.take_globs("paths").unwrap(), ["*.{ts,tsx}", "my docs/**", "(app)/*"]);
        assert!(front.into_unused().is_empty());
    }

    #[test]
    fn a_doubtful_value_is_an_error_and_a_key_that_is_left_is_named() {
        let mut front = FrontMatter::of(json!({"a": "Yes", "b": "perhaps", "c": 1, "C": 0, "color": "red"}));
        assert_eq!(front.take_flag("a"), Ok(Some(true)));
        assert!(front.take_flag("b").unwrap_err().contains("\"perhaps\""));
        assert!(front.take_flag("c").unwrap_err().contains("twice"));
        assert!(front.into_unused()[0].starts_with("color is not used"));
    }
}
