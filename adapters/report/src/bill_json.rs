//! Writes a session's bill as JSON. Scripts rely on the keys.

use crush_domain::model::cost::Usage;
use crush_domain::session::Session;
use crush_domain::session::bill::{Bill, BilledRequest, Miss, MissCause};
use serde_json::{Value, json};

use crate::time::rfc_3339;

/// The totals of a session's bill, with each of its requests.
pub fn bill(session: &Session, bill: &Bill) -> Value {
    let totals = bill.totals();
    let mut document = json!({
        "id": session.id.hash(),
        "uuid": session.id,
        "title": session.title,
        "cost": bill.cost,
        "unrecorded_cost": bill.unrecorded_cost,
        "cache_hit_rate": totals.hit_rate(),
        "misses": totals.misses,
        "miss_cost": totals.miss_cost,
        "models_without_cache": bill.models_without_cache.iter().map(ToString::to_string).collect::<Value>(),
    });
    add_counts(&mut document, Some(totals.usage));
    document["requests"] = bill.requests.iter().map(request_json).collect();
    document
}

fn request_json(request: &BilledRequest) -> Value {
    let record = &request.record;
    let mut object = json!({
        "started": rfc_3339(record.at),
        "purpose": record.purpose,
        "model": record.model.to_string(),
        "subagent": record.subagent,
        "message": record.reply,
        "cost": record.cost,
        "prefix_break": record.prefix_break,
        "miss": request.miss.map(miss_json),
    });
    add_counts(&mut object, record.usage);
    object
}

/// Adds the four counts, which do not overlap. Each is null if the provider reported none.
fn add_counts(object: &mut Value, usage: Option<Usage>) {
    object["input_tokens"] = json!(usage.map(|usage| usage.input));
    object["cache_read_tokens"] = json!(usage.map(|usage| usage.cache_read));
    object["cache_write_tokens"] = json!(usage.map(|usage| usage.cache_write));
    object["output_tokens"] = json!(usage.map(|usage| usage.output));
}

fn miss_json(miss: Miss) -> Value {
    let cause = match miss.cause {
        MissCause::Break(prefix_break) => json!(prefix_break),
        MissCause::ReasoningChange => json!("reasoning_change"),
        MissCause::Expiry => json!("expiry"),
        MissCause::Unknown => json!("unknown"),
    };
    json!({"cause": cause, "tokens": miss.tokens, "cost": miss.cost})
}
