//! The `question` tool, with which the model asks the user to fill in a form.

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::session::question::Questions;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use serde_json::Value;

pub(super) struct QuestionTool;

struct QuestionCall(Questions);

impl Tool for QuestionTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "question".into(),
            description: "Ask the user 1 to 5 questions in a form, when you cannot find the answer and a wrong guess \
                would be costly."
                .into(),
            parameters: parameters_of::<schema::Form>(),
            action: "ask",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let questions: Questions = arguments(input)?;
        questions.check()?;
        Ok(Box::new(QuestionCall(questions)))
    }
}

#[async_trait]
impl Invocation for QuestionCall {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self(questions) = *self;
        let Some(responses) = context.caller.ask(questions.clone()).await else {
            // Dismissing the form ends the turn, so that the user can say what they want instead.
            context.cancel.cancel();
            return Err("The user dismissed the questions.".into());
        };
        Ok(ToolOutput::new(questions.report(&responses), Value::Null))
    }
}

/// What the model is told to send. It is stricter than [`Questions`], which also accepts what some models send instead.
#[expect(dead_code, reason = "these types exist for their schema")]
mod schema {
    use schemars::JsonSchema;

    #[derive(JsonSchema)]
    pub(super) struct Form {
        questions: Vec<Question>,
        confirm_title: Option<String>,
        confirm_description: Option<String>,
    }

    #[derive(JsonSchema)]
    struct Question {
        r#type: Kind,
        question: String,
        /// Why it matters
        description: String,
        /// A word for its tab
        label: Option<String>,
        /// 2 to 5; the user can always type another
        choices: Option<Vec<Choice>>,
    }

    #[derive(JsonSchema)]
    #[schemars(rename_all = "snake_case")]
    enum Kind {
        YesNo,
        SingleChoice,
        MultiChoice,
        FreeText,
    }

    #[derive(JsonSchema)]
    struct Choice {
        id: String,
        label: String,
        description: Option<String>,
    }
}
