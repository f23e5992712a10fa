//! Subscribes to the changes of a server's lists. From the 2026-07-28 revision on, a server announces none unasked.

use std::convert::Infallible;
use std::time::Duration;

use rmcp::model::SubscriptionFilter;
use rmcp::{Peer, RoleClient};

use crate::error::McpError;
use crate::handler::Handler;

/// A subscription that has ended, as when a proxy closes its stream, is opened again after this long.
const RENEWAL_DELAY: Duration = Duration::from_secs(15);

/// Asks `handler` for a refresh whenever one of the server's lists changes. This runs until it is dropped.
pub(crate) async fn follow_changes(peer: &Peer<RoleClient>, handler: &Handler) -> Infallible {
    if let Some(filter) = changes_on_offer(peer) {
        while !matches!(listen(peer, handler, filter.clone()).await, Err(McpError::Permanent(_))) {
            tokio::time::sleep(RENEWAL_DELAY).await;
        }
    }
    std::future::pending().await
}

/// Returns `None` if the server needs no subscription, or has no list that changes.
fn changes_on_offer(peer: &Peer<RoleClient>) -> Option<SubscriptionFilter> {
    let info = peer.peer_info()?;
    if info.protocol_version.has_initialize() {
        return None;
    }
    let wanted = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed();
    let offered = wanted.build().supported_by(&info.capabilities);
    (offered != SubscriptionFilter::new()).then_some(offered)
}

async fn listen(peer: &Peer<RoleClient>, handler: &Handler, filter: SubscriptionFilter) -> Result<(), McpError> {
    let mut subscription = peer.listen(filter).await?;
    // A list may have changed before the subscription began.
    handler.request_refresh();
    while subscription.next().await?.is_some() {
        handler.request_refresh();
    }
    Ok(())
}
