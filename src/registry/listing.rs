//! The operator's list of registries.

use std::fmt;
use std::str::FromStr;

use hyper::Uri;

use crate::k8s::image::{
    self, DEFAULT_REGISTRY, HTTPS_PORT, HUB_API, Image, split_port, usual_name,
};

const HUB_REALM: &str = "auth.docker.io";
const FORM: &str = "write HOST[:PORT], then =MIRROR[/PATH] if a mirror is to be asked instead, \
                    then +HOST[:PORT] for each host that it sends clients to; no scheme or wildcard";

/// A host and port that speak HTTPS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct HostOrigin {
    host: String,
    port: u16,
}

impl HostOrigin {
    /// `None` unless the URL is HTTPS and has no user in it.
    pub(super) fn of(url: &Uri) -> Option<HostOrigin> {
        let authority = url.authority()?.as_str();
        (url.scheme_str() == Some("https")).then(|| HostOrigin::parse(authority))?
    }

    fn parse(text: &str) -> Option<HostOrigin> {
        let (host, port) = split_port(text)?;
        (text.len() <= 260 && image::is_registry(text)).then(|| HostOrigin {
            host: host.to_ascii_lowercase(),
            port,
        })
    }

    fn is(&self, text: &str) -> bool {
        split_port(text)
            .is_some_and(|(host, port)| port == self.port && host.eq_ignore_ascii_case(&self.host))
    }
}

impl fmt::Display for HostOrigin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.port {
            HTTPS_PORT => f.write_str(&self.host),
            port => write!(f, "{}:{port}", self.host),
        }
    }
}

/// One entry of `--registries`: `HOST[=MIRROR[/PATH]][+HOST]...`.
#[derive(Clone, Debug)]
pub struct ListedRegistry {
    /// The host as image references have it.
    pub(super) name: HostOrigin,
    /// The host that is asked.
    pub(super) api: HostOrigin,
    /// What a mirror puts before each repository.
    prefix: Vec<String>,
    /// Its token service, and storage at a private address.
    partners: Vec<HostOrigin>,
}

impl ListedRegistry {
    pub(super) fn is_named(&self, registry: &str) -> bool {
        split_port(registry).is_some_and(|(host, port)| {
            port == self.name.port && usual_name(host).eq_ignore_ascii_case(&self.name.host)
        })
    }

    /// The image's repository on the host that is asked.
    pub(super) fn repository(&self, image: Image) -> String {
        let mut segments: Vec<_> = self.prefix.iter().map(String::as_str).collect();
        for segment in image.segments() {
            segments.push(segment);
        }
        segments.join("/")
    }

    pub(super) fn origins(&self) -> impl Iterator<Item = &HostOrigin> {
        std::iter::once(&self.api).chain(&self.partners)
    }

    fn parse(text: &str) -> Option<ListedRegistry> {
        let mut hosts = text.split('+');
        let registry = hosts.next()?;
        let mut partners: Vec<_> = hosts.map(HostOrigin::parse).collect::<Option<_>>()?;
        let (name, source) = registry.split_once('=').unwrap_or((registry, registry));
        let mut path = source.split('/');
        let mut api = HostOrigin::parse(usual_name(path.next()?))?;
        if api.is(DEFAULT_REGISTRY) {
            api = HostOrigin::parse(HUB_API)?;
            partners.push(HostOrigin::parse(HUB_REALM)?);
        }
        let prefix = path.map(|segment| image::is_path_segment(segment).then(|| segment.into()));
        Some(ListedRegistry {
            name: HostOrigin::parse(usual_name(name)).filter(|_| image::looks_like_host(name))?,
            api,
            prefix: prefix.collect::<Option<_>>()?,
            partners,
        })
    }
}

impl FromStr for ListedRegistry {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<ListedRegistry, &'static str> {
        ListedRegistry::parse(text).ok_or(FORM)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(entry: &str, reference: &str) -> Option<String> {
        let (listed, image) = (ListedRegistry::parse(entry)?, Image::parse(reference)?);
        let place = format!("{}/{}", listed.api, listed.repository(image));
        listed.is_named(image.registry).then_some(place)
    }

    #[test]
    fn an_image_is_sought_where_its_entry_says() {
        for (entry, reference, expected) in [
            ("docker.io", "web", Some("registry-1.docker.io/library/web")),
            ("index.docker.io", "a/b", Some("registry-1.docker.io/a/b")),
            (
                "docker.io=m.test/hub",
                "web",
                Some("m.test/hub/library/web"),
            ),
            ("a.test", "A.test:443/web", Some("a.test/web")),
            ("[::1]:5000", "[::1]:5000/web", Some("[::1]:5000/web")),
            ("a.test", "a.test:5000/web", None),
            ("a.test", "a.test.b.test/web", None),
            ("a.test+b.test", "b.test/web", None),
            ("a.test=b.test", "b.test/web", None),
        ] {
            assert_eq!(place(entry, reference).as_deref(), expected, "{entry}");
        }
    }

    #[test]
    fn only_docker_hub_itself_has_its_token_service_as_a_partner() {
        let origins = |entry: &str| -> Vec<_> {
            let listed = ListedRegistry::parse(entry).unwrap();
            listed.origins().map(HostOrigin::to_string).collect()
        };
        assert_eq!(origins("docker.io"), [HUB_API, HUB_REALM]);
        assert_eq!(origins("docker.io=m.test+t.test:8"), ["m.test", "t.test:8"]);
    }

    #[test]
    fn malformed_entries_are_refused() {
        for entry in [
            "",
            "hub",
            "https://a.test",
            "*.a.test",
            "a.test/path",
            "a.test:70000",
            "a.test=",
            "a.test=b.test/../c",
            "a.test+",
            "me@a.test",
        ] {
            assert_eq!(
                entry.parse::<ListedRegistry>().unwrap_err(),
                FORM,
                "{entry}"
            );
        }
    }
}
