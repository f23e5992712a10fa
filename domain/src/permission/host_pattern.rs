//! Matches hosts against the pattern in a rule such as `fetch(*.example.com)`.

use super::access::Host;
use super::command_pattern::wildcard_matches;

/// A host's name, in which `*` stands for any text, with an optional port.
#[derive(Debug, Clone)]
pub(super) struct HostPattern {
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    pub(super) fn parse(typed: &str) -> Result<Self, String> {
        let typed = typed.to_lowercase();
        let host = typed.split_once("://").map_or(typed.trim_start_matches("domain:"), |(_, rest)| rest);
        let host = host.trim_end_matches("/*").trim_end_matches('/');
        if host.contains(['/', ' ']) {
            return Err("the pattern must be a host, such as docs.rs or *.example.com".into());
        }
        if let Some((name, port)) = host.rsplit_once(':')
            && let Ok(port) = port.parse()
        {
            return Ok(Self { name: name.trim_end_matches('.').into(), port: Some(port) });
        }
        Ok(Self { name: host.trim_end_matches('.').into(), port: None })
    }

    /// Whether the pattern covers `host` in a deny or ask rule.
    pub(super) fn denies(&self, host: &Host) -> bool {
        self.port.is_none_or(|port| port == host.port) && wildcard_matches(&self.name, &host.name)
    }

    /// Whether the pattern covers `host` in an allow rule. One that starts with `*` allows only public hosts.
    pub(super) fn allows(&self, host: &Host) -> bool {
        self.denies(host) && !(host.is_private && self.name.starts_with('*'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_names_a_host_however_it_is_typed() {
        let host = |name: &str, port, is_private| Host { name: name.into(), port, is_private };
        let allows = |pattern, host: Host| HostPattern::parse(pattern).unwrap().allows(&host);
        for typed in ["docs.rs", "Docs.RS.", "https://docs.rs/", "domain:docs.rs", "*.rs", "docs.rs:443"] {
            assert!(allows(typed, host("docs.rs", 443, false)), "{typed}");
        }
        assert!(!allows("docs.rs", host("docs.rs.example", 443, false)));
        assert!(allows("[::1]:80", host("[::1]", 80, true)) && !allows("localhost:80", host("localhost", 81, true)));
        assert!(allows("10.*", host("10.0.0.9", 80, true)) && !allows("*", host("10.0.0.9", 80, true)));
        assert!(HostPattern::parse("docs.rs/serde").is_err());
    }
}
