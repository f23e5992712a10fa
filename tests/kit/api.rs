//! Runs the real binary as a server, and provides a client that checks every response against the server's OpenAPI
//! document.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Machine, eventually};

/// The read timeout, which exists only so that a broken test ends.
const TIMEOUT: Option<Duration> = Some(Duration::from_secs(30));

/// A running `crush serve`, which is stopped on drop, and a client for it.
pub(crate) struct Served {
    pub child: Child,
    pub api: Api,
}

/// A minimal HTTP client for the server's API.
#[derive(Clone)]
pub(crate) struct Api {
    pub host: String,
    /// Complete header lines that are sent with each request.
    pub headers: String,
    /// The text that is put before each request's path.
    pub prefix: String,
    description: Rc<Description>,
}

/// The server's OpenAPI document, its compiled schemas, and the routes that have answered successfully.
#[derive(Default)]
struct Description {
    document: Value,
    compiled: RefCell<(boon::Compiler, boon::Schemas)>,
    succeeded: RefCell<BTreeSet<String>>,
}

/// An open event stream, and the events read from it so far.
pub(crate) struct Events {
    api: Api,
    lines: Box<dyn BufRead>,
    pub heard: Vec<Value>,
}

/// Returns a fixed UUID for the client with this number.
pub(crate) fn client_id(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

impl Served {
    /// Starts the server and loads its OpenAPI document. For TCP, `machine` must have the token in its environment or
    /// in the default token file.
    pub(crate) fn start(machine: &Machine, args: &[&str]) -> Self {
        let mut child = machine.spawn(&[&["serve"], args].concat());
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let host = line.trim().strip_prefix("Listening on ").unwrap_or_else(|| panic!("{line}")).to_owned();
        let given = machine.env.iter().find(|(name, _)| *name == "CRUSH_SERVER_TOKEN").map(|(_, token)| token.clone());
        let token = given.unwrap_or_else(|| machine.read("../home/.local/share/crush/server-token"));
        let headers = format!("Authorization: Bearer {token}\r\n");
        let mut served = Self { child, api: Api { headers, ..Api::unchecked(host, String::new()) } };
        let document: Value = serde_json::from_reader(served.api.open("GET /v1/openapi.json", b"").1).unwrap();
        let description = Description { document: document.clone(), ..Description::default() };
        description.compiled.borrow_mut().0.add_resource("urn:api", document).unwrap();
        served.api.description = description.into();
        served
    }

    /// Waits for the server to exit, and asserts its exit code.
    #[track_caller]
    pub(crate) fn exits(&mut self, code: i32) {
        assert!(eventually(|| self.child.try_wait().unwrap().is_some()), "the server is still running");
        assert_eq!(self.child.wait().unwrap().code(), Some(code));
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            crate::kit::signal(self.child.id(), rustix::process::Signal::TERM);
            let _ = self.child.wait();
        }
    }
}

impl Api {
    pub(crate) fn with_headers(&self, headers: &str) -> Self {
        Self { headers: headers.into(), ..self.clone() }
    }

    /// Creates a client without an OpenAPI document, which can only be used with [`Self::open`].
    pub(crate) fn unchecked(host: String, prefix: String) -> Self {
        Self { host, headers: String::new(), prefix, description: Rc::default() }
    }

    /// Sends `request`, a method and a path, and returns the status and the unread body. It uses HTTP/1.0, where the
    /// body ends with the connection, so no chunks need decoding.
    pub(crate) fn open(&self, request: &str, body: &[u8]) -> (u16, Box<dyn BufRead>) {
        let (method, path) = request.split_once(' ').unwrap();
        let Self { prefix, headers, .. } = self;
        let head = format!("{method} {prefix}{path} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
        let send = |stream: &mut dyn Write| stream.write_all(head.as_bytes()).and(stream.write_all(body)).unwrap();
        let stream: Box<dyn Read> = match self.host.split_once("://").unwrap() {
            ("unix", path) => {
                let mut stream = UnixStream::connect(path).unwrap();
                send(&mut stream);
                stream.set_read_timeout(TIMEOUT).unwrap();
                Box::new(stream)
            }
            (_, address) => {
                let mut stream = TcpStream::connect(address).unwrap();
                send(&mut stream);
                stream.set_read_timeout(TIMEOUT).unwrap();
                Box::new(stream)
            }
        };
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), Box::new(reader))
    }

    /// Sends a request and checks the response against the OpenAPI document. A null body is not sent.
    #[track_caller]
    pub(crate) fn call(&self, request: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, answer) = self.open(request, body.as_bytes());
        let text = std::io::read_to_string(answer).unwrap();
        let answer = if text.is_empty() { Value::Null } else { text.parse().unwrap_or(Value::String(text)) };
        self.check(request, status, &answer);
        (status, answer)
    }

    /// Does the same as [`Self::call`], and asserts that the request succeeds.
    #[track_caller]
    pub(crate) fn send(&self, request: &str, body: Value) -> Value {
        let (status, answer) = self.call(request, body);
        assert!(status < 300, "{request} gave {status}: {answer}");
        answer
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), Value::Null)
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: Value) -> Value {
        self.send(&format!("POST {path}"), body)
    }

    /// Joins the workspace of `machine`'s project, with `fields` added to the request. Returns a client whose paths
    /// are relative to that workspace.
    #[track_caller]
    pub(crate) fn join(&self, machine: &Machine, client: u32, fields: Value) -> Self {
        let mut body = json!({"path": machine.project, "client_id": client_id(client)});
        body.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
        let workspace = self.post("/v1/workspaces", body);
        Self { prefix: format!("/v1/workspaces/{}", workspace["id"].as_str().unwrap()), ..self.clone() }
    }

    #[track_caller]
    pub(crate) fn new_session(&self) -> String {
        self.post("/sessions", json!({}))["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn events(&self, client: u32) -> Events {
        let (status, lines) = self.open(&format!("GET /events?client_id={}", client_id(client)), b"");
        assert_eq!(status, 200);
        Events { api: self.clone(), lines, heard: Vec::new() }
    }

    /// Returns the documented routes on which no request has succeeded yet.
    pub(crate) fn untried(&self) -> Vec<String> {
        let succeeded = self.description.succeeded.borrow();
        let mut untried = Vec::new();
        for (path, operations) in self.description.document["paths"].as_object().unwrap() {
            for method in operations.as_object().unwrap().keys() {
                let route = format!("{method} {path}");
                if !succeeded.contains(&route) {
                    untried.push(route);
                }
            }
        }
        untried
    }

    /// Asserts that the OpenAPI document allows this status and body in response to `request`.
    #[track_caller]
    fn check(&self, request: &str, status: u16, answer: &Value) {
        let Description { document, compiled, succeeded } = &*self.description;
        let (method, path) = request.split('?').next().unwrap().split_once(' ').unwrap();
        let method = method.to_lowercase();
        let path = format!("{}{path}", self.prefix);
        let mut patterns = document["paths"].as_object().unwrap().keys();
        let Some(pattern) = patterns.find(|pattern| matches_route(&path, pattern)) else {
            panic!("{path} is not described")
        };
        let key = if status < 300 { status.to_string() } else { "default".into() };
        let response = &document["paths"][pattern][&method]["responses"][&key];
        assert!(response.is_object(), "{request} is not described as giving {status}");
        if status < 300 {
            succeeded.borrow_mut().insert(format!("{method} {pattern}"));
        }
        let Some(media_type) = response["content"].as_object().and_then(|content| content.keys().next()) else {
            assert_eq!(answer, &Value::Null, "{request} is described as having no body");
            return;
        };
        let escaped = |key: &str| key.replace('/', "~1").replace('{', "%7B").replace('}', "%7D");
        let place = format!(
            "urn:api#/paths/{}/{method}/responses/{key}/content/{}/schema",
            escaped(pattern),
            escaped(media_type)
        );
        let (compiler, schemas) = &mut *compiled.borrow_mut();
        let schema = compiler.compile(&place, schemas).unwrap();
        if let Err(error) = schemas.validate(answer, schema) {
            panic!("{request} gave {answer}: {error:#}");
        }
    }
}

/// Returns whether `path` matches an OpenAPI path pattern, in which `{name}` stands for any one segment.
fn matches_route(path: &str, pattern: &str) -> bool {
    let segments: Vec<_> = path.split('/').collect();
    let expected: Vec<_> = pattern.split('/').collect();
    segments.len() == expected.len()
        && segments.iter().zip(&expected).all(|(segment, expected)| segment == expected || expected.starts_with('{'))
}

impl Events {
    /// Reads and checks the next event. Returns `None` at the end of the stream.
    pub(crate) fn next(&mut self) -> Option<Value> {
        let mut lines = self
            .lines
            .by_ref()
            .lines()
            .map(|line| line.unwrap_or_else(|_| panic!("nothing followed {:#?}", self.heard)));
        let event: Value = lines.next()?.strip_prefix("data: ").unwrap().parse().unwrap();
        assert_eq!(lines.next().as_deref(), Some(""));
        self.api.check("GET /events", 200, &event);
        self.heard.push(event.clone());
        Some(event)
    }

    /// Skips to the next event of this kind and returns its payload.
    #[track_caller]
    pub(crate) fn until(&mut self, kind: &str) -> Value {
        while let Some(mut event) = self.next() {
            if event["type"] == kind {
                return event["payload"]["payload"].take();
            }
        }
        panic!("no {kind} in {:#?}", self.heard)
    }
}
