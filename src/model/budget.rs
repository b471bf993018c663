//! What the expressions of one review may spend (promise 10).

use std::cell::Cell;

/// The budget of one review, in four shares. So a namespaced policy cannot use up what cluster policies need, and a
/// policy that only warns cannot make one that enforces fail.
#[derive(Debug)]
pub struct Budget {
    cluster: [Allowance; 2],
    namespaced: [Allowance; 2],
}

/// Which share of the budget a policy draws on.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub is_namespaced: bool,
    pub is_enforced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("steps")]
    Steps,
    #[error("memory")]
    Memory,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            cluster: std::array::from_fn(|_| Allowance::new(4_000_000, 16 << 20)),
            namespaced: std::array::from_fn(|_| Allowance::new(500_000, 2 << 20)),
        }
    }
}

impl Budget {
    pub fn of(&self, share: Share) -> &Allowance {
        let both_modes = if share.is_namespaced {
            &self.namespaced
        } else {
            &self.cluster
        };
        &both_modes[usize::from(share.is_enforced)]
    }

    /// Starts another review. A command runs several over the same facts, and each must go as it would online.
    pub fn renew(&self) {
        for allowance in self.cluster.iter().chain(&self.namespaced) {
            allowance.spent.set([0, 0]);
            allowance.reached.set(None);
        }
    }
}

/// Counts steps and bytes. Bytes are never given back, and once either runs out every charge fails.
#[derive(Debug)]
pub struct Allowance {
    /// Both of these are indexed by [`Limit`].
    most: [usize; 2],
    spent: Cell<[usize; 2]>,
    reached: Cell<Option<Limit>>,
}

impl Allowance {
    pub fn new(steps: usize, bytes: usize) -> Allowance {
        Allowance {
            most: [steps, bytes],
            spent: Cell::default(),
            reached: Cell::default(),
        }
    }

    #[inline]
    pub fn charge(&self, limit: Limit, amount: usize) -> Result<(), Limit> {
        let (mut spent, index) = (self.spent.get(), limit as usize);
        spent[index] = spent[index].saturating_add(amount);
        self.spent.set(spent);
        if spent[index] > self.most[index] && self.reached().is_none() {
            self.reached.set(Some(limit));
        }
        self.reached().map_or(Ok(()), Err)
    }

    pub fn spent(&self, limit: Limit) -> usize {
        self.spent.get()[limit as usize]
    }

    /// The limit that was reached first, if one was.
    pub fn reached(&self) -> Option<Limit> {
        self.reached.get()
    }
}
