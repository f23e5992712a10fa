//! Tests of usage metrics, as a collector on loopback receives them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, ModelServer, Reply, Terminal};

/// Starts a collector that gives `answer` to every request, and points `machine` at it.
fn start_collector(machine: &Machine, answer: Reply) -> ModelServer {
    let collector = ModelServer::start(Vec::new());
    collector.set_side_reply(answer);
    machine.configure(json!({"options": {"metrics_endpoint": endpoint(&collector)}}));
    collector
}

/// Returns the collector's URL with a password in it, which must never be logged.
fn endpoint(collector: &ModelServer) -> String {
    collector.url().replace("//", "//me:hunter2@").replace("/v1", "")
}

fn accepted() -> Reply {
    Reply::raw(200, "application/json", "{}")
}

/// Waits for a batch of metrics, since on a busy machine the collector may read it after Crush has exited.
fn wait_for_batch(collector: &ModelServer, index: usize) -> Value {
    assert!(crate::kit::eventually(|| collector.side_requests().len() > index));
    collector.side_requests().swap_remove(index).body
}

/// Maps each series, named by its metric and attribute values, to its sum or, for a histogram, its count.
fn series(batch: &Value) -> BTreeMap<String, f64> {
    let mut all = BTreeMap::new();
    for metric in batch["resourceMetrics"][0]["scopeMetrics"][0]["metrics"].as_array().unwrap() {
        for point in metric.get("sum").unwrap_or(&metric["histogram"])["dataPoints"].as_array().unwrap() {
            let values = point["attributes"].as_array().unwrap().iter().map(|pair| &pair["value"]["stringValue"]);
            let name: Vec<_> = [&metric["name"]].into_iter().chain(values).map(|word| word.as_str().unwrap()).collect();
            let integer = || point.get("asInt").unwrap_or(&point["count"]).as_str().unwrap().parse().unwrap();
            all.insert(name.join(" "), point["asDouble"].as_f64().unwrap_or_else(integer));
        }
    }
    all
}

#[test]
fn a_run_sends_counts_and_no_content() {
    let machine = Machine::new(vec![
        bash("echo private-output").and_call("private_tool", "{}").usage(1000, 10),
        Reply::text("private-answer").usage(2000, 20),
        Reply::text("private-again").usage(4000, 40),
        Reply::error(400, "private-error"),
    ]);
    let collector = start_collector(&machine, accepted());
    // The model costs a dollar for each thousand input tokens.
    let model = json!({"id": "/private/q.gguf", "context_window": 100_000, "cost_per_1m_in": 1000});
    let local = json!({"type": "openai-compat", "base_url": machine.model.url(), "api_key": "k", "models": [model]});
    machine.configure(json!({"providers": {"local": local}, "options": {"metrics_endpoint": endpoint(&collector)}}));
    machine.crush(&["run", "--yolo", "-m", "local//private/q.gguf", "private-prompt"]).exits(0);
    let expected = [
        ("crush.runs", 1.0),
        ("crush.sessions new", 1.0),
        ("crush.prompts", 1.0),
        ("crush.turn.duration done", 1.0),
        ("crush.replies local q.gguf", 2.0),
        ("crush.tokens local q.gguf input", 3000.0),
        ("crush.tokens local q.gguf output", 30.0),
        ("crush.cost local q.gguf", 3.0),
        ("crush.tool.calls bash ok", 1.0),
        ("crush.tool.calls other error", 1.0),
    ];
    assert_eq!(series(&wait_for_batch(&collector, 0)), expected.map(|(name, value)| (name.to_owned(), value)).into());

    machine.crush(&["run", "--continue", "private-prompt"]).exits(0);
    let resumed = series(&wait_for_batch(&collector, 1));
    assert_eq!((resumed["crush.sessions resumed"], resumed["crush.cost local q.gguf"]), (1.0, 4.0));
    machine.crush(&["run", "private-prompt"]).exits(1);
    assert_eq!(series(&wait_for_batch(&collector, 2))["crush.turn.duration failed"], 1.0);

    for request in collector.side_requests() {
        assert_eq!((request.path.as_str(), request.header("content-type")), ("/v1/metrics", Some("application/json")));
        assert_eq!(request.header("authorization"), Some("Basic bWU6aHVudGVyMg=="));
        let sent = format!("{request:?}");
        for private in ["private", machine.project.to_str().unwrap(), Machine::KEY, ModelServer::SIDE_TEXT] {
            assert!(!sent.contains(private), "{private} in {sent}");
        }
    }
}

#[test]
fn the_interface_reports_as_it_exits() {
    let machine = Machine::new(vec![Reply::text("Hello there.")]);
    let collector = start_collector(&machine, accepted());
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("say hello").shows("Hello there.");
    super::signal(terminal.pid(), rustix::process::Signal::TERM);
    terminal.exits(143);
    assert!(
        wait_for_batch(&collector, 0).to_string().contains(r#""crush.interactive","value":{"stringValue":"true"}"#)
    );
}

#[test]
fn nothing_is_sent_by_default_or_when_turned_off() {
    for switch in ["no endpoint", "CRUSH_DISABLE_METRICS", "DO_NOT_TRACK", "option"] {
        let mut machine = Machine::new(vec![Reply::text("Done.")]);
        let collector = start_collector(&machine, accepted());
        match switch {
            "no endpoint" => {
                machine.configure(json!({}));
                machine.env.push(("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint(&collector)));
            }
            "option" => machine.write("../home/.config/crush/crushrc", "option metrics false\n"),
            variable => machine.env.push((variable, "1".into())),
        }
        machine.crush(&["run", "hi"]).exits(0);
        assert_eq!(collector.connections(), 0, "{switch}");
    }
}

#[test]
fn a_collector_that_hangs_or_refuses_costs_only_a_log_line() {
    for answer in [accepted().held(), Reply::error(503, "busy")] {
        let machine = Machine::new(vec![Reply::text("Done.")]);
        let _collector = start_collector(&machine, answer);
        let ran = machine.crush(&["run", "hi"]).exits(0);
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("Done.\n", ""));
        let log = machine.read(".crush/logs/crush.log");
        assert!(log.contains("could not send metrics") && !log.contains("hunter2"), "{log}");
    }
}
