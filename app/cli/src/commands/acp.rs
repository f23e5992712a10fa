//! `crush acp` serves an editor over the Agent Client Protocol, on stdin and stdout.

use std::sync::Arc;

use crush_domain::failure::Failure;

use crate::args::{GlobalArgs, PermissionArgs};
use crate::logging::{self, Sink};
use crate::output::Status;
use crate::platform::Signals;
use crate::wiring::{self, WorkspaceHost};

pub(crate) async fn main(
    global: &GlobalArgs,
    permissions: PermissionArgs,
    signals: Signals,
) -> Result<Status, Failure> {
    // Editors keep an agent's stderr as its log.
    logging::start(Sink::Stderr, global.debug);
    let host = WorkspaceHost::for_editor(wiring::config::launch_with(global, &permissions)?);
    let mut status = Status::Done;
    let stop = async { status = Status::Signalled(signals.wait().await) };
    crush_acp::serve(Arc::new(host), permissions.mode(), tokio::io::stdin(), tokio::io::stdout(), stop).await;
    Ok(status)
}
