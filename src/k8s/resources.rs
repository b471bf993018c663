//! What a pod asks of a node, once the API server has filled in its requests and limits.

use super::quantity::Quantity;
use super::{limit_range, pod};
use crate::json::Json;

/// The two sides of a `resources` field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Request,
    Limit,
}

impl Bound {
    pub fn field(self) -> &'static str {
        match self {
            Bound::Request => "requests",
            Bound::Limit => "limits",
        }
    }
}

/// A quantity in billionths, if there is one.
pub fn nanos(quantity: &Json) -> Option<i128> {
    Quantity::of(quantity).ok().map(Quantity::nanos)
}

/// What a container or a pod spec states itself.
pub fn stated(holder: &Json, bound: Bound, name: &str) -> Option<i128> {
    nanos(holder.at(&["resources", bound.field(), name]))
}

/// A pod spec in a namespace with these LimitRange items.
#[derive(Clone, Copy)]
pub struct SizedPod<'a> {
    pub spec: &'a Json,
    pub ranges: &'a [Json],
}

impl SizedPod<'_> {
    /// A container's amount: its own, or for a request its limit, or else the namespace's default.
    pub fn of_container(self, container: &Json, bound: Bound, name: &str) -> Option<i128> {
        stated(container, bound, name)
            .or_else(|| stated(container, Bound::Limit, name))
            .or_else(|| limit_range::default(self.ranges, bound, name).map(Quantity::nanos))
    }

    /// The most that the pod needs at any one time; `None` if no container has an amount.
    pub fn total(self, bound: Bound, name: &str) -> Option<i128> {
        stated(self.spec, bound, name).or_else(|| self.of_containers(bound, name))
    }

    /// As [`SizedPod::total`], but whatever the pod's own `resources` say.
    pub fn of_containers(self, bound: Bound, name: &str) -> Option<i128> {
        let (mut running, mut peak) = (0_i128, None);
        for container in pod::containers(self.spec) {
            let Some(amount) = self.of_container(container.json, bound, name) else {
                continue;
            };
            peak = peak.max(Some(running.saturating_add(amount)));
            if container.keeps_running() {
                running = running.saturating_add(amount);
            }
        }
        peak
    }

    pub fn is_best_effort(self) -> bool {
        let is_unsized = |name| {
            self.total(Bound::Request, name)
                .is_none_or(|amount| amount == 0)
        };
        ["cpu", "memory"].into_iter().all(is_unsized)
    }

    /// Whether a container has what the class Guaranteed asks of each, for one resource.
    pub fn guarantees(self, container: &Json, name: &str) -> bool {
        let limit = self.of_container(container, Bound::Limit, name);
        limit > Some(0) && limit == self.of_container(container, Bound::Request, name)
    }

    /// Whether the pod's own `resources`, and not its containers', decide its class.
    pub fn has_own_size(self) -> bool {
        let sides = self.spec.get("resources").members();
        sides.iter().any(|(_, amounts)| !amounts.is_empty())
    }

    /// The pod's own request. Where it states only a limit, the API server takes the containers' requests, or else that limit.
    pub fn own_request(self, name: &str) -> Option<i128> {
        let before_defaults = SizedPod {
            ranges: &[],
            ..self
        };
        before_defaults
            .total(Bound::Request, name)
            .or_else(|| stated(self.spec, Bound::Limit, name))
    }

    /// Whether the pod has what the class Guaranteed asks, for one resource.
    pub fn is_guaranteed(self, name: &str) -> bool {
        if self.has_own_size() {
            let limit = stated(self.spec, Bound::Limit, name);
            return limit > Some(0) && limit == self.own_request(name);
        }
        let mut containers = pod::containers(self.spec).peekable();
        containers.peek().is_some()
            && containers.all(|container| self.guarantees(container.json, name))
    }
}
