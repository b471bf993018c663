//! Imported policies and their verdicts, and foreign policies to import.

use fitout::admission::{Phase, Request, Verdict, decide};
use fitout::import::Import;
use fitout::json::Json;
use fitout::model::facts::NoCluster;
use fitout::model::{Kind, Workload, write_editable};
use fitout::policy::{Policy, PolicySet};
use fitout::{array, object};

use crate::trees::yaml;

/// What `fitout import` prints, read back with every policy in Enforce mode.
pub struct Imported {
    pub documents: Vec<Json>,
    pub omissions: Vec<String>,
    policies: PolicySet,
}

impl Imported {
    pub fn of(foreign: &[Json]) -> Imported {
        let import = Import::of(foreign);
        let documents = fitout::cli::input::documents::parse(&import.to_yaml()).expect("YAML");
        let enforced = documents.iter().cloned().map(|mut document| {
            document.entry("spec").remove("mode");
            Policy::compile(&document, "default")
                .expect("it loads")
                .into()
        });
        Imported {
            policies: PolicySet::new(enforced),
            omissions: import.omissions.iter().map(ToString::to_string).collect(),
            documents,
        }
    }

    #[track_caller]
    pub fn exactly(foreign: &[Json]) -> Imported {
        let imported = Imported::of(foreign);
        assert_eq!(imported.omissions, [""; 0]);
        imported
    }

    fn decide(&self, phase: Phase, object: &Json) -> Verdict {
        let namespace = object.at(&["metadata", "namespace"]).as_str();
        let workload = Workload::manifest(Kind::of(object).expect("a workload"), object);
        let request = Request::create(namespace.unwrap_or("default"), workload);
        let facts = NoCluster(Default::default());
        decide(phase, &request, &self.policies, &facts).expect("no fact is needed")
    }

    /// The messages that refuse the creation of a workload.
    pub fn violations(&self, object: &Json) -> Vec<String> {
        crate::rules::messages(&self.decide(Phase::Validate, object))
    }

    pub fn refuses(&self, object: &Json) -> bool {
        !self.violations(object).is_empty()
    }

    /// The workload with its defaults, and without fitout's record of them.
    pub fn filled(&self, object: &Json) -> Json {
        let (mut result, kind) = (object.clone(), Kind::of(object).expect("a workload"));
        if let Some(admitted) = self.decide(Phase::Mutate, object).admitted {
            write_editable(kind, &admitted, &mut result);
        }
        without_record(&result)
    }
}

fn without_record(value: &Json) -> Json {
    if !value.is_object() {
        return value.clone();
    }
    Json::object(value.members().iter().filter_map(|(key, member)| {
        let kept = without_record(member);
        let was_only_record = kept.is_empty() && !member.is_empty();
        (!key.starts_with("fitout.dev/") && !was_only_record).then(|| (key.clone(), kept))
    }))
}

/// The lines of the corpus of public policies.
pub fn library() -> Vec<Json> {
    let text = std::fs::read_to_string(crate::corpus("policies.jsonl")).expect("the corpus");
    let lines = text.lines().map(|line| line.parse().expect("JSON"));
    lines.collect()
}

/// A ClusterPolicy with one rule, `check`, which is for Pods unless it has a `match`.
pub fn cluster_policy(name: &str, rule: &Json) -> Json {
    let mut whole = yaml("{name: check, match: {any: [{resources: {kinds: [Pod]}}]}}");
    for (key, value) in rule.members() {
        whole.set(key, value);
    }
    object! {
        "apiVersion" => "kyverno.io/v1",
        "kind" => "ClusterPolicy",
        "metadata" => object! {"name" => name},
        "spec" => object! {"validationFailureAction" => "Enforce", "rules" => array![whole]},
    }
}

/// The Pod `web` in the namespace `shop`, with a JSON merge patch. The key `app` patches its one container.
pub fn pod(patch: &Json) -> Json {
    let mut patch = patch.clone();
    let app = patch.remove("app");
    let container = crate::rules::container(
        "app",
        if app.is_set() {
            app
        } else {
            object! {}
        }
        .to_value(),
    );
    let mut pod = yaml("{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}");
    pod.set("spec", object! {"containers" => array![container]});
    let mut pod = pod.to_value();
    json_patch::merge(&mut pod, &patch.to_value());
    pod.into()
}

/// A workload with the name and namespace of a Pod, which makes such pods.
pub fn workload_of(kind: Kind, pod: &Json) -> Json {
    let mut workload = object! {"apiVersion" => kind.api_version(), "kind" => kind.name()};
    let mut metadata = pod.get("metadata").clone();
    let own =
        object! {"name" => metadata.remove("name"), "namespace" => metadata.remove("namespace")};
    *workload.entry_at(kind.template_keys()) =
        object! {"metadata" => metadata, "spec" => pod.get("spec")};
    workload.set("metadata", own);
    workload
}

/// Small Kyverno policies of every form, each with Pods and whether it refuses them. One test asks us, and another Kyverno.
pub fn kyverno_forms() -> Vec<(Json, Vec<(Json, bool)>)> {
    let forms = yaml(include_str!("kyverno_forms.yaml"));
    let form = |(name, form): &(fitout::json::Text, Json)| {
        let mut rule = form.clone();
        let lists = [("admits", false), ("refuses", true)].map(|(key, is_refused)| {
            let patches = rule.remove(key);
            Vec::from_iter(patches.items().iter().map(|patch| (pod(patch), is_refused)))
        });
        (cluster_policy(name, &rule), lists.concat())
    };
    forms.members().iter().map(form).collect()
}
