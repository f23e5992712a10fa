//! The port on this machine that the browser is sent back to.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use crush_net::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const DEFAULT_PORTS: RangeInclusive<u16> = 40704..=40713;
const MAX_REQUEST_BYTES: u64 = 64 << 10;

pub(super) struct Callback {
    pub address: String,
    listener: TcpListener,
}

impl Callback {
    pub(super) async fn listen(port: Option<u16>) -> Result<Self, String> {
        let ports = port.map_or(DEFAULT_PORTS, |port| port..=port);
        for port in ports.clone() {
            if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
                return Ok(Self { address: format!("http://localhost:{port}/callback"), listener });
            }
        }
        Err(format!("port {} is in use; free it, or set oauth_callback_port", ports.start()))
    }

    /// The address that the browser came back with. Any other visit is turned away.
    pub(super) async fn returned(&self, sent_to: &str) -> Result<String, String> {
        let state = Url::parse(sent_to).ok().and_then(|url| parameter(&url, "state"));
        // Browsers open connections that they never use, so none is waited for.
        let mut visits = JoinSet::new();
        let url = loop {
            tokio::select! {
                Ok((stream, _)) = self.listener.accept() => drop(visits.spawn(visit(stream, state.clone()))),
                Some(visited) = visits.join_next() => if let Ok(Some(url)) = visited { break url },
                else => return Err("the callback port stopped working".into()),
            }
        };
        match parameter(&url, "error") {
            Some(error) => Err(parameter(&url, "error_description").unwrap_or(error)),
            None => Ok(url.into()),
        }
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

async fn visit(mut stream: TcpStream, state: Option<String>) -> Option<Url> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while lines.next_line().await.ok()?.is_some_and(|line| !line.is_empty()) {}
    let url = Url::parse(&format!("http://localhost{}", first.split(' ').nth(1)?)).ok();
    let url = url.filter(|url| url.path() == "/callback" && parameter(url, "state") == state);
    let (status, page) = match url {
        Some(_) => ("200 OK", "You can close this page, and go back to Crush."),
        None => ("400 Bad Request", "This is not the sign-in that Crush is waiting for."),
    };
    let head = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", page.len());
    let _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{page}").as_bytes()).await;
    url
}
