//! The values that flags take.

use std::time::Duration;

use crate::json::{Json, Text};
use crate::k8s::names;

pub const DEFAULT_NAMESPACE: &str = "default";

pub fn namespace(text: &str) -> Result<String, &'static str> {
    names::is_dns_label(text)
        .then(|| text.into())
        .ok_or("a namespace's name is a DNS label, such as shop")
}

pub fn label(text: &str) -> Result<(Text, Json), &'static str> {
    let pair = text
        .split_once('=')
        .filter(|(key, value)| names::is_label_key(key) && names::is_label_value(value));
    pair.map(|(key, value)| (key.into(), value.into()))
        .ok_or("write a label as KEY=VALUE, such as team=shop")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text
        .parse::<jiff::SignedDuration>()
        .ok()
        .and_then(|signed| signed.try_into().ok());
    parsed.ok_or("expected a duration such as 90s, 5m or 720h")
}
