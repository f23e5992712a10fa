//! `--output-schema`: holding the answer to a JSON Schema.

use std::path::Path;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use crush_domain::failure::{Failure, Kind, Stop};
use crush_domain::text;
use serde_json::Value;

const MAX_RETRIES: u32 = 2;
const MAX_FAULT_BYTES: usize = 2000;
const NAME: &str = "urn:crush:output-schema";

pub(super) struct Schema {
    document: Value,
    compiled: (Schemas, SchemaIndex),
    retries: u32,
}

pub(super) enum Judgement {
    Valid(Value),
    /// What to tell the model.
    Retry(String),
    GiveUp(Failure),
}

impl Schema {
    pub(super) fn read(path: &Path) -> Result<Self, Failure> {
        let invalid = |cause: String| {
            Failure::new(format!(
                "{} is not a valid JSON Schema: {}",
                path.display(),
                text::head(&cause, MAX_FAULT_BYTES)
            ))
        };
        let document: Value =
            serde_json::from_str(&super::files::text(path)?).map_err(|error| invalid(error.to_string()))?;
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // The model is shown this one file, so it can refer to no other.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let explain = |error: boon::CompileError| invalid(format!("{error:#}").replace(NAME, ""));
        compiler.add_resource(NAME, document.clone()).map_err(explain)?;
        let index = compiler.compile(NAME, &mut schemas).map_err(explain)?;
        Ok(Self { document, compiled: (schemas, index), retries: 0 })
    }

    pub(super) fn instructions(&self) -> String {
        format!(
            "# Answer\nA program reads your last message. It must be only JSON, valid against this schema:\n{}",
            self.document
        )
    }

    pub(super) fn judge(&mut self, answer: &str) -> Judgement {
        let (schemas, index) = &self.compiled;
        let fault = match json_in(answer) {
            Err(error) => format!("it is not JSON: {error}"),
            Ok(value) => match schemas.validate(&value, *index).map_err(|error| format!("{error:#}")) {
                Ok(()) => return Judgement::Valid(value),
                Err(faults) => faults.split_once('\n').map_or(&*faults, |(_heading, list)| list).replace(NAME, ""),
            },
        };
        let fault = text::head(&fault, MAX_FAULT_BYTES);
        self.retries += 1;
        if self.retries <= MAX_RETRIES {
            return Judgement::Retry(format!(
                "That answer does not fit the schema:\n{fault}\nAnswer again, with only the JSON."
            ));
        }
        let failure = Failure::new(format!("the answer does not fit the schema after {MAX_RETRIES} retries:\n{fault}"));
        Judgement::GiveUp(failure.hint("simplify the schema, or switch model").of(Kind::Stop(Stop::InvalidAnswer)))
    }
}

/// Models put JSON in a code fence however they are asked.
fn json_in(answer: &str) -> serde_json::Result<Value> {
    let fenced = || serde_json::from_str(answer.split_once("```")?.1.split_once('\n')?.1.rsplit_once("```")?.0).ok();
    serde_json::from_str(answer).or_else(|error| fenced().ok_or(error))
}
