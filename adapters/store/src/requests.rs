//! The records of requests as the stores keep them. The databases hold each as one JSON text, so that a new field needs
//! no migration and a copy keeps the fields that it cannot read.

use crush_domain::model::cost::billable;
use crush_domain::session::request::RequestRecord;
use serde_json::json;

/// Returns the record with the amounts that count towards a total. JSON has no form for a NaN or an infinity.
pub(crate) fn with_billable_amounts(request: &RequestRecord) -> RequestRecord {
    RequestRecord { cost: billable(request.cost), miss_price: billable(request.miss_price), ..request.clone() }
}

pub(crate) fn encode(request: &RequestRecord) -> String {
    json!(with_billable_amounts(request)).to_string()
}

/// Leaves out the records that are damaged. Their cost is still in the session's total.
pub(crate) fn decode_all(rows: &[String]) -> Vec<RequestRecord> {
    rows.iter().filter_map(|json| serde_json::from_str(json).ok()).collect()
}
