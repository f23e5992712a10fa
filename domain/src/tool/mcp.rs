//! What MCP servers offer, in the terms of models and users.

use serde_json::{Map, Value};

use crate::session::Digest;
use crate::session::question::{Choice, Kind, Question, Questions, Response};
use crate::text;
use crate::tool::builtin;

/// The most that every provider takes.
const MAX_NAME_BYTES: usize = 64;
const MAX_FIELDS: usize = 30;
const MAX_CHOICES: usize = 200;

/// As rules name the tool.
pub fn full_name(server: &str, tool: &str) -> String {
    format!("{}{server}_{tool}", builtin::MCP_PREFIX)
}

/// As a model calls the tool. A name that is too long, or is taken, ends in a hash of the real one.
pub fn alias(server: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let name = plain(&full_name(server, tool));
    if name.len() <= MAX_NAME_BYTES && !is_taken(&name) {
        return name;
    }
    let hash = Digest::of(format!("{server}\0{tool}").as_bytes()).0 as u32;
    let start = full_name(text::head(&plain(server), 20), &plain(tool));
    format!("{}_{hash:08x}", text::head(&start, MAX_NAME_BYTES - 9))
}

/// A server's request for values, which are described by a flat JSON Schema.
pub struct Elicitation<'a> {
    pub server: &'a str,
    pub message: &'a str,
    pub schema: &'a Value,
}

impl Elicitation<'_> {
    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten().take(MAX_FIELDS)
    }

    /// `last_error` is what was wrong with the last answers. A request with no fields is a yes or a no.
    pub fn questions(&self, last_error: &str) -> Questions {
        let lead = format!("{last_error}{} asks: {}", self.server, text::head(self.message, 2000));
        let plain = |kind, question: &str, description: String, choices| Question {
            kind,
            question: text::one_line(question, 240),
            description,
            label: text::one_line(question, 16),
            choices,
        };
        let question = |(name, field): (&String, &Value)| {
            let choices = choices(field);
            let kind = match field["type"].as_str() {
                Some("boolean") => Kind::YesNo,
                _ if choices.is_empty() => Kind::FreeText,
                Some("array") => Kind::MultiChoice,
                _ => Kind::SingleChoice,
            };
            let about = field["description"].as_str().map(|about| format!("\n{}", text::head(about, 600)));
            let usual = field.get("default").map(|value| format!("\nLeft empty, it is {value}."));
            let description = [lead.clone(), about.unwrap_or_default(), usual.unwrap_or_default()].concat();
            plain(kind, field["title"].as_str().unwrap_or(name), description, choices)
        };
        let mut questions: Vec<_> = self.fields().map(question).collect();
        if questions.is_empty() {
            questions.push(plain(Kind::YesNo, "Go ahead?", lead.clone(), Vec::new()));
        }
        Questions { questions, confirm_title: format!("Send this to {}?", self.server), ..Questions::default() }
    }

    /// `None` if the user said no. The error is for the user.
    pub fn values(&self, responses: &[Response]) -> Result<Option<Map<String, Value>>, String> {
        if self.fields().next().is_none() {
            return Ok(responses.first().filter(|response| response.yes == Some(true)).map(|_| Map::new()));
        }
        let (mut values, blank) = (Map::new(), Response::default());
        for ((name, field), response) in self.fields().zip(responses.iter().chain(std::iter::repeat(&blank))) {
            let title = field["title"].as_str().unwrap_or(name);
            let given = value(field, response).map_err(|kind| format!("{title} must be {kind}.\n"))?;
            let is_required = self.schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            match given.or_else(|| field.get("default").cloned()) {
                Some(value) => drop(values.insert(name.clone(), value)),
                None if is_required => return Err(format!("{title} needs an answer.\n")),
                None => {}
            }
        }
        Ok(Some(values))
    }
}

fn choices(field: &Value) -> Vec<Choice> {
    let field = field.get("items").unwrap_or(field);
    let options = ["enum", "oneOf", "anyOf"].iter().find_map(|key| field[key].as_array()).into_iter().flatten();
    let choice = |(at, option): (usize, &Value)| {
        let id = option.as_str().or(option["const"].as_str())?;
        let label = option["title"].as_str().or(field["enumNames"][at].as_str()).unwrap_or(id);
        Some(Choice { id: id.into(), label: text::one_line(label, 200), description: String::new() })
    };
    options.take(MAX_CHOICES).enumerate().filter_map(choice).collect()
}

/// The error is the kind of value that is wanted.
fn value(field: &Value, response: &Response) -> Result<Option<Value>, &'static str> {
    let typed = response.text.trim();
    Ok(match field["type"].as_str() {
        Some("boolean") => response.yes.map(Value::from),
        _ if !typed.is_empty() && !choices(field).is_empty() => return Err("among the choices"),
        Some("array") => (!response.selected.is_empty()).then(|| response.selected.clone().into()),
        _ if typed.is_empty() => response.selected.first().map(|id| id.as_str().into()),
        Some("integer") => Some(typed.parse::<i64>().map_err(|_| "a whole number")?.into()),
        Some("number") => Some(typed.parse::<serde_json::Number>().map_err(|_| "a number")?.into()),
        _ => Some(typed.into()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_alias_is_short_plain_and_unique() {
        assert_eq!(alias("context7", "get-library.doc", |_| false), "mcp_context7_get-library_doc");
        let long = |ending: &str| alias(&"server".repeat(9), &("é_tool".repeat(12) + ending), |_| false);
        assert!(long("a").len() == 64 && long("a").is_ascii() && long("a") != long("b") && long("a").contains("tool"));
        assert_ne!(alias("a_b", "c", |_| true), alias("a", "b_c", |_| true));
    }

    #[test]
    fn answers_take_their_fields_types_and_defaults_fill_the_rest() {
        let schema = json!({"required": ["age"], "properties": {
            "age": {"type": "integer", "title": "Age"},
            "plan": {"type": "string", "oneOf": [{"const": "p", "title": "Pro"}]},
            "news": {"type": "boolean", "default": false},
        }});
        let elicitation = Elicitation { server: "shop", message: "Who?", schema: &schema };
        let kinds: Vec<_> = elicitation.questions("").questions.iter().map(|question| question.kind).collect();
        assert_eq!(kinds, [Kind::FreeText, Kind::SingleChoice, Kind::YesNo]);
        let typed = |text: &str| Response { text: text.into(), ..Response::default() };
        let values =
            elicitation.values(&[typed(" 7 "), Response { selected: vec!["p".into()], ..Response::default() }]);
        assert_eq!(Value::from(values.unwrap()), json!({"age": 7, "plan": "p", "news": false}));
        assert_eq!(elicitation.values(&[typed("old")]), Err("Age must be a whole number.\n".into()));
        assert_eq!(elicitation.values(&[]), Err("Age needs an answer.\n".into()));

        let confirmation = Elicitation { schema: &json!({}), ..elicitation };
        assert_eq!(confirmation.values(&[typed("")]), Ok(None));
    }
}
