//! `crush recall`.

use std::num::NonZeroU16;

use crush_domain::failure::Failure;
use crush_domain::recall::{Hit, Source, Terms};
use crush_domain::text::one_line;
use crush_ports::recall::{IndexWait, Recall, SearchScope};
use serde_json::{Value, json};

use super::{Format, output};
use crate::args::Global;
use crate::status::Status;
use crate::{console, past};

#[derive(Debug, clap::Args)]
pub(crate) struct RecallArgs {
    /// Words that must all be there; put -- before one that starts with a dash
    #[arg(required = true)]
    query: Vec<String>,
    /// Search only this project
    #[arg(long)]
    here: bool,
    /// Show at most this many sessions
    #[arg(long, value_name = "N", default_value = "20")]
    limit: NonZeroU16,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn main(global: &Global, args: RecallArgs) -> Result<Status, Failure> {
    let terms = match Terms::parse(&args.query.join(" ")) {
        Ok(terms) => terms,
        Err(failure) => return Ok(Status::Usage.because(&failure)),
    };
    let config = super::trusted_config(global).await?;
    if config.settings().recall.is_empty() {
        return Err(Failure::new("recall is turned off").hint("remove `option recall false`, or options.recall"));
    }
    let (index, breadth) = (past::recall(&config), if args.here { SearchScope::Here } else { SearchScope::Everywhere });
    let explain_the_wait = async {
        index.backlog().await;
        console::note("Indexing sessions. Later searches read only what is new.");
        std::future::pending().await
    };
    let found = tokio::select! {
        found = index.search(&terms, breadth, IndexWait::Endless, args.limit.get().into()) => found?,
        never = explain_the_wait => never,
    };
    found.warnings.iter().for_each(|warning| console::note(&format!("warning: {warning}")));
    if args.format.json {
        return output::json(&found.hits.iter().map(to_json).collect()).await;
    }
    if found.hits.is_empty() {
        console::note("No session holds all of those words.");
    }
    output::page(&found.hits.iter().map(describe).collect::<Vec<_>>().join("\n")).await
}

fn to_json(hit: &Hit) -> Value {
    json!({
        "id": hit.id(),
        "uuid": hit.session,
        "source": hit.source,
        "title": hit.title,
        "project": hit.project,
        "date": super::session::rfc_3339(hit.at),
        "message": hit.message,
        "kind": hit.kind,
        "snippet": hit.snippet,
    })
}

fn describe(hit: &Hit) -> String {
    let agent = if hit.source == Source::Crush { String::new() } else { format!(" ({})", hit.source.name()) };
    output::lines([
        format!("{}{agent}  {}  {}", hit.id(), hit.date, hit.project),
        format!("  {}", one_line(&hit.title, 100)),
        format!("  {}: {}", hit.kind.name(), hit.snippet),
    ])
}
