//! One look-up: its turn, its credentials, and what is remembered of it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::FutureExt;
use hyper::header::HeaderValue;

use super::connector::CONNECTING;
use super::documents::Digest;
use super::repository::Repository;
use super::{Failure, Host, Lifespan, PullSecrets, Registries, cosign, user};
use crate::json::Text;
use crate::k8s::image::Image;
use crate::model::facts::Fact;
use crate::model::{Fingerprint, ImageUser, NoAnswer, Signature, SigningKeys};

/// A look-up that a review has given up on goes on for this long, so that the next review finds its answer.
const LONGEST_LOOK_UP: Duration = Duration::from_secs(10);
const MOST_TENANT_CREDENTIALS: usize = 4;

/// How long each kind of answer is kept.
const USER_OF_TAG: Duration = Duration::from_secs(60);
const USER_OF_DIGEST: Duration = Duration::from_hours(24);
const VERIFIED: Duration = Duration::from_mins(5);
const MENDABLE: Duration = Duration::from_secs(5);

pub(super) fn unknown(keys: Option<&SigningKeys>, why: NoAnswer) -> Fact {
    match keys {
        Some(_) => Fact::Signature(Signature::Unknown(why)),
        None => Fact::ImageUser(ImageUser::Unknown(why)),
    }
}

#[derive(Clone)]
pub(super) struct LookUp {
    registries: Arc<Registries>,
    host: Arc<Host>,
    namespace: Text,
    repository: String,
    tag: Text,
    digest: Option<Digest>,
    /// With these the look-up is for a signature, and without them for the user.
    keys: Option<SigningKeys>,
}

impl LookUp {
    pub(super) fn new(
        registries: &Arc<Registries>,
        host: &Arc<Host>,
        namespace: &str,
        image: Image,
        keys: Option<&SigningKeys>,
    ) -> LookUp {
        LookUp {
            registries: registries.clone(),
            host: host.clone(),
            namespace: namespace.into(),
            repository: host.listed.repository(image),
            tag: image.tag.unwrap_or("latest").into(),
            digest: image.digest.and_then(Digest::parse),
            keys: keys.cloned(),
        }
    }

    /// Finds the answer, and leaves it in the cache under `key`.
    pub(super) async fn run(self, key: Fingerprint, secrets: PullSecrets) -> Fact {
        let (registries, started) = (&self.registries, Instant::now());
        let work = self.with_each_credential(secrets);
        let turn = self.host.queue.in_turn(&self.namespace, work);
        let outcome = (tokio::time::timeout(LONGEST_LOOK_UP, turn).await)
            .unwrap_or_else(|_| Err(Failure::new(NoAnswer::Unavailable, "it took too long")));
        let failure = outcome.as_ref().err();
        let name = &self.host.listed.name;
        (registries.counters).count(name, failure.map(|f| &f.kind), started.elapsed());
        if let Some(failure) = failure {
            let has_timed_out =
                failure.kind == NoAnswer::Unavailable && started.elapsed() >= CONNECTING;
            if has_timed_out && registries.lifespan == Lifespan::Command {
                self.host.is_given_up.store(true, Ordering::Relaxed);
            }
            (registries.report)(&format!("{name}/{}", self.repository), failure);
        }
        let lifetime = match &outcome {
            Ok(Fact::ImageUser(_)) if self.digest.is_some() => USER_OF_DIGEST,
            Ok(Fact::ImageUser(_)) => USER_OF_TAG,
            Ok(Fact::Signature(Signature::Verified)) => VERIFIED,
            Ok(_) => MENDABLE,
            Err(failure) => MENDABLE.max(failure.pause),
        };
        let answer = outcome.unwrap_or_else(|failure| unknown(self.keys.as_ref(), failure.kind));
        let expiry = Instant::now() + lifetime;
        (registries.answers).insert(&self.namespace, key, answer.clone(), expiry);
        answer
    }

    /// Tries the workload's credentials, then the operator's, then none, until the registry lets one in.
    async fn with_each_credential(&self, secrets: PullSecrets) -> Result<Fact, Failure> {
        let (api, repository) = (&self.host.listed.api, &self.repository);
        let mut credentials: Vec<_> = (secrets.await?.iter())
            .flat_map(|keyring| keyring.credentials(api, repository))
            .take(MOST_TENANT_CREDENTIALS)
            .collect();
        credentials.extend(
            self.registries
                .access()
                .keyring
                .credentials(api, repository),
        );
        let mut refusal: Option<Failure> = None;
        for credential in credentials {
            match self.shared_attempt(Some(credential)).await {
                // "Not found" says more than "denied", since that credential was let in.
                Err(failure) if failure.kind == NoAnswer::NotFound => refusal = Some(failure),
                Err(failure) if failure.kind == NoAnswer::Denied => {
                    refusal = refusal.or(Some(failure))
                }
                outcome => return outcome,
            }
        }
        match (self.shared_attempt(None).await, refusal) {
            (Err(failure), Some(earlier)) if failure.kind == NoAnswer::Denied => Err(earlier),
            (outcome, _) => outcome,
        }
    }

    /// Namespaces share work and its results only where they bring the very same credential, or none.
    async fn shared_attempt(&self, credential: Option<HeaderValue>) -> Result<Fact, Failure> {
        let api = self.host.listed.api.to_string();
        let secret = credential.as_ref().map_or(&[][..], HeaderValue::as_bytes);
        let scope = Fingerprint::of([api.as_bytes(), self.repository.as_bytes(), secret]);
        let version = self.digest.as_ref().map_or(&*self.tag, Digest::as_str);
        let keys = (self.keys.as_ref()).map_or(&[][..], |keys| keys.fingerprint.as_bytes());
        let key = Fingerprint::of([scope.as_bytes(), version.as_bytes(), keys]);
        let start = || self.clone().attempt(scope, credential).boxed();
        self.registries.attempts.join(key, start).await
    }

    async fn attempt(
        self,
        scope: Fingerprint,
        credential: Option<HeaderValue>,
    ) -> Result<Fact, Failure> {
        let (client, listed) = (self.registries.access().client.clone(), &self.host.listed);
        let repository =
            Repository::new(client, listed.clone(), self.repository.clone(), credential);
        match (&self.keys, &self.digest) {
            (None, _) => self.user(&repository, scope).await.map(Fact::ImageUser),
            (Some(keys), Some(digest)) => {
                let signature = cosign::verify(&repository, digest, &keys.parse()).await?;
                Ok(Fact::Signature(signature))
            }
            // A tag may move between the check and the pull, so no signature holds for it.
            (Some(_), None) => Ok(Fact::Signature(Signature::Unsigned)),
        }
    }

    async fn user(
        &self,
        repository: &Repository,
        scope: Fingerprint,
    ) -> Result<ImageUser, Failure> {
        let digest = match &self.digest {
            Some(digest) => digest.clone(),
            None => repository.resolve(&self.tag).await?,
        };
        let users = &self.registries.users_by_digest;
        let key = Fingerprint::of([scope.as_bytes(), digest.as_str().as_bytes()]);
        if let Some(user) = users.get(&key) {
            return Ok(user);
        }
        let user = user::read(repository, &digest).await?;
        users.insert(
            &self.namespace,
            key,
            user.clone(),
            Instant::now() + USER_OF_DIGEST,
        );
        Ok(user)
    }
}
