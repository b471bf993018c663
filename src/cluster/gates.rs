//! A limit for each namespace on how much of some work is under way, so that its backlog waits behind itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::json::Text;

pub struct NamespaceGates {
    width: usize,
    /// A gate lasts while something holds it or waits at it.
    gates: Mutex<HashMap<Text, Weak<Semaphore>>>,
}

impl NamespaceGates {
    pub fn new(width: usize) -> Self {
        NamespaceGates {
            width,
            gates: Mutex::default(),
        }
    }

    /// How many hold the namespace's gate or wait at it.
    pub fn crowd(&self, namespace: &str) -> usize {
        let gates = self.gates.lock().unwrap_or_else(PoisonError::into_inner);
        gates.get(namespace).map_or(0, Weak::strong_count)
    }

    pub async fn enter(&self, namespace: &str) -> OwnedSemaphorePermit {
        let permit = self.gate(namespace).acquire_owned().await;
        permit.expect("a gate is never closed")
    }

    fn gate(&self, namespace: &str) -> Arc<Semaphore> {
        let mut gates = self.gates.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(gate) = gates.get(namespace).and_then(Weak::upgrade) {
            return gate;
        }
        let gate = Arc::new(Semaphore::new(self.width));
        gates.retain(|_, gate| gate.strong_count() > 0);
        gates.insert(namespace.into(), Arc::downgrade(&gate));
        gate
    }
}
