//! What the metrics say of look-ups. Every label is a fixed word or a listed registry.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::listing::HostOrigin;
use crate::model::NoAnswer;

type CounterLabels = Vec<(&'static str, String)>;

pub struct Counters {
    pub look_ups: Family<CounterLabels, Counter>,
    pub late: Family<CounterLabels, Counter>,
    durations: Histogram,
}

impl Counters {
    /// The series that the alert reads start at zero, so that Prometheus sees their first rise.
    pub(super) fn new<'a>(registries: impl Iterator<Item = &'a HostOrigin>) -> Counters {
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

    pub fn register(&self, metrics: &mut Registry) {
        let help = "Questions about images that the cache did not answer";
        metrics.register("registry_look_ups", help, self.look_ups.clone());
        let help = "Times that a review went on without a registry's answer";
        metrics.register("registry_late_answers", help, self.late.clone());
        let help = "From a question about an image to its answer";
        metrics.register(
            "registry_look_up_duration_seconds",
            help,
            self.durations.clone(),
        );
    }

    pub(super) fn count(&self, registry: &HostOrigin, failure: Option<&NoAnswer>, took: Duration) {
        self.ended(registry, failure).inc();
        self.durations.observe(took.as_secs_f64());
    }

    pub(super) fn late_at(&self, registry: &HostOrigin) -> Counter {
        let labels = vec![("registry", registry.to_string())];
        self.late.get_or_create_owned(&labels)
    }

    fn ended(&self, registry: &HostOrigin, failure: Option<&NoAnswer>) -> Counter {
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
