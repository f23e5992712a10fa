//! Tests of HTTP proxies and private certificate authorities.

use serde_json::json;

use crate::kit::{Machine, ModelServer, Reply, TlsProxy};

fn set_provider_origin(machine: &Machine, origin: &str) {
    machine.configure(json!({"providers": {"chat": {"base_url": format!("{origin}/v1")}}}));
}

#[test]
fn a_proxy_with_a_private_ca_carries_many_steps_in_one_tunnel() {
    let mut machine = Machine::new(vec![Reply::text("Hi")]);
    machine.crush(&["run", "Start"]).exits(0);
    let proxy = TlsProxy::start(&machine.home, &machine.model.origin());
    set_provider_origin(&machine, &format!("https://{}", TlsProxy::HOST));
    machine.set("HTTPS_PROXY", proxy.url.replace("//", "//me:secret@"));
    machine.crush(&["run", "--continue", "Hi"]).exits(1).says("SSL_CERT_FILE");

    proxy.tunnels.lock().unwrap().clear();
    for step in 0..3 {
        machine.model.push(Reply::call("glob", json!({"pattern": format!("*.{step}")})));
    }
    machine.model.push(Reply::text("Through."));
    machine.set("SSL_CERT_FILE", proxy.ca_file.to_str().unwrap());
    assert_eq!(machine.crush(&["run", "--continue", "Hi"]).exits(0).stdout, "Through.\n");
    let tunnels = proxy.tunnels.lock().unwrap();
    assert_eq!(tunnels.len(), 1);
    assert!(tunnels[0].starts_with("CONNECT model.invalid:443") && tunnels[0].contains("bWU6c2VjcmV0"));
    assert!(!tunnels[0].contains(Machine::KEY));
}

#[test]
fn neither_this_machine_nor_a_host_in_no_proxy_goes_through_the_proxy() {
    let mut machine = Machine::new(vec![Reply::text("Direct.")]);
    let proxy = ModelServer::start(vec![Reply::text("Proxied.")]);
    machine.set("http_proxy", proxy.origin());
    assert_eq!(machine.crush(&["run", "Hi"]).exits(0).stdout, "Direct.\n");
    // This host name is too long for DNS, so no name server is ever asked.
    set_provider_origin(&machine, &format!("http://{}.model.invalid", "x".repeat(64)));
    assert_eq!(machine.crush(&["run", "Hi"]).exits(0).stdout, "Proxied.\n");
    machine.set("NO_PROXY", "example.invalid, model.invalid");
    machine.crush(&["run", "Hi"]).exits(1).says("cannot connect to xxx");
    assert_eq!(proxy.requests().len(), 1);
}
