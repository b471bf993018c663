//! A bounded cache in which a namespace that asks for much pushes out only its own entries.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};
use std::time::Instant;

use crate::json::Text;
use crate::model::Fingerprint;

struct CacheEntry<V> {
    value: V,
    /// The namespace that the entry counts against.
    owner: Text,
    expiry: Instant,
}

pub(super) struct Cache<V> {
    entries: RwLock<HashMap<Fingerprint, CacheEntry<V>>>,
    capacity: usize,
}

impl<V: Clone> Cache<V> {
    pub(super) fn new(capacity: usize) -> Cache<V> {
        Cache {
            entries: RwLock::default(),
            capacity,
        }
    }

    pub(super) fn get(&self, key: &Fingerprint) -> Option<V> {
        let entries = self.entries.read().unwrap_or_else(PoisonError::into_inner);
        let entry = entries.get(key)?;
        (Instant::now() < entry.expiry).then(|| entry.value.clone())
    }

    pub(super) fn insert(&self, owner: &Text, key: Fingerprint, value: V, expiry: Instant) {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= self.capacity {
            let now = Instant::now();
            entries.retain(|_, entry| now < entry.expiry);
        }
        if entries.len() >= self.capacity {
            shrink_largest_share(&mut entries);
        }
        let owner = owner.clone();
        entries.insert(
            key,
            CacheEntry {
                value,
                owner,
                expiry,
            },
        );
    }
}

/// Drops the quarter that expires first, so that the next insertions need no such search.
fn shrink_largest_share<V>(entries: &mut HashMap<Fingerprint, CacheEntry<V>>) {
    let mut shares = HashMap::<_, Vec<_>>::new();
    for (key, entry) in entries.iter() {
        let share = shares.entry(&entry.owner).or_default();
        share.push((entry.expiry, *key));
    }
    let mut largest = (shares.into_values().max_by_key(Vec::len)).unwrap_or_default();
    largest.sort_unstable_by_key(|(expiry, _)| *expiry);
    for (_, key) in &largest[..largest.len().div_ceil(4)] {
        entries.remove(key);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn key(number: u64) -> Fingerprint {
        Fingerprint::of([&number.to_le_bytes()[..]])
    }

    #[test]
    fn a_flood_pushes_out_only_its_own_oldest_entries() {
        let (cache, later) = (Cache::new(20), Instant::now() + Duration::from_hours(1));
        for number in 0..1000 {
            let owner = if number < 9 { "quiet" } else { "loud" };
            let expiry = later + Duration::from_secs(number);
            cache.insert(&owner.into(), key(number), number, expiry);
            assert!(cache.entries.read().unwrap().len() <= 20);
        }
        for kept in (0..9).chain(995..1000) {
            assert_eq!(cache.get(&key(kept)), Some(kept));
        }
    }

    #[test]
    fn an_expired_entry_is_not_given_and_goes_first() {
        let (cache, now) = (Cache::new(3), Instant::now());
        cache.insert(&"a".into(), key(0), 0, now);
        assert_eq!(cache.get(&key(0)), None);
        for number in 1..=3 {
            cache.insert(
                &"b".into(),
                key(number),
                number,
                now + Duration::from_hours(1),
            );
        }
        assert!((1..=3).all(|number| cache.get(&key(number)).is_some()));
    }
}
