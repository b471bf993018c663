//! Asking registries about images. The tests with `docker_registry` in their name need that program and cosign.

mod commands;
mod credentials;
mod hostile;
mod rule;
mod sharing;
mod signatures;
mod users;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use fitout::model::facts::{Fact, Need};
use fitout::model::{ImageRef, ImageUser, NoAnswer, Signature, SigningKeys};
use fitout::registry::{Keyring, Lifespan, PullSecrets, Registries, RegistrySettings};
use hyper_util::client::proxy::matcher::Matcher;
use support::PATIENCE;
use support::registry::TLS;
use tokio::time::Instant;

const DENIED: ImageUser = ImageUser::Unknown(NoAnswer::Denied);
const NOT_FOUND: ImageUser = ImageUser::Unknown(NoAnswer::NotFound);
const UNAVAILABLE: ImageUser = ImageUser::Unknown(NoAnswer::Unavailable);
const MALFORMED: ImageUser = ImageUser::Unknown(NoAnswer::Malformed);

thread_local! {
    /// What the operator was last told. Each test runs its look-ups on its own thread.
    static CAUSE: RefCell<String> = RefCell::default();
}

fn cause() -> String {
    CAUSE.take()
}

fn settings(list: impl ToString) -> RegistrySettings {
    let list = list.to_string();
    RegistrySettings {
        listed: list
            .split(',')
            .map(|host| host.parse().expect("a host"))
            .collect(),
        authorities: Some(TLS.authority.clone()),
        docker_config: None,
        proxies: Matcher::builder().build_lossy(),
        lifespan: Lifespan::Server,
        report: |_, failure| CAUSE.set(failure.cause.to_string()),
    }
}

/// A namespace's view of the registries.
#[derive(Clone)]
struct Tenant {
    registries: Arc<Registries>,
    namespace: String,
    /// The contents of its pull secrets.
    secrets: Vec<String>,
    patience: Duration,
}

impl Tenant {
    fn of(list: impl ToString) -> Tenant {
        Tenant::with(settings(list))
    }

    fn with(settings: RegistrySettings) -> Tenant {
        Tenant {
            registries: Registries::new(settings).expect("a client"),
            namespace: "shop".into(),
            secrets: Vec::new(),
            patience: PATIENCE,
        }
    }

    fn neighbour(&self, namespace: &str) -> Tenant {
        Tenant {
            namespace: namespace.into(),
            secrets: Vec::new(),
            ..self.clone()
        }
    }

    fn holding(mut self, docker_config: String) -> Tenant {
        self.secrets.push(docker_config);
        self
    }

    fn impatient(mut self) -> Tenant {
        self.patience = Duration::from_secs(1);
        self
    }

    fn image(&self, image: &str) -> ImageRef {
        ImageRef {
            image: image.into(),
            pull_secrets: vec!["pull".into(); self.secrets.len()],
            service_account: "default".into(),
        }
    }

    async fn fetch(&self, need: Need) -> Fact {
        let keyrings = self
            .secrets
            .iter()
            .map(|s| Keyring::parse(s.as_bytes()).expect("a Docker config"));
        let secrets: PullSecrets = Box::pin(std::future::ready(Ok(keyrings.collect())));
        let deadline = Instant::now() + self.patience;
        (self
            .registries
            .fetch(&self.namespace, &need, secrets, deadline))
        .await
    }

    async fn user(&self, image: &str) -> ImageUser {
        match self.fetch(Need::ImageUser(self.image(image))).await {
            Fact::ImageUser(user) => user,
            other => panic!("{other:?}"),
        }
    }

    fn known(&self, image: &str) -> Option<ImageUser> {
        let need = Need::ImageUser(self.image(image));
        match self.registries.known(&self.namespace, &need)? {
            Fact::ImageUser(user) => Some(user),
            other => panic!("{other:?}"),
        }
    }

    async fn signature(&self, image: &str, keys: &[&str]) -> Signature {
        let keys = SigningKeys::new(&Vec::from_iter(keys.iter().map(ToString::to_string)));
        match self.fetch(Need::Signature(self.image(image), keys)).await {
            Fact::Signature(signature) => signature,
            other => panic!("{other:?}"),
        }
    }
}

/// As `support::wait_until`, but it lets the look-ups on this thread go on.
async fn until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
