//! Writes a session in the Agent Trajectory Interchange Format (ATIF), which Harbor and its viewers read.
//!
//! The format refuses unknown keys, so whatever it has no place for goes under `extra`.

mod content;
mod metrics;
mod recorded;
mod steps;

use std::collections::BTreeMap;

use crush_domain::failure::Failure;
use crush_domain::session::bill::Bill;
use crush_ports::store::StoredSession;
use serde_json::{Value, json};

use self::content::Images;
pub use self::recorded::{RecordedSession, subagent_ids};

const SCHEMA_VERSION: &str = "ATIF-v1.8";
const NOTES: &str = "The final metrics cover every request that was paid for. Beyond the steps' own metrics, \
    these are sub-agents, summaries, titles, failed attempts and undone turns.";

/// A trajectory, with the files that it refers to.
pub struct Trajectory {
    pub document: Value,
    /// The content of each image, by its path relative to the document.
    pub images: BTreeMap<String, Vec<u8>>,
}

/// Builds the trajectory of `session`, with those of its `subagents` inside it.
///
/// The format holds an image only as a path. Images are therefore named as files in `image_folder`, which is relative
/// to the document. Without a folder, a note takes the place of each.
pub fn trajectory(
    session: &RecordedSession,
    subagents: &[RecordedSession],
    image_folder: Option<String>,
) -> Result<Trajectory, Failure> {
    let mut images = Images::new(image_folder);
    let mut embedded = Vec::new();
    let mut embedded_ids = Vec::new();
    for subagent in subagents {
        let steps = steps::of(subagent, &[], &mut images);
        if !steps.is_empty() {
            embedded.push(document(subagent, steps));
            embedded_ids.push(&subagent.stored.session.id);
        }
    }
    let steps = steps::of(session, &embedded_ids, &mut images);
    if steps.is_empty() {
        return Err(Failure::new("the session has no messages, and a trajectory needs at least one step")
            .hint("name another session; `crush session list` shows them"));
    }
    let mut document = document(session, steps);
    if !embedded.is_empty() {
        document["subagent_trajectories"] = embedded.into();
    }
    Ok(Trajectory { document, images: images.into_files() })
}

fn document(recorded: &RecordedSession, steps: Vec<Value>) -> Value {
    let session = &recorded.stored.session;
    let final_metrics = metrics::of_bill(&Bill::new(session.cost, &recorded.requests), steps.len());
    let mut document = json!({
        "schema_version": SCHEMA_VERSION,
        "session_id": session.parent.as_ref().unwrap_or(&session.id),
        "trajectory_id": session.id,
        "agent": agent(&recorded.stored),
        "notes": NOTES,
        "final_metrics": final_metrics,
        "extra": {"title": session.title},
    });
    document["steps"] = steps.into();
    document
}

fn agent(stored: &StoredSession) -> Value {
    let mut agent = json!({"name": "crush-rs", "version": env!("CARGO_PKG_VERSION")});
    if let Some(model) = stored.messages.iter().find_map(|message| message.model.as_ref()) {
        agent["model_name"] = model.to_string().into();
    }
    let tools = tool_definitions(stored);
    if !tools.is_empty() {
        agent["tool_definitions"] = tools.into();
    }
    agent
}

/// Lists every tool that the model was told of, as it was last defined, in the form of OpenAI's function calling.
fn tool_definitions(stored: &StoredSession) -> Vec<Value> {
    let mut by_name = BTreeMap::new();
    for sent in stored.messages.iter().filter_map(|message| message.sent()) {
        let mut tools = Vec::new();
        if let Some(prefix) = &sent.prefix {
            tools.extend(&prefix.tools);
        }
        if let Some(update) = &sent.update {
            tools.extend(update.loaded_tools.iter().map(|loaded| &loaded.tool));
            tools.extend(&update.redefined_tools);
        }
        by_name.extend(tools.into_iter().map(|tool| (&tool.name, tool)));
    }
    let mut definitions = Vec::new();
    for tool in by_name.into_values() {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
        definitions.push(json!({"type": "function", "function": function}));
    }
    definitions
}
