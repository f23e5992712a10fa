//! The `todos` tool, which replaces the session's to-do list.

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::session::{Todo, TodoStatus};
use crush_ports::tool::{
    Effect, Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_TODOS: usize = 200;

pub(super) struct TodosTool;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(with = "Vec<schema::Todo>")]
    todos: Vec<Todo>,
}

/// What the model is told to send. It is stricter than [`Todo`], which can do without `active_form`.
#[expect(dead_code, reason = "these types exist for their schema")]
mod schema {
    use schemars::JsonSchema;

    #[derive(JsonSchema)]
    pub(super) struct Todo {
        content: String,
        status: Status,
        /// Like "Running tests"
        active_form: String,
    }

    #[derive(JsonSchema)]
    #[schemars(rename_all = "snake_case")]
    enum Status {
        Pending,
        InProgress,
        Completed,
    }
}

impl Tool for TodosTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "todos".into(),
            description:
                "Replace the to-do list that the user sees. Use it for longer work, with one item in progress.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "write",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = arguments(input)?;
        if arguments.todos.len() > MAX_TODOS {
            return Err(format!("A list holds at most {MAX_TODOS} items. Group them.").into());
        }
        Ok(Box::new(arguments))
    }
}

#[async_trait]
impl Invocation for Arguments {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let todos = self.todos;
        let total = todos.len();
        let completed = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        let just_completed = newly_in_status(&todos, &context.todos, TodoStatus::Completed);
        let just_started = newly_in_status(&todos, &context.todos, TodoStatus::InProgress);
        // Go Crush draws the call from these keys.
        let metadata = json!({
            "is_new": context.todos.is_empty(),
            "todos": todos,
            "just_completed": just_completed.iter().map(|todo| &todo.content).collect::<Vec<_>>(),
            "just_started": just_started.first().map_or("", |todo| &todo.active_form),
            "completed": completed,
            "total": total,
        });
        let output = ToolOutput::new(format!("Saved: {completed} of {total} completed."), metadata);
        Ok(ToolOutput { effects: vec![Effect::Todos(todos)], ..output })
    }
}

/// The items that have `status` now, and did not have it in the previous list.
fn newly_in_status<'a>(todos: &'a [Todo], previous: &[Todo], status: TodoStatus) -> Vec<&'a Todo> {
    let had_status = |todo: &Todo| previous.iter().any(|old| old.content == todo.content && old.status == status);
    todos.iter().filter(|todo| todo.status == status && !had_status(todo)).collect()
}
