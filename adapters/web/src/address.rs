//! Web addresses, and which of them are private.

use std::net::IpAddr;

use crush_domain::permission::Host;
use crush_net::Url;
use crush_ports::tool::ToolError;

const MAX_BYTES: usize = 16 << 10;

pub(crate) fn parse(typed: &str) -> Result<Url, ToolError> {
    if typed.len() > MAX_BYTES {
        return Err(format!("The url is over {} KiB. Shorten it.", MAX_BYTES >> 10).into());
    }
    let url = Url::parse(typed.trim()).ok().filter(is_web);
    Ok(url.ok_or("The url must be a whole address that starts with http:// or https://.")?)
}

pub(crate) fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub(crate) fn host(url: &Url) -> Host {
    let name = url.host_str().unwrap_or_default().trim_end_matches('.');
    let is_private =
        crush_net::is_loopback(url) || crush_net::is_link_local(url) || literal(url).is_some_and(is_private);
    Host { name: name.into(), port: url.port_or_known_default().unwrap_or_default(), is_private }
}

pub(crate) fn literal(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub(crate) fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(it) => {
            let is_shared_or_reserved = matches!(it.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _]);
            it.is_loopback() || it.is_private() || it.is_link_local() || is_shared_or_reserved
        }
        IpAddr::V6(it) => match it.segments() {
            // An IPv4 address behind a translator.
            [0x64, 0xff9b, ..] => is_private(IpAddr::V4((it.to_bits() as u32).into())),
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_host_is_known_however_it_is_written() {
        let is_private = |name: &str| host(&parse(&format!("http://{name}/")).unwrap()).is_private;
        let private = "localhost. a.localhost 127.1 2130706433 0x7f.1 0 10.0.0.9 172.16.0.1 192.168.1.1 169.254.1.1 \
            100.100.1.1 [::1] [::] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::a00:1] docs.rs@10.0.0.1";
        private.split(' ').for_each(|name| assert!(is_private(name), "{name}"));
        ["docs.rs", "8.8.8.8", "[2606:4700::1]", "localhost.example"]
            .iter()
            .for_each(|it| assert!(!is_private(it), "{it}"));
        assert!(parse("file:///etc/passwd").is_err() && parse("docs.rs").is_err());
    }
}
