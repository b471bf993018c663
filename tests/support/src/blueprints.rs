//! Policies with a blueprint, and what admission makes of their stubs.

use std::sync::Arc;

use fitout::admission::Request;
use fitout::blueprints::companion::Companion;
use fitout::json::Json;
use fitout::k8s::pod;
use fitout::model::facts::{FactSource, NoCluster};
use fitout::model::{Kind, Workload, write_editable};
use fitout::object;
use fitout::policy::{Policy, PolicySet};

use crate::ROOT;
pub use crate::trees::*;

pub const EXAMPLES: [&str; 3] = ["minio", "nuxeo", "stargate"];
pub const NAMESPACE: &str = "shop";
pub const OFFLINE: NoCluster = NoCluster::at(jiff::Timestamp::UNIX_EPOCH);
pub const CLAIM: &str = "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

pub fn example(name: &str, file: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/examples/{name}/{file}.yaml")).expect("the example")
}

/// A policy document, to be edited.
#[derive(Clone)]
pub struct Doc {
    pub json: Json,
    blueprint: &'static str,
}

pub fn minio(settings: &str) -> Doc {
    let pool =
        format!("{{name: p, servers: 4, volumesPerServer: 2, volumeClaimTemplate: {CLAIM}}}");
    Doc::new(
        "minio",
        "t",
        &format!("image: 'minio:1', configuration: {{name: conf}}, pools: [{pool}]"),
    )
    .set("", settings)
}

pub fn nuxeo(settings: &str) -> Doc {
    Doc::new("nuxeo", "r", "nodeSets: [{name: web, interactive: true}]").set("", settings)
}

pub fn stargate(settings: &str) -> Doc {
    Doc::new(
        "stargate",
        "g",
        "datacenter: {name: dc1, clusterName: Test Cluster, serverVersion: 4.1.5}",
    )
    .set("", settings)
}

impl Doc {
    fn new(blueprint: &'static str, name: &str, settings: &str) -> Doc {
        let spec = format!("{{blueprint: {{{blueprint}: {{{settings}}}}}}}");
        let head = "apiVersion: fitout.dev/v1alpha1, kind: WorkloadPolicy";
        Doc {
            json: yaml(&format!(
                "{{{head}, metadata: {{name: {name}}}, spec: {spec}}}"
            )),
            blueprint,
        }
    }

    /// Sets members (YAML, without the braces) of the object at a path below the blueprint's settings.
    pub fn set(self, path: &str, members: &str) -> Doc {
        let path = format!("spec blueprint {} {path}", self.blueprint);
        self.outer(&path, members)
    }

    /// Likewise, from the document's root.
    pub fn outer(mut self, path: &str, members: &str) -> Doc {
        for (key, value) in yaml(&format!("{{{members}}}")).members() {
            self.json = with(&self.json, &format!("{path} {key}"), &value.to_string());
        }
        self
    }

    pub fn pool(self, members: &str) -> Doc {
        self.set("pools 0", members)
    }

    pub fn node_set(self, members: &str) -> Doc {
        self.set("nodeSets 0", members)
    }

    pub fn config(self, members: &str) -> Doc {
        self.set("nodeSets 0 nuxeoConfig", members)
    }

    #[track_caller]
    pub fn policy(&self) -> Policy {
        Policy::compile(&self.json, NAMESPACE).unwrap_or_else(|fault| panic!("{fault}"))
    }

    /// Asserts that the policy is refused with a fault that starts so, its field taken from the blueprint's settings.
    #[track_caller]
    pub fn refuses(&self, start: &str) {
        let fault = Policy::compile(&self.json, NAMESPACE)
            .err()
            .expect("a refusal")
            .to_string();
        let below = fault
            .strip_prefix(&format!("spec.blueprint.{}", self.blueprint))
            .unwrap_or(&fault);
        assert!(
            below.trim_start_matches('.').starts_with(start),
            "expected {start:?}, got {fault:?}"
        );
    }

    #[track_caller]
    pub fn stubs(&self) -> Vec<Json> {
        self.policy()
            .blueprint
            .expect("a blueprint")
            .stubs(NAMESPACE)
    }

    #[track_caller]
    pub fn stub(&self) -> Json {
        self.stubs().remove(0)
    }

    pub fn companions(&self) -> Vec<Companion> {
        self.policy()
            .blueprint
            .expect("a blueprint")
            .companions(NAMESPACE)
    }

    /// Null if there is none.
    pub fn companion(&self, kind: &str, name: &str) -> Json {
        match self
            .companions()
            .into_iter()
            .find(|companion| companion.identity() == (kind, name))
        {
            Some(Companion::Manifest(manifest)) => manifest,
            _ => Json::Null,
        }
    }

    /// The first stub, admitted.
    #[track_caller]
    pub fn built(&self) -> Admitted {
        self.built_part(0)
    }

    #[track_caller]
    pub fn built_part(&self, index: usize) -> Admitted {
        self.admit(&self.stubs()[index]).allowed()
    }

    #[track_caller]
    pub fn admit(&self, stub: &Json) -> Admitted {
        admit(vec![self.policy()], stub, None, &OFFLINE)
    }

    #[track_caller]
    pub fn update(&self, object: &Json, old: &Json) -> Admitted {
        admit(vec![self.policy()], object, Some(old), &OFFLINE)
    }
}

/// A cluster policy, `platform`, with these defaults.
pub fn platform(defaults: &str) -> Json {
    object! {
        "apiVersion" => "fitout.dev/v1alpha1",
        "kind" => "ClusterWorkloadPolicy",
        "metadata" => object! {"name" => "platform"},
        "spec" => object! {"defaults" => yaml(defaults)},
    }
}

pub struct Admitted {
    pub object: Json,
    pub warnings: Vec<String>,
    pub violations: Vec<String>,
}

/// Whatever is admitted must be settled: admitting it again changes nothing.
#[track_caller]
pub fn admit(
    policies: Vec<Policy>,
    stub: &Json,
    old: Option<&Json>,
    facts: &dyn FactSource,
) -> Admitted {
    let (policies, kind) = (
        PolicySet::new(policies.into_iter().map(Arc::new)),
        Kind::of(stub).expect("a workload"),
    );
    let decide = |object: &Json, old: Option<&Json>| {
        let create = Request::create(NAMESPACE, Workload::manifest(kind, object));
        let request = Request {
            old: old.map(|old| Workload::stored(kind, old)),
            ..create
        };
        fitout::admission::decide(fitout::admission::Phase::Mutate, &request, &policies, facts)
            .expect("all facts are known")
    };
    let (verdict, mut object) = (decide(stub, old), stub.clone());
    if let Some(admitted) = &verdict.admitted {
        write_editable(kind, admitted, &mut object);
        assert_eq!(decide(&object, Some(&object)).admitted, None);
    }
    let violations = verdict.violations.iter().map(ToString::to_string).collect();
    Admitted {
        object,
        warnings: verdict.warnings.iter().map(ToString::to_string).collect(),
        violations,
    }
}

impl Admitted {
    #[track_caller]
    pub fn allowed(self) -> Self {
        assert_eq!(self.violations, [""; 0]);
        self
    }

    pub fn metadata(&self) -> &Json {
        self.object.at(&["spec", "template", "metadata"])
    }

    /// The pod's annotations without the record.
    pub fn annotations(&self) -> Json {
        with(
            self.metadata().get("annotations"),
            "fitout.dev/applied",
            "null",
        )
    }

    pub fn pod(&self) -> &Json {
        self.object.at(&["spec", "template", "spec"])
    }

    pub fn main(&self) -> &Json {
        &self.pod().get("containers").items()[0]
    }

    #[track_caller]
    pub fn container(&self, name: &str) -> &Json {
        pod::containers(self.pod())
            .find(|container| container.name() == name)
            .expect("the container")
            .json
    }

    pub fn env(&self, name: &str) -> &Json {
        self.main().get("env").named(name)
    }

    pub fn value(&self, name: &str) -> &str {
        self.env(name).get("value").text()
    }

    pub fn args(&self) -> String {
        self.main()
            .get("args")
            .items()
            .iter()
            .map(Json::text)
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn volume(&self, name: &str) -> &Json {
        self.pod().get("volumes").named(name)
    }

    pub fn mounts(&self) -> Vec<String> {
        mounts(self.main())
    }

    /// What a projected volume holds, each source as `name: key>path ...`.
    pub fn projection(&self, volume: &str) -> Vec<String> {
        let sources = self.volume(volume).at(&["projected", "sources"]).items();
        let described = |source: &Json| format!("{}: {}", source.name(), items(source));
        sources
            .iter()
            .map(|source| described(&source.members()[0].1))
            .collect()
    }

    #[track_caller]
    pub fn assert_warns(&self, part: &str) {
        assert!(
            self.warnings.iter().any(|warning| warning.contains(part)),
            "no {part:?} in {:#?}",
            self.warnings
        );
    }
}

/// Each as `volume path`, then `ro` and the sub-path if it has them.
pub fn mounts(container: &Json) -> Vec<String> {
    let described = |mount: &Json| {
        let read_only = mount.get("readOnly").is_true().then_some("ro");
        let words = [
            Some(mount.name()),
            mount.get("mountPath").as_str(),
            read_only,
            mount.get("subPath").as_str(),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    container
        .get("volumeMounts")
        .items()
        .iter()
        .map(described)
        .collect()
}

/// A source's items, each as `key>path`.
pub fn items(source: &Json) -> String {
    let described = |item: &Json| format!("{}>{}", item.get("key").text(), item.get("path").text());
    source
        .get("items")
        .items()
        .iter()
        .map(described)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Asserts that the value equals this YAML.
#[track_caller]
pub fn is(value: &Json, expected: &str) {
    assert_eq!(*value, yaml(expected));
}

/// Asserts that the value has all of this YAML.
#[track_caller]
pub fn has(value: &Json, part: &str) {
    assert!(contains(value, &yaml(part)), "{value} lacks {}", yaml(part));
}
