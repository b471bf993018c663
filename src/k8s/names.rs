//! Kubernetes' rules for names and labels.

use super::{Invalid, require};
use crate::json::FieldPath;

/// Starts and ends with a `plain` byte, and holds only those and the `inner` ones.
pub(super) fn is_made_of(text: &str, plain: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(plain)
        && bytes.last().is_some_and(plain)
        && bytes.iter().all(|byte| plain(byte) || inner.contains(byte))
}

fn is_lower_alphanumeric(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_made_of(text, is_lower_alphanumeric, b"-")
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253
        && text
            .split('.')
            .all(|label| is_made_of(label, is_lower_alphanumeric, b"-"))
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_made_of(text, u8::is_ascii_alphanumeric, b"-_.")
}

pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text
        .split_once('/')
        .map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

pub fn is_port_name(text: &str) -> bool {
    text.len() <= 15
        && is_dns_label(text)
        && !text.contains("--")
        && text.contains(|c: char| c.is_ascii_lowercase())
}

/// A key of a Secret or ConfigMap.
pub fn is_data_key(text: &str) -> bool {
    (1..=253).contains(&text.len())
        && text != "."
        && !text.starts_with("..")
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

pub fn is_env_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| (b' '..=b'~').contains(&byte) && byte != b'=')
}

/// Checks the name of a container, volume or namespace.
pub fn require_dns_label(text: &str, field: impl Into<FieldPath>) -> Result<(), Invalid> {
    require(
        is_dns_label(text),
        field,
        "must be 1 to 63 lower-case letters, digits or inner dashes",
    )
}

/// Checks the name of an object.
pub fn require_object_name(text: &str, field: impl Into<FieldPath>) -> Result<(), Invalid> {
    require(
        is_dns_subdomain(text),
        field,
        "must be 1 to 253 lower-case letters, digits, or inner dashes and dots",
    )
}

pub fn require_data_key(text: &str, field: impl Into<FieldPath>) -> Result<(), Invalid> {
    require(is_data_key(text), field, "a key is letters, digits and -_.")
}

pub fn require_env_name(text: &str, field: impl Into<FieldPath>) -> Result<(), Invalid> {
    require(
        is_env_name(text),
        field,
        "must be printable ASCII without =",
    )
}

pub fn require_label_key(text: &str, field: impl Into<FieldPath>) -> Result<(), Invalid> {
    let rule = "must be a label key: an optional DNS prefix and a slash, then up to 63 letters, digits or inner -_.";
    require(is_label_key(text), field, rule)
}

pub fn require_label_value(text: &str, field: impl Into<FieldPath>) -> Result<(), Invalid> {
    require(
        is_label_value(text),
        field,
        "must be a label value: up to 63 letters, digits or inner -_.",
    )
}
