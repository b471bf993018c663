//! Reading one repository with one credential: requests, tokens, redirects and bounded bodies.

use std::sync::Arc;

use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::header::{ACCEPT, AUTHORIZATION, HeaderValue, LINK, LOCATION, USER_AGENT};
use hyper::{Method, Request, Response, StatusCode, Uri};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OnceCell, Semaphore};

use super::challenge::Challenge;
use super::connector::Client;
use super::documents::{self, Descriptor, Digest, ImageManifest};
use super::keyring::authorization;
use super::listing::HostOrigin;
use super::{Failure, ListedRegistry};
use crate::model::NoAnswer;

/// The limit for a manifest or an image's config. It is about what containerd allows.
const LARGEST_DOCUMENT: usize = 4 << 20;
/// The limit for a token or a signature. Nearly all other documents are smaller too.
pub(super) const SMALL_DOCUMENT: usize = 64 << 10;
const REDIRECTS: usize = 3;
const REFERRER_PAGES: usize = 4;
const ACCEPTED: &str = "application/vnd.oci.image.index.v1+json, \
                        application/vnd.oci.image.manifest.v1+json, \
                        application/vnd.docker.distribution.manifest.list.v2+json, \
                        application/vnd.docker.distribution.manifest.v2+json, */*";

/// Bodies above [`SMALL_DOCUMENT`] take turns, so that many look-ups at once need little memory.
static LARGE_BODIES: Semaphore = Semaphore::const_new(2);

pub(super) struct Repository {
    client: Client,
    registry: Arc<ListedRegistry>,
    name: String,
    credential: Option<HeaderValue>,
    /// The answer to the registry's challenge. It lasts for one look-up, so no token outlives its use.
    authorization: OnceCell<HeaderValue>,
}

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl Repository {
    pub(super) fn new(
        client: Client,
        registry: Arc<ListedRegistry>,
        name: String,
        credential: Option<HeaderValue>,
    ) -> Repository {
        Repository {
            client,
            registry,
            name,
            credential,
            authorization: OnceCell::new(),
        }
    }

    /// The digest that a tag stands for. Docker Hub does not count a HEAD as a pull.
    pub(super) async fn resolve(&self, tag: &str) -> Result<Digest, Failure> {
        let url = self.url("manifests", tag)?;
        let head = self.request(Method::HEAD, url.clone()).await?;
        let stated = head.headers().get("docker-content-digest");
        if let Some(digest) = stated.and_then(|value| Digest::parse(value.to_str().ok()?)) {
            return Ok(digest);
        }
        let response = self.request(Method::GET, url).await?;
        read(response, LARGEST_DOCUMENT, |body| Ok(Digest::of(body))).await
    }

    pub(super) async fn manifest(&self, digest: &Digest) -> Result<ImageManifest, Failure> {
        self.verified("manifests", digest, LARGEST_DOCUMENT, documents::parse)
            .await
    }

    /// A manifest that no digest vouches for. It is fit only to point at signatures.
    pub(super) async fn tagged(&self, tag: &str) -> Result<ImageManifest, Failure> {
        let url = self.url("manifests", tag)?;
        let response = self.request(Method::GET, url).await?;
        read(response, LARGEST_DOCUMENT, documents::parse).await
    }

    pub(super) async fn config<T: DeserializeOwned>(&self, digest: &Digest) -> Result<T, Failure> {
        self.verified("blobs", digest, LARGEST_DOCUMENT, documents::parse)
            .await
    }

    pub(super) async fn small_blob(&self, digest: &Digest) -> Result<Vec<u8>, Failure> {
        self.verified("blobs", digest, SMALL_DOCUMENT, |body| Ok(body.to_vec()))
            .await
    }

    /// The manifests that the referrers API lists for a digest, up to the first page that makes them `enough`.
    pub(super) async fn referrers(
        &self,
        digest: &Digest,
        enough: usize,
    ) -> Result<Vec<Descriptor>, Failure> {
        let (mut url, mut found) = (self.url("referrers", digest.as_str())?, Vec::new());
        for _ in 0..REFERRER_PAGES {
            let response = self.request(Method::GET, url.clone()).await?;
            let next = next_page(&response).map(|link| join(&url, link));
            let page: ImageManifest = read(response, LARGEST_DOCUMENT, documents::parse).await?;
            found.extend(page.manifests.unwrap_or_default());
            match next {
                Some(next) if found.len() < enough => url = next?,
                _ => break,
            }
        }
        Ok(found)
    }

    async fn verified<T>(
        &self,
        route: &str,
        digest: &Digest,
        limit: usize,
        parse: fn(&[u8]) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let url = self.url(route, digest.as_str())?;
        let response = self.request(Method::GET, url).await?;
        read(response, limit, |body| {
            digest.verify(body)?;
            parse(body)
        })
        .await
    }

    fn url(&self, route: &str, reference: &str) -> Result<Uri, Failure> {
        let (api, name) = (&self.registry.api, &self.name);
        https_url(&format!("https://{api}/v2/{name}/{route}/{reference}"))
    }

    /// A successful response, after a challenge and redirects.
    async fn request(&self, method: Method, mut url: Uri) -> Result<Response<Incoming>, Failure> {
        for _ in 0..=REDIRECTS {
            let response = if HostOrigin::of(&url).as_ref() == Some(&self.registry.api) {
                self.send_authorized(&method, &url).await?
            } else {
                self.send(&method, &url, None).await?
            };
            let location = response.headers().get(LOCATION);
            match location.and_then(|location| location.to_str().ok()) {
                Some(location) if response.status().is_redirection() => url = join(&url, location)?,
                _ => return successful(response),
            }
            discard(response).await;
        }
        Err(Failure::malformed("there are too many redirects"))
    }

    async fn send_authorized(
        &self,
        method: &Method,
        url: &Uri,
    ) -> Result<Response<Incoming>, Failure> {
        let held = self.authorization.get();
        let response = self.send(method, url, held).await?;
        let is_challenged = held.is_none() && response.status() == StatusCode::UNAUTHORIZED;
        let Some(challenge) = Challenge::of(response.headers()).filter(|_| is_challenged) else {
            return Ok(response);
        };
        discard(response).await;
        let answer = self
            .authorization
            .get_or_try_init(|| self.answer(challenge));
        self.send(method, url, Some(answer.await?)).await
    }

    async fn answer(&self, challenge: Challenge) -> Result<HeaderValue, Failure> {
        match challenge {
            Challenge::Bearer { realm, service } => self.token(&realm, service.as_deref()).await,
            Challenge::Basic => (self.credential.clone())
                .ok_or_else(|| Failure::new(NoAnswer::Denied, "it wants a password")),
        }
    }

    /// Asks for the right to pull this repository alone, whatever the challenge named. A realm's redirect is refused.
    async fn token(&self, realm: &str, service: Option<&str>) -> Result<HeaderValue, Failure> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(service.map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.name))
            .finish();
        let separator = if realm.contains('?') { '&' } else { '?' };
        let url = https_url(&format!("{realm}{separator}{query}"))?;
        let origin = HostOrigin::of(&url).ok_or_else(not_https)?;
        if !self.registry.origins().any(|listed| *listed == origin) {
            let cause = format!("its token service is not listed with it: add +{origin}");
            return Err(Failure::new(NoAnswer::Denied, cause));
        }
        let response = self.send(&Method::GET, &url, self.credential.as_ref());
        let grant: Grant = read(
            successful(response.await?)?,
            SMALL_DOCUMENT,
            documents::parse,
        )
        .await?;
        let mut tokens = [grant.token, grant.access_token].into_iter().flatten();
        (tokens.find(|token| !token.is_empty()))
            .and_then(|token| authorization("Bearer", &token))
            .ok_or_else(|| Failure::malformed("its token service gave no token"))
    }

    async fn send(
        &self,
        method: &Method,
        url: &Uri,
        authorization: Option<&HeaderValue>,
    ) -> Result<Response<Incoming>, Failure> {
        let mut request = Request::new(Empty::new());
        (*request.method_mut(), *request.uri_mut()) = (method.clone(), url.clone());
        let headers = request.headers_mut();
        headers.insert(ACCEPT, HeaderValue::from_static(ACCEPTED));
        let agent = concat!("fitout/", env!("CARGO_PKG_VERSION"));
        headers.insert(USER_AGENT, HeaderValue::from_static(agent));
        headers.extend(authorization.map(|value| (AUTHORIZATION, value.clone())));
        let response = self.client.request(request).await;
        response.map_err(|error| Failure::of_network(&error))
    }
}

fn successful(response: Response<Incoming>) -> Result<Response<Incoming>, Failure> {
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(Failure::of_status(response.status(), response.headers()))
    }
}

async fn read<T>(
    response: Response<Incoming>,
    limit: usize,
    parse: impl FnOnce(&[u8]) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let (mut frames, mut body, mut turn) = (response.into_body(), Vec::new(), None);
    while let Some(frame) = frames.frame().await {
        let frame = frame.map_err(|error| Failure::of_network(&error))?;
        let data = frame.into_data().unwrap_or_default();
        let length = body.len() + data.len();
        if length > limit {
            return Err(Failure::malformed(format!("a body is over {limit} bytes")));
        }
        if length > SMALL_DOCUMENT && turn.is_none() {
            turn = LARGE_BODIES.acquire().await.ok();
        }
        body.extend_from_slice(&data);
    }
    parse(&body)
}

/// A connection can be used again only once its response has been read.
async fn discard(response: Response<Incoming>) {
    let _unwanted = read(response, SMALL_DOCUMENT, |_| Ok(())).await;
}

fn next_page(response: &Response<Incoming>) -> Option<&str> {
    let link = response.headers().get(LINK)?.to_str().ok()?;
    let (target, parameters) = link.strip_prefix('<')?.split_once('>')?;
    parameters.contains("next").then_some(target)
}

fn join(base: &Uri, location: &str) -> Result<Uri, Failure> {
    match (location.as_bytes(), base.authority()) {
        ([b'/', b'/', ..], _) => https_url(&format!("https:{location}")),
        ([b'/', ..], Some(authority)) => https_url(&format!("https://{authority}{location}")),
        _ => https_url(location),
    }
}

fn https_url(text: &str) -> Result<Uri, Failure> {
    let url = text
        .parse()
        .ok()
        .filter(|url| HostOrigin::of(url).is_some());
    url.ok_or_else(not_https)
}

fn not_https() -> Failure {
    Failure::malformed("it points to something other than an HTTPS URL")
}
