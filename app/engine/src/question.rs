//! The `question` tool, which talks to the user and so lives here.

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::session::question::Questions;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde_json::{Value, json};

pub(crate) struct QuestionTool;

impl Tool for QuestionTool {
    fn spec(&self) -> ToolSpec {
        let text = json!({"type": "string"});
        let choice = json!({"type": "object", "properties": {"id": text, "label": text, "description": text}, "required": ["id", "label"]});
        let question = json!({
            "type": "object",
            "properties": {
                "type": {"type": "string", "enum": ["yes_no", "single_choice", "multi_choice", "free_text"]},
                "question": text,
                "description": {"type": "string", "description": "Why it matters"},
                "label": {"type": "string", "description": "A word for its tab"},
                "choices": {"type": "array", "items": choice, "description": "2 to 5; the user can always type another"},
            },
            "required": ["type", "question", "description"],
        });
        ToolSpec {
            name: "question".into(),
            description: "Ask the user 1 to 5 questions in a form, when you cannot find the answer and a wrong guess would be costly.".into(),
            parameters: json!({
                "type": "object",
                "properties": {"questions": {"type": "array", "items": question}, "confirm_title": text, "confirm_description": text},
                "required": ["questions"],
            }),
            action: "ask",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let questions: Questions = arguments(input)?;
        questions.check()?;
        Ok(Box::new(Asking(questions)))
    }
}

struct Asking(Questions);

#[async_trait]
impl Invocation for Asking {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Some(responses) = context.caller.ask(self.0.clone()).await else {
            context.cancel.cancel();
            return Err("The user dismissed the questions.".into());
        };
        Ok(ToolOutput::new(self.0.report(&responses), Value::Null))
    }
}
