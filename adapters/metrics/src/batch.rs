//! The counts of one period, and their form in OTLP's JSON encoding. That encoding writes 64-bit integers as decimal
//! strings, and enums as numbers.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

/// The most series that one metric may have. All further ones share a series with OpenTelemetry's overflow label.
const MAX_SERIES: usize = 200;
/// Says that a batch holds only its own period's counts. Short runs then add up without a series for each process.
const AGGREGATION_TEMPORALITY_DELTA: u8 = 1;
/// The upper bounds of the histogram's buckets, in seconds. One more bucket takes every longer duration.
const BUCKET_BOUNDS: [f64; 9] = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0];

/// The names and values that identify a series. OTLP calls them attributes.
pub(crate) type Labels = Vec<(&'static str, String)>;

/// What is measured. `TurnDuration` is a histogram, and the others are sums.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Metric {
    Runs,
    Sessions,
    Prompts,
    TurnDuration,
    Replies,
    Tokens,
    Cost,
    ToolCalls,
}

impl Metric {
    fn name_and_unit(self) -> (&'static str, &'static str) {
        match self {
            Self::Runs => ("crush.runs", "{run}"),
            Self::Sessions => ("crush.sessions", "{session}"),
            Self::Prompts => ("crush.prompts", "{prompt}"),
            Self::TurnDuration => ("crush.turn.duration", "s"),
            Self::Replies => ("crush.replies", "{reply}"),
            Self::Tokens => ("crush.tokens", "{token}"),
            Self::Cost => ("crush.cost", "{USD}"),
            Self::ToolCalls => ("crush.tool.calls", "{call}"),
        }
    }
}

/// Everything that has been counted since `started`.
pub(crate) struct Batch {
    started: SystemTime,
    metrics: BTreeMap<Metric, BTreeMap<Labels, Point>>,
}

/// The value of one series. Only a histogram reports its buckets.
#[derive(Default)]
struct Point {
    sum: f64,
    buckets: [u64; BUCKET_BOUNDS.len() + 1],
}

impl Batch {
    pub(crate) fn new() -> Self {
        Self { started: SystemTime::now(), metrics: BTreeMap::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.metrics.is_empty()
    }

    pub(crate) fn record(&mut self, metric: Metric, labels: Labels, value: f64) {
        let series = self.metrics.entry(metric).or_default();
        let has_room = series.len() < MAX_SERIES || series.contains_key(&labels);
        let labels = if has_room { labels } else { vec![("otel.metric.overflow", "true".into())] };
        let point = series.entry(labels).or_default();
        point.sum += value;
        point.buckets[BUCKET_BOUNDS.partition_point(|bound| *bound < value)] += 1;
    }

    /// Encodes the batch as an `ExportMetricsServiceRequest`. `resource` has the labels that describe this process.
    pub(crate) fn to_otlp(&self, resource: &Labels, ended: SystemTime) -> Value {
        let metrics: Value =
            self.metrics.iter().map(|(metric, series)| self.metric_to_otlp(*metric, series, ended)).collect();
        let scope = json!({"scope": {"name": "crush-rs"}, "metrics": metrics});
        json!({"resourceMetrics": [{"resource": {"attributes": attributes(resource)}, "scopeMetrics": [scope]}]})
    }

    fn metric_to_otlp(&self, metric: Metric, series: &BTreeMap<Labels, Point>, ended: SystemTime) -> Value {
        let mut points = Vec::new();
        for (labels, point) in series {
            let mut encoded = point.to_otlp(metric);
            encoded["attributes"] = attributes(labels);
            encoded["startTimeUnixNano"] = nanoseconds(self.started);
            encoded["timeUnixNano"] = nanoseconds(ended);
            points.push(encoded);
        }
        let (name, unit) = metric.name_and_unit();
        let mut data = json!({"aggregationTemporality": AGGREGATION_TEMPORALITY_DELTA, "dataPoints": points});
        if metric == Metric::TurnDuration {
            return json!({"name": name, "unit": unit, "histogram": data});
        }
        data["isMonotonic"] = true.into();
        json!({"name": name, "unit": unit, "sum": data})
    }
}

impl Point {
    fn to_otlp(&self, metric: Metric) -> Value {
        match metric {
            Metric::TurnDuration => json!({
                "count": self.buckets.iter().sum::<u64>().to_string(),
                "sum": self.sum,
                "explicitBounds": BUCKET_BOUNDS,
                "bucketCounts": self.buckets.map(|count| count.to_string()),
            }),
            Metric::Cost => json!({"asDouble": self.sum}),
            _ => json!({"asInt": (self.sum as i64).to_string()}),
        }
    }
}

fn attributes(labels: &Labels) -> Value {
    labels.iter().map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})).collect()
}

fn nanoseconds(time: SystemTime) -> Value {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_metric(batch: &Batch) -> Value {
        batch.to_otlp(&Vec::new(), UNIX_EPOCH)["resourceMetrics"][0]["scopeMetrics"][0]["metrics"][0].take()
    }

    #[test]
    fn a_bucket_includes_its_upper_bound() {
        let mut batch = Batch::new();
        for seconds in [0.0, 1.0, 1.5, 1000.0] {
            batch.record(Metric::TurnDuration, Vec::new(), seconds);
        }
        let point = &only_metric(&batch)["histogram"]["dataPoints"][0];
        assert_eq!(point["bucketCounts"], json!(["2", "1", "0", "0", "0", "0", "0", "0", "0", "1"]));
        assert_eq!(point["count"], json!("4"));
        assert_eq!(point["sum"], json!(1002.5));
    }

    #[test]
    fn series_past_the_limit_share_one() {
        let mut batch = Batch::new();
        for model in 0..1000 {
            batch.record(Metric::Replies, vec![("model", model.to_string())], 1.0);
        }
        let points = &only_metric(&batch)["sum"]["dataPoints"];
        assert_eq!(points.as_array().unwrap().len(), MAX_SERIES + 1);
        assert_eq!(points[MAX_SERIES]["asInt"], json!("800"));
    }
}
