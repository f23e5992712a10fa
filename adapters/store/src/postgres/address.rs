//! A `postgres://` URL, read as libpq reads it. No error here quotes any of it.

use std::fmt;
use std::time::Duration;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::{Check, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Address {
    pub config: Config,
    pub tls: Tls,
}

impl Address {
    pub(super) fn parse(url: &Secret, env: &Environment) -> Result<Self, Failure> {
        let (_, rest) = url.expose().split_once("://").ok_or_else(malformed)?;
        let (login, rest) = rest.split_at(rest.find('@').map_or(0, |at| at + 1));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        // Otherwise part of a password would be taken for the host, and shown as one.
        if place.contains('@') || (login.contains('/') && login.contains('=')) {
            return Err(malformed());
        }
        // The driver does not know all of libpq's ways with TLS.
        let mut options: Vec<_> = query.split('&').filter(|option| !option.is_empty()).collect();
        let mut take = |key: &str, variable| {
            let given = options.extract_if(.., |option| option.starts_with(key)).last();
            let given = given.map(|option| percent_decode_str(&option[key.len()..]).decode_utf8_lossy().into_owned());
            given.or_else(|| env.get(variable).map(str::to_owned)).filter(|value| !value.is_empty())
        };
        let (mode, roots) = (take("sslmode=", "PGSSLMODE"), take("sslrootcert=", "PGSSLROOTCERT"));
        let own_roots = env.path("HOME").map(|home| home.join(".postgresql/root.crt")).filter(|file| file.is_file());
        let roots = roots.or_else(|| own_roots?.into_os_string().into_string().ok());
        let is_private = roots.as_deref().is_some_and(|roots| roots != "system");
        let default_mode = if roots.as_deref() == Some("system") { "verify-full" } else { "prefer" };
        let (mode, check) = match mode.as_deref().unwrap_or(default_mode).to_lowercase().as_str() {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if roots.is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" if is_private => (SslMode::Require, Check::Issuer),
            // Anyone can get a certificate from one of the system's issuers.
            "require" | "verify-ca" | "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => {
                let hint = "use disable, prefer, require, verify-ca or verify-full";
                return Err(Failure::new("the storage URL has an unknown sslmode").hint(hint));
            }
        };
        let plain = format!("postgres://{login}{place}?{}", options.join("&"));
        let mut config: Config = plain.parse().map_err(|_| malformed())?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(malformed());
        }
        if let (None, Some(password)) = (config.get_password(), env.get("PGPASSWORD")) {
            config.password(password);
        }
        if let (None, Some(user)) = (config.get_user(), env.get("PGUSER")) {
            config.user(user);
        }
        if let (None, Some(database)) = (config.get_dbname(), env.get("PGDATABASE")) {
            config.dbname(database);
        }
        if config.get_application_name().is_none() {
            config.application_name("crush");
        }
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.ssl_mode(mode).connect_timeout(timeout);
        Ok(Self { config, tls: Tls { check, roots: roots.filter(|_| is_private).map(Into::into) } })
    }

    /// A server may echo what it was sent.
    pub(super) fn redact(&self, text: &str) -> String {
        Secret::new(String::from_utf8_lossy(self.config.get_password().unwrap_or_default())).redact(text)
    }
}

fn malformed() -> Failure {
    Failure::new("the storage URL is malformed, or has an option that is not supported").hint(
        "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with each @ : / ? and % of a password percent-encoded",
    )
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs().first().map(ToString::to_string).unwrap_or_default(),
        };
        let (port, database) = (self.config.get_ports().first().unwrap_or(&5432), self.config.get_dbname());
        write!(f, "PostgreSQL at {host}:{port}/{}", database.unwrap_or_default())
    }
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
            assert_eq!((address.config.get_ssl_mode(), address.tls.check), (mode, check), "{query}");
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
            let shown = parse(url).map_or_else(|failure| failure.to_string(), |address| address.to_string());
            assert!(!shown.contains("hunter"), "{url} gave {shown}");
        }
    }
}
