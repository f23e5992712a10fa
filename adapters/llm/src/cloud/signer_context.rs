//! Gives `reqsign`, which finds the clouds' credentials, its access to the outside: the workspace's variables, files
//! and commands, our HTTP connections, and our cryptography.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use crush_domain::environment::Environment;
use crush_net::Http;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, Result, StaticEnv};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use ring::{digest, hmac};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use crate::small_request;

const TIMEOUT: Duration = Duration::from_secs(30);
/// This timeout is short because a cloud's metadata address never answers on a machine outside that cloud.
const METADATA_TIMEOUT: Duration = Duration::from_secs(2);
/// This timeout is long because a credential command may wait for the user to sign in.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub(super) fn new(env: &Environment, http: Http) -> Context {
    let mut variables = HashMap::new();
    // The AWS tools still honour this older name. `AWS_PROFILE` itself, if it is set, replaces it below.
    if let Some(profile) = env.get("AWS_DEFAULT_PROFILE") {
        variables.insert("AWS_PROFILE".to_owned(), profile.to_owned());
    }
    for (name, value) in env.iter() {
        if let Some(name) = name.to_str()
            && let Some(value) = value.to_str()
        {
            variables.insert(name.to_owned(), value.to_owned());
        }
    }
    Context::new()
        .with_env(StaticEnv { home_dir: env.path("HOME"), envs: variables })
        .with_file_read(Files)
        .with_command_execute(Commands(env.clone()))
        .with_http_send(Network(http))
        .with_crypto(Ring)
}

/// Reads credential files.
#[derive(Debug)]
struct Files;

impl FileRead for Files {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(path)
            .map_err(|error| Error::unexpected(format!("cannot read {path}: {error}")).with_source(error))
    }
}

/// Runs credential commands with the workspace's variables.
#[derive(Debug)]
struct Commands(Environment);

impl CommandExecute for Commands {
    async fn command_execute(&self, program: &str, args: &[&str]) -> Result<CommandOutput> {
        let mut command = tokio::process::Command::new(program);
        command.args(args).env_clear().envs(self.0.iter());
        let output = crush_process::output(command, b"", COMMAND_TIMEOUT, MAX_OUTPUT_BYTES).await;
        let output = output.map_err(|error| Error::unexpected(format!("cannot run {program}: {error}")))?;
        Ok(CommandOutput {
            status: output.code,
            stdout: output.stdout.text().into(),
            stderr: output.stderr.text().into(),
        })
    }
}

/// Sends token requests through the workspace's proxy.
struct Network(Http);

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Network")
    }
}

impl HttpSend for Network {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let (parts, body) = request.into_parts();
        let url = parts.uri.to_string().parse().map_err(|_| Error::config_invalid("an address is not a URL"))?;
        let timeout = if crush_net::is_link_local(&url) { METADATA_TIMEOUT } else { TIMEOUT };
        let customize = |request: reqwest::RequestBuilder| request.headers(parts.headers).body(body);
        let sent = small_request::send(&self.0, parts.method, url, timeout, customize).await;
        let received = sent.map_err(Error::unexpected)?;
        let mut response = http::Response::new(received.body.into());
        *response.status_mut() = received.status;
        *response.headers_mut() = received.headers;
        Ok(response)
    }
}

/// Hashes and signs with `ring`, which TLS already brings into the binary.
#[derive(Debug)]
struct Ring;

fn to_array<const N: usize>(bytes: impl AsRef<[u8]>) -> Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(|_| Error::unexpected("a digest has the wrong length"))
}

impl CryptoProvider for Ring {
    /// SHA-1 is used only to name the files of the SSO cache.
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        to_array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        to_array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        to_array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        to_array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, private_key_pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let unusable = || Error::credential_invalid("the private key is not an RSA key in PEM form");
        let key = match PrivateKeyDer::from_pem_slice(private_key_pem).map_err(|_| unusable())? {
            PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
            key => RsaKeyPair::from_pkcs8(key.secret_der()),
        };
        let key = key.map_err(|_| unusable())?;
        let mut signature = vec![0; key.public().modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), message, &mut signature)
            .map_err(|_| unusable())?;
        Ok(signature)
    }
}
