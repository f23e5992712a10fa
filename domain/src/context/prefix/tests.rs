//! Tests of which changes are appended, and which start a new prefix.

use serde_json::json;

use super::*;
use crate::permission::plan;
use crate::session::message::{Finish, FinishReason, Part, Role, ToolResult};
use crate::session::sent::Update;

fn tool(name: &str) -> ToolDefinition {
    ToolDefinition { name: name.into(), description: format!("Does {name}."), parameters: json!({"type": "object"}) }
}

/// A session whose model answers every request.
struct Session {
    messages: Vec<Arc<Message>>,
    summary: Option<MessageId>,
    pruned_to: usize,
    model: ModelRef,
    refused: Refused,
    wanted: Wanted,
}

impl Session {
    fn new(tool_loading: ToolLoading) -> Self {
        let wanted = Wanted {
            sections: vec![Section::new("the date", "Date: Monday")],
            tools: vec![tool("question"), tool(builtin::SEARCH)],
            loadable: vec!["download".into()],
            extensions: Extensions { tool_loading, ..Extensions::default() },
            window: 100_000,
            ..Wanted::default()
        };
        let model = ModelRef::new("p", "m");
        let mut session =
            Self { messages: Vec::new(), summary: None, pruned_to: 0, model, refused: Refused::default(), wanted };
        session.step();
        session
    }

    fn push(&mut self, role: Role, part: Part) -> &mut Message {
        let message = Message::new(MessageId(self.messages.len().to_string()), role, vec![part], 0);
        Arc::make_mut(self.messages.push_mut(Arc::new(message)))
    }

    fn step(&mut self) -> NextRequest {
        let messages = Arc::new(self.messages.clone());
        let history = PrunedHistory { messages, summary: self.summary.clone(), pruned_to: self.pruned_to };
        let next = NextRequest::plan(history, &self.model, self.refused.clone(), self.wanted.clone());
        let mut finish = Finish { sent: Some(Box::new(next.sent.clone())), ..Finish::new(FinishReason::EndTurn, 0) };
        finish.compaction.pruned_to = self.pruned_to;
        let model = self.model.clone();
        let reply = self.push(Role::Assistant, Part::Text("ok".into()));
        reply.finish = Some(finish);
        reply.model = Some(model);
        next
    }

    /// Takes a step that must only append, and then one that must add nothing. Returns the update.
    fn appended(&mut self) -> Update {
        let next = self.step();
        assert_eq!((&next.sent.prefix, next.prefix_break), (&None, None));
        assert_eq!(self.step().sent.update, None);
        *next.sent.update.unwrap()
    }
}

#[test]
fn a_new_day_a_mode_and_a_lost_tool_are_each_told_once() {
    let mut session = Session::new(ToolLoading::Wrapper);
    session.wanted.sections[0].text = "Date: Tuesday".into();
    assert_eq!(session.appended().note, "<system-update>\nThis replaces the date:\nDate: Tuesday\n</system-update>");
    session.wanted.is_planning = true;
    assert!(session.appended().note.contains(plan::BEGUN));
    session.wanted.is_planning = false;
    assert!(session.appended().note.contains(plan::ENDED));
    let question = session.wanted.tools.remove(0);
    assert!(session.appended().note.contains("no longer have these tools: question."));
    session.wanted.tools.push(question);
    assert!(session.appended().note.contains("question is available again"));
    assert_eq!(session.step().prefix().system_prompt(), "Date: Monday");
}

#[test]
fn a_found_tool_comes_with_the_result_of_its_search() {
    let mut session = Session::new(ToolLoading::Wrapper);
    let metadata = json!({"tools": ["download"]}).to_string();
    let result = ToolResult { call_id: "c".into(), name: builtin::SEARCH.into(), metadata, ..ToolResult::default() };
    session.push(Role::Tool, Part::ToolResult(result));
    session.wanted.tools.push(tool("download"));
    let update = session.appended();
    assert_eq!((&*update.note, update.loaded_tools[0].search_call.as_deref()), ("", Some("c")));
    assert!(update.loaded_tools[0].text.contains(r#"{"type":"object"}"#));
}

#[test]
fn a_late_servers_tool_is_appended_in_each_way_of_loading() {
    for (tool_loading, said, is_loaded) in [
        (ToolLoading::Wrapper, "Does mcp_db_query.", true),
        (ToolLoading::References, "can now also load: mcp_db_query", false),
        (ToolLoading::AdditionalTools, "earlier ones remain", true),
    ] {
        let mut session = Session::new(tool_loading);
        session.wanted.tools.push(tool("mcp_db_query"));
        let update = session.appended();
        assert!(update.note.contains(said), "{update:?}");
        assert_eq!(update.loaded_tools.len(), usize::from(is_loaded));
    }
}

type Change = fn(&mut Session);

#[test]
fn each_break_has_its_cause_and_happens_once() {
    let changes: [(Change, _); 7] = [
        (|session| session.pruned_to = 1, PrefixBreak::Pruning),
        (
            |session| session.summary = Some(session.push(Role::Assistant, Part::Text("notes".into())).id.clone()),
            PrefixBreak::Summary,
        ),
        (|session| session.model.model = "other".into(), PrefixBreak::ModelChange),
        (|session| session.refused.images = 1, PrefixBreak::Refusal),
        (|session| session.refused.tools.push("question".into()), PrefixBreak::Refusal),
        (|session| session.refused.extensions = true, PrefixBreak::Refusal),
        (|session| session.wanted.settings_hash = 1, PrefixBreak::Settings),
    ];
    for (change, cause) in changes {
        let mut session = Session::new(ToolLoading::References);
        change(&mut session);
        let broken_at = session.messages.len();
        assert_eq!(session.step().prefix_break, Some(cause));
        let after = session.step();
        assert_eq!((after.prefix_break, after.sent.broken_at), (None, broken_at));
    }
}

#[test]
fn a_smaller_window_breaks_the_prefix_only_if_that_makes_room() {
    let mut session = Session::new(ToolLoading::Wrapper);
    session.wanted.window = 50_000;
    assert_eq!(session.step().prefix_break, None);
    session.wanted.loadable.push(session.wanted.tools.remove(0).name);
    assert_eq!(session.step().prefix_break, Some(PrefixBreak::ModelChange));
}
