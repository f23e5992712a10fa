//! Checks the answer against the JSON Schema of `--output-schema`.

use std::path::Path;

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use crush_domain::failure::Failure;
use crush_domain::text;
use crush_ports::protocol::AnswerCheck;
use serde_json::Value;

const MAX_ERROR_BYTES: usize = 2000;
/// The validator needs a URL for the schema. It is removed from the messages that people and models see.
const SCHEMA_URL: &str = "urn:crush:output-schema";

/// A compiled schema.
pub struct OutputSchema {
    document: Value,
    compiled: Schemas,
    root: SchemaIndex,
}

impl OutputSchema {
    /// Compiles `source`. Its `path` is only used in errors.
    pub(crate) fn parse(source: &str, path: &Path) -> Result<Self, Failure> {
        let document = serde_json::from_str(source).map_err(|error| invalid_schema(path, &error.to_string()))?;
        Self::compile(document).map_err(|cause| invalid_schema(path, &cause))
    }

    /// Compiles a schema, or says what is wrong with it.
    pub fn compile(document: Value) -> Result<Self, String> {
        let describe = |error: CompileError| format!("{error:#}").replace(SCHEMA_URL, "");
        let mut compiler = Compiler::new();
        // The model is shown only this file, so the loader is one that can follow no reference to another.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(SCHEMA_URL, document.clone()).map_err(describe)?;
        let mut compiled = Schemas::new();
        let root = compiler.compile(SCHEMA_URL, &mut compiled).map_err(describe)?;
        Ok(Self { document, compiled, root })
    }

    pub(crate) fn document(&self) -> &Value {
        &self.document
    }

    /// The addition to the system prompt that shows the model the schema.
    pub(crate) fn instructions(&self) -> String {
        format!(
            "# Answer\nA program reads your last message. It must be only JSON, valid against this schema:\n{}",
            self.document
        )
    }
}

impl AnswerCheck for OutputSchema {
    fn errors(&self, answer: &str) -> Option<String> {
        let value = match extract_json(answer) {
            Ok(value) => value,
            Err(error) => return Some(format!("it is not JSON: {error}")),
        };
        let description = format!("{:#}", self.compiled.validate(&value, self.root).err()?);
        let list = description.split_once('\n').map_or(&*description, |(_heading, list)| list);
        Some(text::head(&list.replace(SCHEMA_URL, ""), MAX_ERROR_BYTES).to_owned())
    }
}

impl std::fmt::Debug for OutputSchema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.document.fmt(f)
    }
}

fn invalid_schema(path: &Path, cause: &str) -> Failure {
    Failure::new(format!("{} is not a valid JSON Schema: {}", path.display(), text::head(cause, MAX_ERROR_BYTES)))
}

/// Parses the answer, or else the code block in it, since models add a fence even when they are told not to.
pub(crate) fn extract_json(answer: &str) -> serde_json::Result<Value> {
    match serde_json::from_str(answer) {
        Ok(value) => Ok(value),
        Err(error) => fenced_json(answer).ok_or(error),
    }
}

fn fenced_json(answer: &str) -> Option<Value> {
    let (_before, rest) = answer.split_once("```")?;
    let (_language, rest) = rest.split_once('\n')?;
    let (code, _after) = rest.rsplit_once("```")?;
    serde_json::from_str(code).ok()
}
