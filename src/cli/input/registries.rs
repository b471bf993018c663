//! The flags about registries, which the server and the commands share.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use hyper_util::client::proxy::matcher::Matcher;
use tracing::warn;

use super::flag_values;
use crate::cli::report::terminal::note;
use crate::cluster::ImageSource;
use crate::registry::{Failure, Lifespan, ListedRegistry, Registries, RegistrySettings};

/// The chart gives a webhook call 5 seconds.
const REVIEW_BUDGET: Duration = Duration::from_secs(2);
/// A command can wait for a look-up to end.
const COMMAND_BUDGET: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(next_help_heading = "Registries")]
pub struct RegistryFlags {
    /// The only registries that are asked about images. HOST=MIRROR asks a mirror, and HOST+OTHER adds its token service [default: none]
    #[arg(
        long,
        env = "FITOUT_REGISTRIES",
        value_name = "HOST",
        value_delimiter = ','
    )]
    registries: Vec<ListedRegistry>,
    /// Authorities to trust for those registries, beside the system's
    #[arg(
        long,
        env = "FITOUT_REGISTRY_CA",
        value_name = "FILE",
        requires = "registries"
    )]
    registry_ca: Option<PathBuf>,
    /// A Docker config with their passwords
    #[arg(
        long,
        env = "FITOUT_REGISTRY_CONFIG",
        value_name = "FILE",
        requires = "registries"
    )]
    registry_config: Option<PathBuf>,
    /// With a cluster: use workloads' own pull secrets, in these namespaces or with none given in all
    #[arg(long, env = "FITOUT_PULL_SECRETS", value_name = "NAMESPACE", num_args = 0.., require_equals = true, value_delimiter = ',', value_parser = flag_values::namespace, requires = "registries")]
    pull_secrets: Option<Vec<String>>,
}

impl RegistryFlags {
    pub fn for_server(&self, has_cluster: bool) -> Result<Option<ImageSource>> {
        self.open(
            has_cluster,
            REVIEW_BUDGET,
            Lifespan::Server,
            |repository, failure| {
                warn!(repository, cause = &*failure.cause, "a look-up failed");
            },
        )
    }

    pub fn for_command(&self, has_cluster: bool) -> Result<Option<ImageSource>> {
        self.open(has_cluster, COMMAND_BUDGET, Lifespan::Command, note_once)
    }

    /// Without `--registries` there is no client, and no authority is loaded.
    fn open(
        &self,
        has_cluster: bool,
        budget: Duration,
        lifespan: Lifespan,
        report: fn(&str, &Failure),
    ) -> Result<Option<ImageSource>> {
        ensure!(
            has_cluster || self.pull_secrets.is_none(),
            "--pull-secrets needs a cluster; without one, use --registry-config"
        );
        if self.registries.is_empty() {
            return Ok(None);
        }
        let registries = Registries::new(RegistrySettings {
            listed: self.registries.clone(),
            authorities: self.registry_ca.clone(),
            docker_config: self.registry_config.clone(),
            proxies: Matcher::from_env(),
            lifespan,
            report,
        })?;
        Ok(Some(ImageSource {
            registries,
            pull_secrets: self.pull_secrets.clone(),
            budget,
        }))
    }
}

fn note_once(repository: &str, failure: &Failure) {
    static NOTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let line = format!("cannot look up {repository}: {}", failure.cause);
    let mut noted = NOTED.lock().unwrap_or_else(PoisonError::into_inner);
    if noted.insert(line.clone()) {
        note(&line);
    }
}
