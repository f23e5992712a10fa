//! Serving workspaces.

mod access;
mod listen;
#[cfg(windows)]
mod pipe;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_ports::hosting::Host;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::access::AccessPolicy;
use self::listen::Listener;
use crate::error::ApiError;
use crate::workspace::registry::Registry;
use crate::{Address, Build, api};

const CLOSE_WITHIN: Duration = Duration::from_millis(4500);
/// For the last events to reach their clients.
const FLUSH_WITHIN: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Copy)]
pub struct Lifetimes {
    /// How long a client that has asked for a workspace has to open its stream.
    pub create_grace: Duration,
    /// How long a client's claim outlasts its last stream.
    pub detach_grace: Duration,
    /// How long the server outlasts its last workspace.
    pub idle: Duration,
    /// Whether it also exits if it never gets one.
    pub is_on_demand: bool,
}

/// An address that is bound, and not yet served.
pub struct Server {
    listener: Listener,
    address: Address,
}

impl Server {
    pub async fn bind(address: &Address) -> Result<Self, Failure> {
        let (listener, address) = Listener::bind(address).await?;
        Ok(Self { listener, address })
    }

    /// With the port that the system chose, if 0 was asked for.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Returns once `stop` has come, or the server has been idle for long enough, and every workspace is closed.
    pub async fn run(
        self,
        host: Arc<dyn Host>,
        (build, token, lifetimes): (Build, Option<Secret>, Lifetimes),
        stop: impl Future<Output = ()>,
    ) {
        let registry = Registry::new(host, build, lifetimes);
        let mut table = api::routes();
        api::internal::add_routes(&mut table);
        let routes = table.into_router().with_state(registry.clone());
        let router = match self.address.base() {
            "" => routes,
            base => Router::new().without_v07_checks().nest(base, routes),
        };
        let router = router
            .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "there is no such route; /v1/docs/ lists them"))
            .method_not_allowed_fallback(async || {
                ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "that route has no such method")
            })
            .layer(axum::middleware::from_fn_with_state(
                Arc::new(AccessPolicy::new(&self.address, token)),
                access::check,
            ));
        let closed = CancellationToken::new();
        let close = async {
            registry.stopping.run_until_cancelled(stop).await;
            if timeout(CLOSE_WITHIN, registry.close_all()).await.is_err() {
                tracing::warn!("a workspace did not close in time");
            }
            closed.cancel();
            tokio::time::sleep(FLUSH_WITHIN).await;
        };
        tokio::select! {
            () = self.listener.serve(router, closed.clone()) => {}
            () = close => {}
        }
    }
}
