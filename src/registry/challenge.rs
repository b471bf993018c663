//! What a 401 asks for.

use hyper::HeaderMap;
use hyper::header::WWW_AUTHENTICATE;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Challenge {
    Basic,
    Bearer {
        realm: String,
        service: Option<String>,
    },
}

impl Challenge {
    /// A token is preferred where both are offered, because it also works without a password.
    pub(super) fn of(headers: &HeaderMap) -> Option<Challenge> {
        let offers = headers.get_all(WWW_AUTHENTICATE).iter();
        offers
            .filter_map(|offer| Challenge::parse(offer.to_str().ok()?))
            .min_by_key(|challenge| *challenge == Challenge::Basic)
    }

    fn parse(text: &str) -> Option<Challenge> {
        let (scheme, parameters) = text.split_once(' ').unwrap_or((text, ""));
        match scheme.to_ascii_lowercase().as_str() {
            "basic" => Some(Challenge::Basic),
            "bearer" => Some(Challenge::Bearer {
                realm: parameter(parameters, "realm")?.into(),
                service: parameter(parameters, "service").map(Into::into),
            }),
            _ => None,
        }
    }
}

fn parameter<'a>(mut text: &'a str, wanted: &str) -> Option<&'a str> {
    loop {
        let (name, rest) = text.split_once('=')?;
        let (value, rest) = match rest.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_once(',').unwrap_or((rest, "")),
        };
        if name.trim_matches([' ', ',']).eq_ignore_ascii_case(wanted) {
            return Some(value.trim());
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_come_in_any_order_and_quoting() {
        for text in [
            r#"Bearer realm="https://a.test/t?x=1",service="s""#,
            r#"bearer scope="repository:a:pull,realm=no", Service=s, realm="https://a.test/t?x=1""#,
        ] {
            let expected = Challenge::Bearer {
                realm: "https://a.test/t?x=1".into(),
                service: Some("s".into()),
            };
            assert_eq!(Challenge::parse(text), Some(expected), "{text}");
        }
        assert_eq!(
            Challenge::parse(r#"Basic realm="a""#),
            Some(Challenge::Basic)
        );
        assert_eq!(Challenge::parse(r#"Bearer realm="open"#), None);
        assert_eq!(Challenge::parse("Negotiate"), None);
    }
}
