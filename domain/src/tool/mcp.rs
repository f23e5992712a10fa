//! Translates what MCP servers offer: their tools' names for the model, and their requests for input into questions for
//! the user.

use serde_json::{Map, Value};

use crate::session::Digest;
use crate::session::question::{Choice, Kind, Question, Questions, Response};
use crate::text;
use crate::tool::builtin;

/// The longest tool name that every provider accepts.
const MAX_NAME_BYTES: usize = 64;
const MAX_FIELDS: usize = 30;
const MAX_CHOICES: usize = 200;

/// Returns the name by which permission rules know a server's tool.
pub fn full_name(server: &str, tool: &str) -> String {
    format!("{}{server}_{tool}", builtin::MCP_PREFIX)
}

/// Returns the name by which a model calls a server's tool. A name that is too long, or is taken, ends in a hash of the
/// real one.
pub fn alias(server: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let sanitize = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let name = sanitize(&full_name(server, tool));
    if name.len() <= MAX_NAME_BYTES && !is_taken(&name) {
        return name;
    }
    let hash = Digest::of(format!("{server}\0{tool}").as_bytes()).0 as u32;
    let start = full_name(text::head(&sanitize(server), 20), &sanitize(tool));
    format!("{}_{hash:08x}", text::head(&start, MAX_NAME_BYTES - 9))
}

/// A server's request for values from the user, which a flat JSON Schema describes.
pub struct Elicitation<'a> {
    pub server: &'a str,
    pub message: &'a str,
    pub schema: &'a Value,
}

impl Elicitation<'_> {
    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten().take(MAX_FIELDS)
    }

    /// Builds a question for each field, or one yes-or-no question if there are no fields. `last_error` says what was
    /// wrong with the previous answers, and is empty at first.
    pub fn questions(&self, last_error: &str) -> Questions {
        let intro = format!("{last_error}{} asks: {}", self.server, text::head(self.message, 2000));
        let mut questions: Vec<_> =
            self.fields().map(|(name, field)| question_for_field(name, field, &intro)).collect();
        if questions.is_empty() {
            questions.push(question(Kind::YesNo, "Go ahead?", intro, Vec::new()));
        }
        Questions { questions, confirm_title: format!("Send this to {}?", self.server), ..Questions::default() }
    }

    /// Turns the user's answers into the values to send, or `None` if the user said no. The error is for the user.
    pub fn values(&self, responses: &[Response]) -> Result<Option<Map<String, Value>>, String> {
        if self.fields().next().is_none() {
            let is_accepted = responses.first().is_some_and(|response| response.yes == Some(true));
            return Ok(if is_accepted { Some(Map::new()) } else { None });
        }
        let blank = Response::default();
        let mut values = Map::new();
        for (index, (name, field)) in self.fields().enumerate() {
            let title = field["title"].as_str().unwrap_or(name);
            let response = responses.get(index).unwrap_or(&blank);
            let given = parse_answer(field, response).map_err(|kind| format!("{title} must be {kind}.\n"))?;
            if let Some(value) = given.or_else(|| field.get("default").cloned()) {
                values.insert(name.clone(), value);
            } else if self.is_required(name) {
                return Err(format!("{title} needs an answer.\n"));
            }
        }
        Ok(Some(values))
    }

    fn is_required(&self, name: &str) -> bool {
        self.schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
    }
}

fn question_for_field(name: &str, field: &Value, intro: &str) -> Question {
    let choices = choices(field);
    let kind = match field["type"].as_str() {
        Some("boolean") => Kind::YesNo,
        _ if choices.is_empty() => Kind::FreeText,
        Some("array") => Kind::MultiChoice,
        _ => Kind::SingleChoice,
    };
    let mut description = intro.to_owned();
    if let Some(about) = field["description"].as_str() {
        description += &format!("\n{}", text::head(about, 600));
    }
    if let Some(default) = field.get("default") {
        description += &format!("\nLeft empty, it is {default}.");
    }
    question(kind, field["title"].as_str().unwrap_or(name), description, choices)
}

fn question(kind: Kind, title: &str, description: String, choices: Vec<Choice>) -> Question {
    Question { kind, question: text::one_line(title, 240), description, label: text::one_line(title, 16), choices }
}

/// Returns the values that a field, or each item of an array field, is limited to.
fn choices(field: &Value) -> Vec<Choice> {
    let field = field.get("items").unwrap_or(field);
    let Some(options) = ["enum", "oneOf", "anyOf"].iter().find_map(|key| field[key].as_array()) else {
        return Vec::new();
    };
    let mut choices = Vec::new();
    for (index, option) in options.iter().take(MAX_CHOICES).enumerate() {
        let Some(id) = option.as_str().or(option["const"].as_str()) else { continue };
        let label = option["title"].as_str().or(field["enumNames"][index].as_str()).unwrap_or(id);
        choices.push(Choice { id: id.into(), label: text::one_line(label, 200), description: String::new() });
    }
    choices
}

/// Converts an answer to its field's type, or to `None` if it is blank. The error names the kind of value that is
/// wanted.
fn parse_answer(field: &Value, response: &Response) -> Result<Option<Value>, &'static str> {
    let typed = response.text.trim();
    Ok(match field["type"].as_str() {
        Some("boolean") => response.yes.map(Value::from),
        _ if !typed.is_empty() && !choices(field).is_empty() => return Err("among the choices"),
        Some("array") if response.selected.is_empty() => None,
        Some("array") => Some(response.selected.clone().into()),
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
