//! OpenAI Chat Completions, and the many servers that resemble it.

mod conversation;
mod decode;
mod fields;
mod vendors;

use crush_ports::model::ModelRequest;
use serde::Serialize;
use serde_json::Value;

use crate::Exchange;
use crate::fault::Fault;

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, Fault> {
    let functions = request.tools.iter().map(|tool| Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
    });
    let tools: Vec<_> = functions.map(|function| Tool { function }).collect();
    let system = crate::body::system_text(request);
    let messages = conversation::messages(request, system.as_deref());
    Ok(Exchange {
        path: "/chat/completions",
        headers: crate::target::credentials(request.endpoint, None)?,
        body: fields::of(request).encode(request, None::<()>, &tools, &messages)?,
        decoder: Box::new(decode::Chunks),
    })
}
