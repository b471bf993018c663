//! Facts for decisions that run without a cluster.

use fitout::model::facts::{Fact, FactSource, Need, Surroundings};

/// The facts that a test gives. Every other is answered as it is without a cluster.
#[derive(Default)]
pub struct Given {
    pub surroundings: Surroundings,
    pub facts: Vec<(Need, Fact)>,
}

impl Given {
    pub fn of(facts: impl IntoIterator<Item = (Need, Fact)>) -> Given {
        Given {
            facts: facts.into_iter().collect(),
            ..Given::default()
        }
    }
}

impl FactSource for Given {
    fn surroundings(&self) -> &Surroundings {
        &self.surroundings
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        let given = self.facts.iter().find(|(known, _)| known == need);
        Some(given.map_or_else(|| need.unasked(namespace), |(_, fact)| fact.clone()))
    }
}
