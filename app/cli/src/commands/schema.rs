//! `crush schema` prints the JSON Schema of `crush.json`.

use crush_domain::failure::Failure;

use crate::output::{self, Status};

pub(crate) async fn main() -> Result<Status, Failure> {
    output::verbatim(format!("{:#}\n", crush_config::json_schema()).as_bytes()).await
}
