//! Watching: a list, and then its changes.

use std::convert::Infallible;
use std::time::Duration;

use kube::core::Status;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tracing::warn;

use super::scanner::Scanner;
use super::{ApiObject, Pager, Query};
use crate::cluster::Cluster;
use crate::cluster::tasks::{Backoff, CALL, code};
use crate::cluster::watches::Listed;
use crate::json::Text;

/// The API server is asked to end each watch this soon. That tells a quiet connection from a dead one.
const TERM_SECONDS: u32 = 30;
const SILENCE: Duration = Duration::from_secs(TERM_SECONDS as u64 + 10);
/// Keeps a proxy that ends every watch at once from making us spin.
const SHORTEST_TERM: Duration = Duration::from_secs(1);
const EXPIRED: u16 = 410;

#[derive(Debug)]
pub enum Change {
    /// A list starts. Whatever it does not bring is gone.
    ListStarted,
    Listed(ApiObject),
    ListEnded,
    Stored(ApiObject),
    Deleted(ApiObject),
}

type Handler<'a> = &'a mut (dyn FnMut(Change) + Send);

impl Change {
    pub fn into_object(self) -> Option<ApiObject> {
        match self {
            Change::Listed(object) | Change::Stored(object) | Change::Deleted(object) => {
                Some(object)
            }
            Change::ListStarted | Change::ListEnded => None,
        }
    }
}

impl Cluster {
    /// Watches for ever, listing anew after any failure. `what` names the watch in the log and the metrics.
    pub(in crate::cluster) async fn watch(
        &self,
        what: &'static str,
        query: Query,
        handle: Handler<'_>,
    ) -> ! {
        let (listed, mut backoff) = (Listed::new(&self.watches, what), Backoff::default());
        loop {
            let started = Instant::now();
            let Err(error) = follow(&self.client, &query, &listed, handle).await;
            listed.mark(false);
            if code(&error) == Some(EXPIRED) {
                sleep_until(started + SHORTEST_TERM).await;
            } else {
                backoff.after(what, &error.into()).await;
            }
        }
    }

    /// Keeps `copy` equal to one object, but for its `managedFields`: `None` until it is known whether it exists.
    pub(in crate::cluster) async fn watch_one<K: Resource + DeserializeOwned + Send + Sync>(
        &self,
        what: &'static str,
        api: Api<K>,
        name: &str,
        copy: &watch::Sender<Option<Option<K>>>,
    ) -> ! {
        let publish = |object: Option<ApiObject>| match object.map(decode).transpose() {
            Ok(object) => drop(copy.send_replace(Some(object))),
            Err(()) => warn!(watch = what, name, "cannot decode an object"),
        };
        let mut listed = None;
        let mut handle = |change| match change {
            Change::ListStarted => listed = None,
            Change::Listed(object) => listed = Some(object),
            Change::ListEnded => publish(listed.take()),
            Change::Stored(object) => publish(Some(object)),
            Change::Deleted(_) => publish(None),
        };
        let query = Query::of(api.resource_url()).named(name).keep(&[]);
        self.watch(what, query, &mut handle).await
    }
}

/// The error is dropped, since serde's may quote a Secret.
fn decode<K: DeserializeOwned>(object: ApiObject) -> Result<K, ()> {
    let mut json = object.complete().map_err(drop)?;
    json.entry("metadata").remove("managedFields");
    serde_json::from_str(&json.to_string()).map_err(drop)
}

async fn follow(
    client: &Client,
    query: &Query,
    listed: &Listed<'_>,
    handle: Handler<'_>,
) -> kube::Result<Infallible> {
    let mut pager = Pager::new(client, query.clone());
    handle(Change::ListStarted);
    while let Some(object) = pager.next().await? {
        handle(Change::Listed(object));
    }
    handle(Change::ListEnded);
    listed.mark(true);
    let mut version = pager.version;
    loop {
        let started = Instant::now();
        let request = query.watch_request(TERM_SECONDS, &version);
        let request = request.map_err(kube::Error::BuildRequest)?;
        let mut events = Scanner::open(client, request, CALL * 2, SILENCE).await?;
        while events.peek().await?.is_some() {
            let (verb, object) = read_event(&mut events, query).await?;
            version = object.version().into();
            match verb.as_str() {
                "ADDED" | "MODIFIED" => handle(Change::Stored(object)),
                "DELETED" => handle(Change::Deleted(object)),
                _bookmark => {}
            }
        }
        sleep_until(started + SHORTEST_TERM).await;
    }
}

/// The API server writes an event's type before its object.
async fn read_event(events: &mut Scanner, query: &Query) -> kube::Result<(Text, ApiObject)> {
    let (mut verb, mut object) = (Text::new(), ApiObject::default());
    events.enter_object().await?;
    while let Some(key) = events.key().await? {
        match key.as_str() {
            "type" => verb = events.string(32).await?,
            "object" if verb == "ERROR" => {
                let failure = ApiObject::read(events, &query.clone().keep(&[])).await?;
                let status: Status = decode(failure).unwrap_or_default();
                return Err(kube::Error::Api(status.boxed()));
            }
            "object" => object = ApiObject::read(events, query).await?,
            _ => events.skip().await?,
        }
    }
    Ok((verb, object))
}
