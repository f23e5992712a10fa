//! The `recall` tool, which searches earlier sessions and the part of this one that has left the model's context.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::{Access, Call, Policy, Verdict};
use crush_domain::recall::{self, Hit, Source, Terms};
use crush_domain::session::message::{Media, Message};
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_ports::protocol::Preview;
use crush_ports::recall::{Found, IndexWait, Recall, SearchScope};
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::registry::{CallHandles, SessionTool};
use crate::session::active::ActiveSession;

/// The action by which rules know the tool, as in `recall:read`.
pub(crate) const ACTION: &str = "read";
const MAX_HITS_IN_THIS_SESSION: usize = 5;
const MAX_HITS_IN_OTHER_SESSIONS: usize = 8;
/// A page of a long message leaves this much room for the note that says where it goes on.
const PAGE_NOTE_BYTES: usize = 100;

pub(super) struct RecallTool {
    index: Arc<dyn Recall>,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: Option<String>,
    all_projects: Option<bool>,
    message: Option<usize>,
    session: Option<String>,
    offset: Option<usize>,
}

struct RecallCall {
    index: Arc<dyn Recall>,
    session: Arc<ActiveSession>,
    arguments: Arguments,
    scope: SearchScope,
}

/// Whether recall is turned on, and no rule disables its tool.
pub(crate) fn is_enabled(settings: &Settings) -> bool {
    !settings.recall.is_empty() && settings.rules.disabling(builtin::RECALL, ACTION).is_none()
}

impl RecallTool {
    pub(super) fn new(index: Arc<dyn Recall>) -> Self {
        Self { index }
    }
}

impl SessionTool for RecallTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: builtin::RECALL.into(),
            description: "Search earlier sessions, and what has left this conversation, for all the words of query. \
                Or fetch a message by number, from this session or one that a search named."
                .into(),
            parameters: parameters_of::<Arguments>(),
            action: ACTION,
            read_only: true,
        }
    }

    fn plan(
        &self,
        input: Value,
        context: &ToolContext,
        handles: &CallHandles,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let mut arguments: Arguments = arguments(input)?;
        // Some models fill in every argument, so those that mean nothing are dropped.
        let names_a_message = arguments.message > Some(0);
        arguments.query = arguments.query.filter(|query| !query.trim().is_empty() && !names_a_message);
        arguments.session = arguments.session.filter(|id| !id.trim().is_empty() && *id != context.session.hash());

        let reads_own_message = arguments.query.is_none() && arguments.session.is_none();
        // Unless the model chooses, other projects are searched if that needs no prompt.
        let wants_all = arguments.all_projects.unwrap_or_else(|| may_read_all_projects(&context.settings, handles));
        let scope = if wants_all && !reads_own_message { SearchScope::Everywhere } else { SearchScope::Here };
        Ok(Box::new(RecallCall { index: self.index.clone(), session: handles.session.clone(), arguments, scope }))
    }
}

fn may_read_all_projects(settings: &Settings, handles: &CallHandles) -> bool {
    let state = handles.session.state();
    let policy =
        Policy { settings: settings.for_permissions(), grants: state.interactions.grants(), mode: handles.mode };
    policy.judge(Call { tool: builtin::RECALL, action: ACTION, access: &Access::Recall }) == Verdict::Allow
}

#[async_trait]
impl Invocation for RecallCall {
    fn access(&self) -> Access {
        if self.scope == SearchScope::Here { Access::None } else { Access::Recall }
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let detail = self.arguments.query.clone().or(self.arguments.session.clone()).unwrap_or_default();
        Ok(Preview::Request { subject: "Search the sessions of all your projects".into(), detail })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let work = async {
            match (&self.arguments.query, self.arguments.message) {
                (Some(query), _) => self.search(query).await,
                (None, Some(position)) => self.fetch_page(position, context.max_output_bytes).await,
                (None, None) => Err("Give a query, or the number of a message.".into()),
            }
        };
        context.cancel.run_until_cancelled(work).await.ok_or("Cancelled by the user.")?
    }
}

impl RecallCall {
    /// Returns as much of a message as fits, from the call's offset on.
    async fn fetch_page(&self, position: usize, max_bytes: usize) -> Result<ToolOutput, ToolError> {
        let (text, media) = self.read_message(position).await?;
        let start = text.floor_char_boundary(self.arguments.offset.unwrap_or(0));
        let rest = &text[start..];
        let page = if rest.len() <= max_bytes {
            rest.to_owned()
        } else {
            let shown = text::head(rest, max_bytes - PAGE_NOTE_BYTES);
            format!("{shown}\n(It goes on at offset {}.)", start + shown.len())
        };
        Ok(ToolOutput { media, ..ToolOutput::new(page, Value::Null) })
    }

    async fn read_message(&self, position: usize) -> Result<(String, Option<Media>), ToolError> {
        if let Some(session) = &self.arguments.session {
            let found =
                self.index.read(session.trim(), position, self.scope).await.map_err(|failure| failure.message)?;
            return Ok((found.ok_or("There is no such message. For another project's, set all_projects.")?, None));
        }
        let message = self.session.state().history.messages().get(position).cloned();
        let message = message.ok_or("This session has no such message.")?;
        let media = message.tool_results().find_map(|result| result.media.clone());
        Ok((recall::whole(&message), media))
    }

    async fn search(&self, query: &str) -> Result<ToolOutput, ToolError> {
        let terms = Terms::parse(query).map_err(|failure| failure.to_string())?;
        let mut lines = self.search_this_session(&terms);
        // One more hit is asked for, since one of them may be this session.
        match self.index.search(&terms, self.scope, IndexWait::Some, MAX_HITS_IN_OTHER_SESSIONS + 1).await {
            Ok(Found { hits, is_partial, .. }) => {
                let elsewhere = hits.iter().filter(|hit| hit.session != *self.session.id());
                lines.extend(elsewhere.take(MAX_HITS_IN_OTHER_SESSIONS).map(describe_hit));
                if is_partial {
                    lines.push("The index is still being built, so there may be more.".into());
                }
            }
            Err(failure) => lines.push(format!("Other sessions could not be searched: {}", failure.message)),
        }
        if lines.is_empty() {
            let wider = if self.scope == SearchScope::Here { ", or all_projects, which asks the user" } else { "" };
            lines.push(format!("Nothing holds all of those words. Try fewer{wider}."));
        }
        Ok(ToolOutput::new(lines.join("\n"), Value::Null))
    }

    /// Searches the messages that the model can no longer see in full. Of equal matches, the latest comes first.
    fn search_this_session(&self, terms: &Terms) -> Vec<String> {
        let dropped: Vec<_> = {
            let state = self.session.state();
            let is_dropped = state.conversation().dropped();
            state.history.messages().iter().cloned().enumerate().filter(|(position, _)| is_dropped(*position)).collect()
        };
        let mut hits: Vec<_> =
            dropped.iter().rev().filter_map(|(position, message)| best_passage(*position, message, terms)).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.into_iter().take(MAX_HITS_IN_THIS_SESSION).map(|hit| hit.description).collect()
    }
}

struct OwnHit {
    score: f64,
    description: String,
}

fn best_passage(position: usize, message: &Message, terms: &Terms) -> Option<OwnHit> {
    let matching =
        recall::passages(message, str::to_owned).into_iter().filter(|passage| terms.are_all_in(&passage.text));
    let scored = matching.map(|passage| (terms.score(passage.kind, &passage.text), passage));
    let (score, passage) = scored.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    let description =
        format!("This session, message {position} ({}):\n  {}", passage.kind.name(), terms.snippet(&passage.text));
    Some(OwnHit { score, description })
}

fn describe_hit(hit: &Hit) -> String {
    let Hit { source, date, message, snippet, .. } = hit;
    let agent = if *source == Source::Crush { String::new() } else { format!(", {}", source.name()) };
    let title = text::one_line(&hit.title, 60);
    let project = text::one_line(&hit.project, 200);
    let kind = hit.kind.name();
    format!("Session {}, message {message} ({kind}; {title:?}, {date}, {project}{agent}):\n  {snippet}", hit.id())
}
