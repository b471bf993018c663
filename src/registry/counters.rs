//! What the metrics say of look-ups. Every label is a fixed word or a listed registry.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use super::listing::Origin;
use crate::model::NoAnswer;

type Labels = Vec<(&'static str, String)>;

pub struct Counters {
    /// By registry and outcome. An answer from the cache is not counted.
    pub look_ups: Family<Labels, Counter>,
    /// By registry: the times that a review went on without its answer.
    pub late: Family<Labels, Counter>,
    pub durations: Histogram,
}

impl Counters {
    /// The series that the alert reads start at zero, so that Prometheus sees their first rise.
    pub(super) fn new<'a>(registries: impl Iterator<Item = &'a Origin>) -> Counters {
        let counters = Counters {
            look_ups: Family::default(),
            late: Family::default(),
            durations: Histogram::new(exponential_buckets(1.0 / 64.0, 2.0, 10)),
        };
        for registry in registries {
            counters.late_at(registry);
            counters.ended(registry, None);
            counters.ended(registry, Some(&NoAnswer::Unavailable));
        }
        counters
    }

    pub(super) fn count(&self, registry: &Origin, failure: Option<&NoAnswer>, took: Duration) {
        self.ended(registry, failure).inc();
        self.durations.observe(took.as_secs_f64());
    }

    pub(super) fn late_at(&self, registry: &Origin) -> Counter {
        let labels = vec![("registry", registry.to_string())];
        self.late.get_or_create_owned(&labels)
    }

    fn ended(&self, registry: &Origin, failure: Option<&NoAnswer>) -> Counter {
        let outcome = match failure {
            None => "answered",
            Some(NoAnswer::Denied) => "denied",
            Some(NoAnswer::NotFound) => "not_found",
            Some(NoAnswer::Malformed) => "malformed",
            Some(NoAnswer::Unavailable | NoAnswer::NotAsked) => "unavailable",
        };
        let labels = vec![
            ("registry", registry.to_string()),
            ("outcome", outcome.into()),
        ];
        self.look_ups.get_or_create_owned(&labels)
    }
}
