//! Talking to a cluster, with kubectl's flags.

mod policies;
mod selection;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use kube::api::{GetParams, ListParams, Patch, PatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::core::Request;
use kube::{Client, Config};

use crate::json::Json;
pub use policies::World;
pub use selection::{Selection, Stored, Targets};

/// As kubectl's `--chunk-size`.
const PAGE: u32 = 500;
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
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(work)
}

/// The API server's answer to a request that it would not serve.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Refusal {
    pub const FORBIDDEN: u16 = 403;
    pub const NOT_FOUND: u16 = 404;

    pub fn code_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Refusal>().map(|refusal| refusal.code)
    }
}

/// Turns a refusal with one of these codes into `None`.
pub fn unless_refused<T>(result: Result<T>, codes: &[u16]) -> Result<Option<T>> {
    match result {
        Err(error) if Refusal::code_of(&error).is_some_and(|code| codes.contains(&code)) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// Objects stay JSON, so that fields newer than this build survive.
pub struct Cluster {
    client: Client,
    pub url: String,
    /// The flag's or the context's.
    pub namespace: String,
    all_namespaces: bool,
    selector: Option<String>,
}

impl Cluster {
    pub async fn connect(flags: &Flags) -> Result<Cluster> {
        let config = configure(flags).await?;
        Ok(Cluster {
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
        match self.all_namespaces {
            true => format!("/apis/{api_version}/{plural}"),
            false => format!("/apis/{api_version}/namespaces/{}/{plural}", self.namespace),
        }
    }

    pub async fn get(&self, collection: &str, name: &str) -> Result<Json> {
        self.send(Request::new(collection).get(name, &GetParams::default())?)
            .await
    }

    pub async fn merge(
        &self,
        collection: &str,
        name: &str,
        params: &PatchParams,
        patch: &Json,
    ) -> Result<Json> {
        self.send(Request::new(collection).patch(name, params, &Patch::Merge(patch))?)
            .await
    }

    async fn list(&self, collection: &str) -> Result<Vec<Json>> {
        let mut items = Vec::new();
        self.each_page(collection, None, |page| items.extend_from_slice(page))
            .await?;
        Ok(items)
    }

    async fn each_page(
        &self,
        collection: &str,
        selector: Option<&str>,
        mut take: impl FnMut(&[Json]),
    ) -> Result<()> {
        let mut params = ListParams {
            label_selector: selector.map(String::from),
            ..ListParams::default()
        }
        .limit(PAGE);
        loop {
            let page = self.send(Request::new(collection).list(&params)?).await?;
            take(page.get("items").items());
            match page.at(&["metadata", "continue"]).text() {
                "" => return Ok(()),
                token => params = params.continue_token(token),
            }
        }
    }

    async fn send(&self, request: hyper::Request<Vec<u8>>) -> Result<Json> {
        let no_answer = || format!("no answer from the cluster at {}", self.url);
        let answer = tokio::time::timeout(REQUEST_TIMEOUT, self.client.request_text(request)).await;
        match answer.with_context(no_answer)? {
            Ok(text) => text.parse().with_context(no_answer),
            Err(kube::Error::Api(status)) => Err(Refusal {
                code: status.code,
                message: status.message,
            }
            .into()),
            Err(error) => Err(anyhow!("{}: {}", no_answer(), anyhow!(error).root_cause())),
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

/// Only the first line: a YAML error goes on to quote the kubeconfig, credentials and all.
fn briefly(error: impl fmt::Display) -> anyhow::Error {
    anyhow!(
        "cannot use the kubeconfig: {}",
        error.to_string().lines().next().unwrap_or_default()
    )
}
