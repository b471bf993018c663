//! Work under way: one flight for each question, and a fair share of flights for each namespace.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use tokio::sync::Semaphore;

use super::Failure;
use crate::json::Text;
use crate::model::{Fingerprint, NoAnswer};

const RUNNING_PER_REGISTRY: usize = 32;
const RUNNING_PER_NAMESPACE: usize = 8;
/// These two count the waiting as well as the running.
const ADMITTED_PER_REGISTRY: usize = 2048;
const ADMITTED_PER_NAMESPACE: usize = 64;

pub(super) type Flight<T> = Shared<BoxFuture<'static, T>>;

/// A flight lasts for as long as somebody holds it.
pub(super) struct Flights<T>(Mutex<HashMap<Fingerprint, WeakShared<BoxFuture<'static, T>>>>);

impl<T: Clone> Flights<T> {
    pub(super) fn new() -> Flights<T> {
        Flights(Mutex::default())
    }

    /// The flight that is under way for this key, or else the one that `start` gives.
    pub(super) fn join(
        &self,
        key: Fingerprint,
        start: impl FnOnce() -> BoxFuture<'static, T>,
    ) -> Flight<T> {
        let mut flights = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let held = flights.get(&key).and_then(WeakShared::upgrade);
        if let Some(flight) = held.filter(|flight| flight.peek().is_none()) {
            return flight;
        }
        if flights.len() == flights.capacity() {
            flights.retain(|_, flight| flight.upgrade().is_some());
        }
        let flight = start().shared();
        flights.extend(flight.downgrade().map(|weak| (key, weak)));
        flight
    }
}

/// The turns at one registry. A namespace queues in its own lane first, so it holds few places in the common queue.
pub(super) struct Queue {
    admitted: Semaphore,
    running: Semaphore,
    lanes: Mutex<HashMap<Text, Weak<Semaphore>>>,
}

impl Queue {
    pub(super) fn new() -> Queue {
        Queue {
            admitted: Semaphore::new(ADMITTED_PER_REGISTRY),
            running: Semaphore::new(RUNNING_PER_REGISTRY),
            lanes: Mutex::default(),
        }
    }

    pub(super) async fn in_turn<T>(
        &self,
        namespace: &Text,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let (lane, admission) = (self.lane(namespace), self.admitted.try_acquire());
        if admission.is_err() || Arc::strong_count(&lane) > ADMITTED_PER_NAMESPACE {
            let cause = "too many look-ups are waiting";
            return Err(Failure::new(NoAnswer::Unavailable, cause));
        }
        let _turns = (lane.acquire().await, self.running.acquire().await);
        work.await
    }

    fn lane(&self, namespace: &Text) -> Arc<Semaphore> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let held = lanes.get(namespace).and_then(Weak::upgrade);
        held.unwrap_or_else(|| {
            let lane = Arc::new(Semaphore::new(RUNNING_PER_NAMESPACE));
            lanes.insert(namespace.clone(), Arc::downgrade(&lane));
            lane
        })
    }
}
