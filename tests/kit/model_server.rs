//! A scripted model on loopback, which speaks whichever API a request's path asks for.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply::{Ending, Reply};

/// A request that offers tools is the agent's, and takes the next reply of the script. Any other,
/// such as one for a title or a summary, is a side request. Past the script's end, the answer is a 400.
pub(crate) struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// With its query.
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    /// Null if it is not JSON.
    pub body: Value,
    /// The body's length as sent.
    pub bytes: usize,
    pub raw_body: String,
    /// When all of it had come, and when it had been parsed.
    #[allow(dead_code, reason = "benchmarks read it")]
    pub times: (Instant, Instant),
}

impl Request {
    /// Of a Chat Completions request.
    pub(crate) fn tool_names(&self) -> Vec<String> {
        let tools = self.body["tools"].as_array().unwrap();
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    script: VecDeque<Reply>,
    side_reply: Reply,
    routes: HashMap<String, (VecDeque<Reply>, Vec<Request>)>,
    requests: Vec<Request>,
    side_requests: Vec<Request>,
    connections: Vec<TcpStream>,
    releases: usize,
    hang_ups: usize,
    /// In tokens of four bytes.
    window: Option<usize>,
    overflows: usize,
    is_stopped: bool,
}

impl ModelServer {
    /// What side requests are told until [`Self::set_side_reply`].
    pub(crate) const SIDE_TEXT: &str = "Side answer";

    pub(crate) fn start(script: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State {
            script: script.into(),
            side_reply: Reply::text(Self::SIDE_TEXT),
            requests: Vec::new(),
            side_requests: Vec::new(),
            routes: HashMap::new(),
            connections: Vec::new(),
            releases: 0,
            hang_ups: 0,
            window: None,
            overflows: 0,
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

    /// Gives one path answers of its own, in turn. The last is repeated.
    pub(crate) fn route(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        self.shared.update(|state| state.routes.entry(path.into()).or_default().0 = replies.into_iter().collect());
    }

    pub(crate) fn routed(&self, path: &str) -> Vec<Request> {
        self.shared.update(|state| state.routes[path].1.clone())
    }

    /// A `base_url` for any API.
    pub(crate) fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Adds to the end of the script.
    pub(crate) fn push(&self, reply: Reply) {
        self.shared.update(|state| state.script.push_back(reply));
    }

    /// Refuses larger requests, counts the tokens of the others, and keeps only the latest one's body.
    pub(crate) fn enforce_window(&self, tokens: usize) {
        self.shared.update(|state| state.window = Some(tokens));
    }

    pub(crate) fn overflows(&self) -> usize {
        self.shared.update(|state| state.overflows)
    }

    pub(crate) fn clear_script(&self) {
        self.shared.update(|state| state.script.clear());
    }

    pub(crate) fn set_side_reply(&self, reply: Reply) {
        self.shared.update(|state| state.side_reply = reply);
    }

    /// Lets one [`Reply::held`] go on, now or when its turn comes.
    pub(crate) fn release(&self) {
        self.shared.update(|state| state.releases += 1);
    }

    /// The agent's requests so far.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.shared.update(|state| state.requests.clone())
    }

    pub(crate) fn side_requests(&self) -> Vec<Request> {
        self.shared.update(|state| state.side_requests.clone())
    }

    /// How many replies that hung have been given up by their client.
    pub(crate) fn hang_ups(&self) -> usize {
        self.shared.update(|state| state.hang_ups)
    }

    /// How many connections have been accepted.
    pub(crate) fn connections(&self) -> usize {
        self.shared.update(|state| state.connections.len())
    }

    /// Blocks until the agent has made `count` requests, and panics if it never does.
    pub(crate) fn wait_for_requests(&self, count: usize) -> Vec<Request> {
        let (state, timeout) = (self.shared.state.lock().unwrap(), Duration::from_secs(60));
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
            state.connections.iter().for_each(|connection| _ = connection.shutdown(Shutdown::Both));
        });
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.state.lock().unwrap());
        self.changed.notify_all();
        outcome
    }

    fn serve(&self, mut connection: &TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut reader = BufReader::new(connection);
        while let Some(request) = read_request(&mut reader)? {
            let (path, (reply, number)) = (request.path.clone(), self.update(|state| state.answer(request)));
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
                    return drained.map(drop);
                }
            }
        }
        Ok(())
    }
}

impl State {
    /// The reply, and the number of the agent's requests so far.
    fn answer(&mut self, request: Request) -> (Reply, usize) {
        let path = request.path.split('?').next().unwrap_or_default();
        let tokens = request.bytes / 4;
        if let Some(window) = self.window.filter(|window| tokens > *window) {
            self.overflows += 1;
            return (Reply::error(400, &format!("This model's maximum context length is {window} tokens.")), 0);
        }
        let reply = if let Some((replies, requests)) = self.routes.get_mut(path) {
            requests.push(request);
            if replies.len() > 1 { replies.pop_front().unwrap() } else { replies[0].clone() }
        } else if request.body["tools"].get(0).is_some() {
            for earlier in self.requests.last_mut().into_iter().filter(|_| self.window.is_some()) {
                (earlier.body, earlier.raw_body) = Default::default();
            }
            self.requests.push(request);
            self.script.pop_front().unwrap_or_else(|| Reply::error(400, "the script has no more replies"))
        } else {
            self.side_requests.push(request);
            self.side_reply.clone()
        };
        (if self.window.is_some() { reply.usage(tokens as u64, 20) } else { reply }, self.requests.len())
    }
}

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
        times: (received_at, Instant::now()),
    }))
}
