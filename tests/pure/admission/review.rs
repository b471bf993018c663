//! Sends reviews as the API server would.

use std::sync::Arc;

use base64::Engine;
use fitout::admission::wire::{self, Review, Subject};
use fitout::admission::{Phase, decide};
use fitout::json::Json;
use fitout::model::Kind;
use fitout::model::facts::{FactSource, NoCluster};
use fitout::object;
use fitout::policy::{Policy, PolicySet};
pub use support::trees::*;

pub const OFFLINE: NoCluster = NoCluster::at(jiff::Timestamp::UNIX_EPOCH);

/// A name such as `shop/local` makes a namespaced policy.
pub fn policy_document(name: &str, spec: Json) -> Json {
    let (namespace, name) = name
        .split_once('/')
        .map_or((None, name), |(namespace, name)| (Some(namespace), name));
    object! {
        "apiVersion" => "fitout.dev/v1alpha1",
        "kind" => if namespace.is_some() { "WorkloadPolicy" } else { "ClusterWorkloadPolicy" },
        "metadata" => object! {"name" => name, "namespace" => namespace, "uid" => format!("uid-of-{name}")},
        "spec" => spec,
    }
}

pub fn policies(specs: &[(&str, &str)]) -> PolicySet {
    let compile =
        |(name, spec): &(&str, &str)| Policy::compile(&policy_document(name, yaml(spec)), "shop");
    PolicySet::new(
        specs
            .iter()
            .map(|spec| Arc::new(compile(spec).unwrap_or_else(|fault| panic!("{fault}")))),
    )
}

/// One policy, `platform`, with these defaults.
pub fn defaults(defaults: &str) -> PolicySet {
    policies(&[("platform", &format!("{{defaults: {defaults}}}"))])
}

pub fn workload(kind: Kind, pod: Json) -> Json {
    let labels = object! {"app" => "web"};
    let mut object = object! {
        "apiVersion" => kind.api_version(),
        "kind" => kind.name(),
        "metadata" => object! {"name" => "web", "namespace" => "shop"},
        "spec" => object! {"selector" => (!kind.runs_to_completion()).then(|| object! {"matchLabels" => &labels})},
    };
    *object.entry_at(kind.template_keys()) =
        object! {"metadata" => object! {"labels" => labels}, "spec" => pod};
    object
}

pub fn deployment(pod: &str) -> Json {
    workload(Kind::DEPLOYMENT, yaml(pod))
}

pub fn plain() -> Json {
    deployment("{containers: [{name: app, image: 'app:1'}]}")
}

/// The object as `kubectl apply` sends it.
pub fn applied(manifest: &Json) -> Json {
    let mut object = manifest.clone();
    object
        .entry_at(&["metadata", "annotations"])
        .set(fitout::model::LAST_APPLIED, manifest.to_string());
    object
}

pub fn body(object: &Json, old: Option<&Json>) -> Json {
    let group = fitout::model::group_of(object);
    let request = object! {
        "uid" => "the-uid",
        "kind" => object! {"group" => group, "version" => "v1", "kind" => object.get("kind")},
        "namespace" => "shop",
        "operation" => if old.is_some() { "UPDATE" } else { "CREATE" },
        "object" => object,
        "oldObject" => old,
    };
    object! {"apiVersion" => "admission.k8s.io/v1", "kind" => "AdmissionReview", "request" => request}
}

pub struct Answer {
    pub response: Json,
    pub patch: Json,
    /// With the patch applied.
    pub object: Json,
}

pub fn send(
    policies: &PolicySet,
    object: &Json,
    old: Option<&Json>,
    facts: &dyn FactSource,
) -> Answer {
    send_as("", policies, object, old, facts)
}

/// `manager` is the client's field manager.
pub fn send_as(
    manager: &str,
    policies: &PolicySet,
    object: &Json,
    old: Option<&Json>,
    facts: &dyn FactSource,
) -> Answer {
    let mut body = body(object, old);
    body.entry("request")
        .set("options", object! {"fieldManager" => manager});
    let body = body.to_string();
    let review = Review::parse(body.as_bytes()).expect("a well-formed review");
    let Subject::Workload(request) = &review.subject else {
        panic!("not a workload")
    };
    let verdict = decide(Phase::Mutate, request, policies, facts).expect("all facts are known");
    let answer: Json =
        serde_json::from_slice(&wire::answer(&review.uid, Some(request), &verdict)).expect("JSON");
    let response = answer.get("response").clone();
    let (mut patched, mut patch) = (object.to_value(), Json::Null);
    if let Some(encoded) = response.get("patch").as_str() {
        let text = base64::engine::general_purpose::STANDARD
            .decode(encoded)
            .expect("base64");
        json_patch::patch(
            &mut patched,
            &serde_json::from_slice::<json_patch::Patch>(&text).expect("a patch"),
        )
        .expect("it applies");
        patch = serde_json::from_slice(&text).expect("JSON");
    }
    let mut intended = object.clone();
    if let Some(admitted) = &verdict.admitted {
        fitout::model::write_editable(request.object.kind, admitted, &mut intended);
    }
    assert_eq!(
        Json::from(patched),
        intended,
        "the patch gives the intended object"
    );
    Answer {
        response,
        patch,
        object: intended,
    }
}

pub fn create(policies: &PolicySet, object: &Json) -> Answer {
    send(policies, object, None, &OFFLINE)
}

pub fn update(policies: &PolicySet, object: &Json, old: &Json) -> Answer {
    send(policies, object, Some(old), &OFFLINE)
}

impl Answer {
    pub fn template(&self) -> &Json {
        assert!(
            self.response.get("allowed").is_true(),
            "denied: {}",
            self.response
        );
        self.object
            .at(Kind::of(&self.object).expect("a workload").template_keys())
    }

    pub fn pod(&self) -> &Json {
        self.template().get("spec")
    }

    pub fn container(&self, name: &str) -> &Json {
        let found =
            fitout::k8s::pod::containers(self.pod()).find(|container| container.name() == name);
        found
            .unwrap_or_else(|| panic!("no container {name} in {}", self.pod()))
            .json
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.response
            .get("warnings")
            .items()
            .iter()
            .map(Json::text)
            .collect()
    }

    #[track_caller]
    pub fn assert_warns(&self, part: &str) {
        assert!(
            self.warnings().iter().any(|warning| warning.contains(part)),
            "no {part:?} in {:#?}",
            self.warnings()
        );
    }

    pub fn denial(&self) -> &str {
        assert!(
            self.response.get("allowed").is_false(),
            "allowed: {}",
            self.response
        );
        assert_eq!(self.response.at(&["status", "code"]).as_i64(), Some(403));
        self.response.at(&["status", "message"]).text()
    }
}
