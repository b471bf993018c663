//! Background work that outlasts any failure: of the API server, of our rights, or of the work itself.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures::FutureExt;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{self, Recorder};
use tracing::warn;

use super::Cluster;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A failure this long after the one before starts the pauses anew.
const RECOVERED: Duration = Duration::from_secs(60);
/// The time for any one call but a watch.
pub(super) const CALL: Duration = Duration::from_secs(5);

/// Growing pauses between attempts.
#[derive(Default)]
pub(super) struct Backoff(Option<(Instant, Duration)>);

impl Backoff {
    pub(super) async fn after(&mut self, task: &str, error: &anyhow::Error) {
        let recent = self.0.filter(|(failed, _)| failed.elapsed() < RECOVERED);
        let pause = recent.map_or(FIRST_PAUSE, |(_, pause)| LONGEST_PAUSE.min(pause * 2));
        self.0 = Some((Instant::now(), pause));
        warn!(task, error = describe(error), "failed, and will try again");
        tokio::time::sleep(pause).await;
    }
}

/// An error and its causes, without kube's dump of the whole Status or serde's quotation of a value.
pub fn describe(error: &anyhow::Error) -> String {
    let is_kubes = |cause: &&(dyn std::error::Error + 'static)| cause.is::<kube::Error>();
    let mut parts: Vec<_> = error
        .chain()
        .take_while(|cause| !is_kubes(cause))
        .map(ToString::to_string)
        .collect();
    parts.extend(error.chain().find(is_kubes).map(|_| {
        match error.chain().find_map(|cause| cause.downcast_ref()) {
            Some(kube::Error::Api(status)) => status.message.trim_end().into(),
            Some(kube::Error::SerdeError(_)) => "the API server's answer cannot be decoded".into(),
            _ => error.root_cause().to_string(),
        }
    }));
    parts.join(": ")
}

/// One call to the API server, which otherwise could wait for ever on a dead connection.
pub(super) async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    call_within(CALL, request).await
}

pub(super) async fn call_within<T>(
    time: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> kube::Result<T> {
    let late = |_| kube::Error::Service("the API server did not answer in time".into());
    tokio::time::timeout(time, request).await.map_err(late)?
}

/// The API server's status code behind an error.
pub(super) fn code(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error {
        Some(status.code)
    } else {
        None
    }
}

/// Whether a write was made. It is no failure to lose a race: a watch brings the winner's version.
pub(super) fn written<T>(outcome: kube::Result<T>) -> kube::Result<bool> {
    outcome.map(|_| true).or_else(|error| {
        if code(&error) == Some(409) {
            Ok(false)
        } else {
            Err(error)
        }
    })
}

pub(super) async fn record_event(
    recorder: &Recorder,
    mut event: events::Event,
    subject: &ObjectReference,
) {
    /// The API server's limit, in bytes.
    const LONGEST_NOTE: usize = 1024;
    if let Some(note) = &mut event.note {
        note.truncate(note.floor_char_boundary(LONGEST_NOTE));
    }
    if let Err(error) = call(recorder.publish(&event, subject)).await {
        warn!(
            namespace = subject.namespace,
            error = describe(&error.into()),
            "cannot record an Event"
        );
    }
}

async fn until_done<Work: Future<Output = Result<()>>>(name: &str, start: impl Fn() -> Work) {
    let mut backoff = Backoff::default();
    while let Err(error) = AssertUnwindSafe(start())
        .catch_unwind()
        .await
        .unwrap_or_else(|_| Err(anyhow!("it panicked")))
    {
        backoff.after(name, &error).await;
    }
}

impl Cluster {
    /// Runs a task on this replica, and starts it again whenever it fails.
    pub(super) fn spawn<Work: Future<Output = Result<()>> + Send>(
        self: &Arc<Self>,
        name: &'static str,
        start: impl Fn(Arc<Cluster>) -> Work + Send + Sync + 'static,
    ) {
        let cluster = self.clone();
        tokio::spawn(async move { until_done(name, || start(cluster.clone())).await });
    }

    /// [`Cluster::spawn`], but only after the first sync and while we lead. The task is dropped when we cease to.
    pub(super) fn spawn_as_leader<Work: Future<Output = Result<()>> + Send + 'static>(
        self: &Arc<Self>,
        name: &'static str,
        start: fn(Arc<Cluster>) -> Work,
    ) {
        self.spawn(name, move |cluster| async move {
            cluster.synced.cancelled().await;
            let mut leading = cluster.leading.subscribe();
            loop {
                leading.wait_for(|leads| *leads).await?;
                tokio::select! {
                    outcome = start(cluster.clone()) => return outcome,
                    _ = leading.wait_for(|leads| !leads) => {}
                }
            }
        });
    }
}
