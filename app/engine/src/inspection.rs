//! A close look at skills and servers, for clients that show more of them than their names.

use std::collections::BTreeMap;

use crush_domain::extension::command::Argument;
use crush_domain::extension::skill::Skill;
use crush_domain::failure::{Failure, Kind};
use crush_domain::tool::code::Diagnostic;
use crush_ports::mcp::McpResource;
use crush_ports::protocol::{Prompt, SkillView};
use crush_ports::rest_api::SkillList;

use crate::workspace::Shared;

fn missing(what: &str, name: &str) -> Failure {
    Failure::new(format!("there is no {what} {name:?}")).of(Kind::NotFound)
}

impl Shared {
    pub(crate) fn skills(&self) -> SkillList {
        let view = |skill: &Skill| SkillView {
            name: skill.name.clone(),
            description: skill.description.clone(),
            location: skill.location.clone(),
            source: skill.source,
            is_user_invocable: skill.user_invocable,
        };
        let settings = self.settings.settings();
        SkillList { enabled: settings.skills.enabled().map(view).collect(), invalid: settings.invalid_skills.clone() }
    }

    pub(crate) fn skill_at(&self, location: &str) -> Result<String, Failure> {
        let settings = self.settings.settings();
        let skill = settings.skills.enabled().find(|skill| skill.location == location);
        self.skill_text(skill.ok_or_else(|| missing("skill", location))?)
    }

    pub(crate) fn diagnostics_of(&self, server: &str) -> Result<Vec<Diagnostic>, Failure> {
        if self.code.servers().iter().all(|known| known.name != server) {
            return Err(missing("language server", server));
        }
        let is_its = |it: &Diagnostic| {
            it.source.strip_prefix(server).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        Ok(self.code.diagnostics().into_iter().filter(is_its).collect())
    }

    pub(crate) async fn mcp_prompt(
        &self,
        server: &str,
        name: &str,
        values: BTreeMap<String, String>,
    ) -> Result<String, Failure> {
        self.mcp.ready().await;
        let offer = self.mcp.offer();
        let prompt = offer.prompts.iter().find(|prompt| prompt.server == server && prompt.name == name);
        let given = |(name, value)| Argument { name, value: Some(value), is_optional: false };
        let arguments: Vec<_> = values.into_iter().map(given).collect();
        self.mcp.prompt(prompt.ok_or_else(|| missing("prompt", name))?, &arguments).await
    }

    pub(crate) async fn mcp_resource(&self, server: String, uri: String) -> Result<Prompt, Failure> {
        self.mcp.ready().await;
        let attachments = self.mcp.resource(&McpResource { server, name: uri.clone(), uri }).await?;
        Ok(Prompt { text: String::new(), attachments })
    }
}
