//! `crush licences`: ours, and those of the data that is built in. A package also lists the libraries'.

use crush_domain::failure::Failure;

use super::output;
use crate::status::Status;

pub(crate) async fn main() -> Result<Status, Failure> {
    let text = format!(
        "# crush-rs\n\n{}\n# The model catalog, from Catwalk\n\n{}\n{}",
        include_str!("../../../../LICENSE"),
        include_str!("../../../../adapters/llm/catalog/LICENSE"),
        crush_tui::grammar_licences()
    );
    output::verbatim(text.as_bytes()).await
}
