//! The HTTP server: it binds an address, serves the routes, and shuts its workspaces down.

mod access;
mod listen;
#[cfg(windows)]
mod pipe;
#[cfg(unix)]
mod socket;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_ports::hosting::Host;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::access::AccessPolicy;
use self::listen::Listener;
use crate::address::Address;
use crate::api;
use crate::error::ApiError;
use crate::wire::Build;
use crate::workspace::{Lifetimes, Registry, Role};

/// How long the workspaces get to close when the server stops.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(4500);
/// How long the last events then get to reach their clients.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(300);

/// A server that has bound its address, and answers requests once it is run.
pub struct Server {
    listener: Listener,
    address: Address,
}

impl Server {
    pub async fn bind(address: &Address, role: Role) -> Result<Self, Failure> {
        let (listener, address) = Listener::bind(address, role).await?;
        Ok(Self { listener, address })
    }

    /// The bound address. If port 0 was asked for, it has the port that the system chose.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Serves until `stop` completes or the server has been idle for long enough. It closes every workspace before it
    /// returns.
    pub async fn run(
        self,
        host: Arc<dyn Host>,
        build: Build,
        token: Option<Secret>,
        lifetimes: Lifetimes,
        stop: impl Future<Output = ()>,
    ) {
        let stopping = CancellationToken::new();
        let registry = Registry::start(host, self.address.to_string(), lifetimes, stopping.clone());
        let routes = if lifetimes.role == Role::Embedded { api::routes_for_guests() } else { api::routes() };
        let router = build_router(&self.address, routes.into_router(registry.clone(), build), token);
        let workspaces_closed = CancellationToken::new();
        let shut_down = async {
            stopping.run_until_cancelled(stop).await;
            if timeout(CLOSE_TIMEOUT, registry.shut_down()).await.is_err() {
                tracing::warn!("a workspace did not close in time");
            }
            workspaces_closed.cancel();
            sleep(FLUSH_TIMEOUT).await;
        };
        tokio::select! {
            () = self.listener.serve(router, workspaces_closed.clone()) => {}
            () = shut_down => {}
        }
    }
}

/// Puts the routes under the address's base path, and adds the fallbacks and the access check.
fn build_router(address: &Address, routes: Router, token: Option<Secret>) -> Router {
    let router = match address.base_path() {
        "" => routes,
        base_path => Router::new().without_v07_checks().nest(base_path, routes),
    };
    let policy = Arc::new(AccessPolicy::new(address, token));
    router
        .fallback(async || ApiError::not_found("there is no such route; /v1/docs/ lists them"))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "that route has no such method")
        })
        .layer(axum::middleware::from_fn_with_state(policy, access::check))
}
