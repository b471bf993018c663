//! Asking registries about images: who an image runs as, and who signed it.
//!
//! An answer is kept for the namespace that asked. Below that, whatever is shared is keyed by the credential that
//! fetched it. So a namespace learns nothing that its own pull secrets, or the operator's config, could not read.

mod cache;
mod challenge;
mod connector;
mod cosign;
mod counters;
mod documents;
mod failure;
mod flights;
mod keyring;
mod listing;
mod look_up;
mod repository;
mod user;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use futures::future::BoxFuture;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::time::{Instant, timeout_at};

use crate::k8s::image::Image;
use crate::model::facts::{Fact, Need};
use crate::model::{Fingerprint, ImageRef, ImageUser, NoAnswer, SigningKeys};
use cache::Cache;
use connector::{Client, Routes};
pub use counters::Counters;
pub use failure::Failure;
use flights::{Flights, Queue};
pub use keyring::Keyring;
pub use listing::ListedRegistry;
use look_up::{LookUp, unknown};

/// The size of each of the two caches. An entry takes about a hundred bytes.
const CACHED: usize = 3500;

/// Reads a workload's pull secrets. It is run only if a registry has to be asked.
pub type PullSecrets = BoxFuture<'static, Result<Vec<Keyring>, Failure>>;

pub fn no_pull_secrets() -> PullSecrets {
    Box::pin(std::future::ready(Ok(Vec::new())))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lifespan {
    Server,
    /// A command gives up on a registry that has timed out, or each of its images would cost as long again.
    Command,
}

pub struct RegistrySettings {
    pub listed: Vec<ListedRegistry>,
    /// A PEM file of authorities to trust besides the system's.
    pub authorities: Option<PathBuf>,
    pub docker_config: Option<PathBuf>,
    pub proxies: Matcher,
    pub lifespan: Lifespan,
    /// Is told the repository and the cause of each failed look-up.
    pub report: fn(&str, &Failure),
}

pub struct Registries {
    hosts: Vec<Arc<Host>>,
    files: AccessFiles,
    access: RwLock<Arc<Access>>,
    /// The answers by namespace and question.
    answers: Cache<Fact>,
    look_ups: Flights<Fact>,
    /// The answers by credential and question.
    users_by_digest: Cache<ImageUser>,
    attempts: Flights<Result<Fact, Failure>>,
    lifespan: Lifespan,
    report: fn(&str, &Failure),
    pub counters: Counters,
}

struct Host {
    listed: Arc<ListedRegistry>,
    queue: Queue,
    is_given_up: AtomicBool,
}

struct Access {
    client: Client,
    keyring: Keyring,
}

struct AccessFiles {
    authorities: Option<PathBuf>,
    docker_config: Option<PathBuf>,
    routes: Arc<Routes>,
}

impl AccessFiles {
    fn load(&self) -> Result<Arc<Access>> {
        let read = |path| anyhow::Ok(Keyring::parse(&std::fs::read(path)?)?);
        let keyring = match &self.docker_config {
            Some(path) => read(path).with_context(|| path.display().to_string())?,
            None => Keyring::default(),
        };
        let client = connector::client(self.routes.clone(), self.authorities.as_deref())?;
        Ok(Arc::new(Access { client, keyring }))
    }
}

impl Registries {
    pub fn new(settings: RegistrySettings) -> Result<Arc<Registries>> {
        let listed = settings.listed;
        for (index, entry) in listed.iter().enumerate() {
            let is_new = listed[..index].iter().all(|other| other.name != entry.name);
            ensure!(is_new, "--registries lists {} twice", entry.name);
        }
        let origins = listed.iter().flat_map(ListedRegistry::origins);
        let files = AccessFiles {
            authorities: settings.authorities,
            docker_config: settings.docker_config,
            routes: Arc::new(Routes {
                listed: origins.cloned().collect(),
                proxies: settings.proxies,
            }),
        };
        let host = |listed| Host {
            listed: Arc::new(listed),
            queue: Queue::new(),
            is_given_up: AtomicBool::new(false),
        };
        Ok(Arc::new(Registries {
            counters: Counters::new(listed.iter().map(|entry| &entry.name)),
            hosts: listed.into_iter().map(host).map(Arc::new).collect(),
            access: RwLock::new(files.load()?),
            files,
            answers: Cache::new(CACHED),
            look_ups: Flights::new(),
            users_by_digest: Cache::new(CACHED),
            attempts: Flights::new(),
            lifespan: settings.lifespan,
            report: settings.report,
        }))
    }

    /// The files that [`Registries::reload`] reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let files = [&self.files.authorities, &self.files.docker_config];
        files.into_iter().flatten().cloned().collect()
    }

    /// Reads the authorities and the Docker config again. After an error the earlier ones stay in force.
    pub fn reload(&self) -> Result<()> {
        let access = self.files.load()?;
        *self.access.write().unwrap_or_else(PoisonError::into_inner) = access;
        Ok(())
    }

    /// Whether the registry of a source, such as `example.com/shop`, is listed.
    pub fn lists(&self, source: &str) -> bool {
        let registry = source.split('/').next().unwrap_or_default();
        self.hosts.iter().any(|host| host.listed.is_named(registry))
    }

    /// The fact about an image, if it can be told without asking.
    pub fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        // The cache comes first, because a hit then needs no parsing of the reference.
        let cached = self
            .answers
            .get(&Question::of(need)?.fingerprint(namespace));
        cached.or_else(|| self.locate(need).is_none().then(|| need.unasked(namespace)))
    }

    /// The fact about an image. It is "unknown" if the registry has not told it by the deadline.
    pub async fn fetch(
        self: &Arc<Self>,
        namespace: &str,
        need: &Need,
        secrets: PullSecrets,
        deadline: Instant,
    ) -> Fact {
        let Some((host, image, question)) = self.locate(need) else {
            return need.unasked(namespace);
        };
        let key = question.fingerprint(namespace);
        if let Some(fact) = self.answers.get(&key) {
            return fact;
        }
        // So a workload with thousands of images starts only the look-ups that fit into its time.
        if deadline <= Instant::now() || host.is_given_up.load(Ordering::Relaxed) {
            return unknown(question.keys, NoAnswer::Unavailable);
        }
        let mut is_new = false;
        let flight = self.look_ups.join(key, || {
            is_new = true;
            let look_up = LookUp::new(self, host, namespace, image, question.keys);
            look_up.run(key, secrets).boxed()
        });
        if is_new {
            // A task holds the flight too, so that it ends in the cache even if nobody waits.
            tokio::spawn(flight.clone());
        }
        timeout_at(deadline, flight).await.unwrap_or_else(|_| {
            self.counters.late_at(&host.listed.name).inc();
            unknown(question.keys, NoAnswer::Unavailable)
        })
    }

    fn locate<'a>(&self, need: &'a Need) -> Option<(&Arc<Host>, Image<'a>, Question<'a>)> {
        let question = Question::of(need)?;
        let parsed = Image::parse(&question.image.image)?;
        let host = self
            .hosts
            .iter()
            .find(|host| host.listed.is_named(parsed.registry))?;
        Some((host, parsed, question))
    }

    fn access(&self) -> Arc<Access> {
        let access = self.access.read().unwrap_or_else(PoisonError::into_inner);
        access.clone()
    }
}

/// With keys the question is about a signature, and without them about the user.
struct Question<'a> {
    image: &'a ImageRef,
    keys: Option<&'a SigningKeys>,
}

impl<'a> Question<'a> {
    fn of(need: &'a Need) -> Option<Question<'a>> {
        let (image, keys) = match need {
            Need::ImageUser(image) => (image, None),
            Need::Signature(image, keys) => (image, Some(keys)),
            _ => return None,
        };
        Some(Question { image, keys })
    }

    fn fingerprint(&self, namespace: &str) -> Fingerprint {
        let image = self.image;
        let keys = self
            .keys
            .map_or(&[][..], |keys| keys.fingerprint.as_bytes());
        let names = [namespace, &image.image, &image.service_account].map(str::as_bytes);
        let secrets = image.pull_secrets.iter().map(|name| name.as_bytes());
        Fingerprint::of([keys].into_iter().chain(names).chain(secrets))
    }
}
