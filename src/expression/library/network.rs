//! IP addresses and CIDR ranges.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use crate::expression::failure::{Failure, Fallible};
use crate::expression::value::Value::{self, *};

overloads! { meter;
    "ip(string) ip", [Text(text)] => Ip(address(text)?);
    "isIP(string) bool", [Text(text)] => Bool(address(text).is_ok());
    "ip.isCanonical(string) bool", [Text(text)] => Bool(address(text)?.to_string() == text.as_str());
    "string(ip) string", [Ip(ip)] => Value::text(&ip.to_string(), meter)?;
    ".family(ip) int", [Ip(ip)] => Int(if ip.is_ipv4() { 4 } else { 6 });
    ".isUnspecified(ip) bool", [Ip(ip)] => Bool(ip.is_unspecified());
    ".isLoopback(ip) bool", [Ip(ip)] => Bool(ip.is_loopback());
    ".isLinkLocalUnicast(ip) bool", [Ip(ip)] => Bool(is_link_local_unicast(ip));
    ".isLinkLocalMulticast(ip) bool", [Ip(ip)] => Bool(is_link_local_multicast(ip));
    ".isGlobalUnicast(ip) bool", [Ip(ip)] => Bool(is_global_unicast(ip));

    "cidr(string) cidr", [Text(text)] => Cidr(range(text)?);
    "isCIDR(string) bool", [Text(text)] => Bool(range(text).is_ok());
    "string(cidr) string", [Cidr(net)] => Value::text(&net.to_string(), meter)?;
    ".ip(cidr) ip", [Cidr(net)] => Ip(net.addr());
    ".masked(cidr) cidr", [Cidr(net)] => Cidr(net.trunc());
    ".prefixLength(cidr) int", [Cidr(net)] => Int(net.prefix_len().into());
    ".containsIP(cidr, ip) bool", [Cidr(net), Ip(ip)] => Bool(net.contains(ip));
    ".containsIP(cidr, string) bool", [Cidr(net), Text(text)] => Bool(net.contains(&address(text)?));
    ".containsCIDR(cidr, cidr) bool", [Cidr(net), Cidr(other)] => Bool(net.contains(other));
    ".containsCIDR(cidr, string) bool", [Cidr(net), Text(text)] => Bool(net.contains(&range(text)?));
}

/// Kubernetes refuses an IPv4 address that is written as an IPv6 one.
fn address(text: &str) -> Fallible<IpAddr> {
    let parsed = text.parse::<IpAddr>().ok();
    let parsed = parsed.filter(|ip| ip.to_canonical() == *ip);
    parsed.ok_or(Failure::Invalid("the string is not an IP address"))
}

fn range(text: &str) -> Fallible<IpNet> {
    let parse = || {
        let (ip, written) = text.split_once('/')?;
        let bits = written.parse::<u8>().ok();
        let bits = bits.filter(|bits| bits.to_string() == written)?;
        IpNet::new(address(ip).ok()?, bits).ok()
    };
    parse().ok_or(Failure::Invalid("the string is not a CIDR range"))
}

fn is_link_local_unicast(ip: &IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(ip: &IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
    }
}

fn is_global_unicast(ip: &IpAddr) -> bool {
    let is_special = ip.is_unspecified() || ip.is_loopback() || ip.is_multicast();
    !is_special && !is_link_local_unicast(ip) && *ip != Ipv4Addr::BROADCAST
}
