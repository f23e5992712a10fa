//! Checks that reasoning and calls which a server leaves in a reply's text are found, and that other text is untouched.

use super::*;

const CALL: &str = r#"<tool_call>{"name": "write", "arguments": {"text": "5", "line": 5}}</tool_call>"#;
const INPUT: &str = r#"{"text":"5","line":5}"#;

fn case() -> Case<'static> {
    let mut case = Case::on(Api::Chat);
    let properties = json!({"text": {"type": "string"}, "line": {"type": "integer"}});
    let parameters = json!({"type": "object", "properties": properties});
    case.tools.push(ToolDefinition { name: "write".into(), description: "Writes.".into(), parameters });
    case
}

fn content(text: &str) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}))
}

/// Reads `text` as one piece and as one piece for each character, which must give the same.
async fn read(text: &str) -> Outcome {
    let case = case();
    let whole = case.answered(events(&(content(text) + "data: [DONE]\n\n"))).await;
    // Each event is padded to the size of a chunk, so that the pieces are not joined before they are read.
    let pieces: String = text.chars().map(|character| content(&character.to_string())).map(padded).collect();
    let split = case.answered(events(&(pieces + "data: [DONE]\n\n")).chunked(64)).await;
    assert_eq!(split, whole, "{text}");
    whole
}

fn padded(event: String) -> String {
    format!(":{}\n{event}", " ".repeat(62 - event.len()))
}

#[tokio::test]
async fn each_form_of_a_call_is_read() {
    for form in [
        CALL,
        "<tool_call>\n{\"name\": \"write\", \"arguments\": \"{\\\"text\\\": \\\"5\\\", \\\"line\\\": 5}\"}\n",
        "<tool_call>\n<function=write>\n<parameter=text>\n5\n</parameter>\n<parameter=line>\n5\n</parameter>\n</function>\n</tool_call>",
        "<function=write>\n<parameter=text>5</parameter><parameter=line>5</parameter></function>\n</tool_call>\n",
        "<tool_call>write\n<arg_key>text</arg_key>\n<arg_value>5</arg_value><arg_key>line</arg_key><arg_value>5</arg_value>\n</tool_call>",
        r#"<minimax:tool_call><invoke name="write"><parameter name="text">5</parameter><parameter name="line">5</parameter></invoke></minimax:tool_call>"#,
        r#"<function=write>{"text": "5", "line": 5}</function>"#,
        r#"<|python_tag|>{"name": "write", "parameters": {"text": "5", "line": 5}}"#,
        r#"[TOOL_CALLS]write[ARGS]{"text": "5", "line": 5}"#,
        r#"[TOOL_CALLS] [{"name": "write", "arguments": {"text": "5", "line": 5}}]"#,
        r#"<|tool_calls_section_begin|><|tool_call_begin|>functions.write:0<|tool_call_argument_begin|>{"text": "5", "line": 5}<|tool_call_end|><|tool_calls_section_end|>"#,
        r#"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>write<｜tool▁sep｜>{"text": "5", "line": 5}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"#,
    ] {
        for lead in ["", "I use `write`. ", "```\ncode\n```\n"] {
            let outcome = read(&format!("{lead}{form}")).await;
            assert_eq!((outcome.text.as_str(), outcome.calls), (lead, vec![call("", "write", INPUT)]), "{form}");
            assert_eq!(outcome.reason, Some(FinishReason::ToolUse));
        }
    }
    let bare = read("{\n  \"name\": \"write\",\n  \"arguments\": {\"text\": \"5\", \"line\": 5}\n}").await;
    assert_eq!((bare.text.as_str(), bare.calls), ("", vec![call("", "write", INPUT)]));
}

#[tokio::test]
async fn several_calls_are_read_and_a_value_keeps_its_tags_and_indentation() {
    let tagged = "<function=write><parameter=text>\n  ```\n</parameter> <tool_call>\n\n</parameter></function>";
    let outcome = read(&format!("{tagged}\nAnd then:\n{CALL}\n{CALL}")).await;
    let first = json!({"text": "  ```\n</parameter> <tool_call>\n"}).to_string();
    assert_eq!(outcome.calls, [call("", "write", &first), call("", "write", INPUT), call("", "write", INPUT)]);
    assert_eq!(outcome.text, "\nAnd then:");
}

#[tokio::test]
async fn a_call_that_is_only_quoted_stays_text() {
    for text in [
        format!("Write `{CALL}`"),
        format!("Write {CALL} to call it."),
        format!("Write \"{CALL}\""),
        format!("So:\n```xml\n{CALL}\n```"),
        format!("````\n```\n{CALL}"),
        format!("~~~\n{CALL}"),
        format!("The log says:\n> {CALL}"),
        "<tool_call> is a tag, and so is <tool_call>, and a < b[0] <tool".into(),
        "The form is <tool_call>{…}</tool_call>, in short.".into(),
        r#"{"name": "write", "version": "1.0"}"#.into(),
        "I <think>so</think>".into(),
    ] {
        let expected = Outcome { text: text.clone(), reason: Some(FinishReason::EndTurn), ..Outcome::default() };
        assert_eq!(read(&text).await, expected);
    }
}

#[tokio::test]
async fn the_user_is_told_of_a_call_that_may_be_an_example() {
    for text in [format!("So:\n{CALL}\nThat is all."), CALL.replace("write", "get_weather")] {
        let outcome = read(&text).await;
        assert_eq!((outcome.text, outcome.calls.len(), outcome.notices.len()), (text, 0, 1));
    }
}

#[tokio::test]
async fn a_call_that_cannot_be_read_fails_the_reply() {
    for text in [
        r#"Now <tool_call>{"name": "write", "arguments": {"text": "a"b"}}</tool_call>"#,
        r#"<tool_call>{"name": "write", "arguments": {"text": "#,
        r#"<tool_call>{"name": "write", "text": "a"}</tool_call>"#,
        r#"{"name": "write", "arguments": {"text": "#,
        "<tool_call>\n<function=write>\n<parameter=text>\nhalf",
        "Now:\n<tool_call>",
        &format!("<tool_call>{{oops}}</tool_call>\n{CALL}"),
    ] {
        let outcome = read(text).await;
        assert_eq!(
            (outcome.error.map(|error| error.kind), outcome.calls),
            (Some(ErrorKind::Interrupted), vec![]),
            "{text}"
        );
    }
}

#[tokio::test]
async fn text_is_no_call_beside_real_ones_in_a_cut_reply_or_without_tools() {
    let mut case = case();
    let outcome = case.answered(Reply::text(CALL).and_call("ls", "{}")).await;
    assert_eq!((outcome.text.as_str(), outcome.calls.len()), (CALL, 1));
    let outcome = case.answered(Reply::text(CALL).out_of_tokens()).await;
    assert_eq!((outcome.text.as_str(), outcome.reason), (CALL, Some(FinishReason::MaxTokens)));
    case.tools.clear();
    case.server.set_side_reply(Reply::text(CALL));
    assert_eq!(case.outcome().await.text, CALL);
}

#[tokio::test]
async fn leading_think_tags_hold_reasoning() {
    for (text, reasoning, answer) in [
        ("\n<think>Hm, a < b.</think>\n\nYes </think>", "Hm, a < b.", "Yes </think>"),
        ("<think></think>Yes", "", "Yes"),
        ("<think>Never ends </thi", "Never ends </thi", ""),
        (&format!("<think>{CALL}</think>No"), CALL, "No"),
        (" <thin ice", "", " <thin ice"),
    ] {
        let outcome = read(text).await;
        assert_eq!((outcome.reasoning.as_str(), outcome.text.as_str(), outcome.calls.len()), (reasoning, answer, 0));
    }
    assert_eq!(read(&format!("<think>Use `it</think>{CALL}")).await.calls.len(), 1);
}

#[tokio::test]
async fn ordinary_text_is_not_held_back() {
    for text in ["a < b", "<b>", "[x]", "{\"id\": 1", "The <tool_call> tag", "`<tool_call>{"] {
        let case = case();
        case.server.push(events(&content(text)).then_hang());
        let mut stream = case.stream().await.unwrap();
        let mut shown = String::new();
        while shown != text {
            if let ModelEvent::Delta(Delta::Text(more)) = stream.next().await.unwrap().unwrap() {
                shown += &more;
            }
        }
    }
}
