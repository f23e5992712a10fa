//! Parses web addresses, and tells which of them are private: on this machine or its local network.

use std::net::{IpAddr, Ipv4Addr};

use crush_domain::permission::Host;
use crush_net::Url;
use crush_ports::tool::ToolError;

const MAX_URL_BYTES: usize = 16 << 10;

pub(crate) fn parse(text: &str) -> Result<Url, ToolError> {
    if text.len() > MAX_URL_BYTES {
        return Err(format!("The url is over {} KiB. Shorten it.", MAX_URL_BYTES >> 10).into());
    }
    match Url::parse(text.trim()) {
        Ok(url) if is_web(&url) => Ok(url),
        _ => Err("The url must be a whole address that starts with http:// or https://.".into()),
    }
}

pub(crate) fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Returns the host as permission rules see it. It goes by the URL's text alone, and looks up no name.
pub(crate) fn host(url: &Url) -> Host {
    let name = url.host_str().unwrap_or_default().trim_end_matches('.');
    let is_private =
        crush_net::is_loopback(url) || crush_net::is_link_local(url) || literal_ip(url).is_some_and(is_private);
    Host { name: name.into(), port: url.port_or_known_default().unwrap_or_default(), is_private }
}

/// Returns the URL's host if it is written as an IP address.
pub(crate) fn literal_ip(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

/// Whether the address is outside the public internet.
pub(crate) fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => is_private_v4(v4),
        IpAddr::V6(v6) => match v6.segments() {
            // This prefix marks an IPv4 address behind a NAT64 translator.
            [0x64, 0xff9b, ..] => is_private_v4(Ipv4Addr::from(v6.to_bits() as u32)),
            // All public IPv6 addresses are in 2000::/3.
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    // These ranges are "this network", multicast and above, carrier-grade NAT, and protocol assignments.
    let is_shared_or_reserved = matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _]);
    address.is_loopback() || address.is_private() || address.is_link_local() || is_shared_or_reserved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_host_is_known_however_it_is_written() {
        let is_private = |name: &str| host(&parse(&format!("http://{name}/")).unwrap()).is_private;
        let private = "localhost. a.localhost 127.1 2130706433 0x7f.1 0 10.0.0.9 172.16.0.1 192.168.1.1 169.254.1.1 \
            100.100.1.1 [::1] [::] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1] docs.rs@10.0.0.1";
        for name in private.split(' ') {
            assert!(is_private(name), "{name}");
        }
        for name in ["docs.rs", "8.8.8.8", "[2606:4700::1]", "localhost.example"] {
            assert!(!is_private(name), "{name}");
        }
        assert!(parse("file:///etc/passwd").is_err());
        assert!(parse("docs.rs").is_err());
    }
}
