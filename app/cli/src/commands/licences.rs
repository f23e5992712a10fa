//! `crush licences` prints the program's licence and those of its built-in data. The libraries' licences come with a
//! package, in a file of their own.

use crush_domain::failure::Failure;

use crate::output::{self, Status};

pub(crate) async fn main() -> Result<Status, Failure> {
    let text = format!(
        "# crush-rs\n\n{}\n# The model catalog, from Catwalk, pi-ai and LiteLLM\n\n{}\n{}",
        include_str!("../../../../LICENSE"),
        include_str!("../../../../adapters/llm/catalog/LICENSE"),
        crush_tui::grammar_licences()
    );
    output::verbatim(text.as_bytes()).await
}
