//! How long a workspace and the server last, with a fake engine and a paused clock.

use std::time::Duration;

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::settings::Storage;
use crush_ports::protocol::{Answer, ClientOptions, Command, Connection, Event, Query, Subscription};
use crush_ports::rest_api::RestApi;
use tokio::time::sleep;

use super::*;
use crate::event_stream::EventStream;

const LIFETIMES: Lifetimes = Lifetimes {
    create_grace: Duration::from_secs(30),
    detach_grace: Duration::from_secs(10),
    idle: Duration::from_secs(60),
    role: Role::Standalone,
};
const MOMENT: Duration = Duration::from_secs(1);

struct FakeHost;

#[async_trait]
impl Host for FakeHost {
    async fn open(&self, _: WorkspaceOptions) -> Result<OpenOutcome, Failure> {
        Ok(OpenOutcome::Workspace(Arc::new(FakeEngine::default())))
    }
}

/// An engine that has no events, and is also its own connection.
#[derive(Clone, Default)]
struct FakeEngine {
    closed: CancellationToken,
}

#[async_trait]
impl OpenWorkspace for FakeEngine {
    fn connect(&self, _: ClientOptions, _: Subscription) -> Arc<dyn Connection> {
        Arc::new(self.clone())
    }

    fn rest_api(&self) -> Arc<dyn RestApi> {
        unreachable!("the registry makes no REST requests")
    }

    fn data_dir(&self) -> PathBuf {
        PathBuf::new()
    }

    fn storage(&self) -> Storage {
        Storage::Memory
    }

    fn environment(&self) -> Environment {
        Environment::default()
    }

    fn has_background_work(&self) -> bool {
        false
    }

    async fn wait_for_background_work(&self) {}

    async fn close(&self) {
        self.closed.cancel();
    }
}

#[async_trait]
impl Connection for FakeEngine {
    async fn command(&self, _: Command) -> Result<(), Failure> {
        Ok(())
    }

    async fn query(&self, _: Query) -> Result<Answer, Failure> {
        unreachable!("the registry makes no queries")
    }

    async fn events(&self) -> Vec<Event> {
        self.closed.cancelled().await;
        Vec::new()
    }
}

fn start_registry() -> Arc<Registry> {
    Registry::start(Arc::new(FakeHost), String::new(), LIFETIMES, CancellationToken::new())
}

async fn join(registry: &Arc<Registry>, client: &str) -> Arc<HostedWorkspace> {
    let request = JoinRequest { path: env!("CARGO_MANIFEST_DIR").into(), ..JoinRequest::default() };
    match registry.join(client, request, Vec::new()).await {
        Ok(JoinResult::Joined(workspace)) => workspace,
        _ => panic!("{client} could not join"),
    }
}

async fn attach(workspace: &HostedWorkspace, client: &str) -> Arc<EventStream> {
    let Ok(stream) = workspace.claims.attach(client, None).await else { panic!("{client} could not attach") };
    stream
}

#[tokio::test(start_paused = true)]
async fn a_workspace_closes_if_no_stream_opens_and_then_the_server_stops() {
    let registry = start_registry();
    join(&registry, "a").await;
    sleep(LIFETIMES.create_grace - MOMENT).await;
    assert_eq!(registry.all().len(), 1);
    sleep(MOMENT * 2).await;
    assert!(registry.all().is_empty());
    assert!(!registry.stopping.is_cancelled());
    sleep(LIFETIMES.idle).await;
    assert!(registry.stopping.is_cancelled());
}

#[tokio::test(start_paused = true)]
async fn a_workspace_stays_open_until_the_last_of_its_claims_expires() {
    let registry = start_registry();
    let workspace = join(&registry, "a").await;
    assert_eq!(join(&registry, "b").await.id, workspace.id);
    let stream = attach(&workspace, "b").await;
    sleep(LIFETIMES.create_grace * 2).await;
    stream.end();
    sleep(LIFETIMES.detach_grace - MOMENT).await;
    assert_eq!(registry.all().len(), 1);
    sleep(MOMENT * 2).await;
    assert!(registry.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_released_claim_ends_with_its_stream() {
    let registry = start_registry();
    let workspace = join(&registry, "a").await;
    let stream = attach(&workspace, "a").await;
    workspace.claims.release("a");
    registry.close_if_unclaimed(&workspace).await;
    assert_eq!(registry.all().len(), 1);
    stream.end();
    sleep(MOMENT).await;
    assert!(registry.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn retiring_the_last_client_closes_and_frees_its_workspace() {
    let registry = start_registry();
    let workspace = join(&registry, "a").await;
    let stream = attach(&workspace, "a").await;
    assert!(!registry.stop_if_idle());
    registry.retire("a".into()).await;
    assert!(stream.has_ended());
    assert!(registry.check_client("a").is_err());
    assert!(registry.stop_if_idle());
    sleep(MOMENT).await;
    assert_eq!(Arc::strong_count(&workspace), 1);
}
