//! Sends one request and follows its redirects. Each new host needs permission, and a public page may never
//! redirect to a private address.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use crush_domain::permission::{Access, Host};
use crush_domain::text;
use crush_net::{Http, Url};
use crush_ports::protocol::Preview;
use crush_ports::tool::{ToolContext, ToolError};
use reqwest::header::LOCATION;
use reqwest::{Client, RequestBuilder, Response};

use crate::address;
use crate::limits::with_timeout;

const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BODY_BYTES: usize = 500;

/// Sends the request that `build` makes, and returns the first successful response. The host of `url` must have been
/// approved already. The timeout applies to each step of each hop, and does not run while the user is asked.
pub(crate) async fn send(
    mut url: Url,
    timeout_seconds: u64,
    context: &ToolContext,
    build: impl Fn(&Client, Url) -> RequestBuilder,
) -> Result<Response, ToolError> {
    let env = context.settings.own_env();
    let http = Http::new(|name| env.get(name).map(str::to_owned));
    let mut guard = HostGuard::new(address::host(&url));
    for _ in 0..=MAX_REDIRECTS {
        let host = address::host(&url);
        let addresses = guard.admit(&url, &host, timeout_seconds, context).await?;

        // The client is pinned to the addresses that were checked, so a second lookup cannot lead elsewhere.
        let unreachable = |cause: String| ToolError(format!("Cannot reach {}: {cause}.", host.name));
        let client = http.pinned(&url, addresses).await.map_err(|error| unreachable(crush_net::root_cause(&error)))?;
        let sending = async {
            let sent = build(&client, url.clone()).send().await;
            sent.map_err(|error| unreachable(crush_net::root_cause(&error.without_url())))
        };
        let response = with_timeout(timeout_seconds, context, sending).await?;

        if response.status().is_success() {
            return Ok(response);
        }
        if response.status().is_redirection()
            && let Some(location) = response.headers().get(LOCATION)
        {
            url = redirect_target(&url, location.as_bytes())?;
            continue;
        }
        return Err(status_error(&host, response).await);
    }
    Err(format!("It redirects more than {MAX_REDIRECTS} times.").into())
}

/// Decides which hosts one request may reach as it is redirected.
struct HostGuard {
    approved: Vec<Host>,
    /// Whether an earlier hop was on the public internet.
    came_from_public: bool,
}

impl HostGuard {
    fn new(approved: Host) -> Self {
        Self { approved: vec![approved], came_from_public: false }
    }

    /// Gets permission for the next hop and looks up its host. Returns the addresses that may be connected to.
    async fn admit(
        &mut self,
        url: &Url,
        host: &Host,
        timeout_seconds: u64,
        context: &ToolContext,
    ) -> Result<Vec<SocketAddr>, ToolError> {
        // The user is not asked about a hop that will be refused anyway.
        let will_be_refused = self.came_from_public && host.is_private;
        if !will_be_refused {
            self.ask_permission(host, url, context).await?;
        }
        let addresses = with_timeout(timeout_seconds, context, async { Ok(look_up(url, host).await) }).await?;
        let private_ip = addresses.iter().map(SocketAddr::ip).find(|ip| address::is_private(*ip));
        let is_private = host.is_private || private_ip.is_some();
        if self.came_from_public && is_private {
            return Err(format!("Refused: a public page redirects to the private address {}.", host.name).into());
        }
        // A name that looked public was approved as such, so a private address behind it needs its own permission.
        if !host.is_private
            && let Some(ip) = private_ip
        {
            let name = if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() };
            self.ask_permission(&Host { name, port: host.port, is_private: true }, url, context).await?;
        }
        if !is_private {
            self.came_from_public = true;
        }
        Ok(addresses)
    }

    /// Has the host judged, unless it has been approved for this request already.
    async fn ask_permission(&mut self, host: &Host, url: &Url, context: &ToolContext) -> Result<(), ToolError> {
        if self.approved.iter().any(|approved| approved.to_string() == host.to_string()) {
            return Ok(());
        }
        let preview = Preview::Request { subject: url.to_string(), detail: format!("The request leads on to {host}.") };
        context.caller.permit(Access::Fetch(host.clone()), preview).await?;
        self.approved.push(host.clone());
        Ok(())
    }
}

/// Returns the host's addresses. There are none if only a proxy can resolve the name, and the connection is then
/// made to the proxy or not at all.
async fn look_up(url: &Url, host: &Host) -> Vec<SocketAddr> {
    if let Some(ip) = address::literal_ip(url) {
        return vec![SocketAddr::new(ip, host.port)];
    }
    if crush_net::is_loopback(url) {
        return vec![(Ipv4Addr::LOCALHOST, host.port).into(), (Ipv6Addr::LOCALHOST, host.port).into()];
    }
    match tokio::net::lookup_host((host.name.as_str(), host.port)).await {
        Ok(addresses) => addresses.collect(),
        Err(_) => Vec::new(),
    }
}

fn redirect_target(from: &Url, location: &[u8]) -> Result<Url, ToolError> {
    match from.join(&String::from_utf8_lossy(location)) {
        Ok(url) if address::is_web(&url) => Ok(url),
        _ => Err("It redirects to something that is no web address.".into()),
    }
}

/// Describes a failed response. The start of its body is quoted, unless that looks like markup.
async fn status_error(host: &Host, response: Response) -> ToolError {
    let status = response.status();
    let start = crush_net::read_start(response, MAX_ERROR_BODY_BYTES).await;
    let start = String::from_utf8_lossy(&start);
    let quoted = if start.contains('<') { "" } else { &start };
    format!("{} answered {status}. {}", host.name, text::one_line(quoted, 300)).trim_end().into()
}
