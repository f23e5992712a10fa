//! `crush acp`.

use std::sync::Arc;

use crush_domain::failure::Failure;

use crate::args::{Global, Latitude, Start};
use crate::host::Projects;
use crate::logging::{self, Sink};
use crate::signals::Signals;
use crate::status::Status;
use crate::wiring;

pub(crate) async fn main(global: &Global, latitude: Latitude, signals: Signals) -> Result<Status, Failure> {
    // Editors keep an agent's stderr as its log.
    logging::start(Sink::Stderr, global.debug);
    let (mode, mut status) = (latitude.mode(), Ok(Status::Done));
    let projects = Projects::unshared(wiring::launch(global, &Start { latitude, ..Start::default() })?);
    let stop = async { status = signals.or_interrupted(std::future::pending()).await };
    crush_acp::serve(Arc::new(projects), mode, tokio::io::stdin(), tokio::io::stdout(), stop).await;
    status
}
