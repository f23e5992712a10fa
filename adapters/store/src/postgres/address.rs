//! Parses a `postgres://` URL as libpq, PostgreSQL's own client library, does.
//!
//! The URL may hold a password, so no error here quotes any part of it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::{Check, Tls};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_PORT: u16 = 5432;

/// Where the server is, and how to sign in to it. It is displayed without the user or the password.
pub(super) struct Address {
    pub config: Config,
    pub tls: Tls,
}

impl Address {
    pub(super) fn parse(url: &Secret, env: &Environment) -> Result<Self, Failure> {
        let (_scheme, rest) = url.expose().split_once("://").ok_or_else(malformed)?;
        let (login, rest) = rest.split_at(rest.find('@').map_or(0, |at| at + 1));
        let (host_and_path, query) = rest.split_once('?').unwrap_or((rest, ""));
        // With an unescaped `@` in a password, part of the password would be taken for the host, and shown as one.
        if host_and_path.contains('@') || (login.contains('/') && login.contains('=')) {
            return Err(malformed());
        }

        // The driver does not know all of libpq's options for TLS, so we take them out and handle them ourselves.
        let mut options: Vec<_> = query.split('&').filter(|option| !option.is_empty()).collect();
        let ssl_mode = take_option(&mut options, "sslmode=", env.get("PGSSLMODE"));
        let root_cert = take_option(&mut options, "sslrootcert=", env.get("PGSSLROOTCERT"));
        let root_cert = root_cert.or_else(|| default_root_cert(env));
        let (ssl_mode, tls) = choose_tls(ssl_mode.as_deref(), root_cert.as_deref())?;

        let url_for_driver = format!("postgres://{login}{host_and_path}?{}", options.join("&"));
        let mut config: Config = url_for_driver.parse().map_err(|_| malformed())?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(malformed());
        }
        config.ssl_mode(ssl_mode);
        fill_in_defaults(&mut config, env);
        Ok(Self { config, tls })
    }

    /// Removes the password from a server's message, which may echo what it was sent.
    pub(super) fn redact(&self, text: &str) -> String {
        let password = String::from_utf8_lossy(self.config.get_password().unwrap_or_default());
        Secret::new(password).redact(text)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs().first().map(ToString::to_string).unwrap_or_default(),
        };
        let port = self.config.get_ports().first().unwrap_or(&DEFAULT_PORT);
        let database = self.config.get_dbname().unwrap_or_default();
        write!(f, "PostgreSQL at {host}:{port}/{database}")
    }
}

/// Removes every option that starts with `prefix`, and returns the value of the last, or `fallback` if there was none.
/// An empty value gives `None`.
fn take_option(options: &mut Vec<&str>, prefix: &str, fallback: Option<&str>) -> Option<String> {
    let given = options.iter().rev().find_map(|option| option.strip_prefix(prefix));
    let value = match given {
        Some(encoded) => Some(percent_decode_str(encoded).decode_utf8_lossy().into_owned()),
        None => fallback.map(str::to_owned),
    };
    options.retain(|option| !option.starts_with(prefix));
    value.filter(|value| !value.is_empty())
}

/// Returns the file in which libpq looks for root certificates by default, if it exists.
fn default_root_cert(env: &Environment) -> Option<String> {
    let file = env.path("HOME")?.join(".postgresql/root.crt");
    if !file.is_file() {
        return None;
    }
    file.into_os_string().into_string().ok()
}

/// Decides whether to use TLS and how much to check. `root_cert` is either a file or the word `system`.
fn choose_tls(ssl_mode: Option<&str>, root_cert: Option<&str>) -> Result<(SslMode, Tls), Failure> {
    let root_file = root_cert.filter(|root_cert| *root_cert != "system");
    let default_mode = if root_cert == Some("system") { "verify-full" } else { "prefer" };
    let (mode, check) = match ssl_mode.unwrap_or(default_mode).to_lowercase().as_str() {
        "disable" => (SslMode::Disable, Check::Nothing),
        "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
        "require" if root_cert.is_none() => (SslMode::Require, Check::Nothing),
        "require" | "verify-ca" if root_file.is_some() => (SslMode::Require, Check::Issuer),
        // Anyone can get a certificate from one of the system's issuers, so with those the name is checked too.
        "require" | "verify-ca" | "verify-full" => (SslMode::Require, Check::IssuerAndName),
        _ => {
            let hint = "use disable, prefer, require, verify-ca or verify-full";
            return Err(Failure::new("the storage URL has an unknown sslmode").hint(hint));
        }
    };
    Ok((mode, Tls { check, roots: root_file.map(PathBuf::from) }))
}

/// Sets what the URL left out, from libpq's environment variables and from our own defaults.
fn fill_in_defaults(config: &mut Config, env: &Environment) {
    if config.get_password().is_none()
        && let Some(password) = env.get("PGPASSWORD")
    {
        config.password(password);
    }
    if config.get_user().is_none()
        && let Some(user) = env.get("PGUSER")
    {
        config.user(user);
    }
    if config.get_dbname().is_none()
        && let Some(database) = env.get("PGDATABASE")
    {
        config.dbname(database);
    }
    if config.get_application_name().is_none() {
        config.application_name("crush");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(DEFAULT_CONNECT_TIMEOUT);
    }
}

fn malformed() -> Failure {
    Failure::new("the storage URL is malformed, or has an option that is not supported").hint(
        "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with each @ : / ? and % of a password percent-encoded",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Address, Failure> {
        Address::parse(&Secret::new(url), &[("PGPASSWORD", "from-env")].into_iter().collect())
    }

    #[test]
    fn tls_options_mean_what_they_mean_to_libpq() {
        for (query, mode, check) in [
            ("", SslMode::Prefer, Check::Nothing),
            ("?sslmode=require&connect_timeout=1", SslMode::Require, Check::Nothing),
            ("?sslrootcert=%2Fca.pem&sslmode=require", SslMode::Require, Check::Issuer),
            ("?sslrootcert=system", SslMode::Require, Check::IssuerAndName),
            ("?sslmode=verify-ca", SslMode::Require, Check::IssuerAndName),
        ] {
            let address = parse(&format!("postgresql://ann@db:6000/app{query}")).unwrap();
            assert_eq!(address.config.get_ssl_mode(), mode, "{query}");
            assert_eq!(address.tls.check, check, "{query}");
            assert_eq!(address.config.get_password(), Some(&b"from-env"[..]));
            assert_eq!(address.to_string(), "PostgreSQL at db:6000/app");
        }
    }

    #[test]
    fn no_part_of_a_password_is_shown_however_it_is_written() {
        for url in [
            "postgres://ann:hunter@db/app",
            "postgres://ann:x@hunter@db/app",
            "postgres://ann:x/y?hunter@db/app",
            "postgres://ann:hunter/app",
            "postgres://db/app?password=x@hunter",
            "postgres://db/app?password=x&hunter=1",
            "postgres://ann:hunter@db/app?sslmode=hunter",
        ] {
            let shown = match parse(url) {
                Ok(address) => address.to_string(),
                Err(failure) => failure.to_string(),
            };
            assert!(!shown.contains("hunter"), "{url} gave {shown}");
        }
    }
}
