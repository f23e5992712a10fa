//! Skills, custom commands and project initialisation.

use crush_domain::context::init;
use crush_domain::extension::command::{self, Invocation, Listed};
use crush_domain::extension::skill::{Content, Skill};
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, AttachmentContent};
use crush_ports::protocol::{Expansion, Prompt};

use crate::workspace::Shared;

impl Shared {
    /// The custom commands, the skills that a user may pick, and MCP servers' prompts. A command hides a skill with its id.
    pub(crate) fn commands(&self) -> Vec<Listed> {
        let mut listed = self.announcing_finds(|| self.extensions.commands());
        for skill in self.settings.settings().skills.user_invocable() {
            let id = skill.id();
            if listed.iter().all(|command| command.id != id) {
                listed.push(Listed { id, description: skill.description.clone() });
            }
        }
        let prompts = &self.mcp.offer().prompts;
        listed.extend(prompts.iter().map(|prompt| Listed { id: prompt.id(), description: prompt.description.clone() }));
        listed
    }

    async fn ask_server(&self, invocation: &Invocation, is_attended: bool) -> Result<Expansion, Failure> {
        let find = || self.mcp.offer().prompts.iter().find(|prompt| prompt.id() == invocation.id).cloned();
        if find().is_none() {
            self.mcp.ready().await;
        }
        let prompt = find().ok_or_else(|| command::unknown(&invocation.id, &self.commands()))?;
        let form = invocation.fill(prompt.arguments.clone());
        let may_want_to_fill = is_attended && invocation.text().is_empty() && !form.arguments.is_empty();
        if may_want_to_fill || form.missing().next().is_some() {
            return Ok(Expansion::Form(form));
        }
        let text = self.mcp.prompt(&prompt, &form.arguments).await?;
        let text = form.addition.iter().fold(text, |text, addition| format!("{text}\n\n{addition}"));
        Ok(Expansion::Prompt(text.as_str().into()))
    }

    pub(crate) async fn invoke(&self, invocation: &Invocation, is_attended: bool) -> Result<Expansion, Failure> {
        if command::is_of_a_server(&invocation.id) {
            return self.ask_server(invocation, is_attended).await;
        }
        if let Some(template) = self.announcing_finds(|| self.extensions.command_template(&invocation.id))? {
            return Ok(Expansion::Form(invocation.bind(&template)));
        }
        let settings = self.settings.settings();
        let skill = settings.skills.user_invocable().find(|skill| skill.id() == invocation.id);
        let skill = skill.ok_or_else(|| command::unknown(&invocation.id, &self.commands()))?;
        let text = self.skill_text(skill)?;
        let content = AttachmentContent::Text { mime_type: "text/markdown".into(), text };
        let attachments = vec![Attachment { path: skill.location.clone(), content }];
        Ok(Expansion::Prompt(Prompt { text: invocation.text(), attachments }))
    }

    pub(crate) fn skill_text(&self, skill: &Skill) -> Result<String, Failure> {
        match &skill.content {
            Content::Builtin(text) => Ok((*text).to_owned()),
            Content::Disk { file, .. } => self.extensions.skill_text(file),
        }
    }

    pub(crate) async fn initialization_offer(&self) -> Option<String> {
        let is_due = self.extensions.survey().await.gets_offer();
        is_due.then(|| self.settings.settings().initialize_as.clone())
    }

    pub(crate) fn initialization_prompt(&self) -> Prompt {
        init::prompt(&self.settings.settings().initialize_as).as_str().into()
    }

    /// Looking for commands can bring to light a warning, or a link that needs trust.
    fn announcing_finds<T>(&self, look: impl FnOnce() -> T) -> T {
        let state = || (self.settings.warnings(), self.trust.untrusted());
        let (before, found) = (state(), look());
        if state() != before {
            self.announce();
        }
        found
    }
}
