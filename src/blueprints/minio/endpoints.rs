//! Where each pool's servers and volumes are, as MinIO is told.

use std::ops::Range;

use super::settings::Pool;
use super::{CLIENT_SERVICE, Minio};
use crate::blueprints::settings::given;
use crate::k8s::{Invalid, names, require};

/// A run of numbers in MinIO's notation.
fn ellipsis(numbers: Range<u32>) -> String {
    match numbers.end - 1 {
        last if last == numbers.start => last.to_string(),
        last => format!("{{{}...{last}}}", numbers.start),
    }
}

impl Minio<'_> {
    /// One for each pool.
    pub(super) fn endpoints(&self) -> Result<Vec<String>, Invalid> {
        if let [pool @ Pool { servers: 1, .. }] = &self.tenant.pools[..] {
            return Ok(vec![self.data_path(pool)]);
        }
        self.templated_hosts()?;
        let endpoint = |(pool, numbers): (&Pool, Range<u32>)| {
            let host = match given(&self.tenant.hosts_template) {
                Some(template) => self.expand(template, pool, &ellipsis(numbers))?,
                None => {
                    let service = self.service_host(&self.headless_service());
                    format!(
                        "{}-{}.{service}",
                        self.stateful_set(pool),
                        ellipsis(0..pool.servers)
                    )
                }
            };
            Ok(format!(
                "{}://{host}{}",
                self.scheme(),
                self.data_path(pool)
            ))
        };
        self.numbered_pools().map(endpoint).collect()
    }

    pub(super) fn service_host(&self, service: &str) -> String {
        format!("{service}.{}.svc.{}", self.namespace, self.domain())
    }

    /// Every server's name under `hostsTemplate`; none without it.
    pub(super) fn templated_hosts(&self) -> Result<Vec<String>, Invalid> {
        let Some(template) = given(&self.tenant.hosts_template) else {
            return Ok(Vec::new());
        };
        let mut hosts = Vec::new();
        for (pool, numbers) in self.numbered_pools() {
            for number in numbers {
                let host = self.expand(template, pool, &number.to_string())?;
                require(
                    names::is_dns_subdomain(&host),
                    "hostsTemplate",
                    "does not give a host name",
                )?;
                require(
                    hosts.last() != Some(&host),
                    "hostsTemplate",
                    "gives two servers one name; use {{.Ellipsis}}",
                )?;
                hosts.push(host);
            }
        }
        Ok(hosts)
    }

    /// Each pool with its servers' numbers, which run on across pools.
    fn numbered_pools(&self) -> impl Iterator<Item = (&Pool, Range<u32>)> {
        self.tenant.pools.iter().scan(0, |next, pool| {
            let first = std::mem::replace(next, *next + pool.servers);
            Some((pool, first..*next))
        })
    }

    fn data_path(&self, pool: &Pool) -> String {
        let volumes = (pool.volumes_per_server > 1).then(|| ellipsis(0..pool.volumes_per_server));
        let folder =
            given(self.tenant.sub_path.trim_matches('/')).map(|folder| format!("/{folder}"));
        format!(
            "{}{}{}",
            self.mount_path(),
            volumes.unwrap_or_default(),
            folder.unwrap_or_default()
        )
    }

    fn expand(&self, template: &str, pool: &Pool, number: &str) -> Result<String, Invalid> {
        let mut pieces = template.split("{{");
        let mut host = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (variable, text) = piece.split_once("}}").unwrap_or_default();
            host += &match variable.trim() {
                ".StatefulSet" => self.stateful_set(pool),
                ".CIService" => CLIENT_SERVICE.into(),
                ".HLService" => self.headless_service(),
                ".Ellipsis" => number.into(),
                ".Domain" => self.domain().into(),
                _ => {
                    let known = "{{.StatefulSet}}, {{.CIService}}, {{.HLService}}, {{.Ellipsis}} and {{.Domain}}";
                    return Err(Invalid::new("hostsTemplate", format!("knows only {known}")));
                }
            };
            host += text;
        }
        Ok(host)
    }
}
