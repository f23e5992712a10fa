//! The `todos` tool, which acts on the session and so lives here.

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::session::{Todo, TodoStatus};
use crush_ports::tool::{Effect, Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_TODOS: usize = 200;

pub(crate) struct Todos;

#[derive(Deserialize)]
struct NewList {
    todos: Vec<Todo>,
}

impl Tool for Todos {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "todos".into(),
            description: "Replace the to-do list that the user sees. Use it for work of three or more steps, \
                and keep it current, with one item in progress."
                .into(),
            parameters: json!({
                "type": "object",
                "properties": {"todos": {"type": "array", "items": {
                    "type": "object",
                    "properties": {
                        "content": {"type": "string"},
                        "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
                        "active_form": {"type": "string", "description": "Like \"Running tests\""},
                    },
                    "required": ["content", "status", "active_form"],
                }}},
                "required": ["todos"],
            }),
            action: "write",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let list: NewList = arguments(input)?;
        if list.todos.len() > MAX_TODOS {
            return Err(format!("A list holds at most {MAX_TODOS} items. Group them.").into());
        }
        Ok(Box::new(list))
    }
}

#[async_trait]
impl Invocation for NewList {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (old, todos) = (&context.todos, self.todos);
        let with = |status| todos.iter().filter(move |todo| todo.status == status);
        let is_news = |todo: &&Todo| !old.iter().any(|was| was.content == todo.content && was.status == todo.status);
        let (completed, total) = (with(TodoStatus::Completed).count(), todos.len());
        let metadata = json!({
            "is_new": old.is_empty(),
            "todos": todos,
            "just_completed": with(TodoStatus::Completed).filter(is_news).map(|todo| &todo.content).collect::<Vec<_>>(),
            "just_started": with(TodoStatus::InProgress).find(is_news).map_or("", |todo| &todo.active_form),
            "completed": completed,
            "total": total,
        });
        let output = ToolOutput::new(format!("Saved: {completed} of {total} completed."), metadata);
        Ok(ToolOutput { effects: vec![Effect::Todos(todos)], ..output })
    }
}
