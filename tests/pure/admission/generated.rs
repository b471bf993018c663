//! Seeded workloads and policies, drawn from few names so that they often collide.

use std::sync::Arc;

use fastrand::Rng;
use fitout::json::Json;
use fitout::model::Kind;
use fitout::policy::{Policy, PolicySet};
use fitout::{array, object};

use super::review::{policy_document, workload, yaml};

pub struct Generator {
    pub rng: Rng,
    /// Whether the next policies adopt.
    pub adopts: bool,
    pod_fields: Vec<Json>,
    container_fields: Vec<Json>,
    defaults: Vec<Json>,
}

impl Generator {
    pub fn new() -> Self {
        let pieces = yaml(include_str!("pieces.yaml"));
        let list = |name| pieces.get(name).items().to_vec();
        Self {
            rng: Rng::with_seed(0),
            adopts: false,
            pod_fields: list("pod"),
            container_fields: list("container"),
            defaults: list("defaults"),
        }
    }

    /// Later pieces replace earlier ones with the same key.
    fn combine(rng: &mut Rng, mut base: Json, pieces: &[Json], most: usize) -> Json {
        for _ in 0..rng.usize(..=most) {
            for (key, value) in pieces[rng.usize(..pieces.len())].members() {
                base.set(key, value);
            }
        }
        base
    }

    fn containers(&mut self, names: &[&str], least: usize) -> Json {
        let count = self.rng.usize(least..=names.len());
        let base = |name| object! {"name" => name, "image" => "app:1", "resources" => object! {}};
        let all: Json = names[..count]
            .iter()
            .map(|name| Self::combine(&mut self.rng, base(*name), &self.container_fields, 5))
            .collect();
        if all.is_empty() { Json::Null } else { all }
    }

    pub fn workload(&mut self) -> Json {
        let base = object! {
            "securityContext" => object! {},
            "containers" => self.containers(&["app", "env", "ports"], 1),
            "initContainers" => self.containers(&["init", "migrate"], 0),
        };
        workload(
            Kind::DEPLOYMENT,
            Self::combine(&mut self.rng, base, &self.pod_fields, 4),
        )
    }

    pub fn policies(&mut self) -> PolicySet {
        let names = ["a", "b", "shop/a"];
        let count = self.rng.usize(1..=names.len());
        PolicySet::new(names[..count].iter().map(|name| {
            let defaults = Self::combine(&mut self.rng, object! {}, &self.defaults, 7);
            let spec = object! {"adopt" => self.adopts, "defaults" => &defaults};
            let policy = Policy::compile(&policy_document(name, spec), "shop");
            Arc::new(policy.unwrap_or_else(|fault| panic!("{fault}: {defaults}")))
        }))
    }

    /// Adds a field from the future to random objects at any depth, but for maps of strings.
    pub fn invent_fields(&mut self, field: &str, node: &mut Json) {
        if node.is_array() {
            node.items_mut()
                .iter_mut()
                .for_each(|item| self.invent_fields(field, item));
        } else if node.is_object() && !fitout::k8s::shape::is_map(field) {
            node.members_mut()
                .iter_mut()
                .for_each(|(key, member)| self.invent_fields(key, member));
            if self.rng.u8(..4) == 0 {
                node.set(
                    "future/field~",
                    object! {"deep" => array![u64::MAX, "", false, object! {}]},
                );
            }
        }
    }
}
