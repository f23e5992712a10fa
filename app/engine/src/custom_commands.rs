//! What a user can start by name: custom commands, skills, MCP servers' prompts and project initialisation.

use std::sync::Arc;

use crush_domain::context::init;
use crush_domain::extension::claude_command::ClaudeCommand;
use crush_domain::extension::command::{self, Invocation, Listed};
use crush_domain::extension::invocable::{Invocable, Invocables};
use crush_domain::extension::skill::{Content, Skill};
use crush_domain::failure::Failure;
use crush_domain::prompt_files::PromptName;
use crush_domain::session::message::{Attachment, AttachmentContent};
use crush_ports::config::SettingsStore;
use crush_ports::extensions::Extensions;
use crush_ports::mcp::{McpPrompt, McpServers};
use crush_ports::protocol::{Expansion, Prompt};

use crate::client::ClientBehavior;
use crate::services::Services;
use crate::status::WorkspaceStatus;

pub(crate) struct CustomCommands {
    settings: Arc<dyn SettingsStore>,
    extensions: Arc<dyn Extensions>,
    mcp: Arc<dyn McpServers>,
    status: Arc<WorkspaceStatus>,
}

impl CustomCommands {
    pub(crate) fn new(services: &Services, status: Arc<WorkspaceStatus>) -> Self {
        Self {
            settings: services.settings.clone(),
            extensions: services.extensions.clone(),
            mcp: services.mcp.clone(),
            status,
        }
    }

    /// Lists everything that can be invoked.
    pub(crate) fn list(&self) -> Vec<Listed> {
        let mut listed = self.invocables().listed();
        for prompt in &self.mcp.offer().prompts {
            listed.push(Listed { id: prompt.id(), alias: None, description: prompt.description.clone() });
        }
        listed
    }

    pub(crate) async fn expand(&self, invocation: &Invocation, client: ClientBehavior) -> Result<Expansion, Failure> {
        if command::is_mcp_prompt(&invocation.id) {
            return self.expand_mcp_prompt(invocation, client).await;
        }
        let invocables = self.invocables();
        let Some(invocable) = invocables.find(&invocation.id) else {
            if invocation.has_source() {
                return Err(command::unknown(&invocation.id, &self.list()));
            }
            return Ok(Expansion::NoCommand);
        };
        if invocable.origin.follows_claude_code() {
            // The turn expands it. It is read now as well, so that a broken file is refused before anything is stored.
            self.extensions.claude_command(invocable)?;
            let prompt = Prompt { invocation: Some(invocation.clone()), ..invocation.typed().as_str().into() };
            return Ok(Expansion::Prompt(prompt));
        }
        if !invocable.is_skill {
            return Ok(Expansion::Form(invocation.bind(&self.extensions.command_template(&invocable.file)?)));
        }
        let text = self.extensions.skill_text(&invocable.file)?;
        let content = AttachmentContent::Text { mime_type: "text/markdown".into(), text };
        let attachments = vec![Attachment { path: invocable.path.to_string_lossy().into_owned(), content }];
        Ok(Expansion::Prompt(Prompt::new(invocation.text(), attachments)))
    }

    /// Finds and reads a command or a skill that follows Claude Code's conventions.
    pub(crate) fn read_claude_command(&self, id: &str) -> Result<(Invocable, ClaudeCommand), Failure> {
        let invocables = self.invocables();
        match invocables.find(id) {
            Some(found) if found.origin.follows_claude_code() => {
                Ok((found.clone(), self.extensions.claude_command(found)?))
            }
            _ => Err(command::unknown(id, &self.list())),
        }
    }

    fn invocables(&self) -> Invocables {
        let mut all = self.status.announcing_new_warnings(|| self.extensions.commands());
        all.extend(self.settings.settings().skills.user_invocable().filter_map(Skill::as_invocable));
        Invocables::new(all)
    }

    async fn expand_mcp_prompt(&self, invocation: &Invocation, client: ClientBehavior) -> Result<Expansion, Failure> {
        if self.find_mcp_prompt(&invocation.id).is_none() {
            // Its server may still be starting.
            self.mcp.ready().await;
        }
        let Some(prompt) = self.find_mcp_prompt(&invocation.id) else {
            return Err(command::unknown(&invocation.id, &self.list()));
        };
        let form = invocation.fill(prompt.arguments.clone());
        // A user who gave no arguments is offered the optional ones too.
        let offers_form = client.can_answer_questions && invocation.text().is_empty() && !form.arguments.is_empty();
        if offers_form || form.missing().next().is_some() {
            return Ok(Expansion::Form(form));
        }
        let mut text = self.mcp.prompt(&prompt, &form.arguments).await?;
        if let Some(addition) = &form.addition {
            text = format!("{text}\n\n{addition}");
        }
        Ok(Expansion::Prompt(text.as_str().into()))
    }

    fn find_mcp_prompt(&self, id: &str) -> Option<McpPrompt> {
        self.mcp.offer().prompts.iter().find(|prompt| prompt.id() == id).cloned()
    }

    pub(crate) fn skill_text(&self, skill: &Skill) -> Result<String, Failure> {
        match &skill.content {
            Content::Builtin(text) => Ok((*text).to_owned()),
            Content::Disk { file, .. } => self.extensions.skill_text(file),
        }
    }

    /// The file that initialising the project would write, if the user should be offered that.
    pub(crate) async fn initialization_offer(&self) -> Option<String> {
        if !self.extensions.survey().await.should_offer() {
            return None;
        }
        Some(self.settings.settings().initialize_as.clone())
    }

    pub(crate) fn initialization_prompt(&self) -> Prompt {
        let settings = self.settings.settings();
        let text = match settings.prompt_overrides.file(PromptName::Initialize) {
            Some(template) => settings.for_prompt_files().render(template),
            None => init::prompt(&settings.initialize_as),
        };
        text.as_str().into()
    }

    pub(crate) fn end_initialization_offers(&self) -> Result<(), Failure> {
        self.extensions.mark_asked()
    }
}
