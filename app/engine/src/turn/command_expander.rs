//! Expands the commands and skills that follow Claude Code's conventions, before the model sees the prompts that
//! invoke them. The prompt stays as the user typed it, and the command's text follows in a message of its own.

use std::sync::Arc;

use crush_domain::extension::claude_command::{self, ClaudeCommand, Piece, Values};
use crush_domain::extension::command::Invocation;
use crush_domain::extension::invocable::Invocable;
use crush_domain::extension::{mention, subagent};
use crush_domain::failure::Failure;
use crush_domain::model::ModelRef;
use crush_domain::session::message::{Finish, FinishReason, Message, MessageId, Part, Role, ToolCall};
use crush_domain::tool::builtin;
use crush_domain::turn::{Outcome, Turn};
use crush_ports::store::Change;
use serde_json::json;

use super::command_steps::CommandSteps;
use super::model::TurnModel;
use super::state::TurnState;
use crate::attachments::Attachments;
use crate::custom_commands::CustomCommands;
use crate::new_id;

/// How many of the files that a command names with `@` are looked for.
const MAX_MENTIONS: usize = 50;

pub(super) struct CommandExpander {
    pub state: Arc<TurnState>,
    pub model: TurnModel,
    pub commands: Arc<CustomCommands>,
    pub attachments: Arc<Attachments>,
    pub steps: CommandSteps,
}

/// A command's finished text.
struct Body {
    text: String,
    /// The paths that it names with `@`, apart from those in the output of its shell lines.
    mentions: Vec<String>,
}

impl CommandExpander {
    /// Expands the commands of the prompts that have entered the conversation since the last call.
    pub(super) async fn expand_new_prompts(&self, turn: &mut Turn) -> Result<(), Failure> {
        let session = self.state.session();
        let invocations = session.terms().begin_prompts(session.state().history.messages());
        let mut delegations = Vec::new();
        for invocation in invocations {
            match self.expand(&invocation).await {
                Ok(delegation) => delegations.extend(delegation),
                Err(failure) => {
                    session.terms().revoke();
                    if !self.state.cancel_token().is_cancelled() {
                        return Err(Failure {
                            message: format!("/{} was not run: {}", invocation.id, failure.message),
                            ..failure
                        });
                    }
                    turn.end(Outcome::Cancelled);
                    return Ok(());
                }
            }
        }
        if delegations.is_empty() {
            return Ok(());
        }
        self.delegate(turn, delegations).await
    }

    /// Adds a command's text to the conversation. If the command is for a sub-agent, it returns the call for that.
    async fn expand(&self, invocation: &Invocation) -> Result<Option<ToolCall>, Failure> {
        let (invocable, command) = self.commands.read_claude_command(&invocation.id)?;
        let agent = command.keys.agent.as_ref().map(|name| self.find_agent(name, &invocable)).transpose()?;
        self.apply_terms(&invocable, &command)?;
        let body = self.fill(invocation, &invocable, &command).await?;
        if let Some(agent) = agent {
            let input = json!({"prompt": body.text, "subagent_type": agent}).to_string();
            return Ok(Some(ToolCall { id: new_id(), name: builtin::AGENT.into(), input }));
        }
        self.add_message(
            vec![Part::Attachment(claude_command::instructions(&invocable.name, &body.text))],
            &body.mentions,
        )
        .await?;
        Ok(None)
    }

    /// Returns the agent's full name. A plugin's file may name that plugin's agents without their prefix.
    fn find_agent(&self, agent: &str, invocable: &Invocable) -> Result<String, Failure> {
        let settings = self.state.settings();
        let names = subagent::names(&settings.agent_definitions);
        for name in [invocable.origin.full_name(agent).to_lowercase(), agent.to_owned()] {
            if names.contains(&name.as_str()) {
                return Ok(name);
            }
        }
        Err(Failure::new(format!("there is no agent {agent:?}")).hint(format!("the agents are {}", names.join(", "))))
    }

    /// Puts the command's rules and its model in force.
    fn apply_terms(&self, invocable: &Invocable, command: &ClaudeCommand) -> Result<(), Failure> {
        let session = self.state.session();
        let path = invocable.path.display();
        session.terms().deny(&command.keys.denied);
        if command.is_trusted {
            session.terms().allow(&command.keys.allowed);
        } else if command.template.shell_lines().next().is_some() {
            return Err(Failure::new(format!("{path} has shell lines, and is not trusted"))
                .hint("review it with `crush trust`"));
        } else if !command.keys.allowed.is_empty() {
            session.notice(format!("The allowed-tools of {path} wait for trust. Review the file with `crush trust`."));
        }
        let model = self.model_of(command).unwrap_or_else(|failure| {
            session.notice(format!("The model that {path} names is not used: {}", failure.message));
            None
        });
        session.terms().choose_model(model, command.keys.model.effort.clone());
        Ok(())
    }

    /// The model that the command asks for, if it asks for one.
    fn model_of(&self, command: &ClaudeCommand) -> Result<Option<ModelRef>, Failure> {
        let choice = &command.keys.model;
        if choice.name.is_empty() {
            return Ok(None);
        }
        let model = self.model.named_by(choice)?;
        let is_known_provider = model.provider == self.model.selection()?.model.provider
            || self.state.settings().models.recipients().contains(&model.provider);
        if !is_known_provider && !command.is_trusted {
            return Err(Failure::new(format!("to send your code there, the file must name {model} and be trusted")));
        }
        Ok(Some(model))
    }

    /// Puts in the arguments, and the output of the shell lines.
    async fn fill(
        &self,
        invocation: &Invocation,
        invocable: &Invocable,
        command: &ClaudeCommand,
    ) -> Result<Body, Failure> {
        let mut variables = invocable.origin.variables.clone();
        variables.push(("CLAUDE_SESSION_ID".into(), self.state.session().id().to_string()));
        variables.push(("CLAUDE_EFFORT".into(), self.model.selection()?.reasoning_effort.unwrap_or_default()));
        let values = Values {
            text: &invocation.text(),
            words: invocation.positional(),
            names: &command.keys.argument_names,
            variables: &variables,
        };
        let mut body = Body { text: String::new(), mentions: Vec::new() };
        if invocable.is_skill {
            body.text = format!("Paths in this skill are relative to the folder of {}.\n\n", invocable.path.display());
        }
        for piece in command.template.fill(values).map_err(Failure::new)? {
            match piece {
                Piece::Text(text) => {
                    body.mentions.extend(mention::paths(&text));
                    body.text += &text;
                }
                Piece::Shell(line) => body.text += &self.steps.run_shell_line(&line).await?,
            }
        }
        Ok(body)
    }

    /// Stores `parts`, with those of the mentioned files that may be read without asking.
    async fn add_message(&self, mut parts: Vec<Part>, mentions: &[String]) -> Result<(), Failure> {
        for (index, path) in mentions.iter().enumerate().take(MAX_MENTIONS) {
            if !mentions[..index].contains(path) {
                parts.extend(self.steps.attach(path).await.map(Part::Attachment));
            }
        }
        let message = Message::new(MessageId(new_id()), Role::User, parts, self.state.session().now());
        self.state.commit(self.attachments.with_reads(vec![Change::Message(Arc::new(message))])).await
    }

    /// Stores calls to sub-agents as if the model had made them. They then pass the same rules, hooks and checkpoints,
    /// and the model answers the user from their reports.
    async fn delegate(&self, turn: &mut Turn, calls: Vec<ToolCall>) -> Result<(), Failure> {
        let session = self.state.session();
        let now = session.now();
        let mut finish = Finish::new(FinishReason::ToolUse, now);
        finish.compaction.pruned_to = session.state().context.pruned_to();
        let mut reply =
            Message::new(MessageId(new_id()), Role::Assistant, calls.into_iter().map(Part::ToolCall).collect(), now);
        reply.finish = Some(finish);
        turn.replied(&reply, false);
        self.state.commit(vec![Change::Message(Arc::new(reply))]).await
    }
}
