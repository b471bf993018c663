//! URLs, read as Go reads them: nothing is normalised, and an absolute path alone is one too.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value::Value::{self, Bool, Text};

/// A path with one of these is not taken to be escaped already.
const UNSAFE: &AsciiSet = &with(CONTROLS, b" \"#<>?\\^`{|}");
const ESCAPED: &AsciiSet = &with(UNSAFE, b"!%'()*[]");

const fn with(set: &AsciiSet, bytes: &[u8]) -> AsciiSet {
    match bytes {
        [first, rest @ ..] => with(&set.add(*first), rest),
        [] => set.add(0),
    }
}

overloads! { meter;
    "url(string) url", [Text(text)] => {
        meter.allocate(text.len())?;
        Value::Url(Url::parse(text).ok_or(Failure::Invalid("the string is not a URL"))?.into())
    };
    "isURL(string) bool", [Text(text)] => Bool(Url::parse(text).is_some());
    ".getScheme(url) string", [Value::Url(url)] => Value::text(&url.scheme, meter)?;
    ".getHost(url) string", [Value::Url(url)] => Value::text(&url.host, meter)?;
    ".getHostname(url) string", [Value::Url(url)] => Value::text(url.name_and_port().0, meter)?;
    ".getPort(url) string", [Value::Url(url)] => Value::text(url.name_and_port().1, meter)?;
    ".getEscapedPath(url) string", [Value::Url(url)] => Value::text(&url.escaped_path(), meter)?;
    ".getQuery(url) map(string, list(string))", [Value::Url(url)] => url.query(meter)?;
}

#[derive(Debug, Default, PartialEq)]
pub struct Url {
    scheme: String,
    host: String,
    path: String,
    query: String,
    /// The text after the scheme, so that URLs that differ elsewhere are not equal.
    rest: String,
}

fn has_sound_escapes(text: &str) -> bool {
    let is_code = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    text.split('%').skip(1).all(is_code)
}

fn is_scheme(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(is_allowed)
}

fn is_host(host: &str) -> bool {
    let after_name = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.rsplit_once(']').map(|(_, after)| after),
        None => Some(host.rfind(':').map_or("", |colon| &host[colon..])),
    };
    let is_port = |after: &str| matches!(after.trim_end_matches(|c: char| c.is_ascii_digit()), ":");
    after_name.is_some_and(|after| after.is_empty() || is_port(after))
        && !host.contains([' ', '#', '%', '\\', '^', '`', '{', '|', '}'])
}

impl Url {
    pub fn parse(text: &str) -> Option<Url> {
        let with_scheme = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme));
        let (scheme, rest) = with_scheme.unwrap_or(("", text));
        let (located, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (host, path) = match located.strip_prefix("//") {
            Some(after) if !scheme.is_empty() => {
                let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
                (authority.rsplit('@').next()?, path)
            }
            _ if located.starts_with('/') => ("", located),
            _ if scheme.is_empty() => return None,
            _ => ("", ""),
        };
        let has_control = text.contains(|c: char| c.is_ascii_control());
        let before_fragment = |part: &str| part.split('#').next().map(String::from);
        let query = if path.contains('#') { "" } else { query };
        let url = Url {
            scheme: scheme.to_ascii_lowercase(),
            host: host.into(),
            path: before_fragment(path)?,
            query: before_fragment(query)?,
            rest: rest.into(),
        };
        (!has_control && is_host(host) && has_sound_escapes(path)).then_some(url)
    }

    pub fn bytes(&self) -> usize {
        self.scheme.len() + self.rest.len()
    }

    fn name_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':');
        let split = split.filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let (name, port) = split.unwrap_or((&self.host, ""));
        let bare = name.strip_prefix('[').and_then(|ip| ip.strip_suffix(']'));
        (bare.unwrap_or(name), port)
    }

    fn escaped_path(&self) -> String {
        if percent_encode(self.path.as_bytes(), UNSAFE).to_string() == self.path {
            return self.path.clone();
        }
        let decoded: Vec<u8> = percent_decode_str(&self.path).collect();
        percent_encode(&decoded, ESCAPED).to_string()
    }

    fn query(&self, meter: &Meter) -> Fallible<Value> {
        meter.work(self.query.len())?;
        let mut values = BTreeMap::<_, Vec<_>>::new();
        let is_sound = |pair: &&str| !pair.contains(';') && has_sound_escapes(pair);
        let pairs = self.query.split('&').filter(is_sound);
        for (key, value) in pairs.flat_map(|pair| form_urlencoded::parse(pair.as_bytes())) {
            meter.allocate(256)?;
            let value = Value::text(&value, meter);
            values.entry(key).or_default().push(value);
        }
        let mut entries = Vec::new();
        for (key, values) in values {
            entries.push((Value::text(&key, meter)?, Value::list(values, meter)?));
        }
        Value::map(entries, meter)
    }
}
