//! Which watches are running, and whether each is up to date.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::watch;

/// The watches by name, and by a number: each of several namespaces may have a watch of one name.
#[derive(Default)]
pub struct Watches(BTreeMap<(&'static str, u64), bool>);

impl Watches {
    /// A name is up to date if all of its watches are.
    pub fn by_name(&self) -> BTreeMap<&'static str, bool> {
        let mut names = BTreeMap::new();
        self.0
            .iter()
            .for_each(|((name, _), is_current)| *names.entry(*name).or_insert(true) &= is_current);
        names
    }
}

/// One watch's entry, which goes with it: a replica that no longer leads is not out of sync.
pub struct Listed<'a> {
    watches: &'a watch::Sender<Watches>,
    key: (&'static str, u64),
}

impl<'a> Listed<'a> {
    pub fn new(watches: &'a watch::Sender<Watches>, name: &'static str) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let listed = Listed {
            watches,
            key: (name, NEXT.fetch_add(1, Ordering::Relaxed)),
        };
        listed.mark(false);
        listed
    }

    pub fn mark(&self, is_current: bool) {
        self.watches
            .send_modify(|all| all.0.extend([(self.key, is_current)]));
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.watches
            .send_if_modified(|all| all.0.remove(&self.key).is_some());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_out_of_sync_only_while_a_running_watch_of_it_is() {
        let watches = watch::Sender::default();
        let states = || Vec::from_iter(Watches::by_name(&watches.borrow()));
        let [broken, sound] = [(); 2].map(|()| Listed::new(&watches, "secrets"));
        sound.mark(true);
        assert_eq!(states(), [("secrets", false)]);
        drop(broken);
        assert_eq!(states(), [("secrets", true)]);
        drop(sound);
        assert_eq!(states(), []);
    }
}
