//! Reading bodies within a bound on memory, so that large or stalled ones cannot starve ordinary reviews.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{Instant, timeout_at};

use super::limits;
use super::outline::namespace_in;
use crate::cluster::NamespaceGates;

/// What a request costs beside its body.
const REQUEST_BYTES: usize = 4 << 10;
/// The start of a review, which names its namespace.
const HEAD_BYTES: usize = 2 << 10;

/// Why a request gets no verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    TooLarge,
    TooHeavy,
    TooSlow,
    Broken,
    Busy,
    NotReady,
}

impl Refusal {
    /// Its status, its name in the metrics, and its message.
    pub fn describe(self) -> (StatusCode, &'static str, &'static str) {
        match self {
            Refusal::TooLarge => (
                StatusCode::PAYLOAD_TOO_LARGE,
                "too_large",
                "the body is over 20 MiB",
            ),
            Refusal::TooHeavy => (
                StatusCode::PAYLOAD_TOO_LARGE,
                "too_large",
                "the body has over 500,000 JSON values",
            ),
            Refusal::TooSlow => (
                StatusCode::REQUEST_TIMEOUT,
                "too_slow",
                "the body took over 10 seconds",
            ),
            Refusal::Broken => (StatusCode::BAD_REQUEST, "broken", "the body was cut off"),
            Refusal::Busy => (
                StatusCode::SERVICE_UNAVAILABLE,
                "busy",
                "too many bodies are arriving at once",
            ),
            Refusal::NotReady => (
                StatusCode::SERVICE_UNAVAILABLE,
                "not_ready",
                "the policies are not read yet",
            ),
        }
    }
}

pub enum Received {
    Ordinary(Bytes),
    /// A large body holds its namespace's gate, its share of the memory and a turn at being decided, until it is answered.
    Large(Vec<u8>, [OwnedSemaphorePermit; 3]),
}

/// The ordinary bodies that are arriving, oldest first. Dropping a sender refuses that body.
#[derive(Default)]
struct Arriving {
    bodies: BTreeMap<u64, (usize, oneshot::Sender<()>)>,
    bytes: usize,
    count: u64,
}

pub struct Bodies {
    arriving: Mutex<Arriving>,
    large_room: Arc<Semaphore>,
    large_waiting: Semaphore,
    large_gates: NamespaceGates,
    large_turns: Arc<Semaphore>,
    /// A large body takes its weight of this before it is parsed.
    pub weight_room: Semaphore,
}

impl Default for Bodies {
    fn default() -> Self {
        Bodies {
            arriving: Mutex::default(),
            large_room: Arc::new(Semaphore::new(limits::LARGE_ROOM)),
            large_waiting: Semaphore::new(limits::LARGE_WAITING),
            large_gates: NamespaceGates::new(1),
            large_turns: Arc::new(Semaphore::new(limits::LARGE_TURNS)),
            weight_room: Semaphore::new(limits::WEIGHT_ROOM),
        }
    }
}

/// A body's place among those arriving.
struct Seat<'a>(&'a Bodies, u64);

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut arriving = self.0.arriving();
        arriving.bytes -= arriving
            .bodies
            .remove(&self.1)
            .map_or(0, |(bytes, _)| bytes);
    }
}

impl Bodies {
    pub async fn read(&self, body: &mut Body) -> Result<Received, Refusal> {
        let deadline = Instant::now() + limits::BODY_TIME;
        let declared = body
            .size_hint()
            .exact()
            .map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        let mut start = Bytes::new();
        if declared.is_none_or(|length| length <= limits::ORDINARY_BODY_BYTES) {
            let expected = declared.unwrap_or(limits::ORDINARY_BODY_BYTES);
            let (_place, displaced) = self.make_room(expected + REQUEST_BYTES);
            start = tokio::select! {
                biased;
                read = timeout_at(deadline, read_ordinary(body, expected)) => read.or(Err(Refusal::TooSlow))??,
                _ = displaced => return Err(Refusal::Busy),
            };
            if start.len() <= limits::ORDINARY_BODY_BYTES {
                return Ok(Received::Ordinary(start));
            }
        }
        Box::pin(self.read_large(
            body,
            start,
            declared.unwrap_or(limits::BODY_BYTES),
            deadline,
        ))
        .await
    }

    fn arriving(&self) -> MutexGuard<'_, Arriving> {
        self.arriving.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An honest body arrives at once, so the oldest is a stalled one.
    fn make_room(&self, bytes: usize) -> (Seat<'_>, oneshot::Receiver<()>) {
        let (sender, displaced) = oneshot::channel();
        let mut arriving = self.arriving();
        arriving.bytes += bytes;
        while arriving.bytes > limits::ORDINARY_ROOM
            && let Some((_, (freed, _))) = arriving.bodies.pop_first()
        {
            arriving.bytes -= freed;
        }
        arriving.count += 1;
        let number = arriving.count;
        arriving.bodies.insert(number, (bytes, sender));
        (Seat(self, number), displaced)
    }

    async fn read_large(
        &self,
        body: &mut Body,
        mut start: Bytes,
        expected: usize,
        deadline: Instant,
    ) -> Result<Received, Refusal> {
        if expected > limits::BODY_BYTES {
            return Err(Refusal::TooLarge);
        }
        let waiting = self.large_waiting.try_acquire().or(Err(Refusal::Busy))?;
        if start.is_empty() {
            let head = timeout_at(deadline, read_ordinary(body, HEAD_BYTES));
            start = head.await.or(Err(Refusal::TooSlow))??;
        }
        let namespace = namespace_in(&start[..start.len().min(HEAD_BYTES)]);
        if self.large_gates.crowd(&namespace) >= limits::LARGE_OF_ONE_NAMESPACE {
            return Err(Refusal::Busy);
        }
        let gate = timeout_at(deadline, self.large_gates.enter(&namespace));
        let gate = gate.await.or(Err(Refusal::Busy))?;
        let room = timeout_at(
            deadline,
            self.large_room.clone().acquire_many_owned(expected as u32),
        )
        .await;
        let Ok(Ok(room)) = room else {
            return Err(Refusal::Busy);
        };
        drop(waiting);
        let mut bytes = Vec::with_capacity(expected);
        let mut chunk = Some(start);
        while let Some(data) = chunk {
            if bytes.len() + data.len() > expected {
                return Err(Refusal::TooLarge);
            }
            bytes.extend_from_slice(&data);
            drop(data);
            chunk = timeout_at(deadline, next_chunk(body))
                .await
                .or(Err(Refusal::TooSlow))??;
        }
        let turn = self
            .large_turns
            .clone()
            .acquire_owned()
            .await
            .or(Err(Refusal::Busy))?;
        Ok(Received::Large(bytes, [gate, room, turn]))
    }
}

async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>, Refusal> {
    match body.frame().await {
        Some(frame) => Ok(Some(
            frame
                .or(Err(Refusal::Broken))?
                .into_data()
                .unwrap_or_default(),
        )),
        None => Ok(None),
    }
}

/// The whole body, or a start that is longer than expected.
async fn read_ordinary(body: &mut Body, expected: usize) -> Result<Bytes, Refusal> {
    let mut bytes = Vec::new();
    while bytes.len() <= expected
        && !body.is_end_stream()
        && let Some(chunk) = next_chunk(body).await?
    {
        if bytes.is_empty() && body.is_end_stream() {
            return Ok(chunk);
        }
        bytes.reserve_exact(expected.saturating_sub(bytes.len()).max(chunk.len()));
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

/// Reads what is left of a refused body: closing an HTTP/1.1 connection on unread bytes would lose the answer.
pub fn discard(mut body: Body) {
    tokio::spawn(tokio::time::timeout(limits::BODY_TIME, async move {
        while let Ok(Some(_)) = next_chunk(&mut body).await {}
    }));
}
