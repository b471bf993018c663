//! The webhook's process: TLS, routes, metrics and shutdown.

mod admin;
mod body;
mod connections;
mod files;
mod limits;
mod listen;
pub mod log;
mod metrics;
mod outline;
mod policy_review;
mod read_ahead;
mod review;
mod tls;
mod unsent;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::cluster::{self, Cluster, ImageSource, LivePolicies};
use crate::policy::Policy;
pub use listen::Address;

pub struct ServerSettings {
    pub listen: Address,
    pub admin_listen: Address,
    pub tls_dir: PathBuf,
    pub client_ca: Option<PathBuf>,
    pub cluster: Option<cluster::ClusterSettings>,
    pub images: Option<ImageSource>,
    /// How long new connections are still served after SIGTERM.
    pub shutdown_delay: Duration,
    /// `load_policies` is called at the start, and again when a file under one of these changes.
    pub policy_paths: Vec<PathBuf>,
    pub load_policies: Box<dyn Fn() -> Result<Vec<Arc<Policy>>> + Send>,
}

/// What the routes share.
struct Server {
    policies: LivePolicies,
    cluster: Option<Arc<Cluster>>,
    images: Option<ImageSource>,
    tls: tls::Tls,
    bodies: body::Bodies,
    metrics: metrics::Metrics,
    is_draining: AtomicBool,
}

impl Server {
    fn is_draining(&self) -> bool {
        self.is_draining.load(Ordering::Relaxed)
    }
}

/// Serves until a signal says to stop.
pub fn run(settings: ServerSettings) -> Result<()> {
    let mut builder = match std::thread::available_parallelism().map_or(1, usize::from) {
        1 => tokio::runtime::Builder::new_current_thread(),
        cpus => {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder.worker_threads(cpus.min(limits::THREADS));
            builder
        }
    };
    let runtime = builder
        .enable_all()
        .build()
        .context("cannot start the runtime")?;
    let outcome = runtime.block_on(serve(settings));
    runtime.shutdown_background();
    outcome
}

async fn serve(settings: ServerSettings) -> Result<()> {
    let mut signals = Signals::new()?;
    let policies = LivePolicies::default();
    let mut files = files::Files::default();
    files.follow("policies", settings.policy_paths, {
        let (policies, load) = (policies.clone(), settings.load_policies);
        move || {
            let loaded = load()?;
            info!(count = loaded.len(), "policies loaded");
            policies.set_from_files(loaded);
            Ok(())
        }
    })?;

    if let Some(registries) = settings.images.as_ref().map(|it| it.registries.clone()) {
        files.follow("registries", registries.files(), move || {
            registries.reload()
        })?;
    }

    let uses_tls_dir = settings
        .cluster
        .as_ref()
        .is_none_or(|cluster| cluster.certificates.is_none());
    let cluster = match settings.cluster {
        Some(settings) => Some(Cluster::new(settings, policies.clone()).await?),
        None => None,
    };

    let reviews = settings.listen.bind().context("--listen")?;
    let admin = settings.admin_listen.bind().context("--admin-listen")?;
    let (address, admin_address) = (reviews.local_addr()?, admin.local_addr()?);
    let tls = tls::Tls::default();
    if let Some(path) = settings.client_ca {
        tls.follow_client_authorities(path, &mut files)?;
    }
    if uses_tls_dir {
        tls.follow_directory(settings.tls_dir.clone(), address.ip(), &mut files)?;
    }
    let metrics = metrics::Metrics::new(files.watch()?);
    let resign = CancellationToken::new();
    let leading = cluster.as_ref().map(|cluster| {
        let tls = tls.clone();
        cluster.start(Arc::new(move |pair| tls.present(pair)), resign.clone())
    });
    let server = Arc::new(Server {
        policies,
        cluster,
        images: settings.images,
        tls: tls.clone(),
        bodies: body::Bodies::default(),
        metrics,
        is_draining: AtomicBool::new(false),
    });

    let stop = CancellationToken::new();
    let serving = tokio::spawn(connections::serve(
        reviews,
        Some(tls),
        review::routes(server.clone()),
        stop.clone(),
    ));
    tokio::spawn(connections::serve(
        admin,
        None,
        admin::routes(server.clone()),
        CancellationToken::new(),
    ));
    info!(url = %format_args!("https://{address}"), "serving reviews");
    info!(url = %format_args!("http://{admin_address}"), "serving probes and metrics");
    if server.cluster.is_none() {
        let authority = settings.tls_dir.join("ca.crt");
        let host = if address.ip().is_unspecified() {
            format!("localhost:{}", address.port())
        } else {
            address.to_string()
        };
        info!(
            "try it: curl --cacert {} https://{host}/",
            authority.display()
        );
    }

    let delay = if signals.next().await == SignalKind::terminate() {
        settings.shutdown_delay
    } else {
        Duration::ZERO
    };
    info!(delay_seconds = delay.as_secs(), "shutting down");
    server.is_draining.store(true, Ordering::Relaxed);
    resign.cancel();
    let drain = async {
        tokio::time::sleep(delay).await;
        stop.cancel();
        tokio::time::timeout(
            limits::DRAIN,
            futures::future::join_all([serving].into_iter().chain(leading)),
        )
        .await
    };
    tokio::select! {
        drained = drain => if drained.is_err() { warn!("stopping with requests unanswered") },
        _ = signals.next() => warn!("stopping at once on a second signal"),
    }
    Ok(())
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    fn new() -> Result<Signals> {
        Ok(Signals {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    async fn next(&mut self) -> SignalKind {
        tokio::select! {
            _ = self.terminate.recv() => SignalKind::terminate(),
            _ = self.interrupt.recv() => SignalKind::interrupt(),
        }
    }
}
