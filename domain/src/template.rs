//! Fills in Go templates, in which Crush 1.0's prompt files and the titles of custom tools are written.

use gotmpl::{Template, TemplateError, Value};

use crate::text;

/// A template loops over a few files. One that loops more often than this would only hold up the program.
const MAX_ITERATIONS: u64 = 10_000;
const MAX_CAUSE_CHARS: usize = 200;

/// Returns the template's text for `data`. The error says what is wrong with the template.
pub fn render(template: &str, data: &serde_json::Value) -> Result<String, String> {
    let engine = Template::new("template").max_range_iters(MAX_ITERATIONS).func("plural", plural);
    let rendered = engine.func("truncate", truncate).parse(template).and_then(|parsed| {
        let data = gotmpl::to_value(data)?;
        parsed.execute_to_string(&data)
    });
    rendered.map_err(|error| text::one_line(&error.to_string(), MAX_CAUSE_CHARS))
}

/// `plural COUNT DEFAULT WORD` gives the count with its word, as in `3 files`. `DEFAULT` stands for a missing count.
fn plural(arguments: &[Value]) -> gotmpl::Result<Value> {
    let [count, default, word] = arguments else { return Err(TemplateError::Exec("plural takes 3 values".into())) };
    let count = whole_number(count).or_else(|| whole_number(default)).unwrap_or_default();
    let ending = if count == 1 { "" } else { "s" };
    Ok(Value::String(format!("{count} {word}{ending}").into()))
}

/// `truncate N TEXT` gives at most `N` characters of the text, on one line.
fn truncate(arguments: &[Value]) -> gotmpl::Result<Value> {
    let [length, value] = arguments else { return Err(TemplateError::Exec("truncate takes 2 values".into())) };
    let length = whole_number(length).and_then(|length| length.try_into().ok()).unwrap_or(0);
    Ok(Value::String(text::one_line(&value.to_string(), length).into()))
}

fn whole_number(value: &Value) -> Option<i64> {
    value.as_int().or_else(|| value.as_str()?.trim().parse().ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_template_loops_and_calls_our_functions() {
        let data = json!({"Files": [{"Path": "a"}, {"Path": "b"}], "count": ""});
        let template =
            "{{range .Files -}} <{{.Path}}> {{- end}} {{plural .count 4 \"ping\"}} {{truncate 3 \"abcdef\"}}";
        assert_eq!(render(template, &data).unwrap(), "<a><b> 4 pings ab…");
    }

    #[test]
    fn a_broken_or_endless_template_is_an_error() {
        for template in
            ["{{if}}", "{{range 999999999}}x{{end}}", "{{define \"a\"}}{{template \"a\"}}{{end}}{{template \"a\"}}"]
        {
            assert!(render(template, &json!({})).is_err(), "{template}");
        }
    }
}
