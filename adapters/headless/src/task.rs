//! Gathers what the user asks for from the arguments, stdin and files, and turns it into a prompt.

use std::mem;

use crush_domain::context::system_prompt::PromptOverrides;
use crush_domain::extension::command::Invocation;
use crush_domain::failure::Failure;
use crush_domain::session::message::Attachment;
use crush_ports::protocol::{Connection, Prompt};

use crate::files::InputFiles;
use crate::piped::PipedInput;
use crate::schema::OutputSchema;

/// All the input of one run.
pub struct Task {
    /// The prompt's words from the command line.
    words: Vec<String>,
    attachments: Vec<Attachment>,
    prompt_overrides: PromptOverrides,
    pub(crate) piped: PipedInput,
    pub(crate) schema: Option<OutputSchema>,
}

impl Task {
    pub fn new(words: Vec<String>, files: InputFiles) -> Self {
        let InputFiles { prompt_overrides, schema, attachments } = files;
        Self { words, attachments, prompt_overrides, piped: PipedInput::default(), schema }
    }

    /// Reads piped input, which goes before the words in the prompt.
    pub async fn read_stdin(&mut self) -> Result<(), Failure> {
        self.piped = PipedInput::read(self.has_words()).await?;
        Ok(())
    }

    /// Whether there is nothing to ask. Attachments alone are not a prompt.
    pub fn is_empty(&self) -> bool {
        !self.has_words() && self.piped.text.is_empty()
    }

    fn has_words(&self) -> bool {
        self.words.iter().any(|word| !word.trim().is_empty())
    }

    /// Hands over the changes to the system prompt, which a client gives when it connects.
    pub fn take_prompt_overrides(&mut self) -> PromptOverrides {
        mem::take(&mut self.prompt_overrides)
    }

    /// The JSON Schema that the answer must fit, if there is one.
    pub fn output_schema(&self) -> Option<serde_json::Value> {
        self.schema.as_ref().map(|schema| schema.document().clone())
    }

    /// Builds the first prompt, and expands a custom command or a skill that the words name. A failure is a usage error.
    pub async fn take_prompt(&mut self, connection: &dyn Connection) -> Result<Prompt, Failure> {
        let expanded = match Invocation::parse(&self.words) {
            Some(invocation) => connection.invoke(invocation).await?.into_prompt()?,
            None => None,
        };
        let mut prompt = expanded.unwrap_or_else(|| self.words.join(" ").as_str().into());
        let parts: Vec<&str> = [&*self.piped.text, &*prompt.text].into_iter().filter(|part| !part.is_empty()).collect();
        prompt.text = parts.join("\n\n");
        prompt.attachments.append(&mut self.attachments);
        Ok(prompt)
    }
}
