//! The real binary as a server, and a client of its API that holds each answer to the server's own description.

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

/// Only so that a broken test ends.
const TIMEOUT: Option<Duration> = Some(Duration::from_secs(30));

pub(crate) struct Served {
    pub child: Child,
    pub api: Api,
}

#[derive(Clone)]
pub(crate) struct Api {
    pub host: String,
    /// Whole lines, sent with each request.
    pub headers: String,
    /// What comes before each path.
    pub prefix: String,
    description: Rc<Description>,
}

#[derive(Default)]
struct Description {
    document: Value,
    compiled: RefCell<(boon::Compiler, boon::Schemas)>,
    succeeded: RefCell<BTreeSet<String>>,
}

pub(crate) struct Events {
    api: Api,
    lines: Box<dyn BufRead>,
    pub heard: Vec<Value>,
}

pub(crate) fn client_id(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

impl Served {
    /// On TCP, `machine` must have its token in the environment or in the usual file.
    pub(crate) fn start(machine: &Machine, args: &[&str]) -> Self {
        let (mut child, mut line) = (machine.spawn(&[&["serve"], args].concat()), String::new());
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

    /// Only for [`Self::open`].
    pub(crate) fn unchecked(host: String, prefix: String) -> Self {
        Self { host, headers: String::new(), prefix, description: Rc::default() }
    }

    /// `request` is a method and a path. In HTTP/1.0 a body ends with the connection, which keeps this short.
    pub(crate) fn open(&self, request: &str, body: &[u8]) -> (u16, Box<dyn BufRead>) {
        let (method, path) = request.split_once(' ').unwrap();
        let Self { prefix, headers, .. } = self;
        let head = format!("{method} {prefix}{path} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
        let send = |stream: &mut dyn Write| stream.write_all(head.as_bytes()).and(stream.write_all(body)).unwrap();
        let stream: Box<dyn Read> = match self.host.split_once("://").unwrap() {
            ("unix", path) => {
                let mut stream = UnixStream::connect(path).unwrap();
                send(&mut stream);
                stream.set_read_timeout(TIMEOUT).map(|()| Box::new(stream)).unwrap()
            }
            (_, address) => {
                let mut stream = TcpStream::connect(address).unwrap();
                send(&mut stream);
                stream.set_read_timeout(TIMEOUT).map(|()| Box::new(stream)).unwrap()
            }
        };
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), Box::new(reader))
    }

    /// A body that is null is not sent.
    #[track_caller]
    pub(crate) fn call(&self, request: &str, body: Value) -> (u16, Value) {
        let (status, answer) =
            self.open(request, if body.is_null() { String::new() } else { body.to_string() }.as_bytes());
        let text = std::io::read_to_string(answer).unwrap();
        let answer = text.parse().unwrap_or_else(|_| Value::from(Some(text).filter(|text| !text.is_empty())));
        self.check(request, status, &answer);
        (status, answer)
    }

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

    /// The routes of the workspace that `fields` ask for, which are added to those of `machine`'s project.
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

    /// The routes in the description that no request has yet succeeded on.
    pub(crate) fn untried(&self) -> Vec<String> {
        let paths = self.description.document["paths"].as_object().unwrap().iter();
        let routes =
            paths.flat_map(|(path, it)| it.as_object().unwrap().keys().map(move |method| format!("{method} {path}")));
        routes.filter(|route| !self.description.succeeded.borrow().contains(route)).collect()
    }

    #[track_caller]
    fn check(&self, request: &str, status: u16, answer: &Value) {
        let Description { document, compiled, succeeded } = &*self.description;
        let (method, path) = request.split('?').next().unwrap().split_once(' ').unwrap();
        let (method, path) = (method.to_lowercase(), format!("{}{path}", self.prefix));
        let fits = |pattern: &&String| {
            let (ours, theirs) = (path.split('/'), pattern.split('/'));
            ours.clone().count() == theirs.clone().count()
                && ours.zip(theirs).all(|(a, b)| a == b || b.starts_with('{'))
        };
        let pattern = document["paths"]
            .as_object()
            .unwrap()
            .keys()
            .find(fits)
            .unwrap_or_else(|| panic!("{path} is not described"));
        let key = if status < 300 { status.to_string() } else { "default".into() };
        let response = &document["paths"][pattern][&method]["responses"][&key];
        assert!(response.is_object(), "{request} is not described as giving {status}");
        if status < 300 {
            succeeded.borrow_mut().insert(format!("{method} {pattern}"));
        }
        let Some(media_type) = response["content"].as_object().and_then(|content| content.keys().next()) else {
            return assert_eq!(answer, &Value::Null, "{request} is described as having no body");
        };
        let escaped = |key: &str| key.replace('/', "~1").replace('{', "%7B").replace('}', "%7D");
        let place = format!(
            "urn:api#/paths/{}/{method}/responses/{key}/content/{}/schema",
            escaped(pattern),
            escaped(media_type)
        );
        let (compiler, schemas) = &mut *compiled.borrow_mut();
        let schema = compiler.compile(&place, schemas).unwrap();
        schemas.validate(answer, schema).unwrap_or_else(|error| panic!("{request} gave {answer}: {error:#}"));
    }
}

impl Events {
    /// `None` at the end of the stream.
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

    /// The body of the next event of this kind.
    #[track_caller]
    pub(crate) fn until(&mut self, kind: &str) -> Value {
        let event = std::iter::from_fn(|| self.next()).find(|event| event["type"] == kind);
        event.unwrap_or_else(|| panic!("no {kind} in {:#?}", self.heard))["payload"]["payload"].take()
    }
}
