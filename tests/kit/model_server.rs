//! A scripted model on loopback, which speaks whichever API a request's path asks for.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply::{Ending, Reply};
use super::vendor_rules::{VendorRules, prompt_parts};

/// A model server that answers from a script. A request that offers tools comes from the agent and takes the script's
/// next reply, or a 400 once the script has run out. Any other request, such as one for a title or a summary, is a
/// side request and gets a fixed reply.
pub(crate) struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

/// A request as the server received it.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// The path, including the query string.
    pub path: String,
    /// The headers, keyed by lower-case name.
    pub headers: HashMap<String, String>,
    /// The parsed body, or null if it is not JSON.
    pub body: Value,
    /// The body's length as sent.
    pub bytes: usize,
    pub raw_body: String,
    /// When the last byte of the request arrived.
    #[allow(dead_code, reason = "benchmarks read it")]
    pub received_at: Instant,
    /// When the server finished parsing the request.
    #[allow(dead_code, reason = "benchmarks read it")]
    pub parsed_at: Instant,
}

impl Request {
    /// Returns the names of the tools that a Chat Completions request offers.
    pub(crate) fn tool_names(&self) -> Vec<String> {
        let tools = self.body["tools"].as_array().unwrap();
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
    }

    fn is_marked(&self, marker: &str) -> bool {
        let mut messages = self.body["messages"].as_array().into_iter().flatten();
        let prompt = messages.find(|message| message["role"] == "user");
        self.body["model"] == marker || prompt.is_some_and(|prompt| prompt["content"].to_string().contains(marker))
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

/// The state that the test and the connection threads share, with a signal for changes to it.
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

/// A path that has its own replies, outside the script.
#[derive(Default)]
struct Route {
    replies: VecDeque<Reply>,
    requests: Vec<Request>,
}

/// What the server will answer, and what it has received.
struct State {
    script: VecDeque<Reply>,
    /// The scripts of single conversations, each with the text that marks its requests.
    own_scripts: Vec<(String, VecDeque<Reply>)>,
    side_reply: Reply,
    routes: HashMap<String, Route>,
    requests: Vec<Request>,
    side_requests: Vec<Request>,
    connections: Vec<TcpStream>,
    /// How many held replies may still be sent.
    releases: usize,
    hang_ups: usize,
    /// The context window to enforce, counting four bytes as one token.
    window: Option<usize>,
    overflows: usize,
    rules: Option<VendorRules>,
    is_stopped: bool,
}

impl ModelServer {
    /// The answer to side requests, unless [`Self::set_side_reply`] changes it.
    pub(crate) const SIDE_TEXT: &str = "Side answer";

    pub(crate) fn start(script: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State {
            script: script.into(),
            own_scripts: Vec::new(),
            side_reply: Reply::text(Self::SIDE_TEXT),
            requests: Vec::new(),
            side_requests: Vec::new(),
            routes: HashMap::new(),
            connections: Vec::new(),
            releases: 0,
            hang_ups: 0,
            window: None,
            overflows: 0,
            rules: None,
            is_stopped: false,
        };
        let shared = Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() });
        let server = Self { address: listener.local_addr().unwrap(), shared: Arc::clone(&shared) };
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                if shared.update(|state| state.is_stopped) {
                    break;
                }
                shared.update(|state| state.connections.push(connection.try_clone().unwrap()));
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || {
                    // A client may go away at any moment.
                    let _ = shared.serve(&connection);
                    let _ = connection.shutdown(Shutdown::Both);
                });
            }
        });
        server
    }

    pub(crate) fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Gives `path` its own replies, which are sent in order. The last one is repeated.
    pub(crate) fn route(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        self.shared
            .update(|state| state.routes.entry(path.into()).or_default().replies = replies.into_iter().collect());
    }

    /// Returns the requests received on a path that was given to [`Self::route`].
    pub(crate) fn routed(&self, path: &str) -> Vec<Request> {
        self.shared.update(|state| state.routes[path].requests.clone())
    }

    /// Returns a `base_url` that works for every API.
    pub(crate) fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Adds a reply to the end of the script.
    pub(crate) fn push(&self, reply: Reply) {
        self.shared.update(|state| state.script.push_back(reply));
    }

    /// Gives a script of their own to the requests whose first prompt contains `marker`, or whose model has that id.
    pub(crate) fn script_for(&self, marker: &str, replies: impl IntoIterator<Item = Reply>) {
        self.shared.update(|state| state.own_scripts.insert(0, (marker.into(), replies.into_iter().collect())));
    }

    /// Returns the agent's requests that `marker` marks, in the sense of [`Self::script_for`].
    pub(crate) fn requests_for(&self, marker: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.is_marked(marker)).collect()
    }

    /// Refuses requests larger than `tokens` and reports token usage for the rest. To save memory in long runs, only
    /// the latest request keeps its body.
    pub(crate) fn enforce_window(&self, tokens: usize) {
        self.shared.update(|state| state.window = Some(tokens));
    }

    /// Refuses what the API's vendor would refuse, and reports token usage for the rest. A refused request takes no reply
    /// from the script, and is not among [`Self::requests`].
    pub(crate) fn enforce_vendor_rules(&self) {
        self.shared.update(|state| state.rules = Some(VendorRules::default()));
    }

    /// Has the server answer a request that the test has written itself.
    pub(crate) fn post(&self, path: &str, body: &Value) {
        let body = body.to_string();
        let http = format!("POST {path} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let request = read_request(&mut http.as_bytes()).unwrap().unwrap();
        self.shared.update(|state| state.answer(request));
    }

    /// Returns the message of each refusal by the vendors' rules.
    pub(crate) fn refusals(&self) -> Vec<String> {
        self.shared.update(|state| state.rules.as_ref().unwrap().refusals.clone())
    }

    /// Returns how many requests were refused for exceeding the window.
    pub(crate) fn overflows(&self) -> usize {
        self.shared.update(|state| state.overflows)
    }

    pub(crate) fn clear_script(&self) {
        self.shared.update(|state| state.script.clear());
    }

    pub(crate) fn set_side_reply(&self, reply: Reply) {
        self.shared.update(|state| state.side_reply = reply);
    }

    /// Allows one [`Reply::held`] reply to be sent, now or when it is requested.
    pub(crate) fn release(&self) {
        self.shared.update(|state| state.releases += 1);
    }

    /// Returns the agent's requests so far.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.shared.update(|state| state.requests.clone())
    }

    pub(crate) fn side_requests(&self) -> Vec<Request> {
        self.shared.update(|state| state.side_requests.clone())
    }

    /// Returns how many hanging replies the client has disconnected from.
    pub(crate) fn hang_ups(&self) -> usize {
        self.shared.update(|state| state.hang_ups)
    }

    /// Returns how many connections have been accepted.
    pub(crate) fn connections(&self) -> usize {
        self.shared.update(|state| state.connections.len())
    }

    /// Blocks until the agent has made `count` requests, and panics if it never does.
    pub(crate) fn wait_for_requests(&self, count: usize) -> Vec<Request> {
        let state = self.shared.state.lock().unwrap();
        let timeout = Duration::from_secs(60);
        let waited = self.shared.changed.wait_timeout_while(state, timeout, |state| state.requests.len() < count);
        let requests = waited.unwrap().0.requests.clone();
        assert!(requests.len() >= count, "only {} of {count} requests came", requests.len());
        requests
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.shared.update(|state| {
            state.is_stopped = true;
            for connection in &state.connections {
                let _ = connection.shutdown(Shutdown::Both);
            }
        });
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    /// Runs `change` under the lock, then wakes every waiting thread.
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.state.lock().unwrap());
        self.changed.notify_all();
        outcome
    }

    /// Answers the requests on one connection until it closes or a reply ends it.
    fn serve(&self, mut connection: &TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut reader = BufReader::new(connection);
        while let Some(request) = read_request(&mut reader)? {
            let path = request.path.clone();
            let (reply, number) = self.update(|state| state.answer(request));
            if reply.is_held {
                let is_waiting = |state: &mut State| state.releases == 0 && !state.is_stopped;
                let mut state = self.changed.wait_while(self.state.lock().unwrap(), is_waiting).unwrap();
                state.releases = state.releases.saturating_sub(1);
            }
            connection.write_all(&reply.to_http(&path, number))?;
            match reply.ending {
                Ending::Complete => {}
                Ending::Cut => break,
                Ending::Hang => {
                    let drained = io::copy(&mut reader, &mut io::sink());
                    self.update(|state| state.hang_ups += 1);
                    drained?;
                    break;
                }
            }
        }
        Ok(())
    }
}

impl State {
    /// Records `request`. Returns its reply and the number of the agent's requests so far.
    fn answer(&mut self, request: Request) -> (Reply, usize) {
        let path = request.path.split('?').next().unwrap_or_default();
        let tokens = request.bytes / 4;
        if let Some(window) = self.window
            && tokens > window
        {
            self.overflows += 1;
            return (Reply::error(400, &format!("This model's maximum context length is {window} tokens.")), 0);
        }
        if !self.routes.contains_key(path)
            && let Some(refusal) = self.rules.as_mut().and_then(|rules| rules.refuse(&request))
        {
            return (refusal, 0);
        }
        let mut reply = if let Some(Route { replies, requests }) = self.routes.get_mut(path) {
            requests.push(request);
            if replies.len() > 1 { replies.pop_front().unwrap() } else { replies[0].clone() }
        } else if request.body["tools"].get(0).is_some() {
            if self.window.is_some()
                && let Some(previous) = self.requests.last_mut()
            {
                previous.body = Value::Null;
                previous.raw_body = String::new();
            }
            let reply = self.next_scripted_reply(&request);
            self.requests.push(request);
            reply
        } else {
            self.side_requests.push(request);
            self.side_reply.clone()
        };
        if self.window.is_some() {
            reply = reply.usage(tokens as u64, 20);
        }
        (reply, self.requests.len())
    }

    fn next_scripted_reply(&mut self, request: &Request) -> Reply {
        let own = self.own_scripts.iter_mut().find(|(marker, _)| request.is_marked(marker));
        let script = own.map_or(&mut self.script, |(_, script)| script);
        let Some(reply) = script.pop_front() else { return Reply::error(400, "the script has no more replies") };
        let Some(rules) = &mut self.rules else { return reply };
        let prompt_bytes = Value::from(prompt_parts(request)).to_string().len();
        rules.sign(request, self.requests.len(), reply).usage(prompt_bytes as u64 / 4, 20)
    }
}

/// Reads one HTTP request, or returns `None` if the client has closed the connection.
fn read_request(reader: &mut impl BufRead) -> io::Result<Option<Request>> {
    let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let Some(path) = head.next().and_then(|line| line.split(' ').nth(1).map(str::to_owned)) else { return Ok(None) };
    let header = |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    let headers: HashMap<String, String> = head.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let received_at = Instant::now();
    Ok(Some(Request {
        path,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        bytes: body.len(),
        raw_body: String::from_utf8_lossy(&body).into(),
        received_at,
        parsed_at: Instant::now(),
    }))
}
