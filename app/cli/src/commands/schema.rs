//! `crush schema`.

use crush_domain::failure::Failure;

use super::output;
use crate::status::Status;

pub(crate) async fn main() -> Result<Status, Failure> {
    output::verbatim(format!("{:#}\n", crush_config::json_schema()).as_bytes()).await
}
