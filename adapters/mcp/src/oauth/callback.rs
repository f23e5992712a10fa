//! A small web server on this machine, to which the browser is sent back when the user has signed in.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use crush_net::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const DEFAULT_PORTS: RangeInclusive<u16> = 40704..=40713;
const MAX_REQUEST_BYTES: u64 = 64 << 10;

/// Listens for the browser's return from one sign-in.
pub(super) struct CallbackServer {
    /// The URL to which the authorization server should redirect the browser.
    pub redirect_url: String,
    listener: TcpListener,
}

impl CallbackServer {
    /// Listens on `port`, or else on the first of the default ports that is free.
    pub(super) async fn listen(port: Option<u16>) -> Result<Self, String> {
        let ports = match port {
            Some(port) => port..=port,
            None => DEFAULT_PORTS,
        };
        for port in ports.clone() {
            if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
                return Ok(Self { redirect_url: format!("http://localhost:{port}/callback"), listener });
            }
        }
        Err(format!("port {} is in use; free it, or set oauth_callback_port", ports.start()))
    }

    /// Waits for the browser that was sent to `auth_url`, and returns the URL that it came back with.
    pub(super) async fn wait_for_redirect(&self, auth_url: &str) -> Result<String, String> {
        let expected_state = Url::parse(auth_url).ok().and_then(|url| query_parameter(&url, "state"));
        let url = self.accept_callback(expected_state).await?;
        match query_parameter(&url, "error") {
            Some(error) => Err(query_parameter(&url, "error_description").unwrap_or(error)),
            None => Ok(url.into()),
        }
    }

    /// Each connection gets a task of its own, because browsers open connections that they never use.
    async fn accept_callback(&self, expected_state: Option<String>) -> Result<Url, String> {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                Ok((stream, _)) = self.listener.accept() => {
                    connections.spawn(handle_request(stream, expected_state.clone()));
                }
                Some(handled) = connections.join_next() => {
                    if let Ok(Some(url)) = handled {
                        return Ok(url);
                    }
                }
                else => return Err("the callback port stopped working".into()),
            }
        }
    }
}

fn query_parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// Answers one request. Returns its URL if it is the awaited callback, and turns any other request away.
async fn handle_request(mut stream: TcpStream, expected_state: Option<String>) -> Option<Url> {
    let target = read_request_target(&mut stream).await?;
    if let Ok(url) = Url::parse(&format!("http://localhost{target}"))
        && url.path() == "/callback"
        && query_parameter(&url, "state") == expected_state
    {
        respond(stream, "200 OK", "You can close this page, and go back to Crush.").await;
        return Some(url);
    }
    respond(stream, "400 Bad Request", "This is not the sign-in that Crush is waiting for.").await;
    None
}

/// Reads a request up to the end of its headers, and returns the path and the query of its first line.
async fn read_request_target(stream: &mut TcpStream) -> Option<String> {
    let mut lines = BufReader::new(stream.take(MAX_REQUEST_BYTES)).lines();
    let request_line = lines.next_line().await.ok()??;
    while let Some(header) = lines.next_line().await.ok()? {
        if header.is_empty() {
            break;
        }
    }
    request_line.split(' ').nth(1).map(str::to_owned)
}

async fn respond(mut stream: TcpStream, status: &str, page: &str) {
    let headers = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", page.len());
    // The sign-in counts even if the browser has gone before it could be told.
    let _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{page}").as_bytes()).await;
}
