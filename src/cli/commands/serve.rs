//! `fitout serve`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use tracing::{Level, warn};

use crate::cli::input::flag_values::{DEFAULT_NAMESPACE, duration, namespace};
use crate::cli::input::policy_files;
use crate::cli::input::registries::RegistryFlags;
use crate::cluster;
use crate::model::facts::NAMESPACE_NAME_LABEL;
use crate::policy::Policy;
use crate::server::{self, Address, log};

const REVIEW_PORT: u16 = 8443;
const ADMIN_PORT: u16 = 8080;
/// Time for a Service to stop sending connections here.
const SHUTDOWN_DELAY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// A policy file or folder, read again when it changes [default without --cluster: the built-in policy]
    #[arg(
        long,
        env = "FITOUT_POLICY",
        value_name = "PATH",
        value_delimiter = ','
    )]
    policy: Vec<PathBuf>,
    /// Where to answer /mutate and /validate, over TLS [default: localhost:8443, or :8443 with --cluster]
    #[arg(long, env = "FITOUT_LISTEN", value_name = "ADDR")]
    listen: Option<Address>,
    /// Where to answer /livez, /readyz and /metrics, in plain HTTP [default: localhost:8080, or :8080 with --cluster]
    #[arg(long, env = "FITOUT_ADMIN_LISTEN", value_name = "ADDR")]
    admin_listen: Option<Address>,
    /// The folder with tls.crt, tls.key and ca.crt, which are made if absent
    #[arg(
        long,
        env = "FITOUT_TLS_DIR",
        value_name = "DIR",
        default_value = "certs"
    )]
    tls_dir: PathBuf,
    /// Require of every client a certificate from one of these authorities
    #[arg(long, env = "FITOUT_CLIENT_CA", value_name = "FILE")]
    client_ca: Option<PathBuf>,
    /// How long new connections are still served after SIGTERM [default: 0s, or 5s with --cluster]
    #[arg(long, env = "FITOUT_SHUTDOWN_DELAY", value_name = "DURATION", value_parser = duration)]
    shutdown_delay: Option<Duration>,
    /// The form of the log, which goes to standard error
    #[arg(
        long,
        env = "FITOUT_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text"
    )]
    log_format: log::LogFormat,
    /// error, warn, info (one line a decision) or debug
    #[arg(
        long,
        env = "FITOUT_LOG_LEVEL",
        value_name = "LEVEL",
        default_value = "info"
    )]
    log_level: Level,
    #[command(flatten)]
    in_cluster: ClusterFlags,
    #[command(flatten)]
    registries: RegistryFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "In a cluster")]
struct ClusterFlags {
    /// Read policies and namespaces from the cluster of the usual kubeconfig or service account
    #[arg(long, env = "FITOUT_CLUSTER")]
    cluster: bool,
    /// Keep the objects that blueprints need, in these namespaces or with none given in all
    #[arg(long, env = "FITOUT_COMPANIONS", value_name = "NAMESPACE", num_args = 0.., value_delimiter = ',', value_parser = namespace)]
    companions: Option<Vec<String>>,
    /// Restart pods when their configuration changes, where a policy asks for it
    #[arg(long, env = "FITOUT_RESTART_ON_CHANGE")]
    restart_on_change: bool,
    /// The Lease, in our own namespace, that chooses the replica that writes
    #[arg(
        long,
        env = "FITOUT_LEASE",
        value_name = "NAME",
        default_value = "fitout"
    )]
    lease: String,
    /// Issue and renew the serving certificate in this Secret of our own namespace, instead of --tls-dir
    #[arg(long, env = "FITOUT_TLS_SECRET", value_name = "NAME", requires_all = ["tls_name", "webhook_configuration"])]
    tls_secret: Option<String>,
    /// A DNS name or IP address for that certificate
    #[arg(
        long,
        env = "FITOUT_TLS_NAME",
        value_name = "NAME",
        value_delimiter = ',',
        requires = "tls_secret"
    )]
    tls_name: Vec<String>,
    /// The name of our mutating and validating configurations; with --tls-secret their caBundle is kept right
    #[arg(long, env = "FITOUT_WEBHOOK_CONFIGURATION", value_name = "NAME")]
    webhook_configuration: Option<String>,
    /// The lifetime of that certificate
    #[arg(long, env = "FITOUT_CERTIFICATE_LIFETIME", value_name = "DURATION", default_value = "720h", value_parser = lifetime)]
    certificate_lifetime: Duration,
    /// The lifetime of its authority
    #[arg(long, env = "FITOUT_CA_LIFETIME", value_name = "DURATION", default_value = "8760h", value_parser = lifetime)]
    ca_lifetime: Duration,
}

impl ClusterFlags {
    fn settings(
        self,
        images: Option<cluster::ImageSource>,
    ) -> Result<Option<cluster::ClusterSettings>> {
        let given = [
            ("--companions", self.companions.is_some()),
            ("--restart-on-change", self.restart_on_change),
            ("--tls-secret", self.tls_secret.is_some()),
        ];
        for (flag, is_given) in given {
            ensure!(self.cluster || !is_given, "{flag} needs --cluster");
        }
        let certificates =
            self.tls_secret
                .map(|secret| cluster::certificates::CertificateSettings {
                    secret,
                    names: self.tls_name,
                    authority_lifetime: self.ca_lifetime,
                    leaf_lifetime: self.certificate_lifetime,
                });
        Ok(self.cluster.then_some(cluster::ClusterSettings {
            lease: self.lease,
            webhook_configuration: self.webhook_configuration,
            certificates,
            companions: self.companions,
            restart_on_change: self.restart_on_change,
            images,
        }))
    }
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_secs(10)..=Duration::from_hours(876_000);
    Some(duration(text)?)
        .filter(|lifetime| allowed.contains(lifetime))
        .ok_or("expected from 10s to 876000h")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let images = args.registries.for_server(args.in_cluster.cluster)?;
    let cluster = args.in_cluster.settings(images.clone())?;
    let _flush = log::start(args.log_format, args.log_level)?;
    let (paths, has_cluster) = (args.policy.clone(), cluster.is_some());
    let address = if has_cluster {
        Address::everywhere
    } else {
        Address::loopback
    };
    server::run(server::ServerSettings {
        listen: args.listen.unwrap_or(address(REVIEW_PORT)),
        admin_listen: args.admin_listen.unwrap_or(address(ADMIN_PORT)),
        tls_dir: args.tls_dir,
        client_ca: args.client_ca,
        cluster,
        images,
        shutdown_delay: args
            .shutdown_delay
            .or(has_cluster.then_some(SHUTDOWN_DELAY))
            .unwrap_or_default(),
        policy_paths: args.policy,
        load_policies: Box::new(move || {
            if has_cluster {
                policy_files::load_followed(&paths, DEFAULT_NAMESPACE)
            } else {
                load_without_cluster(&paths)
            }
        }),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn load_without_cluster(paths: &[PathBuf]) -> Result<Vec<Arc<Policy>>> {
    if paths.is_empty() {
        return Ok(vec![Arc::new(Policy::built_in()?)]);
    }
    let policies = policy_files::load_followed(paths, DEFAULT_NAMESPACE)?;
    for policy in &policies {
        for label in policy
            .matching
            .namespace_selector
            .keys()
            .filter(|key| *key != NAMESPACE_NAME_LABEL)
        {
            let problem =
                "without --cluster, match.namespaceSelector sees no label but the namespace's name";
            warn!(policy = policy.name(), label, "{problem}");
        }
    }
    Ok(policies)
}
