//! Builders: each turns its settings into a step that says what it wants of a pod template.

pub mod certificates;
pub mod computed;
pub mod containers;
pub mod empty_dirs;
pub mod feature_gates;
pub mod fitting;
pub mod injection;
pub mod jvm;
pub mod ownership;
pub mod probes;
pub mod proxy;
pub mod restart_on_change;
pub mod security;
pub mod sidecars;
pub mod spread;
pub mod template;

use std::collections::BTreeSet;

use crate::engine::draft::Draft;
use crate::k8s::pod::{Container, ContainerList};
use crate::k8s::{Invalid, names};

/// A compiled builder. It is pure: the same draft always gets the same wants.
pub type Step = Box<dyn Fn(&mut Draft) + Send + Sync>;

/// Which of the author's containers a setting is for.
#[derive(Clone)]
struct ContainerTargets(BTreeSet<String>);

impl ContainerTargets {
    fn new(field: &str, names: &[String]) -> Result<ContainerTargets, Invalid> {
        for (index, name) in names.iter().enumerate() {
            names::require_dns_label(name, format!("{field}[{index}]"))?;
        }
        Ok(ContainerTargets(names.iter().cloned().collect()))
    }

    /// Whether the setting is for this container. Without names it is for all of the author's.
    fn include(&self, draft: &Draft, container: Container) -> bool {
        let name = container.name();
        (self.0.is_empty() || self.0.contains(name)) && !draft.is_injected(name)
    }

    /// As [`Targets::include`], but without names it is only for the author's regular containers.
    fn include_regular(&self, draft: &Draft, container: Container) -> bool {
        (!self.0.is_empty() || container.list == ContainerList::Regular)
            && self.include(draft, container)
    }
}

/// Text for an env value or an argument, in which the kubelet would otherwise expand `$(NAME)`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}
