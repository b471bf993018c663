//! Counting the answers that clients have not taken yet, since one that never reads would fill our memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use tokio::sync::Notify;

use super::limits;

/// The unsent bytes of all connections.
#[derive(Default)]
pub struct Total {
    bytes: AtomicUsize,
    pub is_over: Notify,
}

/// Of one connection.
pub struct Unsent {
    bytes: AtomicUsize,
    total: Arc<Total>,
}

struct Answer(Bytes, Arc<Unsent>);

impl Unsent {
    pub fn new(total: &Arc<Total>) -> Arc<Unsent> {
        Arc::new(Unsent {
            bytes: AtomicUsize::new(0),
            total: total.clone(),
        })
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// The same answer, which counts until the last of it is written or dropped.
    pub fn count(self: Arc<Self>, answer: Bytes) -> Bytes {
        self.bytes.fetch_add(answer.len(), Ordering::Relaxed);
        if self.total.bytes.fetch_add(answer.len(), Ordering::Relaxed) + answer.len()
            > limits::ANSWER_ROOM
        {
            self.total.is_over.notify_one();
        }
        Bytes::from_owner(Answer(answer, self))
    }
}

impl AsRef<[u8]> for Answer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        for counter in [&self.1.bytes, &self.1.total.bytes] {
            counter.fetch_sub(self.0.len(), Ordering::Relaxed);
        }
    }
}
