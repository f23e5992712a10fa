//! The API's events for what happens outside any session.

use crush_domain::failure::Failure;
use crush_domain::model::provider::SignInWay;
use crush_ports::protocol::{ServerView, SignInStep, WorkspaceView};

use crate::api::events::Change::{Created, Updated};
use crate::api::events::{AgentEvent, ConfigChanged, Event, ServerEvent, SkillsEvent};
use crate::api::extensions;
use crate::workspace::hosted::HostedWorkspace;

pub(crate) async fn changes(
    space: &HostedWorkspace,
    before: &WorkspaceView,
    now: &WorkspaceView,
) -> Result<Vec<Event>, Failure> {
    let lsp = server_changes(&before.language_servers, &now.language_servers);
    let mut events: Vec<_> =
        lsp.map(|(kind, it)| Event::Lsp(Updated(ServerEvent { kind, server: it.into() }))).collect();
    let mcp = server_changes(&before.mcp_servers, &now.mcp_servers);
    events.extend(mcp.map(|(kind, it)| Event::Mcp(Updated(ServerEvent { kind, server: it.into() }))));
    if before.skills != now.skills {
        events.push(Event::Skills(Updated(SkillsEvent { states: extensions::states(space).await? })));
    }
    if (&before.model, &before.small_model, &before.preferences) != (&now.model, &now.small_model, &now.preferences) {
        events.push(Event::ConfigChanged(Updated(ConfigChanged { workspace_id: space.id.clone() })));
    }
    Ok(events)
}

fn server_changes<'a>(
    before: &[ServerView],
    now: &'a [ServerView],
) -> impl Iterator<Item = (&'static str, &'a ServerView)> {
    now.iter().flat_map(move |now| {
        let before = before.iter().find(|before| before.name == now.name).cloned().unwrap_or_default();
        let kinds = [
            ("state_changed", before.state != now.state),
            ("diagnostics_changed", (before.errors, before.warnings) != (now.errors, now.warnings)),
            ("tools_list_changed", before.tools != now.tools),
            ("prompts_list_changed", before.prompts != now.prompts),
            ("resources_list_changed", before.resources != now.resources),
        ];
        kinds.into_iter().filter(|(_, has_changed)| *has_changed).map(move |(kind, _)| (kind, now))
    })
}

pub(crate) async fn sign_in(
    space: &HostedWorkspace,
    provider: String,
    step: SignInStep,
) -> Result<Vec<Event>, Failure> {
    let way =
        space.connection().models().await?.providers.iter().find(|it| it.id == provider).and_then(|it| it.sign_in);
    let (kind, aws_sso_url, error) = match (way == Some(SignInWay::Command), step) {
        (false, SignInStep::Started) => ("re_authenticate", None, None),
        (false, _) => return Ok(Vec::new()),
        (true, SignInStep::Started) => ("aws_sso_auth", None, None),
        (true, SignInStep::Invited(invitation)) => ("aws_sso_auth", Some(invitation.url), None),
        (true, SignInStep::Done) => ("aws_sso_auth_result", None, None),
        (true, SignInStep::Cancelled) => ("aws_sso_auth_result", None, Some("cancelled".into())),
        (true, SignInStep::Failed(failure)) => ("aws_sso_auth_result", None, Some(failure.message)),
    };
    let event = AgentEvent { kind, error, aws_sso_url, provider_id: Some(provider), ..AgentEvent::default() };
    Ok(vec![Event::Agent(Created(event))])
}
