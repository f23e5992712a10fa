//! `crush session cost` prints a session's bill.

use crush_domain::failure::Failure;
use crush_domain::session::bill::{self, Bill};
use crush_report::bill_json;

use super::project::StoredProject;
use crate::args::OptionalSession;
use crate::output::{self, Status};

pub(super) async fn main(project: &StoredProject, args: OptionalSession) -> Result<Status, Failure> {
    let session = project.load(args.id.as_deref()).await?.session;
    let bill = Bill::new(session.cost, &project.store.requests(&session.id).await?);
    if args.format.json {
        return output::json(&bill_json::bill(&session, &bill)).await;
    }
    let lines = bill::statement(&bill).into_iter().map(|line| line.text);
    output::page(&output::lines(lines)).await
}
