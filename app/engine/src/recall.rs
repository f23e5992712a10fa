//! The `recall` tool, which reads this conversation as well as the index, and so lives here.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::{Access, Call, Policy, Verdict};
use crush_domain::recall::{self, Hit, Source, Terms};
use crush_domain::session::message::Message;
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_ports::protocol::Preview;
use crush_ports::recall::{Found, IndexWait, SearchScope};
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::workspace::Shared;

pub(crate) const ACTION: &str = "read";
const MAX_OWN_HITS: usize = 5;
const MAX_HITS: usize = 8;
const MAX_LISTED: usize = 50;

pub(crate) struct RecallTool(pub Weak<Shared>);

#[derive(Deserialize)]
struct Request {
    query: Option<String>,
    message: Option<usize>,
    session: Option<String>,
    offset: Option<usize>,
    all_projects: Option<bool>,
}

struct Recollection {
    shared: Arc<Shared>,
    request: Request,
    breadth: SearchScope,
}

pub(crate) fn is_on(settings: &Settings) -> bool {
    !settings.recall.is_empty() && settings.rules.disabling(builtin::RECALL, ACTION).is_none()
}

impl Shared {
    /// For a person, who is typing.
    pub(crate) async fn search_sessions(&self, text: &str) -> Result<Found, Failure> {
        let found = match Terms::parse(text) {
            Ok(terms) if !self.settings.settings().recall.is_empty() => {
                self.recall.search(&terms, SearchScope::Here, IndexWait::Little, MAX_LISTED).await?
            }
            _ => Found::default(),
        };
        Ok(found)
    }
}

impl Tool for RecallTool {
    fn spec(&self) -> ToolSpec {
        let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
        ToolSpec {
            name: builtin::RECALL.into(),
            description: "Search earlier sessions, and what has left this conversation, for all the words of query. \
                Or fetch a message by number, from this session or one that a search named."
                .into(),
            parameters: json!({
                "type": "object",
                "properties": {"query": text, "all_projects": {"type": "boolean"}, "message": number, "session": text, "offset": number},
            }),
            action: ACTION,
            read_only: true,
        }
    }

    /// Unless the model says, other projects are searched where that needs no prompt.
    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let (mut request, shared): (Request, _) =
            (arguments(input)?, self.0.upgrade().ok_or("The workspace has closed.")?);
        // Some models fill in every argument.
        request.query.take_if(|query| query.trim().is_empty() || request.message > Some(0));
        request.session.take_if(|id| id.trim().is_empty() || *id == context.session.hash());
        let live = shared.live_or_new(&context.session);
        let (grants, patron) = {
            let state = live.state();
            (state.grants.clone(), state.turn.as_ref().map(|turn| turn.patron.clone()))
        };
        let mode = patron.map(|patron| patron.mode(*crate::lock(&shared.mode), &context.settings)).unwrap_or_default();
        let policy = Policy { settings: context.settings.for_permissions(), grants: &grants, mode };
        let is_free =
            policy.judge(Call { tool: builtin::RECALL, action: ACTION, access: &Access::Recall }) == Verdict::Allow;
        let is_own = request.query.is_none() && request.session.is_none();
        let breadth = if !is_own && request.all_projects.unwrap_or(is_free) {
            SearchScope::Everywhere
        } else {
            SearchScope::Here
        };
        Ok(Box::new(Recollection { shared, request, breadth }))
    }
}

#[async_trait]
impl Invocation for Recollection {
    fn access(&self) -> Access {
        if self.breadth == SearchScope::Here { Access::None } else { Access::Recall }
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let detail = self.request.query.clone().or(self.request.session.clone()).unwrap_or_default();
        Ok(Preview::Request { subject: "Search the sessions of all your projects".into(), detail })
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let work = async {
            match (&self.request.query, self.request.message) {
                (Some(query), _) => self.search(&Terms::parse(query).map_err(|it| it.to_string())?, context).await,
                (None, Some(position)) => self.fetch(position, context).await,
                (None, None) => Err("Give a query, or the number of a message.".into()),
            }
        };
        context.cancel.run_until_cancelled(work).await.ok_or("Cancelled by the user.")?
    }
}

impl Recollection {
    async fn fetch(&self, position: usize, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (text, media) = if let Some(session) = &self.request.session {
            let found =
                self.shared.recall.read(session.trim(), position, self.breadth).await.map_err(|it| it.message)?;
            (found.ok_or("There is no such message. For another project's, set all_projects.")?, None)
        } else {
            let message = self.shared.live_or_new(&context.session).state().messages.get(position).cloned();
            let message = message.ok_or("This session has no such message.")?;
            (recall::whole(&message), message.tool_results().find_map(|result| result.media.clone()))
        };
        let start = text.floor_char_boundary(self.request.offset.unwrap_or(0));
        let (rest, room) = (&text[start..], context.max_output_bytes);
        let page = if rest.len() <= room { rest } else { text::head(rest, room - 100) };
        let more = if page.len() < rest.len() {
            format!("\n(It goes on at offset {}.)", start + page.len())
        } else {
            String::new()
        };
        Ok(ToolOutput { media, ..ToolOutput::new(format!("{page}{more}"), Value::Null) })
    }

    async fn search(&self, terms: &Terms, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let dropped: Vec<_> = {
            let live = self.shared.live_or_new(&context.session);
            let state = live.state();
            let is_dropped = state.context().dropped();
            state.messages.iter().cloned().enumerate().filter(|(at, _)| is_dropped(*at)).collect()
        };
        let mut lines = own_hits(&dropped, terms);
        match self.shared.recall.search(terms, self.breadth, IndexWait::Some, MAX_HITS + 1).await {
            Ok(Found { hits, is_partial, .. }) => {
                lines.extend(hits.iter().filter(|hit| hit.session != context.session).take(MAX_HITS).map(describe));
                lines.extend(is_partial.then(|| "The index is still being built, so there may be more.".into()));
            }
            Err(failure) => lines.push(format!("Other sessions could not be searched: {}", failure.message)),
        }
        if lines.is_empty() {
            let wider = if self.breadth == SearchScope::Here { ", or all_projects, which asks the user" } else { "" };
            lines.push(format!("Nothing holds all of those words. Try fewer{wider}."));
        }
        Ok(ToolOutput::new(lines.join("\n"), Value::Null))
    }
}

fn own_hits(dropped: &[(usize, Arc<Message>)], terms: &Terms) -> Vec<String> {
    let best = |(at, message): &(usize, Arc<Message>)| {
        let matching = recall::passages(message, str::to_owned).into_iter().filter(|it| terms.are_all_in(&it.text));
        let (score, passage) =
            matching.map(|it| (terms.score(it.kind, &it.text), it)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((
            score,
            format!("This session, message {at} ({}):\n  {}", passage.kind.name(), terms.snippet(&passage.text)),
        ))
    };
    let mut hits: Vec<_> = dropped.iter().rev().filter_map(best).collect();
    hits.sort_by(|a, b| b.0.total_cmp(&a.0));
    hits.into_iter().take(MAX_OWN_HITS).map(|(_, line)| line).collect()
}

fn describe(hit: &Hit) -> String {
    let Hit { source, title, project, date, message, kind, snippet, .. } = hit;
    let agent = if *source == Source::Crush { String::new() } else { format!(", {}", source.name()) };
    let (title, project, kind) = (text::one_line(title, 60), text::one_line(project, 200), kind.name());
    format!("Session {}, message {message} ({kind}; {title:?}, {date}, {project}{agent}):\n  {snippet}", hit.id())
}
