//! The tools that a model can call: the registry of all of them, and those that the engine itself provides.

pub(crate) mod available;
mod info;
mod question;
pub(crate) mod recall;
pub(crate) mod registry;
pub(crate) mod subagents;
mod todos;
mod tool_search;

use std::sync::Arc;

use self::registry::{SessionTool, ToolRegistry};
use crate::models::ModelResolver;
use crate::services::Services;

/// Joins the adapters' tools and the engine's own.
pub(crate) fn build_registry(services: &Services, models: Arc<ModelResolver>) -> ToolRegistry {
    let mut plain_tools = services.tools.clone();
    plain_tools.push(Arc::new(todos::TodosTool));
    plain_tools.push(Arc::new(question::QuestionTool));
    let session_tools: Vec<Arc<dyn SessionTool>> = vec![
        Arc::new(info::InfoTool::new(services, models)),
        Arc::new(tool_search::ToolSearchTool),
        Arc::new(subagents::AgentTool),
        Arc::new(subagents::AgenticFetchTool),
        Arc::new(recall::RecallTool::new(services.recall.clone())),
    ];
    ToolRegistry::new(plain_tools, session_tools, services)
}
