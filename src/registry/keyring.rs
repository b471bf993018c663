//! Credentials from Docker configs, matched to images as the kubelet matches them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use hyper::header::HeaderValue;
use serde::Deserialize;

use super::listing::HostOrigin;
use crate::k8s::image::{split_port, usual_name};

/// A pull secret may hold a megabyte, but no registry takes a header of that size.
const LONGEST_CREDENTIAL: usize = 16 << 10;

/// The entries of one Docker config. It has no `Debug`, so that it cannot be logged.
#[derive(Default, Deserialize)]
pub struct Keyring {
    #[serde(default)]
    auths: BTreeMap<String, Login>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
}

/// It says only where, because serde's own message may quote a password.
#[derive(Debug, thiserror::Error)]
#[error("not a Docker config: see line {line}, column {column}")]
pub struct NotADockerConfig {
    line: usize,
    column: usize,
}

impl From<serde_json::Error> for NotADockerConfig {
    fn from(error: serde_json::Error) -> Self {
        NotADockerConfig {
            line: error.line(),
            column: error.column(),
        }
    }
}

impl Keyring {
    /// Reads a `config.json`, which is also the content of a `kubernetes.io/dockerconfigjson` Secret.
    pub fn parse(json: &[u8]) -> Result<Keyring, NotADockerConfig> {
        Ok(serde_json::from_slice(json)?)
    }

    /// Reads the content of a `kubernetes.io/dockercfg` Secret.
    pub fn parse_legacy(json: &[u8]) -> Result<Keyring, NotADockerConfig> {
        let auths = serde_json::from_slice(json)?;
        Ok(Keyring { auths })
    }

    /// The `Authorization` values for a repository, those of longer paths first.
    pub(super) fn credentials(&self, origin: &HostOrigin, repository: &str) -> Vec<HeaderValue> {
        let origin = origin.to_string();
        let entries = self.auths.iter().map(|(key, login)| (scope(key), login));
        let mut matching: Vec<_> = entries
            .filter(|((host, path), _)| {
                repository.starts_with(path) && host_matches(host, usual_name(&origin))
            })
            .collect();
        matching.sort_by(|(a, _), (b, _)| b.cmp(a));
        let headers = matching.into_iter().filter_map(|(_, login)| login.header());
        headers.collect()
    }
}

impl Login {
    fn header(&self) -> Option<HeaderValue> {
        let pair = match self.auth.as_deref() {
            None | Some("") => {
                let user = self.username.as_deref().unwrap_or_default();
                format!("{user}:{}", self.password.as_deref()?).into_bytes()
            }
            // The base64 program breaks long lines, and the kubelet accepts that.
            Some(encoded) => STANDARD_PAD_INDIFFERENT
                .decode(encoded.replace(['\r', '\n'], ""))
                .ok()?,
        };
        (pair.len() <= LONGEST_CREDENTIAL)
            .then(|| authorization("Basic", &STANDARD.encode(pair)))?
    }
}

pub(super) fn authorization(scheme: &str, secret: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme} {secret}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The host and the path that an entry's key stands for.
fn scope(key: &str) -> (&str, &str) {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest);
    let (host, path) = key.split_once('/').unwrap_or((key, ""));
    let below_api = path.strip_prefix("v1/").or(path.strip_prefix("v2/"));
    (usual_name(host), below_api.unwrap_or(path))
}

fn host_matches(pattern: &str, host: &str) -> bool {
    let both = split_port(pattern).zip(split_port(host));
    both.is_some_and(|((pattern, pattern_port), (host, port))| {
        let (patterns, labels) = (pattern.split('.'), host.split('.'));
        pattern_port == port
            && patterns.clone().count() == labels.clone().count()
            && (patterns.zip(labels))
                .all(|(pattern, label)| label_matches(&pattern.to_ascii_lowercase(), label))
    })
}

fn label_matches(pattern: &str, label: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == label;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = (label.strip_prefix(first)).and_then(|label| label.strip_suffix(last));
    between.is_some_and(|between| {
        let mut parts = middle.split('*');
        let left = parts.try_fold(between, |left, part| Some(left.split_once(part)?.1));
        left.is_some()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn logins(keyring: &Keyring, place: &str) -> Vec<String> {
        let (host, repository) = place.split_once('/').unwrap();
        let origin = HostOrigin::of(&format!("https://{host}").parse().unwrap()).unwrap();
        let decode = |header: &HeaderValue| STANDARD.decode(&header.as_bytes()[6..]).unwrap();
        let credentials = keyring.credentials(&origin, repository);
        let pairs = credentials.iter().map(decode);
        pairs.map(|pair| String::from_utf8(pair).unwrap()).collect()
    }

    fn keyring(auths: serde_json::Value) -> Keyring {
        Keyring::parse(json!({"auths": auths}).to_string().as_bytes()).unwrap()
    }

    #[test]
    fn keys_match_as_for_the_kubelet() {
        for (key, place, expected) in [
            ("a.test", "a.test/web", true),
            ("https://a.test/v2/", "a.test/web", true),
            (
                "https://index.docker.io/v1/",
                "registry-1.docker.io/a/b",
                true,
            ),
            ("docker.io/a", "registry-1.docker.io/a/b", true),
            ("a.test/we", "a.test/web", true),
            ("*.a.test", "eu.a.test/web", true),
            ("e*-*t.a.test:5000", "eu-west.a.test:5000/web", true),
            ("e*-*t.a.test", "east.a.test/web", false),
            ("*.test", "eu.a.test/web", false),
            ("*.a.test", "a.test/web", false),
            ("a.test", "a.test:5000/web", false),
            ("a.test", "a.test.b.test/web", false),
            ("a.test/team", "a.test/web", false),
            ("https://index.docker.io/v1/", "mirror.test/a/b", false),
        ] {
            let keyring = keyring(json!({key: {"username": "u", "password": "p"}}));
            assert_eq!(
                logins(&keyring, place) == ["u:p"],
                expected,
                "{key} {place}"
            );
        }
    }

    #[test]
    fn longer_paths_come_first_and_empty_entries_give_nothing() {
        let keyring = keyring(json!({
            "https://a.test": {"auth": "YTpi\nYw", "username": "not", "password": "this"},
            "a.test/team": {"username": "team", "password": "p"},
            "a.test/team/web": {},
        }));
        assert_eq!(logins(&keyring, "a.test/team/web"), ["team:p", "a:bc"]);
    }

    #[test]
    fn the_legacy_form_has_no_wrapper() {
        let keyring = Keyring::parse_legacy(br#"{"a.test": {"auth": "YTpi"}}"#).unwrap();
        assert_eq!(logins(&keyring, "a.test/web"), ["a:b"]);
    }

    #[test]
    fn an_error_quotes_nothing() {
        let error = Keyring::parse(br#"{"auths": {"a.test": "hunter2"}}"#).err();
        let expected = "not a Docker config: see line 1, column 30";
        assert_eq!(error.unwrap().to_string(), expected);
    }
}
