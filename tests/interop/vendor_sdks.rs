//! Has the vendors' own SDKs validate our requests and signatures.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::installed;
use crate::binary::clouds::{AWS_SECRET, signed};
use crate::binary::prompt_caching::requests_with_every_extension;
use crate::binary::switching::{APIS, moved};
use crate::kit::Request;

/// Runs `task` of `vendor_sdks.py` on the requests, and returns one line of output for each.
fn judge(task: &str, requests: &[Request]) -> Vec<String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/interop/vendor_sdks.py");
    let mut command = Command::new(installed("python/bin/python"));
    command.args([script, task, AWS_SECRET]).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let sent: Value = requests
        .iter()
        .map(|request| json!({"path": request.path, "headers": request.headers, "body": request.raw_body}))
        .collect();
    child.stdin.take().unwrap().write_all(sent.to_string().as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
#[ignore = "needs the vendors' SDKs"]
fn every_request_of_a_session_that_moves_between_apis_is_valid() {
    let requests: Vec<_> = APIS.iter().flat_map(|from| APIS.iter().flat_map(|to| moved(from.1, to.1))).collect();
    assert_eq!(judge("validate", &requests), vec!["valid"; 100]);

    let damage =
        |request: &Request| Request { raw_body: request.raw_body.replace("\"name\":", "\"nom\":"), ..request.clone() };
    let verdicts = judge("validate", &requests.iter().step_by(20).map(damage).collect::<Vec<_>>());
    assert!(verdicts.len() == 5 && verdicts.iter().all(|verdict| verdict.starts_with("invalid")), "{verdicts:?}");
}

#[test]
#[ignore = "needs the vendors' SDKs"]
fn every_request_that_loads_tools_and_changes_mode_is_valid() {
    let requests = requests_with_every_extension();
    assert_eq!(judge("validate", &requests), vec!["valid"; 160]);

    let misspell =
        |request: &Request| Request { raw_body: request.raw_body.replace("defer_loading", "defer"), ..request.clone() };
    assert!(judge("validate", &[misspell(&requests[0])])[0].starts_with("invalid"));
}

#[test]
#[ignore = "needs botocore"]
fn our_signatures_are_botocores() {
    let arn = "arn:aws:bedrock:us-west-2:123456789012:application-inference-profile/a1b2";
    let requests = signed(&["plain", "us.anthropic.claude-haiku-4-5-20251001-v1:0", arn, "né w+s"]);
    let ours: Vec<_> =
        requests.iter().map(|request| request.headers["authorization"].rsplit('=').next().unwrap()).collect();
    assert_eq!(judge("sign", &requests), ours);
}
