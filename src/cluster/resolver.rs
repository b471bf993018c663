//! The one loop that gives a decision its facts, for the server and the commands alike.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::tasks::describe;
use crate::model::facts::{Fact, FactSource, Facts, Need, NoCluster, Surroundings};

/// The chart gives a webhook call 5 seconds.
const DEADLINE: Duration = Duration::from_secs(4);
/// An author chooses how many facts a workload needs, and must not get a connection for each.
const READS_AT_ONCE: usize = 32;

/// A source that can go and get the facts that it does not have at hand.
pub trait Fetch: FactSource + Sync {
    fn fetch(&self, namespace: &str, need: &Need) -> impl Future<Output = Result<Fact>> + Send;

    /// The time for all the reads of one decision.
    fn patience(&self) -> Duration {
        DEADLINE
    }
}

impl Fetch for NoCluster {
    async fn fetch(&self, namespace: &str, need: &Need) -> Result<Fact> {
        Ok(need.unasked(namespace))
    }
}

/// A source, and what has been fetched from it for one decision.
struct Gathered<'a, S> {
    source: &'a S,
    fetched: BTreeMap<Need, Fact>,
}

impl<S: FactSource> FactSource for Gathered<'_, S> {
    fn surroundings(&self) -> &Surroundings {
        self.source.surroundings()
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        self.fetched
            .get(need)
            .cloned()
            .or_else(|| self.source.known(namespace, need))
    }
}

/// Runs a decision about one namespace. Whenever it lacks facts, they are fetched side by side and it runs again.
pub async fn resolve<T>(
    source: &impl Fetch,
    namespace: &str,
    decision: impl Fn(&Facts) -> T,
) -> Result<T> {
    let mut gathered = Gathered {
        source,
        fetched: BTreeMap::new(),
    };
    let mut deadline = None;
    loop {
        let needs = match Facts::decide(&gathered, namespace, &decision) {
            Ok(decided) => return Ok(decided),
            Err(needs) => needs,
        };
        let deadline = *deadline.get_or_insert_with(|| Instant::now() + source.patience());
        let reads = stream::iter(needs).map(|need| fetch_by(deadline, source, namespace, need));
        // The box keeps the reads' state out of every review that makes none.
        let fetched: Vec<_> = Box::pin(reads.buffer_unordered(READS_AT_ONCE).try_collect()).await?;
        gathered.fetched.extend(fetched);
    }
}

async fn fetch_by(
    deadline: Instant,
    source: &impl Fetch,
    namespace: &str,
    need: Need,
) -> Result<(Need, Fact)> {
    let fact = timeout_at(deadline, source.fetch(namespace, &need)).await;
    match fact.unwrap_or_else(|_| Err(anyhow!("the API server did not answer in time"))) {
        Ok(fact) => Ok((need, fact)),
        Err(error) if need == Need::NamespaceLabels => {
            bail!("cannot read namespace {namespace}: {}", describe(&error))
        }
        Err(error) => bail!("cannot read {need}: {}", describe(&error)),
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::Barrier;

    use super::*;
    use crate::model::facts::Presence;

    /// Answers only once three reads are under way.
    struct Gate(Surroundings, Barrier);

    impl FactSource for Gate {
        fn surroundings(&self) -> &Surroundings {
            &self.0
        }

        fn known(&self, _: &str, _: &Need) -> Option<Fact> {
            None
        }
    }

    impl Fetch for Gate {
        async fn fetch(&self, _: &str, _: &Need) -> Result<Fact> {
            self.1.wait().await;
            Ok(Fact::Secret(Presence::Present))
        }
    }

    #[tokio::test]
    async fn all_missing_facts_are_fetched_side_by_side_for_one_more_run() {
        let (gate, runs) = (
            Gate(Surroundings::default(), Barrier::new(3)),
            std::cell::Cell::new(0),
        );
        let decided = resolve(&gate, "shop", |facts| {
            runs.set(runs.get() + 1);
            ["a", "b", "c"].map(|name| facts.secret(name) == Presence::Present)
        });
        assert_eq!((decided.await.unwrap(), runs.get()), ([true; 3], 2));
    }

    #[tokio::test]
    async fn a_read_that_outlasts_the_deadline_fails_the_decision() {
        let gate = Gate(Surroundings::default(), Barrier::new(3));
        let late = fetch_by(Instant::now(), &gate, "shop", Need::Secret("a".into())).await;
        assert_eq!(
            late.unwrap_err().to_string(),
            "cannot read Secret a: the API server did not answer in time"
        );
    }
}
