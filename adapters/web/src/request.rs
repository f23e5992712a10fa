//! One request, followed through its redirects as far as the user allows.

use std::net::SocketAddr;

use crush_domain::permission::{Access, Host};
use crush_domain::text;
use crush_net::{Http, Url};
use crush_ports::protocol::Preview;
use crush_ports::tool::{ToolContext, ToolError};
use reqwest::header::LOCATION;
use reqwest::{Client, RequestBuilder, Response};

use crate::body::Body;
use crate::{address, with_timeout};

const MAX_REDIRECTS: usize = 10;
const MAX_COMPLAINT_BYTES: usize = 500;

/// The first host has been approved. Each hop has `seconds`, which do not run while the user is asked.
pub(crate) async fn send(
    mut url: Url,
    seconds: u64,
    context: &ToolContext,
    request: impl Fn(&Client, Url) -> RequestBuilder,
) -> Result<Response, ToolError> {
    let env = context.settings.own_env();
    let http = Http::new(|name| env.get(name).map(str::to_owned));
    let (mut approved, mut came_from_public) = (vec![address::host(&url)], false);
    for _ in 0..=MAX_REDIRECTS {
        let host = address::host(&url);
        if !(came_from_public && host.is_private) {
            permit(&host, &url, &mut approved, context).await?;
        }
        let addresses = with_timeout(seconds, context, async { Ok(resolve(&url, &host).await) }).await?;
        let private = addresses.iter().find(|it| address::is_private(it.ip()));
        if came_from_public && (host.is_private || private.is_some()) {
            return Err(format!("Refused: a public page redirects to the private address {}.", host.name).into());
        }
        // A name that was approved as it looked says nothing of where it leads.
        if let Some(private) = private.filter(|_| !host.is_private) {
            let name = if private.is_ipv6() { format!("[{}]", private.ip()) } else { private.ip().to_string() };
            permit(&Host { name, port: host.port, is_private: true }, &url, &mut approved, context).await?;
        }
        came_from_public |= !host.is_private && private.is_none();

        let unreachable = |cause: String| ToolError(format!("Cannot reach {}: {cause}.", host.name));
        let client = http.pinned(&url, addresses).await.map_err(|error| unreachable(crush_net::root_cause(&error)))?;
        let send = async {
            request(&client, url.clone())
                .send()
                .await
                .map_err(|it| unreachable(crush_net::root_cause(&it.without_url())))
        };
        let response = with_timeout(seconds, context, send).await?;
        let status = response.status();
        match response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            Some(next) => {
                let next = url.join(&String::from_utf8_lossy(next.as_bytes())).ok().filter(address::is_web);
                url = next.ok_or("It redirects to something that is no web address.")?;
            }
            None if status.is_success() => return Ok(response),
            None => {
                let said = crush_net::read_start(response, MAX_COMPLAINT_BYTES).await;
                let said = Some(String::from_utf8_lossy(&said)).filter(|said| !said.contains('<')).unwrap_or_default();
                return Err(format!("{} answered {status}. {}", host.name, text::one_line(&said, 300))
                    .trim_end()
                    .into());
            }
        }
    }
    Err(format!("It redirects more than {MAX_REDIRECTS} times.").into())
}

async fn permit(host: &Host, url: &Url, approved: &mut Vec<Host>, context: &ToolContext) -> Result<(), ToolError> {
    if approved.iter().all(|it| it.to_string() != host.to_string()) {
        let preview = Preview::Request { subject: url.to_string(), detail: format!("The request leads on to {host}.") };
        context.caller.permit(Access::Fetch(host.clone()), preview).await?;
        approved.push(host.clone());
    }
    Ok(())
}

/// Empty if only a proxy can tell. The connection is then made to that, or not at all.
async fn resolve(url: &Url, host: &Host) -> Vec<SocketAddr> {
    match address::literal(url) {
        Some(address) => vec![(address, host.port).into()],
        None if crush_net::is_loopback(url) => {
            vec![([127, 0, 0, 1], host.port).into(), (std::net::Ipv6Addr::LOCALHOST, host.port).into()]
        }
        None => tokio::net::lookup_host((&*host.name, host.port)).await.into_iter().flatten().collect(),
    }
}

/// Up to `max_bytes` of the body, and whether that is all.
pub(crate) async fn body(
    response: Response,
    max_bytes: usize,
    seconds: u64,
    context: &ToolContext,
) -> Result<(Vec<u8>, bool), ToolError> {
    let read = async {
        let mut source = Body::decoded(response)?;
        let mut body = Vec::new();
        while let Some(chunk) = source.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > max_bytes {
                body.truncate(max_bytes);
                return Ok((body, false));
            }
        }
        Ok((body, true))
    };
    with_timeout(seconds, context, read).await
}
