//! Talking to a cluster, with kubectl's flags.

mod kind_names;
mod policies;
mod selection;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use kube::api::{GetParams, Patch, PatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::core::Request;
use kube::{Client, Config};

use crate::cli::report::terminal;
use crate::cluster::{Pager, Query};
use crate::json::{Json, printable};
use crate::k8s::api_path;
pub use policies::ClusterSnapshot;
pub use selection::{Selection, StoredWorkload, Targets};

/// The API server gives up on a request after a minute.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Flags {
    /// The namespace [default: the context's]
    #[arg(short, long, value_parser = crate::cli::input::flag_values::namespace)]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// Only workloads with these labels, such as tier=web,team!=shop
    #[arg(short = 'l', long)]
    pub selector: Option<String>,
    /// The kubeconfig context [default: the current one]
    #[arg(long)]
    pub context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    crate::cli::runtime()?.block_on(work)
}

/// The API server's answer to a request that it would not serve.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiRefusal {
    pub code: u16,
    pub message: String,
}

impl ApiRefusal {
    pub const FORBIDDEN: u16 = 403;
    pub const NOT_FOUND: u16 = 404;

    pub fn code_of(error: &anyhow::Error) -> Option<u16> {
        error
            .downcast_ref::<ApiRefusal>()
            .map(|refusal| refusal.code)
    }
}

/// Turns a refusal with one of these codes into `None`.
pub fn unless_refused<T>(result: Result<T>, codes: &[u16]) -> Result<Option<T>> {
    match result {
        Err(error) if ApiRefusal::code_of(&error).is_some_and(|code| codes.contains(&code)) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// A cluster that a command talks to. Objects stay JSON, so that fields newer than this build survive.
pub struct Connection {
    client: Client,
    pub url: String,
    /// The namespace that the flag or the context names.
    pub namespace: String,
    all_namespaces: bool,
    selector: Option<String>,
}

impl Connection {
    pub async fn connect(flags: &Flags) -> Result<Connection> {
        let config = configure(flags).await?;
        Ok(Connection {
            url: config.cluster_url.to_string(),
            namespace: flags
                .namespace
                .clone()
                .unwrap_or_else(|| config.default_namespace.clone()),
            client: Client::try_from(config).map_err(briefly)?,
            all_namespaces: flags.all_namespaces,
            selector: flags.selector.clone(),
        })
    }

    /// The path of a namespaced collection, in the chosen namespace or in all.
    fn collection(&self, api_version: &str, plural: &str) -> String {
        api_path::collection(
            api_version,
            (!self.all_namespaces).then_some(&self.namespace),
            plural,
        )
    }

    pub async fn get(&self, collection: &str, name: &str) -> Result<Json> {
        self.send(
            collection,
            Request::new(collection).get(name, &GetParams::default())?,
        )
        .await
    }

    pub async fn merge(
        &self,
        collection: &str,
        name: &str,
        params: &PatchParams,
        patch: &Json,
    ) -> Result<Json> {
        self.send(
            collection,
            Request::new(collection).patch(name, params, &Patch::Merge(patch))?,
        )
        .await
    }

    async fn list(&self, collection: &str) -> Result<Vec<Json>> {
        let (mut pager, mut items) = (self.pager(collection, None), Vec::new());
        while let Some(item) = self.next_item(&mut pager).await? {
            items.push(item);
        }
        Ok(items)
    }

    fn pager(&self, collection: &str, labels: Option<&str>) -> Pager<'_> {
        let query = Query::of(collection).labelled(labels).keep(&[]);
        Pager::new(&self.client, query.patient(REQUEST_TIMEOUT))
    }

    /// An object that cannot be read is named, and passed over.
    async fn next_item(&self, pager: &mut Pager<'_>) -> Result<Option<Json>> {
        while let Some(item) = pager.next().await.map_err(|error| self.explain(error))? {
            let Some(unread) = &item.unread else {
                return Ok(Some(item.json));
            };
            let name = [item.namespace(), item.name()].join("/");
            let note = format!("left out {}: {unread}", name.trim_start_matches('/'));
            terminal::note(&printable(&note));
        }
        Ok(None)
    }

    async fn send(&self, collection: &str, request: hyper::Request<Vec<u8>>) -> Result<Json> {
        let query = Query::of(collection).keep(&[]).patient(REQUEST_TIMEOUT);
        let answer = query.send(&self.client, Ok(request)).await;
        Ok(answer.map_err(|error| self.explain(error))?.complete()?)
    }

    fn explain(&self, error: kube::Error) -> anyhow::Error {
        match error {
            kube::Error::Api(status) => ApiRefusal {
                code: status.code,
                message: status.message,
            }
            .into(),
            error => anyhow!(
                "no answer from the cluster at {}: {}",
                self.url,
                anyhow!(error).root_cause()
            ),
        }
    }
}

async fn configure(flags: &Flags) -> Result<Config> {
    let options = KubeConfigOptions {
        context: flags.context.clone(),
        ..KubeConfigOptions::default()
    };
    let config = match &flags.kubeconfig {
        Some(path) => {
            Config::from_custom_kubeconfig(Kubeconfig::read_from(path).map_err(briefly)?, &options)
                .await
        }
        None => Config::from_kubeconfig(&options).await,
    };
    // Only where no kubeconfig is meant: a broken one must not turn a command on the cluster that it runs in.
    let is_named = flags.kubeconfig.is_some()
        || flags.context.is_some()
        || std::env::var_os("KUBECONFIG").is_some();
    config.or_else(|error| match error {
        KubeconfigError::FindPath | KubeconfigError::ReadConfig(..) if !is_named => {
            Config::incluster().map_err(|_| briefly(error))
        }
        _ => Err(briefly(error)),
    })
}

/// Keeps only the first line: a YAML error goes on to quote the kubeconfig, credentials and all.
fn briefly(error: impl fmt::Display) -> anyhow::Error {
    anyhow!(
        "cannot use the kubeconfig: {}",
        error.to_string().lines().next().unwrap_or_default()
    )
}
