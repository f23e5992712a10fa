//! Tests of Azure, Bedrock and Vertex AI, with credentials stored as each cloud's own tools store them.

use serde_json::json;

use crate::kit::{Machine, Reply, Request};

pub(crate) const AWS_SECRET: &str = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";

/// Returns a machine whose Bedrock provider is the scripted model. `refresh` is its `aws_auth_refresh` command.
fn bedrock_machine(script: Vec<Reply>, refresh: &str) -> Machine {
    let mut machine = Machine::with_catalog(script);
    machine.configure(
        json!({"providers": {"bedrock": {"base_url": machine.model.origin(), "aws_auth_refresh": refresh}}}),
    );
    machine.set("AWS_REGION", "us-west-2");
    machine
}

/// Runs a prompt on each of the Bedrock `models` and returns the requests, signed with a profile's temporary keys.
pub(crate) fn signed(models: &[&str]) -> Vec<Request> {
    let mut machine = bedrock_machine(vec![Reply::text("Hi"); models.len()], "");
    let listed: Vec<_> = models.iter().map(|id| json!({"id": id})).collect();
    machine
        .write("../home/.config/crush/crush.json", json!({"providers": {"bedrock": {"models": listed}}}).to_string());
    let keys =
        format!("aws_access_key_id = AKIDWORK\naws_secret_access_key = {AWS_SECRET}\naws_session_token = a/b+c=");
    machine.write("../home/.aws/credentials", format!("[work]\n{keys}\n"));
    machine.set(if models.len() == 1 { "AWS_DEFAULT_PROFILE" } else { "AWS_PROFILE" }, "work");
    for id in models {
        machine.crush(&["run", "-m", &format!("bedrock/{id}"), "Olá"]).exits(0);
    }
    machine.model.requests()
}

#[test]
fn bedrock_signs_with_a_profile_for_the_region_that_is_set() {
    let request = signed(&["us.anthropic.claude-v1:0"]).remove(0);
    let signature = request.header("authorization").unwrap();
    assert!(signature.starts_with("AWS4-HMAC-SHA256 Credential=AKIDWORK/"), "{signature}");
    assert!(signature.contains("/us-west-2/bedrock/aws4_request"), "{signature}");
    assert_eq!(request.header("x-amz-security-token"), Some("a/b+c="));
}

#[test]
fn bedrock_needs_a_key_and_not_just_a_region() {
    let mut machine = bedrock_machine(vec![Reply::text("Hi")], "");
    machine.crush(&["run", "Hi"]).exits(1).says("provider \"bedrock\" has no API key");
    machine.set("AWS_BEARER_TOKEN_BEDROCK", "ABSKkey");
    machine.crush(&["run", "Hi"]).exits(0);
    assert_eq!(machine.model.requests()[0].header("authorization"), Some("Bearer ABSKkey"));
}

#[test]
fn expired_aws_credentials_are_refreshed_and_the_request_is_sent_again() {
    let keys = |id: &str| format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = secret\n");
    let refresh =
        "echo 'Open https://sso.test/device'; echo 'Code: WXYZ-1234' >&2; sleep 0.2; cp new ~/.aws/credentials";
    let expired = || {
        Reply::raw(403, "application/json", r#"{"message":"The security token included in the request is expired"}"#)
    };
    let machine = bedrock_machine(vec![expired(), Reply::text("Hi"), expired()], refresh);
    machine.write("../home/.aws/credentials", keys("AKIDOLD"));
    machine.write("new", keys("AKIDNEW"));
    assert_eq!(
        machine.crush(&["run", "Hi"]).exits(0).says("Confirm WXYZ-1234 at https://sso.test/device").stdout,
        "Hi\n"
    );
    let signatures: Vec<_> =
        machine.model.requests().iter().map(|request| request.headers["authorization"].clone()).collect();
    assert!(signatures[0].contains("AKIDOLD") && signatures[1].contains("AKIDNEW"), "{signatures:?}");

    std::fs::remove_file(machine.project.join("new")).unwrap();
    machine.crush(&["run", "Hi"]).exits(1).says("aws_auth_refresh exited with 1: cp:").says("aws sso login");
}

#[test]
fn azure_needs_an_endpoint_and_takes_its_key_in_its_own_header() {
    let mut machine = Machine::with_catalog(vec![Reply::text("Hi")]);
    machine.set("AZURE_OPENAI_API_KEY", "azure-key");
    machine.crush(&["run", "-m", "azure/gpt-5", "Hi"]).exits(1).says("set AZURE_OPENAI_API_ENDPOINT");
    machine.set("AZURE_OPENAI_API_ENDPOINT", machine.model.url());
    machine.crush(&["run", "Hi"]).exits(0);
    let request = machine.model.requests().remove(0);
    assert_eq!((request.header("api-key"), request.header("authorization")), (Some("azure-key"), None));
    assert_eq!((request.path.as_str(), &request.body["model"]), ("/v1/responses", &json!("gpt-6.2-sol")));
}

#[test]
fn vertex_uses_the_application_default_credentials() {
    let mut machine = Machine::with_catalog(vec![Reply::text("Hi")]);
    let token = json!({"access_token": "ya29.fresh", "expires_in": 3600, "token_type": "Bearer"});
    machine.model.route("/token", [Reply::json(token)]);
    machine.write("subject", "from-the-workplace");
    let credentials = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/q",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/token", machine.model.origin()),
        "credential_source": {"file": machine.project.join("subject"), "format": {"type": "text"}},
    });
    machine.write("../home/.config/gcloud/application_default_credentials.json", credentials.to_string());
    machine.configure(json!({"providers": {"vertexai": {"base_url": machine.model.origin()}}}));
    machine.set("GCE_METADATA_HOST", machine.model.origin().replace("http://", ""));
    machine.set("VERTEXAI_PROJECT", "shop");
    machine.crush(&["run", "Hi"]).exits(1).says("has no project and location");
    machine.set("VERTEXAI_LOCATION", "europe-west4");
    machine.crush(&["run", "Hi"]).exits(0);
    let request = machine.model.requests().remove(0);
    assert!(request.path.starts_with("/v1beta1/projects/shop/locations/europe-west4/"), "{}", request.path);
    assert_eq!(request.header("authorization"), Some("Bearer ya29.fresh"));
}

#[test]
fn bedrock_takes_the_region_of_the_profile() {
    let mut machine = bedrock_machine(vec![Reply::text("Hi")], "");
    machine.env.retain(|(name, _)| *name != "AWS_REGION");
    machine.set("AWS_PROFILE", "work");
    machine.write("../home/.aws/config", "[profile work]\nregion = eu-central-1\n");
    machine.write("../home/.aws/credentials", "[work]\naws_access_key_id = AKID\naws_secret_access_key = secret\n");
    machine.crush(&["run", "Hi"]).exits(0);
    assert!(machine.model.requests()[0].headers["authorization"].contains("/eu-central-1/bedrock/"));
}
