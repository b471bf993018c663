//! A MinIO tenant: a StatefulSet for each pool, three Services and a certificate.

mod endpoints;
mod layout;
mod pool;
mod security;
mod services;
mod settings;
mod tls;

use super::Under;
use super::application::Application;
use super::companion::Companion;
use super::settings::{decode, given, require_policy_name, require_room};
use crate::json::Json;
use crate::k8s::{Invalid, names, require};
use crate::model::Origin;
use settings::Pool;
pub use settings::Tenant;

const TENANT_LABEL: &str = "v1.min.io/tenant";
const CONSOLE_LABEL: &str = "v1.min.io/console";
const CLIENT_SERVICE: &str = "minio";
const API_PORT: u16 = 9000;
const SFTP_PORT: u16 = 8022;
/// Each may get a name in the certificate.
const MOST_SERVERS: usize = 4096;
/// Any longer, and the revision label that Kubernetes gives a StatefulSet's pods is invalid.
const LONGEST_STATEFUL_SET: usize = 52;

/// The settings, with all that follows from them for the whole tenant.
struct Minio<'a> {
    origin: &'a Origin,
    name: &'a str,
    namespace: String,
    tenant: Tenant,
}

pub fn compile(settings: &Json, origin: &Origin) -> Result<Application, Invalid> {
    let mut application = Application::new(origin, "pool");
    let mut tenant: Tenant = decode(settings, settings::UNSUPPORTED)?;
    for (index, pool) in tenant
        .pools
        .iter_mut()
        .enumerate()
        .filter(|(_, pool)| pool.name.is_empty())
    {
        pool.name = format!("ss-{index}");
    }
    let minio = Minio {
        origin,
        name: &origin.name,
        namespace: application.namespace().into(),
        tenant,
    };
    minio.check()?;

    let shared = minio.shared()?;
    for (index, pool) in minio.tenant.pools.iter().enumerate() {
        let part = minio.part(index, pool, &shared)?;
        application
            .add_part(part)
            .under(format!("pools[{index}]"))?;
    }
    let account = minio
        .tenant
        .service_account_name
        .is_empty()
        .then(|| minio.service_account());
    let account = account.as_deref().map(Companion::service_account);
    for companion in account
        .into_iter()
        .chain(minio.services()?)
        .chain(minio.auto_certificate()?)
    {
        application.add_companion(companion)?;
    }
    Ok(application)
}

impl Minio<'_> {
    fn check(&self) -> Result<(), Invalid> {
        let tenant = &self.tenant;
        require_policy_name(self.origin, LONGEST_STATEFUL_SET - "-p".len())?;
        let starts_with_letter = self
            .name
            .starts_with(|first: char| first.is_ascii_lowercase());
        require(
            starts_with_letter,
            "",
            "the policy's name must start with a letter, since Services are named after it",
        )?;
        require(!tenant.image.is_empty(), "image", "is required")?;
        require(
            !tenant.configuration.name.is_empty(),
            "configuration.name",
            "is required",
        )?;
        names::require_object_name(&tenant.configuration.name, "configuration.name")?;
        names::require_object_name(self.domain(), "clusterDomain")?;
        require(
            self.has_tls() || !tenant.features.enable_sftp,
            "features.enableSFTP",
            "needs TLS for its host key; set requestAutoCert or externalCertSecret",
        )?;
        // MinIO reads braces as a range, and the operator's sidecar splits at spaces.
        let is_plain = |path: &str| {
            !path.contains(|c: char| c.is_whitespace() || c.is_control() || "{}:?#%$".contains(c))
                && path.split('/').all(|segment| segment != "..")
        };
        let rule = "without .., spaces or any of {}:?#%$";
        let is_absolute = self.mount_path().starts_with('/');
        require(
            is_absolute && is_plain(self.mount_path()),
            "mountPath",
            format!("must be a path below / {rule}"),
        )?;
        require(
            is_plain(&tenant.sub_path),
            "subPath",
            format!("must be a path {rule}"),
        )?;
        require(!tenant.pools.is_empty(), "pools", "needs at least one pool")?;
        for (index, pool) in tenant.pools.iter().enumerate() {
            self.check_pool(pool).under(format!("pools[{index}]"))?;
        }
        let servers = tenant.pools.iter().map(|pool| pool.servers as usize).sum();
        require_room(servers, MOST_SERVERS, "servers").under("pools")
    }

    fn check_pool(&self, pool: &Pool) -> Result<(), Invalid> {
        names::require_dns_label(&pool.name, "name")?;
        let name = self.stateful_set(pool);
        let rule = format!(
            "gives the StatefulSet {name:?}, which is over {LONGEST_STATEFUL_SET} characters"
        );
        require(name.len() <= LONGEST_STATEFUL_SET, "name", rule)?;
        require(
            (1..=1024).contains(&pool.servers),
            "servers",
            "must be from 1 to 1024",
        )?;
        require(
            (1..=256).contains(&pool.volumes_per_server),
            "volumesPerServer",
            "must be from 1 to 256",
        )?;
        require(
            pool.servers == 1 || pool.servers * pool.volumes_per_server >= 4,
            "volumesPerServer",
            "a pool of 2 or 3 servers needs at least 4 volumes in all",
        )
    }

    fn has_auto_certificate(&self) -> bool {
        self.tenant.request_auto_cert.unwrap_or(true)
    }

    fn has_tls(&self) -> bool {
        self.has_auto_certificate() || !self.tenant.external_cert_secret.is_empty()
    }

    fn scheme(&self) -> &'static str {
        if self.has_tls() { "https" } else { "http" }
    }

    fn console_port(&self) -> u16 {
        if self.has_tls() { 9443 } else { 9090 }
    }

    fn domain(&self) -> &str {
        given(&self.tenant.cluster_domain).unwrap_or("cluster.local")
    }

    fn mount_path(&self) -> &str {
        given(&self.tenant.mount_path)
            .unwrap_or("/export")
            .trim_end_matches('/')
    }

    fn service_account(&self) -> String {
        given(&self.tenant.service_account_name)
            .map_or_else(|| format!("{}-sa", self.name), String::from)
    }

    fn stateful_set(&self, pool: &Pool) -> String {
        format!("{}-{}", self.name, pool.name)
    }

    fn headless_service(&self) -> String {
        format!("{}-hl", self.name)
    }

    fn console_service(&self) -> String {
        format!("{}-console", self.name)
    }

    /// The name of the volume of certificates, and of the automatic certificate's Secret.
    fn tls_name(&self) -> String {
        format!("{}-tls", self.name)
    }
}
