//! Tests the model adapters against a loopback server. This file holds the fixtures that the submodules share.

mod chat_requests;
mod every_api;
mod every_type;
mod gemini_requests;
mod messages_requests;
mod ollama_window;
mod quirks;
mod recordings;
mod refusals;
mod responses_requests;
mod text_markup;

use std::borrow::Cow;

use crate::kit::{ModelServer, Reply, Request};
use crush_domain::context::history::{self, Call, CallResult, Content, Entry};
use crush_domain::model::cache::Lifetime;
use crush_domain::model::cost::Usage;
use crush_domain::model::family::Extensions;
use crush_domain::model::provider::{Api, Endpoint, ProviderType};
use crush_domain::model::{GenerationParams, Model};
use crush_domain::session::message::{Delta, FinishReason, Media, Reasoning, ReasoningSignature, ToolCall};
use crush_domain::session::sent::ToolDefinition;
use crush_llm::HttpModels;
use crush_ports::model::{ErrorKind, ModelError, ModelEvent, ModelProvider, ModelRequest, ModelStream};
use futures_util::StreamExt;
use serde_json::{Value, json};

/// A request that a test adjusts, and the server that it goes to.
struct Case<'a> {
    server: ModelServer,
    models: HttpModels,
    endpoint: Endpoint,
    model: Model,
    params: GenerationParams,
    tools: Vec<ToolDefinition>,
    history: Vec<Entry<'a>>,
    one_off: bool,
}

/// Everything that one stream produced.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    text: String,
    reasoning: String,
    signatures: Vec<ReasoningSignature>,
    /// The names of the tool calls that were announced before they were complete.
    started: Vec<String>,
    notices: Vec<String>,
    refusal: String,
    calls: Vec<ToolCall>,
    reason: Option<FinishReason>,
    usage: Option<Usage>,
    error: Option<ModelError>,
}

impl Case<'_> {
    fn new(kind: ProviderType) -> Self {
        let server = ModelServer::start(Vec::new());
        let tool =
            ToolDefinition { name: "ls".into(), description: "Lists.".into(), parameters: json!({"type": "object"}) };
        // Without a key, a cloud's credentials would be looked for on this machine.
        let api_key = kind.is_cloud().then(|| crush_domain::secret::Secret::new("k"));
        let env = [("VERTEXAI_PROJECT", "shop"), ("VERTEXAI_LOCATION", "global")].into_iter().collect();
        Self {
            endpoint: Endpoint { api_key, env, ..Endpoint::new("acme", kind, server.url()) },
            server,
            models: HttpModels::default(),
            model: Model { id: "m".into(), ..Model::default() },
            params: GenerationParams::default(),
            tools: vec![tool],
            history: vec![user("Hi")],
            one_off: false,
        }
    }

    /// Creates a case whose provider type and model use `api`.
    fn on(api: Api) -> Self {
        match api {
            Api::Chat => Self::new(ProviderType::OpenaiCompat),
            Api::Responses => Self::of(ProviderType::Openai, "gpt-4.1"),
            Api::Messages => Self::new(ProviderType::Anthropic),
            Api::Gemini => Self::new(ProviderType::Google),
        }
    }

    fn of(kind: ProviderType, model: &str) -> Self {
        Self { model: Model { id: model.into(), ..Model::default() }, ..Self::new(kind) }
    }

    fn api(&self) -> Api {
        self.endpoint.api(&self.model.id)
    }

    fn set_options(&mut self, options: Value) {
        self.params.sampling.provider_options = serde_json::from_value(options).unwrap();
    }

    async fn stream(&self) -> Result<ModelStream, ModelError> {
        let request = ModelRequest {
            endpoint: &self.endpoint,
            model: &self.model,
            params: &self.params,
            system: "Be brief.",
            tools: &self.tools,
            history: &self.history,
            session: "0123456789abcdef",
            one_off: self.one_off,
            deferred_tools: &[],
            cache_lifetime: Lifetime::Short,
            extensions: Extensions::of(&self.endpoint, &self.model.id),
        };
        self.models.stream(&request).await
    }

    /// Sends the request and reads the whole stream. It also asserts what the port promises of every stream: no delta
    /// is empty, and exactly one finish or error comes last.
    async fn outcome(&self) -> Outcome {
        let mut events = self.stream().await.unwrap_or_else(|error| futures_util::stream::iter([Err(error)]).boxed());
        let mut outcome = Outcome::default();
        while let Some(event) = events.next().await {
            assert!(outcome.reason.is_none() && outcome.error.is_none(), "{event:?} came after the end");
            match event {
                Ok(ModelEvent::Delta(Delta::Text(more) | Delta::Reasoning(more))) if more.is_empty() => panic!("empty"),
                Ok(ModelEvent::Delta(Delta::Text(more))) => outcome.text += &more,
                Ok(ModelEvent::Delta(Delta::Reasoning(more))) => outcome.reasoning += &more,
                Ok(ModelEvent::TextStarted(_)) => {}
                Ok(ModelEvent::Refusal(reason)) => outcome.refusal = reason,
                Ok(ModelEvent::ReasoningSignature(signature)) => outcome.signatures.push(signature),
                Ok(ModelEvent::CallStarted(name)) => outcome.started.push(name),
                Ok(ModelEvent::Call(call)) => outcome.calls.push(call),
                Ok(ModelEvent::Notice(notice)) => outcome.notices.push(notice),
                Ok(ModelEvent::Usage(usage)) => outcome.usage = Some(usage),
                Ok(ModelEvent::Alive) => {}
                Ok(ModelEvent::Finished { reason, usage }) => {
                    outcome.reason = Some(reason);
                    outcome.usage = usage;
                }
                Err(error) => outcome.error = Some(error),
            }
        }
        assert!(outcome.reason.is_some() || outcome.error.is_some(), "the stream had no last event");
        outcome
    }

    /// Sends the request and has the server answer with `reply`.
    async fn answered(&self, reply: Reply) -> Outcome {
        self.server.push(reply);
        self.outcome().await
    }

    async fn failure(&self, reply: Reply) -> ModelError {
        self.answered(reply).await.error.unwrap()
    }

    /// Sends the request and returns it as the server received it.
    async fn sent(&self) -> Request {
        assert_eq!(self.answered(Reply::text("ok")).await.error, None);
        let mut requests = if self.tools.is_empty() { self.server.side_requests() } else { self.server.requests() };
        requests.pop().unwrap()
    }

    /// Returns the request's body without the conversation and the fields that every request has.
    async fn settings(&self) -> Value {
        let mut body = self.sent().await.body;
        let common_keys = [
            "model",
            "stream",
            "stream_options",
            "tools",
            "system",
            "systemInstruction",
            "messages",
            "input",
            "contents",
        ];
        body.as_object_mut().unwrap().retain(|key, _| !common_keys.contains(&key.as_str()));
        body
    }
}

/// Creates a reply from the raw text of an event stream.
fn events(body: &str) -> Reply {
    Reply::raw(200, "text/event-stream", body)
}

fn call(id: &str, name: &str, input: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), input: input.into() }
}

fn user(text: &str) -> Entry<'_> {
    Entry::User(vec![Content::Text(text.into())])
}

fn assistant<'a>(reasoning: &'a [Reasoning], text: &'a str, call_ids: &[&'a str]) -> Entry<'a> {
    let calls = call_ids.iter().map(|&id| Call { id: id.into(), name: "ls".into(), input: r#"{"a": 1}"# }).collect();
    Entry::Assistant(history::Reply { reasoning: reasoning.iter().collect(), text: text.into(), calls, order: &[] })
}

fn result<'a>(call_id: &'a str, image: Option<&'a Media>, is_error: bool) -> Entry<'a> {
    Entry::Result(CallResult {
        call_id: call_id.into(),
        text: Cow::Borrowed("out"),
        image,
        is_error,
        tool_references: Vec::new(),
    })
}

fn thought(text: &str, signature: Option<ReasoningSignature>) -> Reasoning {
    Reasoning { text: text.into(), signature, ..Reasoning::default() }
}

fn png() -> Media {
    Media { mime_type: "image/png".into(), base64: "AAAA".into() }
}

/// Returns a conversation that has every kind of entry and content.
fn long_history<'a>(reasoning: &'a [Reasoning], image: &'a Media) -> Vec<Entry<'a>> {
    vec![
        Entry::User(vec![Content::Text("Look".into()), Content::Image(image)]),
        assistant(&[], "Seen.", &[]),
        Entry::User(vec![Content::Text("One".into()), Content::Text("Two".into())]),
        assistant(reasoning, "", &["a", "b"]),
        result("a", Some(image), false),
        result("b", None, true),
        user("Also"),
    ]
}
