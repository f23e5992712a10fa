//! Tokens and dollars, under the names that ATIF gives them. Its prompt tokens include the cached ones.

use crush_domain::session::bill::Bill;
use crush_domain::session::request::RequestRecord;
use serde_json::{Value, json};

/// Returns the metrics of one request, or `None` if its provider reported no tokens.
pub(super) fn of_request(request: &RequestRecord) -> Option<Value> {
    let usage = request.usage?;
    Some(json!({
        "prompt_tokens": usage.prompt_tokens(),
        "cached_tokens": usage.cache_read,
        "completion_tokens": usage.output,
        "cost_usd": request.cost,
        "extra": {"cache_creation_input_tokens": usage.cache_write},
    }))
}

/// Returns a trajectory's final metrics. Totals that nobody counted are left out, since a zero would be false.
pub(super) fn of_bill(bill: &Bill, steps: usize) -> Value {
    let mut metrics = json!({"total_steps": steps});
    let has_counts = bill.requests.iter().any(|request| request.record.usage.is_some());
    if has_counts {
        let usage = bill.totals().usage;
        metrics["total_prompt_tokens"] = usage.prompt_tokens().into();
        metrics["total_cached_tokens"] = usage.cache_read.into();
        metrics["total_completion_tokens"] = usage.output.into();
    }
    if has_counts || bill.cost > 0.0 {
        metrics["total_cost_usd"] = bill.cost.into();
    }
    if bill.unrecorded_cost > 0.0 {
        metrics["extra"] = json!({"unrecorded_cost_usd": bill.unrecorded_cost});
    }
    metrics
}
