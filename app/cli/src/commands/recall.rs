//! `crush recall` searches the sessions of every project.

use crush_domain::failure::Failure;
use crush_domain::recall::{Hit, Source, Terms};
use crush_domain::text::one_line;
use crush_ports::recall::{IndexWait, Recall, SearchScope};
use crush_report::time;
use serde_json::{Value, json};

use crate::args::{GlobalArgs, RecallArgs};
use crate::output::{self, Status};
use crate::wiring;

const MAX_TITLE_CHARS: usize = 100;

pub(crate) async fn main(global: &GlobalArgs, args: RecallArgs) -> Result<Status, Failure> {
    let terms = match Terms::parse(&args.query.join(" ")) {
        Ok(terms) => terms,
        Err(failure) => return Ok(Status::Usage.explain(&failure)),
    };
    let config = wiring::config::load_trusted(global).await?;
    output::warn_all(&config.warnings());
    if config.settings().recall.is_empty() {
        return Err(Failure::new("recall is turned off").hint("remove `option recall false`, or options.recall"));
    }
    let index = wiring::storage::recall_index(&config);
    let scope = if args.here { SearchScope::Here } else { SearchScope::Everywhere };
    let explain_the_wait = async {
        index.backlog().await;
        output::note("Indexing sessions. Later searches read only what is new.");
        std::future::pending().await
    };
    let found = tokio::select! {
        found = index.search(&terms, scope, IndexWait::Endless, args.limit.get().into()) => found?,
        never = explain_the_wait => never,
    };
    output::warn_all(&found.warnings);
    if args.format.json {
        return output::json(&found.hits.iter().map(to_json).collect()).await;
    }
    if found.hits.is_empty() {
        output::note("No session holds all of those words.");
    }
    let entries: Vec<_> = found.hits.iter().map(describe).collect();
    output::page(&entries.join("\n")).await
}

fn to_json(hit: &Hit) -> Value {
    json!({
        "id": hit.id(),
        "uuid": hit.session,
        "source": hit.source,
        "title": hit.title,
        "project": hit.project,
        "date": time::rfc_3339(hit.at),
        "message": hit.message,
        "kind": hit.kind,
        "snippet": hit.snippet,
    })
}

fn describe(hit: &Hit) -> String {
    let other_agent = if hit.source == Source::Crush { String::new() } else { format!(" ({})", hit.source.name()) };
    output::lines([
        format!("{}{other_agent}  {}  {}", hit.id(), hit.date, hit.project),
        format!("  {}", one_line(&hit.title, MAX_TITLE_CHARS)),
        format!("  {}: {}", hit.kind.name(), hit.snippet),
    ])
}
