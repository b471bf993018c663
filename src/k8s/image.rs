//! Image references, read as a container runtime reads them.

pub const DEFAULT_REGISTRY: &str = "docker.io";
pub const HUB_API: &str = "registry-1.docker.io";
pub const HTTPS_PORT: u16 = 443;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image<'a> {
    /// Host and port; `docker.io` where it is implied.
    pub registry: &'a str,
    /// The repository as written, without the `library/` that Docker Hub implies.
    pub repository: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    /// `None` if a runtime would refuse the reference.
    pub fn parse(reference: &'a str) -> Option<Image<'a>> {
        let (named, digest) = reference
            .split_once('@')
            .map_or((reference, None), |(a, b)| (a, Some(b)));
        let (name, tag) = match named.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (named, None),
        };
        let (registry, repository) = match name.split_once('/') {
            Some(("index.docker.io", repository)) => (DEFAULT_REGISTRY, repository),
            Some((host, repository)) if looks_like_host(host) => (host, repository),
            _ => (DEFAULT_REGISTRY, name),
        };
        let valid = is_registry(registry)
            && repository.len() <= 255
            && repository.split('/').all(is_path_segment)
            && tag.is_none_or(is_tag)
            && digest.is_none_or(is_digest);
        valid.then_some(Image {
            registry,
            repository,
            tag,
            digest,
        })
    }

    /// The repository's path segments, with the implied `library`.
    pub fn segments(self) -> impl Iterator<Item = &'a str> {
        let official = self.registry == DEFAULT_REGISTRY && !self.repository.contains('/');
        official
            .then_some("library")
            .into_iter()
            .chain(self.repository.split('/'))
    }

    /// Tagged `latest`, or with neither tag nor digest.
    pub fn is_latest(self) -> bool {
        self.tag
            .map_or(self.digest.is_none(), |tag| tag == "latest")
    }
}

/// Whether the first segment of a name is a registry rather than a Docker Hub account.
pub fn looks_like_host(segment: &str) -> bool {
    segment == "localhost"
        || segment.contains(|c: char| c == '.' || c == ':' || c.is_ascii_uppercase())
}

pub fn is_registry(registry: &str) -> bool {
    let host = match registry.rsplit_once(':') {
        Some((host, port))
            if !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            host
        }
        _ => registry,
    };
    match host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
    {
        Some(address) => {
            !address.is_empty()
                && address
                    .bytes()
                    .all(|byte| byte.is_ascii_hexdigit() || byte == b':')
        }
        None => host
            .split('.')
            .all(|label| super::names::is_made_of(label, u8::is_ascii_alphanumeric, b"-")),
    }
}

/// A host and its port, which is that of HTTPS unless it is written.
pub fn split_port(registry: &str) -> Option<(&str, u16)> {
    match registry.rsplit_once(':') {
        Some((host, port)) if !registry.ends_with(']') => Some((host, port.parse().ok()?)),
        _ => Some((registry, HTTPS_PORT)),
    }
}

/// Docker Hub goes by three names, of which references and Docker configs use any.
pub fn usual_name(host: &str) -> &str {
    let is_hub = ["index.docker.io", HUB_API]
        .iter()
        .any(|name| host.eq_ignore_ascii_case(name));
    if is_hub { DEFAULT_REGISTRY } else { host }
}

/// One spelling for all that lead to the same host and port.
pub fn usual_spelling(registry: &str) -> String {
    match split_port(registry) {
        Some((host, HTTPS_PORT)) => usual_name(host).to_ascii_lowercase(),
        Some((host, port)) => format!("{}:{port}", host.to_ascii_lowercase()),
        None => registry.into(),
    }
}

pub fn is_path_segment(segment: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator =
        |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    segment.starts_with(is_plain)
        && segment.ends_with(is_plain)
        && segment.split(is_plain).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

pub fn is_digest(digest: &str) -> bool {
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!(
            (algorithm, hex.len()),
            ("sha256", 64) | ("sha384", 96) | ("sha512", 128)
        ) && hex
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn full_name(reference: &str) -> String {
        let image = Image::parse(reference).unwrap();
        format!(
            "{}/{}",
            image.registry,
            image.segments().collect::<Vec<_>>().join("/")
        )
    }

    #[test]
    fn implied_parts_are_those_of_a_runtime() {
        assert_eq!(full_name("nginx"), "docker.io/library/nginx");
        assert_eq!(
            full_name("index.docker.io/nginx:1"),
            "docker.io/library/nginx"
        );
        assert_eq!(full_name("team/app:1"), "docker.io/team/app");
        assert_eq!(full_name("localhost/app"), "localhost/app");
        assert_eq!(
            full_name("example.com:5000/a/b__c:1"),
            "example.com:5000/a/b__c"
        );
        assert_eq!(full_name("[::1]:5000/app"), "[::1]:5000/app");
        assert_eq!(
            full_name("example.com:5000"),
            "docker.io/library/example.com"
        );
    }

    #[test]
    fn latest_is_a_tag_or_the_lack_of_any_version() {
        let pinned = format!("app@sha256:{}", "a".repeat(64));
        for (reference, latest) in [
            ("app", true),
            ("a.b:1/app", true),
            ("app:latest", true),
            ("app:1", false),
            (&pinned, false),
        ] {
            assert_eq!(
                Image::parse(reference).unwrap().is_latest(),
                latest,
                "{reference}"
            );
        }
    }

    #[test]
    fn malformed_references_are_refused() {
        for reference in [
            "",
            "App",
            "a//b",
            "a:",
            "a@sha256:12",
            "a b",
            "https://a.b/c",
            "a.b/../c",
            "a.b:x/c",
        ] {
            assert_eq!(Image::parse(reference), None, "{reference}");
        }
    }
}
