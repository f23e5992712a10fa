//! What was counted in one period, and its form in OTLP's JSON encoding, where 64-bit integers are
//! decimal strings and enums are numbers.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

/// For each metric. Further series share one, marked as OpenTelemetry marks it.
const MAX_SERIES: usize = 200;
/// `AGGREGATION_TEMPORALITY_DELTA`: short runs add up without a series for each process.
const DELTA: u8 = 1;
const SECONDS: [f64; 9] = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0];

pub(crate) type Labels = Vec<(&'static str, String)>;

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

pub(crate) struct Batch {
    started: SystemTime,
    metrics: BTreeMap<Metric, BTreeMap<Labels, Point>>,
}

#[derive(Default)]
struct Point {
    sum: f64,
    buckets: [u64; SECONDS.len() + 1],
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
        point.buckets[SECONDS.partition_point(|bound| *bound < value)] += 1;
    }

    /// An `ExportMetricsServiceRequest`.
    pub(crate) fn to_otlp(&self, resource: &Labels, ended: SystemTime) -> Value {
        let metric = |(metric, series): (&Metric, &BTreeMap<Labels, Point>)| {
            let point = |(labels, point): (&Labels, &Point)| {
                let mut json = point.to_otlp(*metric);
                json["attributes"] = attributes(labels);
                json["startTimeUnixNano"] = nanoseconds(self.started);
                json["timeUnixNano"] = nanoseconds(ended);
                json
            };
            let ((name, unit), points) = (metric.name_and_unit(), series.iter().map(point).collect::<Value>());
            let mut data = json!({"aggregationTemporality": DELTA, "dataPoints": points});
            if *metric == Metric::TurnDuration {
                return json!({"name": name, "unit": unit, "histogram": data});
            }
            data["isMonotonic"] = true.into();
            json!({"name": name, "unit": unit, "sum": data})
        };
        let scope =
            json!({"scope": {"name": "crush-rs"}, "metrics": self.metrics.iter().map(metric).collect::<Value>()});
        json!({"resourceMetrics": [{"resource": {"attributes": attributes(resource)}, "scopeMetrics": [scope]}]})
    }
}

impl Point {
    fn to_otlp(&self, metric: Metric) -> Value {
        match metric {
            Metric::TurnDuration => json!({
                "count": self.buckets.iter().sum::<u64>().to_string(),
                "sum": self.sum,
                "explicitBounds": SECONDS,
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
        [0.0, 1.0, 1.5, 1000.0].into_iter().for_each(|seconds| batch.record(Metric::TurnDuration, Vec::new(), seconds));
        let point = &only_metric(&batch)["histogram"]["dataPoints"][0];
        assert_eq!(point["bucketCounts"], json!(["2", "1", "0", "0", "0", "0", "0", "0", "0", "1"]));
        assert_eq!((&point["count"], &point["sum"]), (&json!("4"), &json!(1002.5)));
    }

    #[test]
    fn series_past_the_limit_share_one() {
        let mut batch = Batch::new();
        (0..1000).for_each(|n| batch.record(Metric::Replies, vec![("model", n.to_string())], 1.0));
        let points = &only_metric(&batch)["sum"]["dataPoints"];
        assert_eq!((points.as_array().unwrap().len(), &points[MAX_SERIES]["asInt"]), (MAX_SERIES + 1, &json!("800")));
    }
}
