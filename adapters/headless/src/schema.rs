//! Checks the answer against the JSON Schema of `--output-schema`.

use std::path::Path;

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use crush_domain::failure::{Failure, Kind, Stop};
use crush_domain::text;
use serde_json::Value;

const MAX_RETRIES: u32 = 2;
const MAX_ERROR_BYTES: usize = 2000;
/// The validator needs a URL for the schema. It is removed from the messages that people and models see.
const SCHEMA_URL: &str = "urn:crush:output-schema";

/// A compiled schema, which counts the answers that it has rejected.
pub(crate) struct OutputSchema {
    document: Value,
    compiled: Schemas,
    root: SchemaIndex,
    rejections: u32,
}

/// The result of checking one answer.
pub(crate) enum Validation {
    Valid(Value),
    /// The model gets another try, with this prompt.
    Retry(String),
    /// The model has used up its retries.
    GiveUp(Failure),
}

impl OutputSchema {
    /// Compiles `source`. Its `path` is only used in errors.
    pub(crate) fn parse(source: &str, path: &Path) -> Result<Self, Failure> {
        let document: Value = serde_json::from_str(source).map_err(|error| invalid_schema(path, &error.to_string()))?;
        let compile_failure = |error: CompileError| invalid_schema(path, &format!("{error:#}").replace(SCHEMA_URL, ""));
        let mut compiler = Compiler::new();
        // The model is shown only this file, so the loader is one that can follow no reference to another.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(SCHEMA_URL, document.clone()).map_err(compile_failure)?;
        let mut compiled = Schemas::new();
        let root = compiler.compile(SCHEMA_URL, &mut compiled).map_err(compile_failure)?;
        Ok(Self { document, compiled, root, rejections: 0 })
    }

    /// The addition to the system prompt that shows the model the schema.
    pub(crate) fn instructions(&self) -> String {
        format!(
            "# Answer\nA program reads your last message. It must be only JSON, valid against this schema:\n{}",
            self.document
        )
    }

    /// Checks an answer. One that does not fit uses up a retry.
    pub(crate) fn validate(&mut self, answer: &str) -> Validation {
        let errors = match self.parse_answer(answer) {
            Ok(value) => return Validation::Valid(value),
            Err(errors) => errors,
        };
        let errors = text::head(&errors, MAX_ERROR_BYTES);
        self.rejections += 1;
        if self.rejections <= MAX_RETRIES {
            let prompt = format!("That answer does not fit the schema:\n{errors}\nAnswer again, with only the JSON.");
            return Validation::Retry(prompt);
        }
        let message = format!("the answer does not fit the schema after {MAX_RETRIES} retries:\n{errors}");
        let failure = Failure::new(message).hint("simplify the schema, or switch model");
        Validation::GiveUp(failure.of(Kind::Stop(Stop::InvalidAnswer)))
    }

    /// Returns the answer's value, or a description of what is wrong with it.
    fn parse_answer(&self, answer: &str) -> Result<Value, String> {
        let value = extract_json(answer).map_err(|error| format!("it is not JSON: {error}"))?;
        if let Err(error) = self.compiled.validate(&value, self.root) {
            let description = format!("{error:#}");
            let list = description.split_once('\n').map_or(&*description, |(_heading, list)| list);
            return Err(list.replace(SCHEMA_URL, ""));
        }
        Ok(value)
    }
}

fn invalid_schema(path: &Path, cause: &str) -> Failure {
    Failure::new(format!("{} is not a valid JSON Schema: {}", path.display(), text::head(cause, MAX_ERROR_BYTES)))
}

/// Parses the answer, or else the code block in it, since models add a fence even when they are told not to.
fn extract_json(answer: &str) -> serde_json::Result<Value> {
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
