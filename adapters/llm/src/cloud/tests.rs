//! Tests of the search for cloud credentials, with a fake in place of the network.

use std::sync::Arc;

use bytes::Bytes;
use reqsign_core::HttpSend;
use serde_json::{Value, json};

use super::*;
use crate::target::{self, base_url};

/// Answers a request whose URL contains one of the texts in `answers`, and fails any other.
#[derive(Debug, Clone, Default)]
struct FakeHttp {
    answers: Vec<(&'static str, Value)>,
    asked: Arc<Mutex<Vec<String>>>,
}

impl HttpSend for FakeHttp {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign_core::Result<http::Response<Bytes>> {
        let url = request.uri().to_string();
        self.asked.lock().push(format!("{url} {}", String::from_utf8_lossy(request.body())));
        let Some((_, body)) = self.answers.iter().find(|(part, _)| url.contains(part)) else {
            return Err(reqsign_core::Error::unexpected("no"));
        };
        let body = match body {
            Value::String(text) => text.clone(),
            json => json.to_string(),
        };
        Ok(http::Response::new(body.into()))
    }
}

/// A throwaway home folder, and an endpoint whose variables point to it.
struct Home {
    dir: tempfile::TempDir,
    endpoint: Endpoint,
    http: FakeHttp,
}

impl Home {
    fn new(kind: ProviderType, variables: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut endpoint = Endpoint::new("cloud", kind, "");
        let defaults =
            [("HOME", dir.path().to_str().unwrap()), ("PATH", "/usr/bin:/bin"), ("VERTEXAI_LOCATION", "global")];
        endpoint.env = defaults.iter().chain(variables).copied().collect();
        Self { dir, endpoint, http: FakeHttp::default() }
    }

    fn write(&self, path: &str, content: impl ToString) {
        let path = self.dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.to_string()).unwrap();
    }

    /// Signs two requests, checks that the second sends nothing to the network, and returns its `Authorization`.
    async fn authorization(&self) -> Result<String, String> {
        let url = target::url(&self.endpoint, "/x").unwrap();
        let context = signer_context::new(&self.endpoint.env, Http::default()).with_http_send(self.http.clone());
        let signer = CloudSigner::new(&self.endpoint, &url, context).unwrap();
        signer.sign(&url, b"{}").await.map_err(|error| error.message)?;
        let asked = self.http.asked.lock().len();
        let headers = signer.sign(&url, b"{}").await.unwrap();
        assert_eq!(self.http.asked.lock().len(), asked);
        Ok(headers[AUTHORIZATION].to_str().unwrap().to_owned())
    }

    async fn assert_signs_as(&self, key: &str, region: &str) {
        let authorization = self.authorization().await.unwrap();
        assert!(authorization.starts_with(&format!("AWS4-HMAC-SHA256 Credential={key}/")), "{authorization}");
        assert!(authorization.contains(&format!("/{region}/bedrock/aws4_request")), "{authorization}");
    }
}

const FAR_FUTURE: &str = "2100-01-01T00:00:00Z";

#[tokio::test]
async fn aws_keys_come_from_variables_a_profile_or_a_process() {
    let pair = [("AWS_ACCESS_KEY_ID", "AKENV"), ("AWS_SECRET_ACCESS_KEY", "s"), ("AWS_REGION", "ap-south-1")];
    let mut home = Home::new(ProviderType::Bedrock, &pair);
    home.assert_signs_as("AKENV", "ap-south-1").await;
    home.endpoint.provider = "bedrock-europe".into();
    home.assert_signs_as("AKENV", "eu-west-1").await;
    home.endpoint.base_url = "https://vpce-1.bedrock-runtime.us-west-2.vpce.amazonaws.com".into();
    home.assert_signs_as("AKENV", "us-west-2").await;

    let home = Home::new(ProviderType::Bedrock, &[("AWS_PROFILE", "work")]);
    home.write("keys", json!({"Version": 1, "AccessKeyId": "AKPROCESS", "SecretAccessKey": "s"}));
    home.write(".aws/config", format!("[profile work]\ncredential_process = cat {}/keys\n", home.dir.path().display()));
    home.assert_signs_as("AKPROCESS", "us-east-1").await;
    home.write(".aws/credentials", "[work]\r\naws_access_key_id = AKFILE\r\naws_secret_access_key = s\r\n");
    home.assert_signs_as("AKFILE", "us-east-1").await;
}

#[tokio::test]
async fn an_sso_session_gives_role_credentials_until_it_expires() {
    let mut home = Home::new(ProviderType::Bedrock, &[]);
    let session = "[sso-session team]\nsso_region = eu-north-1\nsso_start_url = https://team.example/start\n";
    home.write(
        ".aws/config",
        format!("[default]\nsso_session = team\nsso_account_id = 1\nsso_role_name = Dev\n{session}"),
    );
    let role = json!({"accessKeyId": "AKSSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": 4_102_444_800_000_u64});
    home.http.answers.push(("portal.sso.eu-north-1.amazonaws.com", json!({"roleCredentials": role})));
    // The cache file is named by the SHA-1 of "team".
    let cache = ".aws/sso/cache/d25187dc137f35c88bc80ec8c3ffbdb17b5eb873.json";
    home.write(cache, json!({"accessToken": "a", "expiresAt": FAR_FUTURE}));
    home.assert_signs_as("AKSSO", "us-east-1").await;
    home.write(cache, json!({"accessToken": "a", "expiresAt": "2020-01-01T00:00:00Z"}));
    assert!(home.authorization().await.unwrap_err().starts_with("no usable AWS credentials"));
}

#[tokio::test]
async fn a_machines_own_role_is_the_last_resort() {
    let mut home = Home::new(ProviderType::Bedrock, &[]);
    assert!(home.authorization().await.is_err());
    let role = json!({"Code": "Success", "AccessKeyId": "AKROLE", "SecretAccessKey": "s", "Token": "t", "Expiration": FAR_FUTURE});
    home.http.answers = vec![("api/token", "t".into()), ("credentials/dev", role), ("credentials/", "dev".into())];
    home.assert_signs_as("AKROLE", "us-east-1").await;
}

#[tokio::test]
async fn google_tokens_come_from_a_user_a_service_account_or_the_machine() {
    let token = |text: &str| json!({"access_token": text, "expires_in": 3600, "token_type": "Bearer"});
    let mut home = Home::new(ProviderType::GoogleVertex, &[]);
    assert!(home.authorization().await.unwrap_err().starts_with("no usable Google Cloud credentials"));
    home.http.answers =
        vec![("metadata.google.internal", token("machine")), ("oauth2.googleapis.com/token", token("own"))];
    assert_eq!(home.authorization().await.unwrap(), "Bearer machine");

    let key = std::process::Command::new("openssl").args(["genrsa", "2048"]).output().unwrap().stdout;
    let user = json!({"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "again"});
    let account = json!({"type": "service_account", "client_email": "a@b.example", "private_key": String::from_utf8(key).unwrap()});
    for (file, sent) in [(user, "again"), (account, "jwt-bearer")] {
        home.write(".config/gcloud/application_default_credentials.json", file);
        assert_eq!(home.authorization().await.unwrap(), "Bearer own");
        assert!(home.http.asked.lock().last().unwrap().contains(sent));
    }
}

#[test]
fn a_region_cannot_lead_to_another_host() {
    let url = |kind, name, value| target::url(&Home::new(kind, &[(name, value)]).endpoint, "/x").map(String::from).ok();
    let bedrock = url(ProviderType::Bedrock, "AWS_REGION", "evil.example/");
    assert_eq!(bedrock, None);
    let vertex = |location| url(ProviderType::GoogleVertex, "VERTEXAI_LOCATION", location);
    assert_eq!(vertex("us-east5").unwrap(), "https://us-east5-aiplatform.googleapis.com/x");
    assert_eq!(vertex("evil.example/"), None);
}

#[test]
fn the_region_comes_from_the_variables_or_else_from_the_profile() {
    let config =
        "\u{feff}[default]\r\nregion=ap-south-1\r\n\r\n[profile work]\r\nRegion = eu-central-1 # Frankfurt\r\n";
    for (provider, variables, region) in [
        ("bedrock", &[][..], "ap-south-1"),
        ("bedrock", &[("AWS_PROFILE", "work")], "eu-central-1"),
        ("bedrock", &[("AWS_PROFILE", "work"), ("AWS_REGION", "us-west-2")], "us-west-2"),
        ("bedrock", &[("AWS_PROFILE", "other")], "us-east-1"),
        ("bedrock-europe", &[], "eu-west-1"),
        ("bedrock-europe", &[("AWS_DEFAULT_PROFILE", "work")], "eu-central-1"),
    ] {
        let mut home = Home::new(ProviderType::Bedrock, variables);
        home.endpoint.provider = provider.into();
        home.write(".aws/config", config);
        assert_eq!(base_url(&home.endpoint).unwrap(), format!("https://bedrock-runtime.{region}.amazonaws.com"));
    }
}

#[test]
fn an_error_names_the_variable_that_chose_the_credentials() {
    let explained = |variables| {
        let error = ProviderError::new(ErrorKind::Unauthorized, "no usable AWS credentials");
        with_credential_source(error, &Home::new(ProviderType::Bedrock, variables).endpoint).message
    };
    assert_eq!(explained(&[("AWS_PROFILE", "work")]), "no usable AWS credentials (AWS_PROFILE is work)");
    assert_eq!(explained(&[]), "no usable AWS credentials");
}
