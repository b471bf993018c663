//! Proxy variables, in both letter cases.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Step, literal};
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::{Invalid, names, require};
use crate::model::KeyPath;
use crate::{array, object};

/// Names that are inside the cluster or the pod. Loopback is also spelt out, for clients that know no CIDR.
const ALWAYS_DIRECT: [&str; 9] = [
    "127.0.0.1/8",
    "localhost",
    ".local",
    ".local.",
    "kubernetes",
    ".default",
    ".svc",
    "127.0.0.1",
    "::1",
];

/// Where clouds' agents on the node hand out credentials. No proxy can reach them.
const LINK_LOCAL: [&str; 7] = [
    "169.254.0.0/16",
    "169.254.169.254",
    "169.254.170.2",
    "169.254.170.23",
    "fd00:ec2::254",
    "fd00:ec2::23",
    "metadata.google.internal",
];

/// HTTP_PROXY, HTTPS_PROXY and NO_PROXY, in both letter cases, for every container, injected ones too. With
/// neither http nor https nothing is set.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Proxy {
    /// The proxy's URL for plain HTTP.
    pub http: Option<String>,
    /// The proxy's URL for HTTPS.
    pub https: Option<String>,
    /// Hosts, suffixes and CIDRs to reach directly, beside loopback, link-local addresses, the cluster's names and the API server.
    pub no_proxy: Vec<String>,
    /// The cluster's DNS domain; cluster.local by default.
    pub cluster_domain: Option<String>,
}

/// A variable in its two spellings.
struct Variable {
    names: [String; 2],
    env: Json,
}

impl Variable {
    fn new(name: &str, value: &str) -> Variable {
        let names = [name.to_owned(), name.to_lowercase()];
        let [upper, lower] = names
            .each_ref()
            .map(|name| object! {"name" => name, "value" => literal(value)});
        Variable {
            names,
            env: object! {"env" => array![upper, lower]},
        }
    }

    /// Either spelling in a container keeps both of ours out, or they could disagree.
    fn want<'v>(&'v self, draft: &mut Draft) {
        let mut taken = Vec::new();
        draft.want_containers(|draft, container| {
            let is_own = |name: &&String| container.get("env").named(name).is_set();
            let own = self.names.iter().find(is_own).map(|name| {
                (
                    name,
                    "the container sets this variable, and it is never extended".into(),
                )
            });
            let imported =
                |name: &'v String| Some((name, draft.env_from_obstacle(container, name)?));
            let Some((name, reason)) = own.or_else(|| self.names.iter().find_map(imported)) else {
                return Some(self.env.clone());
            };
            if !draft.is_injected(container.name()) {
                taken.push((KeyPath::in_container(container, &["env", name]), reason));
            }
            None
        });
        for (place, reason) in taken {
            draft.stand_back(place, reason);
        }
    }
}

fn is_proxy_url(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, rest)| {
        let host = rest
            .trim_end_matches('/')
            .rsplit('@')
            .next()
            .unwrap_or_default();
        matches!(scheme, "http" | "https" | "socks5" | "socks5h")
            && url.bytes().all(|byte| byte.is_ascii_graphic())
            && crate::k8s::image::is_registry(host)
    })
}

impl Proxy {
    pub fn compile(&self) -> Result<Step, Invalid> {
        let mut proxies = Vec::new();
        for (field, name, url) in [
            ("http", "HTTP_PROXY", &self.http),
            ("https", "HTTPS_PROXY", &self.https),
        ] {
            let Some(url) = url.as_deref().map(str::trim).filter(|url| !url.is_empty()) else {
                continue;
            };
            require(
                is_proxy_url(url),
                field,
                "must be a URL such as http://proxy:3128",
            )?;
            proxies.push(Variable::new(name, url));
        }
        let domain = self.cluster_domain.as_deref().unwrap_or("cluster.local");
        names::require_object_name(domain, "clusterDomain")?;
        let mut direct: Vec<String> = ALWAYS_DIRECT.map(String::from).into();
        direct.push(format!(".{domain}"));
        direct.extend(LINK_LOCAL.map(String::from));
        for (index, entry) in self.no_proxy.iter().enumerate() {
            for host in entry
                .split(',')
                .map(str::trim)
                .filter(|host| !host.is_empty())
            {
                let is_host = host
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b".-_*:/[]".contains(&byte));
                require(
                    is_host && !host.contains("//"),
                    format!("noProxy[{index}]"),
                    "must be a host, a domain suffix or a CIDR",
                )?;
                if !direct.iter().any(|known| known == host) {
                    direct.push(host.into());
                }
            }
        }
        let list = direct.join(",");
        Ok(Box::new(move |draft| {
            if proxies.is_empty() {
                return;
            }
            proxies.iter().for_each(|variable| variable.want(draft));
            let api_server = draft
                .facts()
                .surroundings()
                .api_server
                .as_deref()
                .filter(|address| !direct.iter().any(|known| known == address));
            let list =
                api_server.map_or_else(|| list.clone(), |address| format!("{list},{address}"));
            Variable::new("NO_PROXY", &list).want(draft);
        }))
    }
}
